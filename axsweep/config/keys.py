"""Every key that a sweep takes."""

import dataclasses
from dataclasses import dataclass, field
from functools import cache
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin

from axsweep.errors import UserError, suggestion
from axsweep.records.model import Model
from axsweep.records.plugins import PlugIn
from axsweep.records.point import Point, built_in_defaults
from axsweep.records.spec import Launcher
from axsweep.records.typed import Name, PositiveFloat, PositiveInt, flatten, hints, plain

GROUPS = ("model", "video", "backend", "budget", "counters", "launcher")
FILE_KEYS = (
    "model",
    "video",
    "model.path",
    "model.recipe",
    "model.for_each",
    "model.for_each.path",
    "video.path",
    "backend.python",
    "reference",
)
# These describe how the sweep is run, not what is measured, so none is an axis.
UNSWEPT = (
    "repeats",
    "timeout",
    "tags",
    "track",
    "machine",
    "db",
    "launcher",
    "sweep",
    "confirm",
    "reference",
    "layers",
)
MAX_POINTS = 100_000
HYDRA_PLUG_INS = {
    "hydra/launcher": "axsweep starts each run itself; use launcher=local or launcher=slurm",
    "hydra/sweeper": "axsweep expands the matrix itself; use key=a,b or sweep=NAME",
}


class BrokenConfigs(UserError):
    """A fault that is slow to find, so the points that remain are not tried."""


@dataclass(frozen=True)
class Config(Point):
    """A point, with how it is to be run and filed."""

    launcher: Launcher = field(default_factory=Launcher)
    repeats: PositiveInt = 1
    timeout: PositiveFloat | None = None
    tags: dict[str, str] = field(default_factory=dict)
    track: Name | None = None
    machine: Name | None = None
    db: Name | None = None
    sweep: Name | None = None
    confirm: bool = True  # in a named track, measure the gate's suspects again before the sweep ends
    reference: Name | None = None  # a model's config or file, or `self`

    @property
    def point(self) -> Point:
        return Point(**{item.name: getattr(self, item.name) for item in dataclasses.fields(Point)})


@dataclass(frozen=True)
class ResolvedConfig(Config):
    overridden: list[str] = field(default_factory=list)  # the dotted keys of its command line and sweep file
    reference_model: Model | None = None


DEFAULTS = plain(Config())


@cache
def known_keys() -> list[str]:
    """For suggestions and completion. It imports every built-in kind."""
    launchers = [f"launcher.{name}" for kind in Launcher.BUILT_IN for name in hints(Launcher.class_of(kind))]
    return list(dict.fromkeys([*GROUPS, *flatten(DEFAULTS), *built_in_defaults(), *launchers, "env.NAME", "tags.NAME"]))


@cache
def path_of(key: str) -> tuple[tuple[str, ...], Any]:
    """Where a dotted key lies in a config, and its type. The type of an unknown key is None."""
    path: list[str] = []
    kind: Any = Config
    rest = key
    while rest:
        name, _, after = rest.partition(".")
        if get_origin(kind) is dict:
            kind = get_args(kind)[1]
            # The name of a tag, a variable or an engine option may itself hold dots.
            name, after = (name, after) if get_origin(kind) is dict else (rest, "")
        elif hasattr(kind, "__dataclass_fields__") and (hint := _type_of_field(kind, name)):
            kind = hint
        else:
            return tuple(key.split(".")), None
        if get_origin(kind) in (Union, UnionType):
            (kind,) = (choice for choice in get_args(kind) if choice is not NoneType)
        path.append(name)
        rest = after
    return tuple(path), kind if path else None


def _type_of_field(section: type, name: str) -> Any:
    """A key of any kind of back end or launcher will do here. Each point is later checked against its own kind."""
    if name in hints(section) or not issubclass(section, PlugIn):
        return hints(section).get(name)
    for kinds in (section.BUILT_IN.keys, section.kinds):  # looking for installed kinds is slow, so it comes last
        if hint := next(filter(None, (hints(section.class_of(kind)).get(name) for kind in kinds())), None):
            return hint
    return None


def is_known(key: str) -> bool:
    return path_of(key)[1] is not None


def unknown_key(key: str) -> UserError:
    longer = " or ".join(known for known in known_keys() if known.endswith(f".{key}"))
    return UserError(f"unknown key {key}; {f'did you mean {longer}?' if longer else suggestion(key, known_keys())}")


def hydra_refusal(key: str) -> UserError:
    reason = next(
        (why for known, why in HYDRA_PLUG_INS.items() if known in key.replace(".", "/")),
        "axsweep writes no Hydra output folder; use db= for the history, -cd for configs, and env.NAME for variables",
    )
    return UserError(f"{key}: {reason}")
