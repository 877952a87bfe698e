"""Turn each row of a table of results into the fields of an imported line."""

import io
import math
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import tzinfo
from difflib import get_close_matches
from shlex import quote
from typing import Any

from axsweep.errors import Faults, UserError, suggestion
from axsweep.records.energy import ENERGY_SENSORS
from axsweep.records.metrics import CATALOGUE
from axsweep.records.run import TAG_PREFIX
from axsweep.records.schema import SCHEMAS, finite, schema_of
from axsweep.records.typed import PositiveInt, build
from axsweep.records.user_metrics import USER_PREFIX, is_full_name, short_name, user_metric_named
from axsweep.store.dates import read_dates
from axsweep.store.documents import Documents
from axsweep.store.spreadsheet import Row, decimal_mark, is_blank, read_number, read_sheet

LEFT_OUT = ""  # the name of a column that the user doesn't want
# A table lacks the settings and the CPU behind a series' id, so the id is kept as a setting to hold series apart.
SERIES_SETTING = "imported.series"
_TEXTS = (
    *("id", "sweep", "track", "machine", "model", "video", "backend", "budget"),
    *("status", "error", "producer", "cpu_model", "pool", "replaces"),
)
_COUNTS = ("cores", "repeat", "confirmation", "schema_version", "cpu_count", "cameras")
_MARKS = {"excluded": "exclude", "accepted": "accept"}
_METRICS = [name for name in CATALOGUE if name not in _COUNTS]
_NAMES = {*_TEXTS, *_COUNTS, *_MARKS, *_METRICS, "started_at", "series", "result", "disturbed", "energy_sensors"}
_FLAGS = {"0": False, "false": False, "no": False, "1": True, "true": True, "yes": True}
# By metric, its key in a result. The others are readings, which are taken beside the result.
_KEYS = {name: key for schema in SCHEMAS.values() for key, name in schema.metrics.items()}


@dataclass(frozen=True)
class Spelling:
    """What the user says of how the input is written."""

    columns: Mapping[str, str] = field(default_factory=dict)  # heading -> name
    date_order: str | None = None
    decimal: str | None = None
    zone: tzinfo | None = None


def table_lines(
    data: bytes, given: dict[str, Any], spelling: Spelling, note: Callable[[str], None]
) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each row's place and fields. Raises UserError, which starts with the line."""
    renamed = {_simplified(heading): _target(heading, name) for heading, name in spelling.columns.items()}
    sheet = read_sheet(data, lambda heading: renamed.get(_simplified(heading), _name_of(heading)) is not None)
    headings = _headings_by_name(sheet.header, renamed)
    if sheet.title_rows:
        note(f"the header is on line {sheet.header.line}, and what is above it was left out")
    positions = {name: sheet.header.cells.index(heading) for name, heading in headings.items()}
    rows = {f"line {line}": {name: cells[at] for name, at in positions.items()} for line, cells in sheet.rows}
    date_places: dict[str, str] = {}
    for place, row in rows.items():
        if row.get("started_at"):
            date_places.setdefault(row["started_at"], place)
    dates = read_dates(date_places, spelling.date_order, spelling.zone)
    numeric = [name for name in headings if name in _COUNTS or _is_metric(name)]
    numbers = {(row[name], _unit(name)) for name in numeric for row in rows.values()}
    reader = _RowReader(headings, dates, spelling.decimal or decimal_mark(numbers, sheet.delimiter), given)
    for place, row in rows.items():
        try:
            yield place, reader.fields(row)
        except UserError as error:
            raise UserError(f"{place}: {error}") from None


def _simplified(heading: str) -> str:
    """`Latency p50 (ms)` is latency_p50_ms."""
    return re.sub(r"[\W_]+", "_", heading.casefold().replace("%", " pct")).strip("_") or heading


def _is_metric(name: str) -> bool:
    return name in _METRICS or is_full_name(name)


def _name_of(heading: str) -> str | None:
    if is_full_name(heading):
        return heading
    if heading.lower().startswith(TAG_PREFIX) and len(heading) > len(TAG_PREFIX):
        return TAG_PREFIX + heading[len(TAG_PREFIX) :]
    return _simplified(heading) if _simplified(heading) in _NAMES else None


def _target(heading: str, name: str) -> str:
    if (known := _name_of(name.strip()) if name else LEFT_OUT) is None:
        fix = suggestion(name, [*_NAMES, "tags.NAME"])
        if name.startswith(USER_PREFIX):
            fix = f"give its unit and its good direction, as in '{heading}={name} [%, higher]'"
        raise UserError(f"--column {heading}={name}: unknown name {name}; {fix}")
    return known


def _headings_by_name(header: Row, renamed: dict[str, str]) -> dict[str, str]:
    headings: dict[str, str] = {}
    faults = []
    for heading in header.cells:
        name = renamed.get(_simplified(heading), _name_of(heading))
        if name is None:
            faults.append(_unknown_column(heading))
        elif name in headings:
            faults.append(f"the columns {headings[name]} and {heading} are both {name}; rename or remove one")
        elif name != LEFT_OUT:
            headings[name] = heading
    if absent := renamed.keys() - set(map(_simplified, header.cells)):
        faults.append(f"--column names {', '.join(sorted(absent))}, but the header has {', '.join(header.cells)}")
    if not faults and "result" not in headings and not any(map(_is_metric, headings)):
        faults.append("no column is a metric; name one, as in --column Speed=fps")
    if faults:
        raise UserError(f"line {header.line}: {Faults(faults)}")
    return headings


