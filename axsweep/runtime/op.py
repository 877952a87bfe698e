"""The operators that pipelines are built from. Images are uint8 arrays, HxWx3 in RGB order or HxW for grey."""

import os
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from numpy.typing import DTypeLike

from axsweep.records.model import Color, Layout, Postprocess, Preprocess, YoloFlavor
from axsweep.records.point import Backend
from axsweep.runtime.ops import postprocess
from axsweep.runtime.ops.base import Function, Seq, as_operator
from axsweep.runtime.ops.base import Operator as Operator
from axsweep.runtime.ops.images import CenterCrop, ConvertColor, Fit, Letterbox
from axsweep.runtime.ops.inference import Inference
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
    return _marked(step, in_order=True)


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


def decode_yolo(confidence: float = Postprocess.confidence, flavor: YoloFlavor | None = None) -> Operator:
    """Rows of x1, y1, x2, y2, score, class, in the model's pixels. The flavour follows the output's shape."""
    return Function(partial(postprocess.decode_yolo, confidence=confidence, flavor=flavor))


def decode_ssd(width: int, height: int, confidence: float = Postprocess.confidence) -> Operator:
    """The same rows, from class scores (the first is the background) and corners from 0 to 1 of this size."""
    return Function(partial(postprocess.decode_ssd, width=width, height=height, confidence=confidence))


def nms(iou: float = Postprocess.iou, max_detections: int = Postprocess.max_detections) -> Operator:
    """Drop each detection that overlaps a better one of its class by more than `iou`."""
    return Function(partial(postprocess.nms, iou=iou, max_detections=max_detections))


def frame_boxes() -> Operator:
    """Move detections from the model's pixels to the frame's, undoing the steps that resized it."""
    return Function(postprocess.frame_boxes, takes_context=True)


def _marked(step: StepLike, **marks: Any) -> Operator:
    steps = [inner.changed(**marks) for inner in as_operator(step).steps]
    return steps[0] if len(steps) == 1 else Seq(steps)
