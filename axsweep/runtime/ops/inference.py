"""The device step that runs a model file."""

import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from axsweep.errors import UserError
from axsweep.model_formats import other_format
from axsweep.records.model import Layout
from axsweep.records.point import Backend
from axsweep.runtime import engines
from axsweep.runtime.context import FrameContext
from axsweep.runtime.engines.model_file import model_files
from axsweep.runtime.ops.base import Operator
from axsweep.runtime.ops.batches import Batches
from axsweep.runtime.ops.detection import Decode, ModelFacts
from axsweep.runtime.ops.model_inputs import ImageInput, as_image, image_size, noise_for, show, split_inputs
from axsweep.runtime.profiler import Observe


class Inference(Operator):
    """Takes the input tensor. Gives the output, or a list if the model has several.

    With a batch above 1, each frame still gives and gets a batch of one.
    """

    name = "inference"
    kind = "device"
    releases_gil = True
    keeps_input = False
    _observe: Observe | None = None

    def __init__(
        self,
        path: str | os.PathLike[str],
        shape: Sequence[int] | None,
        layout: Layout | None,
        inputs: Mapping[str, Any],
        backend: Backend | None,
    ) -> None:
        self._path, self._layout = path, layout
        self._scope, self._file = engines.current(), model_files(path)[0]
        self._backend = backend or self._scope.backend
        engine = self._open()
        self._scope.loaded.append(self._file)
        with self.naming_the_file():
            self._input, self._constants = split_inputs(engine.inputs, inputs, shape, layout)
        self._most = self._batch_in_effect(next(put for put in engine.inputs if put.name == self._input.name))
        settings = {"name": self._backend.kind, **self._start(engine)}
        self._scope.started.append({name: str(value) for name, value in settings.items()})
        if self._input.shape[:1] == (1,):  # a model with a fixed batch may get whole batches of a recipe's own making
            self._expect_single_frames()

    def image_input(self) -> ImageInput:
        """Raises UserError if the model takes no image."""
        with self.naming_the_file():
            image = as_image(self._input, self._layout)
        self._expect_single_frames()
        return image._replace(quantization=self._engine.quantization.get(image.name))

    def reserve(self, window: int) -> None:
        (self._batches or self._engine).reserve(window)

    def observed(self, observe: Observe) -> Operator:
        return self.changed(_observe=observe)

    def placed_before(self, following: Operator) -> tuple[Operator, Operator]:
        return self, following.after_model(self.facts) if isinstance(following, Decode) else following

    def run(self, value: Any) -> Any:
        (outputs,) = self._outputs([value])
        return outputs[0] if len(outputs) == 1 else outputs

    def run_all(self, values: Sequence[Any], contexts: Sequence[FrameContext]) -> list[Any]:
        return [outputs[0] if len(outputs) == 1 else outputs for outputs in self._outputs(values)]

    def _batch_in_effect(self, in_file: engines.Input) -> int:
        """The model's own if it is fixed, else the back end's. Only a batch of images of one size can be gathered."""
        asked, shape = getattr(self._backend, "batch", 1), self._input.shape
        if len(shape) != 4 or not all(isinstance(size, int) for size in shape):
            batch, reason = 1, f"its input {show(shape)} is not a batch of images of one size"
        elif shape[0] == 1 and in_file.shape[:1] != (1,):
            return asked
        else:
            batch, reason = int(shape[0]), f"its batch is fixed at {shape[0]}"
        if asked not in (1, batch):
            self._scope.notes.append(f"backend.batch={asked} has no effect on {Path(self._path).name}: {reason}")
        return batch

    def _start(self, engine: engines.Engine) -> dict[str, str]:
        """Returns the settings in effect."""
        self._engine, self._batches = engine, None
        if self._most > 1:
            self._batches = Batches(engine, self._open, self._input, self._constants, self._most)
            return self._batches.settings
        shapes = {name: array.shape for name, array in self._constants.items()}
        if self._input.shape and all(isinstance(size, int) for size in self._input.shape):
            shapes[self._input.name] = self._input.shape
        return engine.start(shapes)

    def _expect_single_frames(self) -> None:
        """Raises UserError if they cannot be gathered into batches."""
        if self._batches and self.batch == 1 and not self._scope.keep_cold:
            started = time.perf_counter()
            try:
                self._batches.try_out()
            except Exception as error:  # the engines' exceptions share no base class
                raise self._failure(error, f"a batch of up to {self._most}") from error
            self._scope.trial_ms += 1000 * (time.perf_counter() - started)
        self.batch = self._most

    def _open(self) -> engines.Engine:
        engine_class = engines.import_engine(self._backend)
        try:
            self._scope.in_use.append(engine := engine_class(self._file, self._backend, self._scope.cores))
            return engine
        except UserError as error:
            if (advice := other_format(Path(self._path), self._backend.kind)) and "cannot load it" in str(error):
                raise UserError(f"{self._path}: backend={self._backend.kind} cannot load it. It is {advice}") from error
            raise

    @cached_property
    def facts(self) -> ModelFacts:
        size, engine = image_size(self._input, self._layout), self._engine
        trial = (lambda: self._trial_outputs) if size else None
        return ModelFacts(str(self._path), size, engine.output_names, engine.metadata, self._constants, trial)

    @cached_property
    def _trial_outputs(self) -> list[Any]:
        """The outputs for a picture of noise, which show a decoder the head while the pipeline is still being built."""
        started, trial = time.perf_counter(), self.changed()
        if self._scope.keep_cold:
            trial._start(self._open())
        noise = noise_for(self._input)
        (outputs,) = trial._outputs([noise[:1] if self._batches else noise])
        self._scope.trial_ms += 1000 * (time.perf_counter() - started)
        return outputs

    def _outputs(self, values: Sequence[Any]) -> list[list[Any]]:
        try:
            if self._batches and all(map(self._batches.takes, values)):
                return self._batches.run(values, self._observe)
            return [self._engine.run({self._input.name: value, **self._constants}) for value in values]
        except Exception as error:  # the engines' exceptions share no base class
            value = values[0]
            given = f"{value.dtype} {show(value.shape)}" if hasattr(value, "dtype") else f"a {type(value).__name__}"
            raise self._failure(error, given) from error

    def _failure(self, error: Exception, given: str) -> UserError:
        if isinstance(error, UserError):
            return UserError(f"{self._path}: {error}")
        wanted = f'input "{self._input.name}" is {self._input.dtype} {show(self._input.shape)}'
        return UserError(f"{self._path}: inference failed on {given} ({wanted}): {error}")

    @contextmanager
    def naming_the_file(self) -> Iterator[None]:
        try:
            yield
        except UserError as error:
            raise UserError(f"{self._path}: {error}") from None
