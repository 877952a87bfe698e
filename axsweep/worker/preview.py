"""Take frames from all over a clip through a pipeline, and keep what its models see and give."""

import base64
import reprlib
from contextlib import closing
from dataclasses import replace
from typing import Any

import numpy as np

from axsweep.records.preview import Answer, FramePreview, Picture
from axsweep.runtime.context import FrameContext, run_steps
from axsweep.runtime.ops.base import Operator
from axsweep.runtime.ops.for_each import Each, Found
from axsweep.runtime.ops.inference import Inference
from axsweep.runtime.ops.model_inputs import show
from axsweep.runtime.ops.postprocess import TopK, frame_boxes
from axsweep.runtime.video.frame import Array, Frame
from axsweep.runtime.video.sampling import sample
from axsweep.runtime.video.source import Footage

FRAME_BOUNDS, CROP_BOUNDS = (640, 360), (112, 112)  # the width and height within which a picture is drawn
MOST_CROPS = 10


def preview_frames(pipeline: Operator, video: str) -> list[FramePreview]:
    with closing(Footage(video, pipeline.takes_frames)) as footage:
        frames = sample(video, footage, pipeline.takes_frames)
        return [
            _preview(pipeline, FrameContext(frame, index, camera_index=index)) for index, frame in enumerate(frames)
        ]


def _preview(pipeline: Operator, context: FrameContext) -> FramePreview:
    """The answers are those of the last step that gives boxes or classes, since a later one may only count them."""
    value, frame = context.picture, _picture(context.image(), FRAME_BOUNDS)
    seen, seen_text, crops, answers = None, "", list[Picture | None](), list[Answer]()
    crop_text = ""
    for step in pipeline.steps:
        if step.kind == "device" and isinstance(step, Each):
            crops = crops or [_as_seen(each.result, CROP_BOUNDS) for each in value[:MOST_CROPS]]
            crop_text = crop_text or (_described(value[0].result) if value else "")
        elif step.kind == "device" and not seen_text:
            seen, seen_text = _as_seen(value, FRAME_BOUNDS), _described(value)
        value = run_steps([step], value, context)
        if not isinstance(step, Inference) and (found := _answers_in(value, context)) is not None:
            answers = found
    if len(crops) == min(len(answers), MOST_CROPS):  # or a step has dropped some, and nothing tells which
        answers[: len(crops)] = [replace(answer, crop=crop) for answer, crop in zip(answers, crops, strict=False)]
    return FramePreview(list(context.size), frame, seen, seen_text, _described(value), answers, crop_text)


def _answers_in(value: Any, context: FrameContext) -> list[Answer] | None:
    if isinstance(value, TopK):
        return [Answer(int(label), float(score)) for label, score in zip(*value, strict=True)]
    if isinstance(value, list) and value and all(isinstance(each, Found) for each in value):
        return [_with_result(each) for each in value] if all(_is_row(each.detection) for each in value) else None
    if not (isinstance(value, np.ndarray) and value.ndim == 2 and value.shape[1] == 6):
        return None
    in_model_pixels = context.placement and not context.placement.undone
    return list(map(_detection, frame_boxes(value, replace(context)) if in_model_pixels else value))


def _is_row(detection: Any) -> bool:
    return isinstance(detection, np.ndarray | list | tuple) and len(detection) >= 4 and all(map(np.isscalar, detection))


def _detection(row: Any) -> Answer:
    box = [float(edge) for edge in row[:4]]
    return Answer(int(row[5]), float(row[4]), box) if len(row) >= 6 else Answer(None, None, box)


def _with_result(found: Found) -> Answer:
    answer, best = _detection(found.detection), found.result
    if not isinstance(best, TopK):
        return answer
    return replace(answer, crop_label=int(best.classes[0]), crop_score=float(best.scores[0]))


def _described(value: Any) -> str:
    if (isinstance(value, list) and not value) or (isinstance(value, np.ndarray) and value.shape == (0, 6)):
        return "nothing found"
    if isinstance(value, np.ndarray) and value.dtype.kind in "fiu":
        extent = f" from {value.min():.3g} to {value.max():.3g}" if value.size else ""
        return f"{value.dtype} {show(value.shape)}{extent}"
    if isinstance(value, list | tuple) and value and all(isinstance(each, np.ndarray) for each in value):
        return ", ".join(f"{each.dtype} {show(each.shape)}" for each in value)
    return reprlib.repr(value)


def _as_seen(tensor: Any, bounds: tuple[int, int]) -> Picture | None:
    """The channels are drawn as red, green and blue whatever they hold, so a swap shows. None for what is no image."""
    if not (isinstance(tensor, np.ndarray) and tensor.size and tensor.dtype.kind in "fiu"):
        return None
    image = tensor[0] if tensor.ndim == 4 else tensor
    if image.ndim == 3 and image.shape[0] in (1, 3) and image.shape[2] != 3:
        image = image.transpose(1, 2, 0)
    if not (image.shape[2:] in ((1,), (3,)) or (image.ndim == 2 and image.dtype == np.uint8)):
        return None
    values = np.nan_to_num(image.astype(np.float32), posinf=0, neginf=0)
    low, high = float(values.min()), float(values.max())
    if low >= 0 and high <= 255:
        low, high = 0, 1 if high <= 1 and image.dtype.kind == "f" else 255
    return _picture(np.rint((values - low) * 255 / (high - low or 1)).astype(np.uint8), bounds)


def _picture(image: Array, bounds: tuple[int, int]) -> Picture:
    frame = Frame.of(image)
    scale = min(most / side for most, side in zip(bounds, frame.size, strict=True))
    width, height = (max(1, round(side * scale)) for side in frame.size)
    return Picture(width, height, base64.b64encode(np.stack(frame.planes(width, height), -1).tobytes()).decode())
