"""Operators on images: colour conversion, and fitting to a size."""

from typing import Any, get_args

import numpy as np

from axsweep.errors import UserError, suggestion
from axsweep.records.model import Color
from axsweep.runtime.context import FrameContext, Placement
from axsweep.runtime.ops.base import Operator
from axsweep.runtime.video.frame import Array, Frame, channels_of

MAX_SIDE = 16384


def convert_color(planes: list[Array], color: Color) -> list[Array]:
    """From one grey plane, or from red, green and blue. Grey is BT.601 luma."""
    if len(planes) == 1:
        return planes if color == "gray" else planes * 3
    if color != "gray":
        return planes[::-1] if color == "bgr" else planes
    red, green, blue = planes
    luma = red * np.float32(0.299) + green * np.float32(0.587) + blue * np.float32(0.114)
    return [(luma + np.float32(0.5)).astype(np.uint8) if red.dtype == np.uint8 else luma]


class ConvertColor(Operator):
    name = "color"
    takes_frames = True

    def __init__(self, color: Color) -> None:
        if color not in get_args(Color):
            raise UserError(f"unknown colour {color}; {suggestion(str(color), get_args(Color))}")
        self.color = color

    def run(self, value: Any) -> Array:
        planes = convert_color(channels_of(value), self.color)
        return planes[0].copy() if len(planes) == 1 else np.stack(planes, axis=-1)

    def placed_before(self, following: Operator) -> tuple[Operator, Operator]:
        # The two commute, and the decoder's own planes resize faster and more exactly than converted ones.
        return (following, self) if isinstance(following, Fit) else (self, following)


class Fit(Operator):
    """Stretches an image to a size, with an antialiased bilinear filter. Subclasses keep the aspect ratio."""

    name = "resize"
    takes_frames = takes_context = True
    pad = 0

    def __init__(self, width: int, height: int) -> None:
        if not all(isinstance(side, int | np.integer) and 0 < side <= MAX_SIDE for side in (width, height)):
            raise UserError(f"{self.name}: width and height must be from 1 to {MAX_SIDE}, not {width!r} and {height!r}")
        self.width, self.height = int(width), int(height)

    def resized(self, width: int, height: int) -> tuple[int, int]:
        """The size to which a frame of this size is resized, before it is centred on the output."""
        return self.width, self.height

    def place(self, image: Frame | Array, context: FrameContext, fine: bool) -> tuple[list[Array], tuple[slice, slice]]:
        """The visible part of the resized planes, and the rows and columns of the output that it covers."""
        frame = Frame.of(image)
        size = frame.size
        width, height = self.resized(*size)
        left, top = int((self.width - width) / 2), int((self.height - height) / 2)
        earlier, placed = context.placement, Placement(left, top, width, height, size, (self.width, self.height))
        context.placement = earlier.then(placed) if earlier and earlier.output_size == size else placed
        planes = frame.planes(width, height, fine)
        if left < 0 or top < 0 or width > self.width or height > self.height:
            planes = [plane[-top : self.height - top, -left : self.width - left] for plane in planes]
            left = top = 0
        if frame is not image and frame.picture.format.name == "gray":
            planes = planes[:1]
        return planes, (slice(top, top + height), slice(left, left + width))

    def run(self, value: Any, context: FrameContext) -> Array:
        planes, region = self.place(value, context, fine=False)
        output = np.full((self.height, self.width, len(planes)), self.pad, np.uint8)
        for channel, plane in enumerate(planes):
            output[(*region, channel)] = plane
        return output[..., 0] if len(planes) == 1 else output


class Letterbox(Fit):
    name = "letterbox"

    def __init__(self, width: int, height: int, pad: int) -> None:
        super().__init__(width, height)
        if pad not in range(256):
            raise UserError(f"letterbox: pad must be an integer from 0 to 255, not {pad!r}")
        self.pad = pad

    def resized(self, width: int, height: int) -> tuple[int, int]:
        scale = min(self.width / width, self.height / height)
        return max(1, round(width * scale)), max(1, round(height * scale))


class CenterCrop(Fit):
    name = "center_crop"

    def __init__(self, width: int, height: int, fraction: float) -> None:
        super().__init__(width, height)
        if not 0.1 <= fraction <= 1:
            raise UserError(f"center_crop: fraction must be from 0.1 to 1, not {fraction!r}")
        self.fraction = fraction

    def resized(self, width: int, height: int) -> tuple[int, int]:
        scale = max(self.width / width, self.height / height) / self.fraction
        return round(width * scale), round(height * scale)
