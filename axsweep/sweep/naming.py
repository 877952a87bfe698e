"""Give each point the names and settings that identify its series."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from axsweep.records.point import Point
from axsweep.records.typed import flatten, plain

# The name that each place is added to, where nothing else tells two points apart.
_PLACES = {"model.path": "model", "model.recipe": "model", "video.path": "video", "backend.python": "backend"}
# Columns of their own, or what only says how to read a result.
_NOT_SETTINGS = ("model.name", "video.name", "backend.name", "budget.name", "cores", "backend.schema_version")
_DEFAULTS = flatten(plain(Point()))


class Identity(NamedTuple):
    model: str
    video: str
    backend: str
    cores: int | None
    settings: dict[str, Any]

    def key(self) -> str:
        return json.dumps(self, sort_keys=True)


def shown_path(path: str) -> str:
    """A path as its user would type it: from the working directory."""
    return os.path.relpath(path) if os.path.isabs(path) else path


def unpaced_video(point: Point) -> tuple[str | None, float | None]:
    """The video and its pace in fps, which Voyager takes as `clip.mp4@30`."""
    path = point.video.path
    paced = re.fullmatch(r"(.+)@(\d+(?:\.\d+)?)", path or "") if point.backend.kind == "voyager" else None
    return (paced[1], float(paced[2])) if paced and not os.path.exists(paced[0]) else (path, None)


def _name_of(path: str | None) -> str:
    if path and path.startswith(("hf://", "demo://")):
        return os.path.splitext(re.sub(r"^\w+://([^/]+/[^/@]+)@[^/]+|^\w+://", r"\1", path))[0]  # less any revision
    if not path or "://" in path or path.startswith("/dev/"):
        return path or ""
    return os.path.splitext(shown_path(path))[0]


def _identity(point: Point, flat: dict[str, Any]) -> Identity:
    settings = {
        key: value
        for key, value in flat.items()
        if value != _DEFAULTS.get(key) and key not in _PLACES and key not in _NOT_SETTINGS
        if not key.startswith("backend.keys.")
    }
    if point.model.recipe:
        settings["model.recipe"] = os.path.splitext(os.path.basename(point.model.recipe))[0]
    video, paced_fps = unpaced_video(point)
    if paced_fps:
        settings["video.paced_fps"] = paced_fps
    return Identity(
        point.model.name or _name_of(point.model.path or point.model.recipe),
        point.video.name or _name_of(video),
        point.backend.name or point.backend.kind,
        point.cores,
        settings,
    )


def identify(points: Sequence[Point]) -> list[Identity]:
    """One identity for each point. Points that differ in a place never get the same one."""
    flats = [flatten(plain(point)) for point in points]
    identities = [_identity(point, flat) for point, flat in zip(points, flats, strict=True)]
    alike = defaultdict(list)
    for index, identity in enumerate(identities):
        alike[identity.key()].append(index)
    shared_names = {
        (place, getattr(identities[indices[0]], section))
        for indices in alike.values()
        for place, section in _PLACES.items()
        if len({flats[index][place] for index in indices}) > 1
    }
    return [_with_places(identity, flat, shared_names) for identity, flat in zip(identities, flats, strict=True)]


def _with_places(identity: Identity, flat: dict[str, Any], shared_names: set[tuple[str, str]]) -> Identity:
    names = identity._asdict()
    for place, section in _PLACES.items():
        if flat[place] and (place, getattr(identity, section)) in shared_names:
            path = shown_path(flat[place])
            names[section] = path if os.path.splitext(path)[0] == names[section] else f"{names[section]}@{path}"
    return Identity(**names)
