"""The operators that pipelines are built from. Images are uint8 arrays, HxWx3 in RGB order or HxW for grey."""

import os
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from numpy.typing import DTypeLike

from axsweep.records.model import Color, Flavor, Layout, Postprocess, Preprocess
from axsweep.records.point import Backend
from axsweep.runtime.context import FrameContext
from axsweep.runtime.ops import postprocess
from axsweep.runtime.ops.base import Function, Seq, WithFrame, as_operator
from axsweep.runtime.ops.base import Operator as Operator
from axsweep.runtime.ops.detection import Decode, Nms
from axsweep.runtime.ops.for_each import BoxOf, steps_for_each
from axsweep.runtime.ops.images import CenterCrop, ConvertColor, Fit, Letterbox
from axsweep.runtime.ops.inference import Inference
from axsweep.runtime.ops.per_camera import MakeStep, steps_per_camera
from axsweep.runtime.ops.tensors import Numbers, ToTensor

StepLike = Callable[[Any], Any]


def seq(*steps: StepLike) -> Operator:
    """Run steps one after another. A plain callable becomes an operator named after it."""
    return Seq(steps)


def device(step: StepLike) -> Operator:
    """Mark the inference step: its time is `device_ms`, and the device pass runs it alone."""
    return _marked(step, kind="device")


def ordered(step: StepLike) -> Operator:
    """Mark a stateful step, such as a tracker: a stream gives it one frame at a time, in order."""
    return _marked(step, in_order=True, per_camera=False)


def per_camera(make_step: MakeStep) -> Operator:
    """A stateful step for each camera, such as a tracker. `make_step()` makes it, and it gets its frames in order."""
    return steps_per_camera(make_step)


def with_frame(step: Callable[[Any, FrameContext], Any]) -> Operator:
    """A step that also gets its frame: `image()`, `image(box)`, `size`, `index`, `camera` and `due_s`."""
    return WithFrame(step)


def for_each(*steps: StepLike, box: BoxOf | None = None) -> Operator:
    """Run steps on each detection's crop of the full-size frame. Gives a list of (`detection`, `result`) pairs.

    A detection starts with x1, y1, x2, y2. For any other kind, `box` gives those four, in the frame's pixels.
    """
    return steps_for_each(steps, box)


def load(
    path: str | os.PathLike[str],
    *,
    shape: Sequence[int] | None = None,
    layout: Layout | None = None,
    inputs: Mapping[str, Any] | None = None,
    backend: Backend | None = None,
) -> Inference:
    """The device step for an ONNX or OpenVINO IR file, on the sweep's backend by default. Raises UserError.

    `shape` fixes a dynamic input, and `inputs` gives a value to each input besides the frame's.
    """
    return Inference(path, shape, layout, inputs or {}, backend)


def color(to: Color) -> Operator:
    """Convert from RGB or grey."""
    return ConvertColor(to)


def resize(width: int, height: int) -> Operator:
    """Stretch to a size."""
    return Fit(width, height)


def letterbox(width: int, height: int, pad: int = Preprocess.pad) -> Operator:
    """Resize to fit inside a size, keeping the aspect ratio, and centre on a grey level."""
    return Letterbox(width, height, pad)


def center_crop(width: int, height: int, fraction: float = Preprocess.crop_fraction) -> Operator:
    """Resize to cover `size / fraction`, keeping the aspect ratio, and cut the size out of the centre."""
    return CenterCrop(width, height, fraction)


def to_tensor(
    mean: Numbers | None = None,
    std: Numbers | None = None,
    *,
    scale: float | None = None,
    layout: Layout | None = None,
    dtype: DTypeLike | None = None,
) -> Operator:
    """A batch of one, `(pixel * scale - mean) / std`. The scale is 1/255 for a float type, else 1.

    Directly before `load` it takes the model's layout, type and channels; elsewhere the default is float32 NCHW.
    """
    return ToTensor(mean, std, scale, layout, dtype)


def top_k(k: int = Postprocess.k, softmax: bool = Postprocess.softmax) -> Operator:
    """The best `classes` and their `scores`, from a model's first output."""
    return Function(partial(postprocess.top_k, k=k, softmax=softmax))


def decode_boxes(confidence: float = Postprocess.confidence, flavor: Flavor | None = None) -> Decode:
    """Rows of x1, y1, x2, y2, score, class, in the model's pixels. A head that it cannot read raises UserError.

    Directly after `load` it also has the model's metadata and the names of its outputs.
    """
    return Decode("decode_boxes", confidence, flavor)


def decode_yolo(confidence: float = Postprocess.confidence, flavor: Flavor | None = None) -> Decode:
    """`decode_boxes` under another stage name."""
    return Decode("decode_yolo", confidence, flavor)


def decode_ssd(
    width: int, height: int, confidence: float = Postprocess.confidence, flavor: Flavor | None = None
) -> Decode:
    """The same, and boxes that run from 0 to 1 are scaled to this size."""
    return Decode("decode_ssd", confidence, flavor, (width, height))


def nms(iou: float = Postprocess.iou, max_detections: int = Postprocess.max_detections) -> Operator:
    """Drop each detection that overlaps a better one of its class by more than `iou`.

    With the default `iou`, it is left out after a head that ships its own NMS or needs none.
    """
    return Nms(iou, max_detections)


def frame_boxes() -> Operator:
    """Move detections from the model's pixels to the frame's, undoing the steps that resized it."""
    return Function(postprocess.frame_boxes, takes_context=True)


def _marked(step: StepLike, **marks: Any) -> Operator:
    steps = [inner.changed(**marks) for inner in as_operator(step).steps]
    return steps[0] if len(steps) == 1 else Seq(steps)
