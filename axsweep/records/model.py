"""A model's config: its files, and the steps before and after it."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from axsweep.errors import suggestion
from axsweep.records.typed import Fraction, Name, PositiveFloat, PositiveInt, Rule

NESTED_MODEL = "model.for_each"  # its key, and the role of its file beside "model" and "video"
Color = Literal["rgb", "bgr", "gray"]
Layout = Literal["nchw", "nhwc"]
Flavor = Literal["v5", "v7", "v8", "v10", "obb", "yolox", "rtdetr", "detr", "ssd", "yunet"]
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
    kind: Literal["none", "top_k", "boxes", "yolo", "ssd"] = "none"
    k: PositiveInt = 5
    softmax: bool = False
    flavor: Flavor | None = None
    confidence: Fraction = 0.25
    iou: Fraction = 0.45
    max_detections: PositiveInt = 300

    @property
    def gives_boxes(self) -> bool:
        return self.kind not in ("none", "top_k")


@dataclass(frozen=True)
class ModelFile:
    """One model, with the steps before and after it."""

    name: Name | None = None
    path: Name | None = None
    shape: list[PositiveInt] | None = None
    layout: Layout | None = None
    inputs: dict[str, Any] = field(default_factory=dict)
    preprocess: Preprocess = field(default_factory=Preprocess)
    postprocess: Postprocess = field(default_factory=Postprocess)

    def idle_settings(self) -> Iterator[str]:
        """A fault for each setting that the other settings leave with no effect."""
        before, after = self.preprocess, self.postprocess
        needs: list[tuple[str, tuple[str, ...], bool, str]] = [
            ("preprocess", ("pad",), before.fit == "letterbox", "fit=letterbox"),
            ("preprocess", ("crop_fraction",), before.fit == "center_crop", "fit=center_crop"),
            ("postprocess", ("k", "softmax"), after.kind == "top_k", "kind=top_k"),
            ("postprocess", ("flavor", "confidence", "iou", "max_detections"), after.gives_boxes, "kind=boxes"),
        ]
        for section, keys, is_met, need in needs:
            given, default = getattr(self, section), getattr(ModelFile(), section)
            for key in () if is_met else keys:
                if (value := getattr(given, key)) != getattr(default, key):
                    yield f"model.{section}.{key}={value} has no effect without model.{section}.{need}; remove it"


@dataclass(frozen=True)
class Model(ModelFile):
    recipe: Name | None = None
    params: dict[str, Any] = field(default_factory=dict)  # keyword arguments of the recipe's `build_pipeline`
    for_each: ModelFile | None = None  # runs on the crop of each box

    def pipeline_keys(self) -> list[str]:
        """The keys that are set, and that only a pipeline built from this config would honour."""
        plain_file = Model(self.name, self.path, recipe=self.recipe, params=self.params)
        return [f"model.{key}" for key, value in vars(self).items() if value != getattr(plain_file, key)]


def unknown_params(params: Iterable[str], arguments: Collection[str]) -> Iterator[str]:
    """A fault for each of `model.params` that isn't among the keyword arguments of a recipe's `build_pipeline`."""
    for name in params:
        if name not in arguments:
            example = f"give it one, as in build_pipeline(model_path, {name}=...)"
            advice = suggestion(name, arguments) if arguments else example
            yield f"model.params.{name}: build_pipeline has no such argument; {advice}"
