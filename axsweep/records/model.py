"""A model's config: its files, and the steps before and after it."""

from dataclasses import dataclass, field
from typing import Any, Literal

from axsweep.records.typed import Fraction, Name, PositiveInt


@dataclass(frozen=True)
class Preprocess:
    color: Literal["rgb", "bgr"] = "rgb"
    fit: Literal["resize", "letterbox", "center_crop"] = "resize"
    mean: list[float] | None = None
    std: list[float] | None = None


@dataclass(frozen=True)
class Postprocess:
    kind: Literal["none", "top_k", "yolo"] = "none"
    k: PositiveInt = 5
    confidence: Fraction = 0.25
    iou: Fraction = 0.45


@dataclass(frozen=True)
class Model:
    name: Name | None = None
    path: Name | None = None
    recipe: Name | None = None
    shape: list[PositiveInt] | None = None
    layout: Literal["nchw", "nhwc"] | None = None
    inputs: dict[str, Any] = field(default_factory=dict)
    preprocess: Preprocess = field(default_factory=Preprocess)
    postprocess: Postprocess = field(default_factory=Postprocess)
