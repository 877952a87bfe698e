"""A run's spec: all that says how to make it. Each record keeps its spec, so that the run can be made again."""

import json
import os
from collections.abc import Generator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar

from axsweep.records.checkout import CHECKOUT_VARIABLE, Checkout
from axsweep.records.durations import build_allowance
from axsweep.records.pairing import Pairing
from axsweep.records.plugins import PlugIn
from axsweep.records.point import NAMED_SECTIONS, PATH_KEYS, Point, defaults_of
from axsweep.records.run import RunRecord
from axsweep.records.typed import PositiveFloat, flatten, plain

if TYPE_CHECKING:
    from axsweep.launchers.job import Job, LaunchContext

_NOT_SETTINGS = {*PATH_KEYS, *(f"{section}.name" for section in NAMED_SECTIONS), "cores", "layers", "budget.turns_from"}


@dataclass(frozen=True)
class Launcher(PlugIn):
    """Where runs are made. A subclass adds its own settings as fields; docs/architecture.md has an example."""

    kind: str = "local"

    KEY = "launcher"
    ENTRY_POINTS = "axsweep.launchers"
    BUILT_IN: ClassVar = {"local": "axsweep.launchers.local:Local", "slurm": "axsweep.launchers.slurm:Slurm"}
    MEASURES_HERE: ClassVar[bool] = False  # on the machine that started the sweep
    TAKES_TURNS: ClassVar[bool] = False  # whether it can make two runs at once, in turns, for `ab`

    def check(self, specs: Sequence["RunSpec"]) -> str | None:
        """Raises UserError if it could not make these runs. Returns the default of `machine=`, if it has one."""
        return None

    def series_settings(self) -> dict[str, Any]:
        """By dotted key, those of its settings that can move a number."""
        return {}

    def launch(self, jobs: Sequence["Job"], context: "LaunchContext") -> Generator[RunRecord, None, None]:
        """Yield one record for each job, in any order. If the generator is closed, end what is still running."""
        raise NotImplementedError


@dataclass(frozen=True)
class RunSpec:
    point: Point  # with the names that the history files it under
    timeout_s: PositiveFloat
    directory: str  # the worker's working directory
    launcher: Launcher = field(default_factory=Launcher)
    tags: dict[str, str] = field(default_factory=dict)
    overridden: list[str] = field(default_factory=list)  # dotted keys that the user set on top of the named configs
    reference: Point | None = None  # whose answers the run's are compared with; it starts no series
    checkout: Checkout | None = None  # with `git` or `build`: it holds the directory, and the repository's files
    pairing: Pairing | None = None  # for a run of `ab` or `bisect`

    @property
    def points(self) -> list[Point]:
        return [self.point, self.reference] if self.reference else [self.point]

    def environment(self, point: Point) -> dict[str, str]:
        """What a worker for one of its points gets, besides the variables that it inherits."""
        return point.env | ({CHECKOUT_VARIABLE: json.dumps(plain(self.checkout))} if self.checkout else {})

    @property
    def longest_s(self) -> float:
        """The most that building its engine, making the run and getting both sides' answers may take together."""
        return build_allowance(self.point, self.timeout_s) + self.timeout_s * (3 if self.reference else 1)

    @property
    def names(self) -> dict[str, Any]:
        return {section: getattr(self.point, section).name for section in NAMED_SECTIONS} | {"cores": self.point.cores}

    @property
    def settings(self) -> dict[str, Any]:
        return settings_of(self.point) | self.launcher.series_settings()

    @property
    def point_fields(self) -> dict[str, Any]:
        """As its runs' records will give them."""
        return self.names | self.settings


def settings_of(point: Point) -> dict[str, Any]:
    """By dotted key, what tells the point from others of the same names and window. Series ids rest on this."""
    defaults = defaults_of(point.backend.kind, point.counters.kind)
    data = plain(point)
    for key in point.backend.READING_KEYS:
        del data["backend"][key]
    settings = {k: value for k, value in flatten(data).items() if k not in _NOT_SETTINGS and value != defaults.get(k)}
    if point.model.recipe:
        settings["model.recipe"] = os.path.splitext(os.path.basename(point.model.recipe))[0]
    if paced_fps := point.backend.paced_video(point.video.path)[1]:
        settings["video.paced_fps"] = paced_fps
    return settings
