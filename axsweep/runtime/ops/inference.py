"""The device step that runs a model file."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from axsweep.errors import UserError
from axsweep.records.model import Layout
from axsweep.records.point import Backend
from axsweep.runtime import engines
from axsweep.runtime.engines.model_file import model_files
from axsweep.runtime.ops.base import Operator
from axsweep.runtime.ops.model_inputs import ImageInput, as_image, show, split_inputs, with_shape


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
        scope, file = engines.current(), model_files(path)[0]
        backend = backend or scope.backend
        self._engine = engines.import_engine(backend)(file, backend, scope.cores)
        with self.naming_the_file():
            fed, self._constants = split_inputs(self._engine.inputs, inputs)
            self._input = with_shape(fed, shape)
        shapes = {name: array.shape for name, array in self._constants.items()}
        if self._input.shape and all(isinstance(size, int) for size in self._input.shape):
            shapes[fed.name] = self._input.shape
        scope.started.append({"name": backend.kind, **self._engine.start(shapes)})

    def image_input(self) -> ImageInput:
        """Raises UserError if the model takes no image."""
        with self.naming_the_file():
            return as_image(self._input, self._layout)

    def reserve(self, window: int) -> None:
        self._engine.reserve(window)

    def run(self, value: Any) -> Any:
        try:
            outputs = self._engine.run({self._input.name: value, **self._constants})
        except Exception as error:  # the engines' exceptions share no base class
            given = f"{value.dtype} {show(value.shape)}" if hasattr(value, "dtype") else f"a {type(value).__name__}"
            wanted = f'input "{self._input.name}" is {self._input.dtype} {show(self._input.shape)}'
            raise UserError(f"{self._path}: inference failed on {given} ({wanted}): {error}") from error
        return outputs[0] if len(outputs) == 1 else outputs

    @contextmanager
    def naming_the_file(self) -> Iterator[None]:
        try:
            yield
        except UserError as error:
            raise UserError(f"{self._path}: {error}") from None
