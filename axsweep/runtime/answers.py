"""A pipeline's answers on a set of frames, and the share of a reference's answers that they reproduce."""

import secrets
from collections import defaultdict
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from axsweep.formatting import counted
from axsweep.runtime.context import FrameContext
from axsweep.runtime.fingerprint import arrays_in
from axsweep.runtime.ops.base import Function, Operator, Seq
from axsweep.runtime.ops.for_each import Found
from axsweep.runtime.ops.postprocess import TopK
from axsweep.runtime.ops.suppression import best_first, overlapping
from axsweep.runtime.video.frame import Array

TOP_CLASS, BOXES, CLASSIFIED_BOXES, RAW = "top class", "boxes", "boxes and their top classes", "raw outputs"
LEAST_IOU = 0.5
LEAST_SNR_DB = 20
MOST_VALUES = 2**16  # of a raw output; a larger one is compared at so many places, the same in every run


class Answers(NamedTuple):
    kind: str
    frames: list[list[Array]]  # for each frame: its top class, its boxes, or each of its raw outputs

    @property
    def summary(self) -> str:
        """Such as `13 boxes in 64 frames`, since few boxes make a coarse figure."""
        boxes = f"{sum(len(rows) for (rows,) in self.frames)} " if self.kind in (BOXES, CLASSIFIED_BOXES) else ""
        return f"{boxes}{self.kind} in {counted(len(self.frames), 'frame')}"

    def save(self, path: Path) -> None:
        named: dict[str, Any] = {
            f"{frame}.{place}": array for frame, arrays in enumerate(self.frames) for place, array in enumerate(arrays)
        }
        unfinished = path.with_name(f".{secrets.token_hex(8)}.npz")  # another machine may save the same
        np.savez(unfinished, kind=self.kind, counts=[len(arrays) for arrays in self.frames], **named)
        unfinished.replace(path)

    @classmethod
    def load(cls, path: Path) -> "Answers":
        with np.load(path) as saved:
            counts = enumerate(saved["counts"])
            return cls(str(saved["kind"]), [[saved[f"{frame}.{n}"] for n in range(count)] for frame, count in counts])


class Agreement(NamedTuple):
    pct: float | None
    note: str | None = None


def answers_of(pipeline: Operator, frames: Iterable[Any], window: int | None = None) -> Answers:
    """The frames are streamed, so that they are batched as they are when they are timed."""
    raw: dict[int, list[Array]] = defaultdict(list)

    def keep_raw(step: Operator, value: Any, context: FrameContext) -> Any:
        raw[context.index] += map(_thinned, arrays_in(step.own_output(value)))
        return value

    models = [step for step in pipeline.steps if step.kind == "device"] or pipeline.steps[-1:]
    steps = []
    for step in pipeline.steps:
        steps += [step, Function(partial(keep_raw, step), takes_context=True)] if step in models else [step]
    results = [_class_or_boxes(result) for result in Seq(steps).stream(frames, window)]
    kinds = {kind for kind, _ in results}
    if len(kinds) == 1 and RAW not in kinds:
        return Answers(kinds.pop(), [arrays for _, arrays in results])
    return Answers(RAW, [raw[index] for index in range(len(results))])


def _class_or_boxes(result: Any) -> tuple[str, list[Array]]:
    if isinstance(result, TopK):
        return TOP_CLASS, [result.classes[:1]]
    if _are_boxes(result):
        return BOXES, [result.copy()]
    if isinstance(result, list) and all(map(_is_classified_box, result)):
        rows = [[*each.detection, each.result.classes[0]] for each in result]
        return CLASSIFIED_BOXES, [np.array(rows, np.float32).reshape(-1, 7)]
    return RAW, []


def _are_boxes(rows: Any) -> bool:
    """Of x1, y1, x2, y2, score and class."""
    if not (isinstance(rows, np.ndarray) and rows.shape[1:] == (6,) and rows.dtype.kind == "f"):
        return False
    return bool((rows[:, 5] % 1 == 0).all())


def _is_classified_box(found: Any) -> bool:
    if not (isinstance(found, Found) and isinstance(found.result, TopK) and isinstance(found.detection, np.ndarray)):
        return False
    return _are_boxes(found.detection[None])


def _thinned(array: Array) -> Array:
    values = array.ravel()
    if values.size > MOST_VALUES:
        values = values[np.random.RandomState(0).randint(values.size, size=MOST_VALUES)]
    return values.astype(np.float32)


def agreement(answers: Answers, reference: Answers) -> Agreement:
    if answers.kind != reference.kind:
        return Agreement(
            None, f"the run gives {answers.kind} and the reference {reference.kind}; give both one postprocess.kind"
        )
    if len(answers.frames) != len(reference.frames):
        return Agreement(None, "the run and the reference decoded different frames; give both one version of PyAV")
    pairs = list(zip(answers.frames, reference.frames, strict=True))
    if not any(array.size for _, wanted in pairs for array in wanted):
        return Agreement(
            None, f"the reference finds nothing in {len(pairs)} frames of this video; use a clip that shows its objects"
        )
    if reference.kind in (BOXES, CLASSIFIED_BOXES):
        matched = sum(_matches(found, wanted) for (found,), (wanted,) in pairs)
        return Agreement(200 * matched / sum(len(found) + len(wanted) for (found,), (wanted,) in pairs))
    same = np.array_equal if reference.kind == TOP_CLASS else _within_noise
    agreeing = sum(len(found) == len(wanted) and all(map(same, found, wanted)) for found, wanted in pairs)
    return Agreement(100 * agreeing / len(pairs))


def _matches(found: Array, wanted: Array) -> int:
    """Each box, the most confident first, takes the first free reference box of its classes that it overlaps."""
    ours, theirs = best_first(found).T[:, :, None], best_first(wanted).T[:, None, :]
    # A box that was clipped to no area overlaps nothing, not even itself.
    in_one_place = overlapping(ours, theirs, LEAST_IOU) | (ours[:4] == theirs[:4]).all(axis=0)
    taken: set[int] = set()
    for row in in_one_place & (ours[5:] == theirs[5:]).all(axis=0):
        taken.update([index for index in np.flatnonzero(row).tolist() if index not in taken][:1])
    return len(taken)


def _within_noise(found: Array, wanted: Array) -> bool:
    """What isn't finite in the reference, such as a mask of -inf, must be the same in both."""
    if found.shape != wanted.shape:
        return False
    finite = np.isfinite(wanted)
    signal = wanted[finite].astype(np.float64)
    is_near = np.square(found[finite] - signal).sum() <= np.square(signal).sum() / 10 ** (LEAST_SNR_DB / 10)
    return bool(is_near) and np.array_equal(found[~finite], wanted[~finite], equal_nan=True)
