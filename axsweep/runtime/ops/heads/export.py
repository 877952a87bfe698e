"""What the outputs and metadata of a YOLO export say about its one table of boxes."""

import math
import re
from typing import NamedTuple

from axsweep.runtime.ops.heads.base import Outputs, require


class Export(NamedTuple):
    table_index: int  # among the outputs
    task: str | None  # detect, segment, pose or obb
    extra_columns: int | None  # mask weights, keypoints or an angle, which follow the classes
    classes: int | None
    is_ultralytics: bool
    is_rtdetr: bool
    is_end_to_end: bool  # it ships its own NMS, or needs none


def export_of(outputs: Outputs) -> Export:
    """What is None is not stated. Raises Mismatch unless one output is a table."""
    arrays, metadata = outputs.arrays, outputs.metadata
    tables = [index for index, array in enumerate(arrays) if array.ndim in (2, 3)]
    require(tables and (outputs.flavor or len({arrays[index].shape for index in tables}) == 1))
    task = "obb" if outputs.flavor == "obb" else metadata.get("task")
    require(task != "classify", "its metadata says that it is a classifier; set postprocess.kind=top_k")
    extra_columns = {"detect": 0, "obb": 1}.get(task or "")
    masks = [array.shape for array in arrays if array.ndim == 4]
    if len(masks) == 1 and task in (None, "segment"):
        task, extra_columns = "segment", 32 if masks[0][3] == 32 else masks[0][1]
    elif keypoints := re.findall(r"\d+", metadata.get("kpt_shape", "")):
        task, extra_columns = "pose", math.prod(map(int, keypoints))
    return Export(
        tables[0],
        task,
        extra_columns,
        _class_count(metadata.get("names", "")) or len(metadata.get("labels", "").split()) or None,
        "task" in metadata or metadata.get("model_type") == "YOLO",
        "rtdetr" in (metadata.get("head", "") + metadata.get("description", "")).lower().replace("-", ""),
        metadata.get("end2end") == "True" or "'nms': True" in metadata.get("args", ""),
    )


def _class_count(names: str) -> int:
    """Exporters write a Python dict or list of names."""
    quoted = r"""(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
    return sum(not colon for colon in re.findall(rf"{quoted}\s*(:?)", names))
