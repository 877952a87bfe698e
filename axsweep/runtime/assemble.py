"""Build the pipeline that a model's config describes."""

from axsweep.errors import UserError
from axsweep.records.model import Model
from axsweep.runtime import op


def pipeline_for(model: Model) -> op.Operator:
    """Not yet optimized. Raises UserError."""
    if model.path is None:
        raise UserError("the model has no file; set model.path, or model.recipe")
    before, after = model.preprocess, model.postprocess
    inference = op.load(model.path, shape=model.shape, layout=model.layout, inputs=model.inputs)
    image = inference.image_input()
    with inference.naming_the_file():
        size = image.size()
        if before.fit == "letterbox":
            steps = [op.letterbox(*size, before.pad)]
        else:
            steps = [op.resize(*size) if before.fit == "resize" else op.center_crop(*size, before.crop_fraction)]
        if before.color in ("bgr", "gray") and image.channels == 3:
            steps.append(op.color(before.color))
        steps.append(op.seq(op.to_tensor(before.mean, before.std, scale=before.scale), inference))
    if after.kind == "top_k":
        steps.append(op.top_k(after.k, after.softmax))
    elif after.kind != "none":
        yolo = after.kind == "yolo"
        decode = op.decode_yolo(after.confidence, after.flavor) if yolo else op.decode_ssd(*size, after.confidence)
        steps += [decode, op.nms(after.iou, after.max_detections), op.frame_boxes()]
    return op.seq(*steps)
