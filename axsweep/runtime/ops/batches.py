"""Run several frames' tensors through a model at once, and give each frame its own part of the outputs."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from axsweep.errors import UserError
from axsweep.runtime.engines import ANY_BATCH, Engine, Input
from axsweep.runtime.engines.lanes import Lanes
from axsweep.runtime.gathering import Gatherer
from axsweep.runtime.ops.model_inputs import noise_for, show
from axsweep.runtime.profiler import Observe
from axsweep.runtime.video.frame import Array

MOST_MIXING = 0.05  # of an output's size: how far the other frames of a batch may move it, as rounding does


class Batches:
    """Starts the engines. Unless one takes any size, there is one for each of 1, 2, 4 and so on up to `most`.

    A batch that is smaller than its engine's is padded. `fed` is the frame's input, at its fixed batch or else at 1.
    """

    def __init__(
        self, engine: Engine, open_another: Callable[[], Engine], fed: Input, constants: Mapping[str, Array], most: int
    ) -> None:
        self.most, self._fed, self._constants = most, fed, constants
        self._one_shape = (1, *fed.shape[1:])
        open_first = {put.name for put in engine.inputs if put.shape and isinstance(put.shape[0], str)}
        self._repeated = {name for name, array in constants.items() if name in open_first and len(array) == 1}
        self._any_size = engine.takes_any_batch and fed.shape[0] == 1
        smaller = [] if self._any_size or fed.shape[0] != 1 else [2**power for power in range((most - 1).bit_length())]
        self._engines = {size: open_another() if place else engine for place, size in enumerate([*smaller, most])}
        for size, each in self._engines.items():
            self.settings = each.start(self._shapes(ANY_BATCH if self._any_size else size)) | {"batch": str(most)}
        self._gatherer = Gatherer(most, engine.parallel_runs)
        self._buffers = Lanes(partial(np.zeros, (most, *fed.shape[1:]), fed.dtype))

    def takes(self, value: Any) -> bool:
        """Whether it is one frame's tensor."""
        return isinstance(value, np.ndarray) and value.shape == self._one_shape and value.dtype == self._fed.dtype

    def reserve(self, window: int) -> None:
        for engine in self._engines.values():
            engine.reserve(min(window, self._gatherer.most_running))

    def run(self, tensors: Sequence[Array], observe: Observe | None) -> list[list[Array]]:
        """Each tensor's outputs, as a batch of one."""
        return self._gatherer.run(tensors, partial(self._run_batch, observe=observe))

    def try_out(self) -> None:
        """Run each engine, since its first run is slow. Raises UserError if one frame's outputs depend on another's."""
        noise = noise_for(self._fed)[:1]
        for size in [1] if self._any_size else self._engines:
            self._run_batch([noise] * size)
        darker = (noise / 4).astype(noise.dtype)
        beside_itself, beside_another = (self._run_batch([noise, other])[0] for other in (noise, darker))
        for one, other in zip(beside_itself, beside_another, strict=True):
            one, other = (np.where(np.isfinite(each), each, 0).astype(np.float64) for each in (one, other))
            if one.shape != other.shape or np.linalg.norm(one - other) > MOST_MIXING * np.linalg.norm(one):
                raise self._refusal("one frame's outputs depend on the other frames of a batch")

    def _shapes(self, size: int) -> dict[str, Any]:
        shapes = {name: array.shape for name, array in self._constants.items()} | {self._fed.name: self._fed.shape}
        return shapes | {name: (size, *shapes[name][1:]) for name in (self._fed.name, *self._repeated)}

    def _run_batch(self, tensors: list[Array], observe: Observe | None = None) -> list[list[Array]]:
        count = len(tensors)
        largest = next(size for size in self._engines if size >= count)
        size, buffer = count if self._any_size else largest, self._buffers.take()
        feed = {**self._constants, **{name: self._constants[name].repeat(size, 0) for name in self._repeated}}
        feed[self._fed.name] = tensors[0] if size == 1 else buffer[:size]
        if size > 1:
            np.concatenate(tensors, out=buffer[:count])  # the rows after them are padding, whatever they hold
        outputs = self._engines[largest].run(feed)
        self._buffers.give_back(buffer)
        for output in outputs:
            if (shape := getattr(output, "shape", ()))[:1] != (size,):
                raise self._refusal(f"for a batch of {size} it gives an output {show(shape)}, not a row for each frame")
        if observe:
            observe(batch_mean=count, batch_padding_mean=size - count, batch_limit=self.most)
        return [[output[row : row + 1] for output in outputs] for row in range(count)]

    def _refusal(self, reason: str) -> UserError:
        advice = "use backend.batch=1" if self._fed.shape[0] == 1 else "export it with a batch of 1"
        return UserError(f"it cannot run frames in batches: {reason}; {advice}")
