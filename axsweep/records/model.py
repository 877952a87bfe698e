"""A model's config: its files, and the steps before and after it."""

from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from axsweep.records.typed import Fraction, Name, PositiveFloat, PositiveInt, Rule

Color = Literal["rgb", "bgr", "gray"]
Layout = Literal["nchw", "nhwc"]
YoloFlavor = Literal["v5", "v8", "v10"]
Level = Annotated[int, Rule("an integer from 0 to 255", lambda value: 0 <= value <= 255)]
CropFraction = Annotated[float, Rule("a number from 0.1 to 1", lambda value: 0.1 <= value <= 1)]


@dataclass(frozen=True)
class Preprocess:
    """The tensor is `(pixel * scale - mean) / std`. What is left unset follows the model."""

    color: Color | None = None
    fit: Literal["resize", "letterbox", "center_crop"] = "resize"
    pad: Level = 114
    crop_fraction: CropFraction = 1.0
    scale: PositiveFloat | None = None
    mean: list[float] | None = None
    std: list[PositiveFloat] | None = None


@dataclass(frozen=True)
class Postprocess:
    kind: Literal["none", "top_k", "yolo", "ssd"] = "none"
    k: PositiveInt = 5
    softmax: bool = False
    flavor: YoloFlavor | None = None
    confidence: Fraction = 0.25
    iou: Fraction = 0.45
    max_detections: PositiveInt = 300


@dataclass(frozen=True)
class Model:
    name: Name | None = None
    path: Name | None = None
    recipe: Name | None = None
    shape: list[PositiveInt] | None = None
    layout: Layout | None = None
    inputs: dict[str, Any] = field(default_factory=dict)
    preprocess: Preprocess = field(default_factory=Preprocess)
    postprocess: Postprocess = field(default_factory=Postprocess)

    def pipeline_keys(self) -> list[str]:
        """The keys that are set, and that only a pipeline built from this config would honour."""
        plain_file = Model(self.name, self.path, self.recipe)
        return [f"model.{key}" for key, value in vars(self).items() if value != getattr(plain_file, key)]
