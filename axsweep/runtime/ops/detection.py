"""The steps that turn a detector's outputs into boxes. A head is either understood or refused."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, get_args

import numpy as np

from axsweep.errors import UserError, suggestion
from axsweep.records.model import Flavor, Postprocess
from axsweep.runtime.context import FrameContext
from axsweep.runtime.ops.base import Operator
from axsweep.runtime.ops.for_each import Crop
from axsweep.runtime.ops.heads import heads_that_fit
from axsweep.runtime.ops.heads.base import Head, Mismatch, Outputs, check_scores, require
from axsweep.runtime.ops.suppression import best_first, nms
from axsweep.runtime.video.frame import Array


class ModelFacts(NamedTuple):
    """What the model just before a decoder tells it."""

    path: str = "the model"
    size: tuple[int, int] | None = None
    output_names: Sequence[str] = ()
    metadata: Mapping[str, str] = {}
    constants: Mapping[str, Array] = {}
    trial: Callable[[], list[Array]] | None = None  # gives the outputs for a made-up picture


class Decode(Operator):
    """Gives rows of x1, y1, x2, y2, score, class. The first frame that has boxes settles which head it reads."""

    takes_context = True

    def __init__(
        self, name: str, confidence: float, flavor: Flavor | None, size: tuple[int, int] | None = None
    ) -> None:
        if flavor not in (None, *get_args(Flavor)):
            raise UserError(f"unknown flavor {flavor}; {suggestion(str(flavor), get_args(Flavor))}")
        self.name, self._confidence, self._flavor, self._size = name, confidence, flavor, size
        self._model = ModelFacts()
        self._settled: dict[object, Head] = {}
        self._possible: dict[object, list[Head]] = {}  # the heads that fit the frames so far, if those settled nothing
        self._columns = 6  # more only for the `Nms` that follows, which compares oriented boxes
        self._most: int | None = None  # set once it has taken over from an NMS that isn't needed

    def after_model(self, model: ModelFacts) -> "Decode":
        return self if model is self._model else self.changed(_model=model, _settled={}, _possible={})

    def in_place_of_nms(self, max_detections: int) -> "Decode":
        return self.changed(_most=max_detections, _columns=6)

    def expected(self, holds: Callable[[Head], bool]) -> bool:
        """Whether this is true of each head that the model may have, judged before any frame by a trial run."""
        if not self._model.trial:
            return False
        heads, _ = heads_that_fit(self._outputs(self._model.trial(), self._size or self._model.size))
        return bool(heads) and all(map(holds, heads))

    def has_no_use_for_nms(self) -> bool:
        """As far as the frames so far have shown."""
        return bool(self._settled) and not any(head.needs_nms for head in list(self._settled.values()))

    def placed_before(self, following: Operator) -> tuple[Operator, Operator]:
        if isinstance(following, Nms):
            return self.changed(_columns=9), following.changed(decoder=self)
        return self, following.changed(after_decoder=True) if isinstance(following, Crop) else following

    def run(self, value: Any, context: FrameContext) -> Array:
        arrays = [np.asarray(array) for array in (value if isinstance(value, list | tuple) else [value])]
        size = self._size or self._model.size or (context.placement and context.placement.output_size)
        layout = size, *(array.shape[-1:] for array in arrays)
        try:
            if head := self._settled.get(layout):
                found = head.decode(arrays, self._confidence)
            else:
                found = self._decode_and_settle(self._outputs(arrays, size), layout)
            if len(found):
                require(np.isfinite(found).all(), "its boxes are not finite")
                check_scores(found[:, 4])
        except Mismatch as mismatch:
            raise self._unreadable(arrays, [str(mismatch)]) from None
        return (best_first(found)[: self._most] if self._most else found)[:, : self._columns]

    def _decode_and_settle(self, outputs: Outputs, layout: object) -> Array:
        heads = self._possible.get(layout, [])
        if heads and not any(len(head.decode(outputs.arrays, self._confidence)) for head in heads):
            return np.empty((0, 6), np.float32)  # an empty frame must not pay for the search again
        heads, reasons = heads_that_fit(outputs)
        if not heads:
            raise self._unreadable(outputs.arrays, reasons)
        first, *others = (head.decode(outputs.arrays, self._confidence) for head in heads)
        differ = any(len(first) + len(other) and not np.array_equal(first, other) for other in others)
        if differ or (self._most and len(first) and all(head.needs_nms for head in heads)):
            flavors = " or ".join(dict.fromkeys(head.FLAVORS[0] for head in heads))
            raise UserError(
                f"{self._model.path}: its outputs {_shapes(outputs.arrays)} can be read in more than one way; set "
                f"model.postprocess.flavor (flavor= in a recipe) to {flavors}"
            )
        self._possible[layout] = heads
        if not others and heads[0].saw_boxes:
            self._settled[layout] = heads[0]
        return first

    def _outputs(self, arrays: Sequence[Array], size: tuple[int, int] | None) -> Outputs:
        model = self._model
        return Outputs(arrays, size, model.output_names, model.metadata, model.constants, self._flavor)

    def _unreadable(self, arrays: Sequence[Array], reasons: list[str]) -> UserError:
        why = f" ({'; '.join(reasons)})" if any(reasons) else ""
        what = f"a {self._flavor} head" if self._flavor else "a detection head that axsweep can read"
        return UserError(
            f"{self._model.path}: its outputs {_shapes(arrays)} are not {what}{why}. If it is one of "
            f"{', '.join(get_args(Flavor))}, set model.postprocess.flavor and check model.preprocess; otherwise "
            "decode it in a recipe, or set model.postprocess.kind=none"
        )


class Nms(Operator):
    """Straight after a head that needs no NMS it only keeps the best, unless it was given an `iou` of its own."""

    name = "nms"
    decoder: Decode | None = None

    def __init__(self, iou: float, max_detections: int) -> None:
        self._iou, self._most = iou, max_detections

    def placed_before(self, following: Operator) -> tuple[Operator, Operator]:
        if self.decoder and isinstance(following, Crop):
            return self, following.changed(after_decoder=True)
        return self, following

    def run(self, detections: Array) -> Array:
        if not self.decoder:
            return nms(detections, self._iou, self._most)
        if self._iou == Postprocess.iou and self.decoder.has_no_use_for_nms():
            return best_first(detections)[: self._most, :6]
        return nms(detections, self._iou, self._most, oriented=detections.shape[1] > 6)[:, :6]

    def fused(self, before: list[Operator]) -> list[Operator]:
        decoder = before[-1] if before else None
        is_plain = self._iou == Postprocess.iou and self.kind == "host"
        if is_plain and isinstance(decoder, Decode) and decoder.expected(lambda head: not head.needs_nms):
            return [*before[:-1], decoder.in_place_of_nms(self._most)]
        return [*before, self]


def _shapes(arrays: Sequence[Array]) -> str:
    return ", ".join(str(list(array.shape)) for array in arrays)
