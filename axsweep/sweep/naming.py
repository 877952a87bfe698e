"""Give each point the names that the history files it under."""

import json
import os
import re
from collections.abc import Sequence
from dataclasses import replace

from axsweep.groups import grouped
from axsweep.inputs.files import shown_path
from axsweep.records.point import PATH_KEYS, Point, setting_at, with_setting
from axsweep.records.spec import settings_of


def series_key(point: Point) -> str:
    """Equal for two named points of a sweep if their runs would share a series."""
    names = [point.model.name, point.video.name, point.backend.name]
    return json.dumps([*names, point.cores, settings_of(point)], sort_keys=True)


def with_names(points: Sequence[Point]) -> list[Point]:
    """If two files would get the same name, such as `a.mp4` and `a.mkv`, the name keeps the path that differs."""
    named = list(map(_with_default_names, points))
    clashes = {
        (key, getattr(group[0], section).name)
        for group in grouped(named, series_key).values()
        for key, section in PATH_KEYS.items()
        if len({setting_at(point, key) for point in group}) > 1
    }
    return [_with_paths_in_names(point, clashes) for point in named] if clashes else named


def _renamed(point: Point, **names: str) -> Point:
    return replace(point, **{section: replace(getattr(point, section), name=name) for section, name in names.items()})


def _with_default_names(point: Point) -> Point:
    if nested := point.model.for_each:
        point = with_setting(point, "model.for_each.name", nested.name or _name_of(nested.path))
    return _renamed(
        point,
        model=point.model.name or _name_of(point.model.path or point.model.recipe),
        video=point.video.name or _name_of(point.backend.paced_video(point.video.path)[0]),
        backend=point.backend.name or point.backend.kind,
    )


def _name_of(path: str | None) -> str:
    if path and path.startswith(("hf://", "demo://")):
        return os.path.splitext(re.sub(r"^\w+://([^/]+/[^/@]+)@[^/]+|^\w+://", r"\1", path))[0]  # less any revision
    if not path or "://" in path or path.startswith("/dev/"):
        return path or ""
    return os.path.splitext(shown_path(path))[0]


def _with_paths_in_names(point: Point, clashes: set[tuple[str, str]]) -> Point:
    names = {section: getattr(point, section).name for section in PATH_KEYS.values()}
    for key, section in PATH_KEYS.items():
        if (path := setting_at(point, key)) and (key, getattr(point, section).name) in clashes:
            path = shown_path(path)
            names[section] = path if os.path.splitext(path)[0] == names[section] else f"{names[section]}@{path}"
    return _renamed(point, **names)
