"""A decoded picture, kept in the decoder's format until a step asks for pixels."""

import threading
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from av.video.frame import VideoFrame
from av.video.plane import VideoPlane
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from axsweep.runtime.video.pyav import display_matrix

Array = NDArray[Any]
FINE_STEPS = 256
_BYTE, _FINE = np.dtype(np.uint8), np.dtype(np.uint16)
_FINE_RANGE = np.uint16(0), np.uint16(255 * FINE_STEPS)


class _Scalers(threading.local):
    """Setting a scaler up costs more than using it, so each thread keeps one per output."""

    def __init__(self) -> None:
        self._for_output = lru_cache(maxsize=8)(lambda *output: VideoReformatter())

    def convert(self, picture: VideoFrame, width: int, height: int, pixel_format: str) -> VideoFrame:
        output = width, height, pixel_format
        return self._for_output(*output).reformat(picture, *output, threads=1)


_scalers = _Scalers()


class Orientation(NamedTuple):
    """How to turn a stored picture upright: transpose it, then walk its rows and columns by these steps."""

    transposed: bool = False
    row_step: int = 1
    column_step: int = 1

    @classmethod
    def of(cls, picture: VideoFrame) -> "Orientation":
        """From the display matrix, to the nearest quarter turn. It also carries a photo's EXIF orientation."""
        matrix = display_matrix(picture)
        if matrix is None:
            return UPRIGHT
        a, b, _, c, d, *_ = matrix
        transposed = abs(b) > abs(a)
        down, across = (b, c) if transposed else (d, a)
        return cls(transposed, -1 if down < 0 else 1, -1 if across < 0 else 1)

    def apply(self, pixels: Array) -> Array:
        return (pixels.swapaxes(0, 1) if self.transposed else pixels)[:: self.row_step, :: self.column_step]


UPRIGHT = Orientation()


@dataclass(slots=True)
class Frame:
    picture: VideoFrame
    orientation: Orientation = UPRIGHT
    pixel_aspect: float = 1.0  # a stored pixel's width over its height

    @classmethod
    def of(cls, image: "Frame | Array") -> "Frame":
        """Takes a frame, or a uint8 array that is grey (HxW) or has 1, 3 or 4 channels (HxWxC)."""
        if isinstance(image, Frame):
            return image
        channels = len(channels_of(image))
        if image.dtype != np.uint8:
            raise TypeError(f"only uint8 images can be resized, not {image.dtype}; resize before converting")
        pixels = image.reshape(image.shape[:2]) if channels == 1 else image[..., :3]
        return cls(VideoFrame.from_ndarray(np.ascontiguousarray(pixels), format="gray" if channels == 1 else "rgb24"))

    @property
    def size(self) -> tuple[int, int]:
        """Width and height as a player shows them: upright, and in square pixels."""
        width, height = self._square_size()
        return (height, width) if self.orientation.transposed else (width, height)

    def _square_size(self) -> tuple[int, int]:
        return round(self.picture.width * self.pixel_aspect) or 1, self.picture.height

    def planes(self, width: int, height: int, fine: bool = False) -> list[Array]:
        """Red, green and blue, upright and at this size, converted and resized in one pass.

        They are uint8. If `fine`, resized planes come unrounded, as uint16 with FINE_STEPS to a level, which is faster.
        """
        picture = self.picture
        if self.orientation.transposed:
            width, height = height, width
        fine = fine and (width, height) != (picture.width, picture.height)
        green, blue, red = _scalers.convert(picture, width, height, "gbrp16" if fine else "gbrp").planes
        planes = [plane_view(plane, (height, width), _FINE if fine else _BYTE) for plane in (red, green, blue)]
        if fine:
            for plane in planes:
                plane.clip(*_FINE_RANGE, plane)
        return planes if self.orientation == UPRIGHT else [self.orientation.apply(plane) for plane in planes]

    def rgb(self) -> Array:
        """An upright, contiguous HxWx3 uint8 array that belongs to the caller."""
        picture, (width, height) = self.picture, self._square_size()
        converted = _scalers.convert(picture, width, height, "rgb24")
        pixels = self.orientation.apply(plane_view(converted.planes[0], (height, width, 3), _BYTE))
        return pixels.copy() if converted is picture else np.ascontiguousarray(pixels)


def channels_of(image: Frame | Array) -> list[Array]:
    """An image's one or three planes. Alpha is dropped."""
    if isinstance(image, Frame):
        return image.planes(*image.size)
    shape: tuple[int, ...] = getattr(image, "shape", ())
    if len(shape) == 2:
        return [image]
    if len(shape) != 3 or shape[2] not in (1, 3, 4):
        raise TypeError(f"expected an image (HxW, or HxWxC with 1, 3 or 4 channels), not {shape or type(image)}")
    return [image[..., channel] for channel in range(min(shape[2], 3))]


def plane_view(plane: VideoPlane, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    # A picture stored bottom-up, as in BMP, has a negative line size.
    first_row = 0 if plane.line_size > 0 else -plane.line_size * (shape[0] - 1)
    strides = (plane.line_size, dtype.itemsize) if len(shape) == 2 else (plane.line_size, shape[2], 1)
    return np.ndarray(shape, dtype, memoryview(plane), first_row, strides)
