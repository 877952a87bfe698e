"""Cut a box out of a picture. A decoded frame stays in the decoder's format, so only the box is ever converted."""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from av.video.format import VideoFormat
from av.video.frame import VideoFrame

from axsweep.errors import UserError
from axsweep.runtime.video.frame import Array, Frame, plane_view

Span = tuple[int, int]  # a start and an end, in pixels
_BYTE = np.dtype(np.uint8)


def size_of(picture: Any) -> tuple[int, int]:
    """Width and height. Raises UserError for what is no picture."""
    if isinstance(picture, Frame):
        return picture.size
    if isinstance(picture, np.ndarray) and (picture.ndim == 3 or (picture.ndim, picture.dtype) == (2, _BYTE)):
        return picture.shape[1], picture.shape[0]
    raise UserError(
        f"a step needs the frame's picture, but the pipeline was given a {type(picture).__name__} that is no image; "
        "keep the step in the op.seq that takes the frame"
    )


def crop(picture: Frame | Array, box: Sequence[float]) -> Frame | Array:
    """A copy of the part within x1, y1, x2, y2: rounded, kept inside the picture, and at least one pixel."""
    width, height = size_of(picture)
    try:
        x1, y1, x2, y2 = (round(float(edge)) for edge in box[:4])
    except (TypeError, ValueError, OverflowError, LookupError):
        raise UserError(f"a box must start with four finite numbers, x1, y1, x2 and y2, not {box!r}") from None
    columns, rows = _within(x1, x2, width), _within(y1, y2, height)
    if isinstance(picture, Frame):
        return _crop_frame(picture, columns, rows)
    return picture[slice(*rows), slice(*columns)].copy()


def _within(start: int, end: int, length: int) -> Span:
    start = min(max(start, 0), length - 1)
    return start, min(max(end, start + 1), length)


def _crop_frame(frame: Frame, columns: Span, rows: Span) -> Frame | Array:
    picture, (width, height), turn = frame.picture, frame.size, frame.orientation
    if not (pixel_bytes := _bytes_per_pixel(picture.format.name)):
        return frame.rgb()[slice(*rows), slice(*columns)].copy()
    if turn.column_step < 0:
        columns = width - columns[1], width - columns[0]
    if turn.row_step < 0:
        rows = height - rows[1], height - rows[0]
    if turn.transposed:
        columns, rows = rows, columns
    left, right = _within(round(columns[0] / frame.pixel_aspect), round(columns[1] / frame.pixel_aspect), picture.width)
    part = VideoFrame(right - left, rows[1] - rows[0], picture.format.name)
    part.colorspace, part.color_range = picture.colorspace, picture.color_range
    for whole, plane, size in zip(picture.planes, part.planes, pixel_bytes, strict=True):
        # A colour plane may have one sample for several pixels. The one that covers the box's corner comes first.
        x = left // math.ceil(picture.width / whole.width) * size
        y = rows[0] // math.ceil(picture.height / whole.height)
        source = plane_view(whole, (whole.height, whole.width * size), _BYTE)
        target = plane_view(plane, (plane.height, plane.width * size), _BYTE)
        target[...] = source[y : y + plane.height, x : x + plane.width * size]
    return Frame(part, turn, frame.pixel_aspect)


@cache
def _bytes_per_pixel(name: str) -> list[int]:
    """For each plane. Empty for the few formats in which a pixel has no bytes of its own, such as YUYV."""
    form = VideoFormat(name)
    if form.is_planar:
        planes = sorted({part.plane for part in form.components})
        return [sum(math.ceil(part.bits / 8) for part in form.components if part.plane == plane) for plane in planes]
    is_simple = not (form.has_palette or form.is_bit_stream or form.is_bayer or form.padded_bits_per_pixel % 8)
    return [form.padded_bits_per_pixel // 8] if is_simple and (form.is_rgb or len(form.components) < 3) else []
