"""Every key that a sweep takes."""

import dataclasses
from dataclasses import dataclass, field
from functools import cache
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin

from axsweep.errors import UserError, suggestion
from axsweep.records.plugins import PlugIn
from axsweep.records.point import Point, built_in_defaults
from axsweep.records.spec import Launcher
from axsweep.records.typed import Name, PositiveFloat, PositiveInt, flatten, hints, plain

GROUPS = ("model", "video", "backend", "budget", "counters", "launcher")
FILE_KEYS = ("model", "video", "model.path", "model.recipe", "video.path", "backend.python")
# These describe how the sweep is run, not what is measured, so none is an axis.
UNSWEPT = ("repeats", "timeout", "tags", "track", "machine", "db", "launcher", "sweep")
MAX_POINTS = 100_000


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

    @property
    def point(self) -> Point:
        return Point(**{item.name: getattr(self, item.name) for item in dataclasses.fields(Point)})


DEFAULTS = plain(Config())
_LAUNCHER_KEYS = [f"launcher.{name}" for kind in Launcher.BUILT_IN for name in hints(Launcher.class_of(kind))]
KEYS = list(
    dict.fromkeys([*GROUPS, *flatten(DEFAULTS), *built_in_defaults(), *_LAUNCHER_KEYS, "env.NAME", "tags.NAME"])
)


@cache
def path_of(key: str) -> tuple[tuple[str, ...], Any]:
    """Where a dotted key lies in a config, and its type. Refuses an unknown key, naming the nearest."""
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
            raise UserError(f"unknown key {key}; {_nearest(key)}")
        if get_origin(kind) in (Union, UnionType):
            (kind,) = (choice for choice in get_args(kind) if choice is not NoneType)
        path.append(name)
        rest = after
    if not path:
        raise UserError("an override has no key before its =")
    return tuple(path), kind


def _type_of_field(section: type, name: str) -> Any:
    """A key of any kind of back end or launcher will do here. Each point is later checked against its own kind."""
    if name in hints(section) or not issubclass(section, PlugIn):
        return hints(section).get(name)
    return next((hint for kind in section.kinds() if (hint := hints(section.class_of(kind)).get(name))), None)


def _nearest(key: str) -> str:
    if longer := [known for known in KEYS if known.endswith(f".{key}")]:
        return f"did you mean {' or '.join(longer)}?"
    return suggestion(key, KEYS)


def is_list(key: str) -> bool:
    return key.partition(".")[0] in DEFAULTS and get_origin(path_of(key)[1]) is list
