"""Read the specs of runs and plans that were written beside revision 0001, before records held a `spec`."""

import json
from dataclasses import fields
from typing import Any

from axsweep.records.durations import default_timeout
from axsweep.records.plugins import PlugIn
from axsweep.records.point import NAMED_SECTIONS, Backend, Counters, Point
from axsweep.records.run import RunRecord
from axsweep.records.spec import Launcher
from axsweep.records.typed import build


def spec_in_provenance(run: RunRecord) -> dict[str, Any] | None:
    facts = run.provenance
    if "config" not in facts:
        return None
    point = _point(json.loads(facts["config"]), vars(run))
    return {
        "point": point,
        "timeout_s": facts.get("timeout") or default_timeout(build(Point, point)),
        "directory": facts.get("directory", "."),
        "launcher": _own_fields(Launcher, json.loads(facts.get("launcher", "{}"))),
    }


def upgraded_plan(plan: dict[str, Any]) -> dict[str, Any]:
    """A plan of today's format comes back as it is."""
    if "points" not in plan:
        return plan
    shared = {"directory": plan["directory"], "launcher": _own_fields(Launcher, plan["launcher"])}
    specs = [
        {"point": _point(each["point"], each["blank"]), "timeout_s": each["timeout_s"], "tags": each["blank"]["tags"]}
        for each in plan["points"]
    ]
    kept = {key: plan[key] for key in ("sweep", "files", "host", "machine")}
    return kept | {"specs": [spec | shared for spec in specs], "repeats": [each["repeats"] for each in plan["points"]]}


def _point(point: dict[str, Any], record: dict[str, Any]) -> dict[str, Any]:
    """Only the record had the names that came from files."""
    point = point | {section: point[section] | {"name": record[section]} for section in NAMED_SECTIONS}
    return point | {kind.KEY: _own_fields(kind, point[kind.KEY]) for kind in (Backend, Counters)}


def _own_fields(interface: type[PlugIn], values: dict[str, Any]) -> dict[str, Any]:
    """Each section held the fields of every kind."""
    own = {field.name for field in fields(interface.class_of(values.get("kind", interface.kind)))}
    return {key: value for key, value in values.items() if key in own}