def _unknown_column(heading: str) -> str:
    word = _simplified(heading)
    near = (
        ["started_at"] if word in ("date", "day", "night", "time", "timestamp") else get_close_matches(word, _NAMES, 1)
    )
    named, dropped = quote(f"{heading}={near[0] if near else TAG_PREFIX + word}"), quote(f"{heading}=")
    return (
        f"unknown column {heading}; say what it is, such as --column {named}, or leave it out with --column {dropped}"
    )


def _unit(name: str) -> str:
    return CATALOGUE[name].unit if name in CATALOGUE else user_metric_named(name).unit


@dataclass(frozen=True)
class _RowReader:
    headings: dict[str, str]
    dates: dict[str, str]
    decimal: str | None
    given: dict[str, Any]

    def fields(self, row: dict[str, str]) -> dict[str, Any]:
        # axsweep's CSV puts an apostrophe before text that a spreadsheet would run as a formula.
        texts = {name: re.sub(r"^'(?=\s*[-+=@])", "", text) for name, text in row.items() if text}
        fields: dict[str, Any] = {name: texts[name] for name in _TEXTS if name in texts}
        tags = {name.removeprefix(TAG_PREFIX): text for name, text in texts.items() if name.startswith(TAG_PREFIX)}
        fields |= {"tags": tags, "started_at": self.dates.get(row.get("started_at", ""))}
        # axsweep's CSV leaves a null empty. In another table, an empty cell may be the lower part of a merged one.
        if row.get("cores", "?").lower() in ("null", "auto", *([""] if "series" in row or "id" in row else [])):
            fields["cores"] = None
            texts.pop("cores", None)
        fields |= self._numbers(texts, _COUNTS)
        if "series" in texts:
            fields["settings"] = {SERIES_SETTING: texts["series"]}
        if "cameras" in fields:
            fields.setdefault("settings", {})["cameras"] = build(PositiveInt, fields.pop("cameras"), "cameras")
        at = fields["started_at"] or self.given.get("started_at")
        kinds = [kind for name, kind in _MARKS.items() if at and self._flag(texts, name)]
        fields["marks"] = [{"kind": kind, "reason": "marked in the imported table", "at": at} for kind in kinds]
        if self._flag(texts, "disturbed"):
            fields["disturbance"] = "marked in the imported table"
        if "energy_sensors" in texts:
            fields["provenance"] = {ENERGY_SENSORS: texts["energy_sensors"]}
        for name, value in self._numbers(texts, list(filter(is_full_name, texts))).items():
            metric = user_metric_named(name)
            own = {"value": value, "unit": metric.unit, "better": metric.better}
            fields.setdefault("user_metrics", {})[short_name(name).removeprefix(USER_PREFIX)] = own
        if "result" in texts:
            fields["result"] = _json_object(texts["result"])
        else:  # the headings name metrics, which mean the same whoever measured them
            fields.setdefault("producer", self.given.get("producer", "axsweep"))
        metrics = self._numbers(texts, _METRICS)
        fields["readings"] = {name: value for name, value in metrics.items() if name not in _KEYS}
        if metrics or fields.get("status", "ok").lower() == "ok":
            self._add_to_result(fields, {name: value for name, value in metrics.items() if name in _KEYS})
        return fields

    def _numbers(self, texts: dict[str, str], names: tuple[str, ...] | list[str]) -> dict[str, float]:
        return {
            name: read_number(self.headings[name], text, _unit(name), self.decimal)
            for name, text in texts.items()
            if name in names and not is_blank(text)
        }

    def _flag(self, texts: dict[str, str], name: str) -> bool:
        if (flag := _FLAGS.get(texts.get(name, "0").lower())) is None:
            raise UserError(f"{self.headings[name]} must be 0 or 1, not {texts[name]}")
        return flag

    def _add_to_result(self, fields: dict[str, Any], metrics: dict[str, float]) -> None:
        stated = self.given | fields
        if "schema_version" not in stated:
            fix = "add a column schema_version, or give one such as --schema-version 2"
            raise UserError(f"it states no schema version, which says what host_ms and device_ms mean; {fix}")
        producer, version = stated.get("producer", "axsweep"), build(int, stated["schema_version"], "schema_version")
        meanings = schema_of(producer, version).metrics
        result = fields.setdefault("result", {})
        for name, value in metrics.items():
            if meanings.get(_KEYS[name]) not in (name, f"serial_{name}"):
                fix = f"check the version and the producer, or leave it out with --column {self.headings[name]}="
                raise UserError(f"a result of {producer} schema {version} has no {name}; {fix}")
            if not math.isfinite(value):
                raise UserError(
                    f"{self.headings[name]} is too large to be a measurement; correct the cell, or empty it"
                )
            section, key = _KEYS[name].split(".")
            held = result[section].setdefault(key, value) if isinstance(result.setdefault(section, {}), dict) else None
            # A spreadsheet may have rounded the column, and can't have rounded the result.
            if not math.isclose(finite(held) or 0.0, value, rel_tol=1e-3):
                raise UserError(f"{self.headings[name]} is {value:g}, but another column gives {held}; leave one out")


def _json_object(text: str) -> dict[str, Any]:
    try:
        (result,) = Documents(io.BufferedReader(io.BytesIO(text.encode())))
    except (UserError, ValueError):
        raise UserError("result must be one JSON object; or leave the column out with --column result=") from None
    return result
