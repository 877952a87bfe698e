"""Axelera's Voyager SDK, which builds the pipeline and measures it with its own benchmark."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Literal

from axsweep.records.point import Backend, Budget, Point, Video, split_rate
from axsweep.records.typed import Name, PositiveInt, flatten


@dataclass(frozen=True)
class Voyager(Backend):
    kind: str = "voyager"
    policy: Literal["auto", "cl", "simd", "none"] = "auto"
    devices: list[str] | None = None
    workers: PositiveInt | None = None
    board: Name | None = None
    schema_version: PositiveInt | None = None
    keys: dict[str, dict[str, str]] = field(default_factory=dict)

    WORKER = "axsweep.worker.voyager"
    PRODUCER = "voyager"
    SCHEMA_VERSION = None
    READING_KEYS = ("schema_version", "keys")

    def faults(self, point: Point) -> Iterator[str]:
        model = point.model
        if model.path and not model.recipe:
            if not model.path.lower().endswith(".axe"):
                yield f"{model.path}: backend=voyager needs an .axe, or a vendor recipe in model.recipe with its .axm"
            for key in model.pipeline_keys():
                yield f"{key} has no effect on an .axe, which is a whole pipeline; set it there"
        if point.video.is_live and not (point.budget.seconds or point.budget.frames):
            yield f"{point.video.path}: a live source never ends; give budget.seconds or budget.frames"

    def point_to_check(self, point: Point, here: bool) -> Point | None:
        return replace(point, video=Video()) if here else None

    def honoured(self, budget: Budget) -> Budget:
        return replace(budget, latency_seconds=None, settle_pct=None)

    def paced_video(self, path: str | None) -> tuple[str | None, float | None]:
        """The SDK takes `clip.mp4@30`."""
        return split_rate(path)

    def key_spellings(self) -> dict[str, str]:
        return flatten(self.keys)
