"""Names for points and series: each setting that differs among them, with its value."""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache
from typing import Any

from axsweep.errors import UserError
from axsweep.groups import grouped
from axsweep.records.point import NAMED_SECTIONS, Backend, Counters, defaults_of
from axsweep.records.series import Series

Fields = Mapping[str, Any]  # of a point or a series, by dotted key; a setting at its default is absent
_SERIES_FIELDS = ("track", "machine", "cpu_model", "cpu_count", "producer", "model", "video", "backend", "cores")
_compact_json = json.JSONEncoder(separators=(",", ":")).encode
_FIRST = ("machine", *NAMED_SECTIONS, "track")
# A key, or a section of keys, and the name that usually settles it.
_SETTLED_BY = {
    "model": "model",
    "budget": "budget",
    "backend.kind": "backend",
    "producer": "backend",
    "cpu_model": "machine",
    "cpu_count": "machine",
}


def fields_of(series: Series) -> dict[str, Any]:
    """Everything that identifies a series, flat. A setting at its default is absent."""
    return {**{name: getattr(series, name) for name in _SERIES_FIELDS}, **series.settings}


def spelt(value: Any) -> str:
    return value if isinstance(value, str) else _compact_json(value)


def setting_value(fields: Fields, key: str) -> Any:
    """The key's own value, or else its default. A run imported with no back end has no defaults."""
    if key in fields or not fields.get("backend"):
        return fields.get(key)
    kinds = fields.get("backend.kind", Backend.kind), fields.get("counters.kind", Counters.kind)
    return _defaults(*map(str, kinds)).get(key)


@cache
def _defaults(backend: str, counters: str) -> dict[str, Any]:
    try:
        return defaults_of(backend, counters)
    except UserError:  # a history may hold a kind whose plug-in isn't installed here
        return {key: value for key, value in defaults_of().items() if not key.startswith("backend.")}


def setting_text(fields: Fields, key: str) -> str:
    value = setting_value(fields, key)
    return spelt(value) if value is not None else {"cores": "auto", "cameras": "none"}.get(key, "default")


def label(fields: Fields, keys: Iterable[str]) -> str:
    return " ".join(f"{key}={setting_text(fields, key)}" for key in keys)


def differing_keys(points: Sequence[Fields]) -> list[str]:
    """The keys but `cores` that have more than one value among the points, names first."""
    settings = sorted({key for point in points for key in point} - {*_FIRST, "cores"})
    return [key for key in (*_FIRST, *settings) if len({repr(point.get(key)) for point in points}) > 1]


def keys_to_show(points: Sequence[Fields], overridden: Collection[str] = ()) -> list[str]:
    """The differing keys, less those that follow from a name, as a budget's bounds do, unless overridden."""

    def follows_from_a_name(key: str) -> bool:
        name = _SETTLED_BY.get(key) or _SETTLED_BY.get(key.partition(".")[0], key)
        names = {point.get(name) for point in points}
        return name != key and len({(point.get(name), repr(point.get(key))) for point in points}) == len(names)

    return [key for key in differing_keys(points) if key in overridden or not follows_from_a_name(key)]


def labels(all_series: Iterable[Series], *, cores: bool = True) -> dict[str, str]:
    """By series id: `yunet on traffic cores=4`, then whatever else differs among those with its model and video.

    A series also names a setting of its own that others in its track lack.
    """
    everything = {series.id: fields_of(series) for series in all_series}
    several_machines = len({fields["machine"] for fields in everything.values()}) > 1
    always = [*(["cores"] if cores else []), *(["machine"] if several_machines else [])]
    in_family, in_track = (_keys_by_group(everything.values(), by) for by in (("model", "video"), ("track",)))
    named = {}
    for series_id, fields in everything.items():
        family = fields["model"], fields["video"]
        own = [key for key in in_track[fields["track"],] if key in fields and key not in ("model", "video")]
        keys = dict.fromkeys([*always, *in_family[family], *own])
        named[series_id] = f"{' on '.join(family)} {label(fields, keys)}".rstrip()
    return named


def _keys_by_group(points: Iterable[Fields], by: Sequence[str]) -> dict[tuple[str, ...], list[str]]:
    groups = grouped(points, lambda point: tuple(point[key] for key in by))
    return {names: keys_to_show(group) for names, group in groups.items()}
