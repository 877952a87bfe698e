"""Turn an image into a model's input tensor, alone or fused with the steps before it."""

import threading
from collections.abc import Sequence
from functools import partial
from typing import Any, get_args

import numpy as np
from numpy.typing import DTypeLike

from axsweep.errors import UserError
from axsweep.records.model import Layout
from axsweep.runtime.context import FrameContext
from axsweep.runtime.ops.base import Operator
from axsweep.runtime.ops.images import ConvertColor, Fit, convert_color
from axsweep.runtime.ops.inference import Inference
from axsweep.runtime.video.frame import FINE_STEPS, Array, channels_of

Numbers = float | Sequence[float]


class _Channel:
    """Writes `pixel * gain + bias` in the tensor's type, by the cheapest route."""

    def __init__(self, gain: float, bias: float, dtype: np.dtype[Any]) -> None:
        self._gain, self._bias, self._dtype = np.float32(gain), np.float32(bias), dtype
        self._unchanged = gain == 1 and bias == 0 and np.can_cast(np.uint8, dtype) and dtype != np.float16
        self.levels = self._convert(np.arange(256))

    def write(self, plane: Array, out: Array, steps: int) -> None:
        if self._dtype == np.float32:
            out[...] = plane  # a cast of its own is faster than one inside the product
            np.multiply(out, self._gain / steps, out)
            if self._bias:
                np.add(out, self._bias, out)
        elif self._unchanged and plane.dtype == np.uint8:
            out[...] = plane
        else:
            out[...] = self.levels.take(plane) if plane.dtype == np.uint8 else self._convert(plane)

    def _convert(self, pixels: Array) -> Array:
        values: Array = pixels.astype(np.float32) * self._gain + self._bias
        if self._dtype.kind != "f":
            limits = np.iinfo(self._dtype)
            values = np.rint(values).clip(limits.min, limits.max)
        return values.astype(self._dtype)


class ToTensor(Operator):
    """Gives `(pixel * scale - mean) / std`, quantized if the model says how. What is None follows the next model."""

    name = "to_tensor"
    takes_frames = True

    def __init__(
        self,
        mean: Numbers | None,
        std: Numbers | None,
        scale: float | None,
        layout: Layout | None,
        dtype: DTypeLike | None,
        model: Inference | None = None,
    ) -> None:
        self._asked = mean, std, scale, layout, dtype
        wanted = model.image_input() if model else None
        self.dtype = np.dtype(dtype if dtype is not None else wanted.dtype if wanted else np.float32)
        self._layout = layout or (wanted.layout if wanted else "nchw")
        self._count = wanted.channels if wanted else None
        self._batch = () if wanted and len(wanted.shape) == 3 else (1,)
        if self._layout not in get_args(Layout) or self.dtype.kind not in "fiu":
            raise UserError(f"to_tensor: cannot make a tensor of layout {self._layout} and type {self.dtype}")
        quantization = wanted.quantization if wanted and self.dtype.kind != "f" else None
        if self.dtype.itemsize == 1 and mean is None and std is None and scale is None:
            quantization = None  # the pixels span the integers, as the model's calibration made its own input do
        is_real, (step, zero) = self.dtype.kind == "f" or quantization, quantization or (1, 0)
        if scale is None:
            scale = 1 / 255 if is_real else 1
        if mean is None:
            mean = 128 * scale if self.dtype == np.int8 and not is_real else 0
        means, stds = np.ravel(mean), np.ravel(1 if std is None else std)
        if not {len(means), len(stds)} <= {1, self._count or 3} or not stds.all():
            counts = "1 value" if self._count == 1 else "1 or 3 values"
            raise UserError(f"mean and std take {counts} each, and std cannot be 0; not mean={mean} and std={std}")
        pairs = np.broadcast(means, stds * step)
        self._channels = [_Channel(scale / s, zero - m / s, self.dtype) for m, s in pairs]

    def placed_before(self, following: Operator) -> tuple[Operator, Operator]:
        if not isinstance(following, Inference):
            return self, following
        return ToTensor(*self._asked, following).changed(kind=self.kind, in_order=self.in_order), following

    def run(self, value: Any) -> Array:
        planes = self.matched(channels_of(value))
        tensor, views = self.allocate(len(planes), *planes[0].shape)
        self.write(planes, views)
        return tensor

    def fused(self, before: list[Operator]) -> list[Operator]:
        kept = list(before)

        def absorb(kind: type) -> Any:
            plain = kept and isinstance(kept[-1], kind) and kept[-1].kind == "host" and not kept[-1].in_order
            return kept.pop() if plain else None

        color, fit = absorb(ConvertColor), absorb(Fit)
        if not fit or self.kind != "host" or self.in_order:
            return [*before, self]
        return [*kept, Fused(fit, color, self)]

    def matched(self, planes: list[Array]) -> list[Array]:
        """As many planes as the tensor has channels."""
        count = self._count or max(len(planes), len(self._channels))
        return planes if len(planes) == count else convert_color(planes, "gray" if count == 1 else "rgb")

    def allocate(self, count: int, height: int, width: int) -> tuple[Array, list[Array]]:
        """An empty tensor, and a view of each of its channels."""
        planar = self._layout == "nchw"
        image = np.empty((count, height, width) if planar else (height, width, count), self.dtype)
        return image.reshape(self._batch + image.shape), list(image if planar else image.transpose(2, 0, 1))

    def write(self, planes: list[Array], views: list[Array], steps: int = 1) -> None:
        """`steps` of a plane's values make one level. Only a float32 tensor takes more than one."""
        for index, plane in enumerate(planes):
            self._channels[index % len(self._channels)].write(plane, views[index], steps)

    def fill(self, level: int, views: list[Array]) -> None:
        for index, view in enumerate(views):
            view[...] = self._channels[index % len(self._channels)].levels[level]


class _Buffer(threading.local):
    holds: object = None  # the channel count and region for which it was padded
    tensor: Array
    views: list[Array]


class Fused(Operator):
    """Fit, colour and to-tensor with no image in between: the scaler's planes are normalised into the tensor."""

    takes_frames = takes_context = releases_gil = True

    def __init__(self, fit: Fit, color: ConvertColor | None, to_tensor: ToTensor) -> None:
        self.name = "+".join(step.name for step in (fit, color, to_tensor) if step)
        self._fit, self._color, self._to_tensor = fit, color, to_tensor

    def placed_before(self, following: Operator) -> tuple[Operator, Operator]:
        return self.changed(_to_tensor=self._to_tensor.placed_before(following)[0]), following

    def lending(self) -> "Fused":
        return self.changed(run=partial(self.run, buffer=_Buffer()))

    def run(self, value: Any, context: FrameContext, buffer: _Buffer | None = None) -> Array:
        fit, to_tensor = self._fit, self._to_tensor
        planes, region = fit.place(value, context, fine=to_tensor.dtype == np.float32)
        planes = to_tensor.matched(convert_color(planes, self._color.color) if self._color else planes)
        buffer = buffer or _Buffer()
        if buffer.holds != (len(planes), region):
            buffer.tensor, views = to_tensor.allocate(len(planes), fit.height, fit.width)
            if planes[0].shape != views[0].shape:
                to_tensor.fill(fit.pad, views)
            buffer.holds, buffer.views = (len(planes), region), [view[region] for view in views]
        to_tensor.write(planes, buffer.views, 1 if planes[0].dtype == np.uint8 else FINE_STEPS)
        return buffer.tensor
