"""Build the pipeline that a model's config describes."""

import re
from dataclasses import replace

from axsweep.errors import UserError
from axsweep.records.model import Color, Model, ModelFile, Postprocess, Preprocess
from axsweep.runtime import op
from axsweep.runtime.ops.detection import Decode
from axsweep.runtime.ops.inference import Inference
from axsweep.runtime.ops.model_inputs import ImageInput

_MODEL_KEY = re.compile(r"\bmodel\.(?=shape|layout|inputs|preprocess|postprocess)")


def pipeline_for(model: Model) -> op.Operator:
    """Not yet optimized. Raises UserError."""
    pipeline = _one_model(model)
    if not (model.for_each and model.postprocess.gives_boxes):  # planning refuses a `for_each` without boxes
        return pipeline
    try:
        return op.seq(pipeline, op.for_each(_one_model(model.for_each)))
    except UserError as error:  # its advice names the keys of a model that stands alone
        raise UserError(_MODEL_KEY.sub("model.for_each.", str(error))) from error


def _one_model(model: ModelFile) -> op.Operator:
    if model.path is None:
        raise UserError("the model has no file; set model.path, or model.recipe")
    if idle := list(model.idle_settings()):
        raise UserError(f"{model.path}: {'. '.join(idle)}")
    before, after = model.preprocess, model.postprocess
    inference = op.load(model.path, shape=model.shape, layout=model.layout, inputs=model.inputs)
    image = inference.image_input()
    with inference.naming_the_file():
        size = image.size()
    last_steps = [op.top_k(after.k, after.softmax)] if after.kind == "top_k" else []
    if after.gives_boxes:
        decode = _decoder(after, size).after_model(inference.facts)
        if before.mean is None and before.std is None and decode.expected(lambda head: head.takes_raw_bgr):
            color: Color = "bgr" if image.channels == 3 else "gray"
            before = replace(before, scale=before.scale or 1, color=before.color or color)
        last_steps = [*_with_nms(decode, after, model.path), op.frame_boxes()]
    with inference.naming_the_file():
        return op.seq(*_first_steps(before, image, inference), *last_steps)


def _first_steps(before: Preprocess, image: ImageInput, inference: Inference) -> list[op.Operator]:
    size = image.size()
    if before.fit == "letterbox":
        steps = [op.letterbox(*size, before.pad)]
    else:
        steps = [op.resize(*size) if before.fit == "resize" else op.center_crop(*size, before.crop_fraction)]
    if before.color in ("bgr", "gray") and image.channels == 3:
        steps.append(op.color(before.color))
    elif before.color == "bgr":
        raise UserError("model.preprocess.color=bgr has no effect, since a model with one channel gets grey; remove it")
    return [*steps, op.to_tensor(before.mean, before.std, scale=before.scale), inference]


def _decoder(after: Postprocess, size: tuple[int, int]) -> Decode:
    """The three read the same heads. They differ in the name of the stage, which histories hold."""
    if after.kind == "ssd":
        return op.decode_ssd(*size, after.confidence, after.flavor)
    return (op.decode_yolo if after.kind == "yolo" else op.decode_boxes)(after.confidence, after.flavor)


def _with_nms(decode: Decode, after: Postprocess, path: str) -> list[op.Operator]:
    if not decode.expected(lambda head: not head.needs_nms):
        return [decode, op.nms(after.iou, after.max_detections)]
    if after.iou != Postprocess.iou:
        raise UserError(
            f"{path}: model.postprocess.iou={after.iou} has no effect, since this model ships its own NMS or needs "
            "none; remove it"
        )
    return [decode.in_place_of_nms(after.max_detections)]
