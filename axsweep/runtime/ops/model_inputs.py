"""Work out how to feed a model: which input takes the image, in what form, and what the others take."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from axsweep.errors import UserError, suggestion
from axsweep.records.model import Layout
from axsweep.runtime.engines import Input
from axsweep.runtime.ops.heads.pairs import TARGET_SIZE_INPUT

_CHANNEL_COUNTS = (1, 3)


class ImageInput(NamedTuple):
    name: str
    shape: tuple[int | str, ...]
    dtype: str
    layout: Layout
    quantization: tuple[float, int] | None = None  # a scale and a zero point

    @property
    def channels(self) -> int | None:
        count = self.shape[-3 if self.layout == "nchw" else -1]
        return count if isinstance(count, int) else None

    def size(self) -> tuple[int, int]:
        """Width and height. Raises UserError if the model leaves them, or its channels, open."""
        height, width = self.shape[-2:] if self.layout == "nchw" else self.shape[-3:-1]
        if isinstance(height, int) and isinstance(width, int) and self.channels:
            return width, height
        sides = [side if isinstance(side, int) else 320 for side in (height, width)]
        example = [self.channels or 3, *sides] if self.layout == "nchw" else [*sides, self.channels or 3]
        raise UserError(
            f'input "{self.name}" has dynamic size {show(self.shape)}; '
            f"give one, such as model.shape={show([*self.shape[:-3], *example])}"
        )


def show(shape: Sequence[int | str]) -> str:
    return f"[{','.join(map(str, shape))}]"


def split_inputs(
    inputs: Sequence[Input], given: Mapping[str, Any], shape: Sequence[int] | None, layout: Layout | None
) -> tuple[Input, dict[str, Any]]:
    """The input that each frame feeds, at the shape asked for, and arrays for all the others. Raises UserError."""
    by_name = {put.name: put for put in inputs}
    for name in given:
        if name not in by_name:
            raise UserError(f'model.inputs.{name}: the model has no input "{name}"; {suggestion(name, by_name)}')
    unfed = sorted((put for put in inputs if put.name not in given), key=lambda put: -len(put.shape))
    if not unfed:
        raise UserError("the model has no input left for the frame")
    fed = with_shape(unfed[0], shape)
    if TARGET_SIZE_INPUT in by_name and (size := image_size(fed, layout)):
        given = {TARGET_SIZE_INPUT: size, **given}
    if others := [put for put in unfed[1:] if put.name not in given]:
        listed = " and ".join(f'"{put.name}" ({put.dtype} {show(put.shape)})' for put in others)
        raise UserError(
            f"besides the frame, the model takes {listed}; give each a value, as in model.inputs.{others[0].name}=[...]"
        )
    return fed, {name: _constant(by_name[name], value, fed, layout) for name, value in given.items()}


def image_size(put: Input, layout: Layout | None) -> tuple[int, int] | None:
    """The width and height, if the input is an image of a fixed size."""
    try:
        return as_image(put, layout).size()
    except UserError:
        return None


def noise_for(put: Input) -> Any:
    """A made-up tensor for an input of a fixed shape, the same every time."""
    noise = np.random.default_rng(0).random(tuple(map(int, put.shape)), np.float32)
    return (noise if put.dtype.startswith("float") else noise * 127).astype(put.dtype)


def with_shape(put: Input, shape: Sequence[int] | None) -> Input:
    """The input at the shape asked for, or else with a dynamic batch set to 1. Raises UserError."""
    if shape is None:
        open_batch = len(put.shape) == 4 and isinstance(put.shape[0], str)
        return put._replace(shape=(1, *put.shape[1:])) if open_batch else put
    fits = len(shape) == len(put.shape) and all(
        isinstance(own, str) or own == size for own, size in zip(put.shape, shape, strict=True)
    )
    if put.shape and not fits:
        raise UserError(f'model.shape={show(shape)} does not fit input "{put.name}", which is {show(put.shape)}')
    return put._replace(shape=tuple(shape))


def as_image(put: Input, layout: Layout | None) -> ImageInput:
    """Raises UserError unless the input takes grey or colour images."""
    described = f'input "{put.name}" is {put.dtype} {show(put.shape)}'
    if not put.shape:
        raise UserError(f'input "{put.name}" states no shape; give one, such as model.shape=[1,3,320,320]')
    if len(put.shape) not in (3, 4) or not put.dtype.startswith(("float16", "float32", "float64", "int", "uint")):
        raise UserError(f"{described}, which is not an image; write a recipe that prepares it")
    first, last = put.shape[-3], put.shape[-1]
    image = ImageInput(*put, layout or ("nhwc" if last in _CHANNEL_COUNTS and first != 3 else "nchw"))
    if image.channels not in (*_CHANNEL_COUNTS, None):
        raise UserError(
            f"{described}, which as {image.layout} has {image.channels} channels, not 1 or 3; "
            "set model.layout, or write a recipe that prepares it"
        )
    return image


def _filled_shape(put: Input, fed: Input, layout: Layout | None) -> tuple[int, ...]:
    """A second image or a mask of dynamic size takes the frame's. Any other dynamic size is 1. Raises UserError."""
    sizes = [size if isinstance(size, int) else 1 for size in put.shape]
    open_axes = [axis for axis, size in enumerate(put.shape) if axis and isinstance(size, str)]
    if len(put.shape) == len(fed.shape) == 3 and isinstance(put.shape[0], str) and open_axes == [1]:
        open_axes.insert(0, 0)  # height, width and channels, with no batch
    if len(open_axes) < 2 and not (open_axes and len(put.shape) > 3):
        return tuple(sizes)
    frame = image_size(fed, layout)
    if frame and len(open_axes) == 2 and open_axes[1] == open_axes[0] + 1:
        sizes[open_axes[0] : open_axes[1] + 1] = frame[::-1]
    elif frame and len(put.shape) == len(fed.shape):
        for axis in open_axes:
            sizes[axis] = int(fed.shape[axis])
    else:
        how = "as nested lists of the full shape" if frame else "through the frame's, as in model.shape=[1,3,320,320]"
        raise UserError(f'input "{put.name}" has dynamic size {show(put.shape)}; give its shape {how}')
    return tuple(sizes)


def _constant(put: Input, value: Any, fed: Input, layout: Layout | None) -> Any:
    """One number fills the input, and a flat list takes its shape. One frame's values serve a whole fixed batch."""
    nesting, item = 0, value
    while isinstance(item, list | tuple | np.ndarray) and np.iterable(item) and len(item):
        nesting, item = nesting + 1, item[0]
    shape = (1,) * nesting if nesting == len(put.shape) else _filled_shape(put, fed, layout)
    try:
        numbers = np.asarray(value, np.float64)
        array = numbers.astype(put.dtype) if np.isfinite(numbers).all() else None
        if array is None or (array.dtype.kind != "f" and (array != numbers).any()):
            raise ValueError
        if len(shape) > 1 and shape[0] > 1 and shape[:1] == fed.shape[:1] and array.size == math.prod(shape[1:]):
            return array.reshape(1, *shape[1:]).repeat(shape[0], 0)
        if array.ndim and array.ndim == len(shape):
            with_shape(put, array.shape)
            return array
        return np.full(shape, array.item(), array.dtype) if array.size == 1 else array.reshape(shape)
    except (ValueError, TypeError, UserError):
        raise UserError(f"model.inputs.{put.name} must fit {put.dtype} {show(put.shape)}, not {value!r}") from None
