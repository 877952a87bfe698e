"""The device step that runs a model file."""

import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from axsweep.errors import UserError
from axsweep.model_formats import other_format
from axsweep.records.model import Layout
from axsweep.records.point import Backend
from axsweep.runtime import engines
from axsweep.runtime.engines.model_file import model_files
from axsweep.runtime.ops.base import Operator
from axsweep.runtime.ops.detection import Decode, ModelFacts
from axsweep.runtime.ops.model_inputs import ImageInput, as_image, image_size, show, split_inputs


class Inference(Operator):
    """Takes the input tensor. Gives the output, or a list if the model has several."""

    name = "inference"
    kind = "device"
    releases_gil = True
    keeps_input = False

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
        self._engine = self._open()
        self._scope.loaded.append(self._file)
        with self.naming_the_file():
            self._input, self._constants = split_inputs(self._engine.inputs, inputs, shape, layout)
        self._shapes = {name: array.shape for name, array in self._constants.items()}
        if self._input.shape and all(isinstance(size, int) for size in self._input.shape):
            self._shapes[self._input.name] = self._input.shape
        settings = {"name": self._backend.kind, **self._engine.start(self._shapes)}
        self._scope.started.append({name: str(value) for name, value in settings.items()})

    def image_input(self) -> ImageInput:
        """Raises UserError if the model takes no image."""
        with self.naming_the_file():
            return as_image(self._input, self._layout)

    def reserve(self, window: int) -> None:
        self._engine.reserve(window)

    def placed_before(self, following: Operator) -> tuple[Operator, Operator]:
        return self, following.after_model(self.facts) if isinstance(following, Decode) else following

    def run(self, value: Any) -> Any:
        outputs = self._outputs(self._engine, value)
        return outputs[0] if len(outputs) == 1 else outputs

    def _open(self) -> engines.Engine:
        engine_class = engines.import_engine(self._backend)
        try:
            return engine_class(self._file, self._backend, self._scope.cores)
        except UserError as error:
            if (advice := other_format(Path(self._path))) and "cannot load it" in str(error):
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
        started, engine = time.perf_counter(), self._engine
        if self._scope.keep_cold:
            (engine := self._open()).start(self._shapes)
        noise = np.random.default_rng(0).random(self._shapes[self._input.name], np.float32)
        pixels = noise if self._input.dtype.startswith("float") else noise * 127
        outputs = self._outputs(engine, pixels.astype(self._input.dtype))
        self._scope.trial_ms += 1000 * (time.perf_counter() - started)
        return outputs

    def _outputs(self, engine: engines.Engine, value: Any) -> list[Any]:
        try:
            return engine.run({self._input.name: value, **self._constants})
        except Exception as error:  # the engines' exceptions share no base class
            given = f"{value.dtype} {show(value.shape)}" if hasattr(value, "dtype") else f"a {type(value).__name__}"
            wanted = f'input "{self._input.name}" is {self._input.dtype} {show(self._input.shape)}'
            raise UserError(f"{self._path}: inference failed on {given} ({wanted}): {error}") from error

    @contextmanager
    def naming_the_file(self) -> Iterator[None]:
        try:
            yield
        except UserError as error:
            raise UserError(f"{self._path}: {error}") from None
