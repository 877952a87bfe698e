"""Build the pipeline that a model's config describes. Importing this loads no decoder or engine."""

from typing import TYPE_CHECKING

from axsweep.errors import UserError
from axsweep.records.model import Model
from axsweep.runtime.engines import engine_settings, import_engine, use_backend
from axsweep.runtime.engines.model_file import check_model_file, model_files

if TYPE_CHECKING:
    from axsweep.runtime.ops.base import Operator

__all__ = ["check_model_file", "engine_settings", "import_engine", "model_files", "pipeline_for", "use_backend"]


def pipeline_for(model: Model) -> "Operator":
    """Not yet optimized. Raises UserError."""
    from axsweep.runtime import op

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
