"""From a sweep's configs to a checked plan."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from axsweep.backends.engines import default_backend_for
from axsweep.config.keys import ResolvedConfig
from axsweep.errors import Faults, UserError
from axsweep.host.machine import host_name
from axsweep.launchers.passwords import VARIABLE, reveal
from axsweep.records.durations import default_timeout
from axsweep.records.point import Point, Video
from axsweep.records.redact import redact
from axsweep.records.run import DEFAULT_TRACK, SweepRecord, timestamp
from axsweep.records.spec import RunSpec
from axsweep.sweep.checks import check_inputs
from axsweep.sweep.naming import series_key, with_names
from axsweep.sweep.plan import Plan, new_sweep_id
from axsweep.sweep.revisions import BuildFailed, at_revisions, make_checkouts, with_revision_names

MAX_RUNS = 1_000_000
_WHOLE_SWEEP = ("track", "machine", "db", "launcher", "confirm")


class CheckedPlan(NamedTuple):
    plan: Plan  # may be run only if there are no faults
    db: str | None
    typed_urls: dict[str, str]  # masked URL -> the URL with its password
    faults: list[str]


def plan_sweep(configs: Sequence[ResolvedConfig], faults: list[str], say: Callable[[str], None]) -> CheckedPlan:
    """`faults` are those that reading the configs found. It adds its own, so that all are reported together."""
    draft = draft_plan(configs, faults)
    plan = with_checked_inputs(draft.plan, faults, say)
    return draft._replace(plan=plan, faults=list(dict.fromkeys(faults)))


def with_checked_inputs(plan: Plan, faults: list[str], say: Callable[[str], None]) -> Plan:
    """Makes its checkouts, and checks and hashes its files. Adds to `faults`."""
    try:
        make_checkouts(plan.specs, say)
    except BuildFailed as error:
        faults.append(str(error))
        return plan
    points = [point for spec in plan.specs for point in spec.points]
    files = check_inputs(points, faults, say, here=plan.specs[0].launcher.MEASURES_HERE)
    faults[:] = [with_revision_names(fault, plan.specs) for fault in faults]
    return replace(plan, files=files)


def draft_plan(configs: Sequence[ResolvedConfig], faults: list[str], *, distinct: bool = True) -> CheckedPlan:
    """A plan that has no files yet. With `distinct`, a point that is named twice is measured once."""
    if not configs:
        raise Faults(faults)
    first = configs[0]
    for key in () if faults else _WHOLE_SWEEP:
        if any(getattr(config, key) != getattr(first, key) for config in configs):
            faults.append(f"{key} must be the same for every point of a sweep")
    typed_urls = _typed_urls(configs, faults)
    specs, repeats = _specs(configs, faults, distinct)
    if sum(repeats) > MAX_RUNS:
        raise UserError(f"the sweep has {sum(repeats):,} runs, and the limit is {MAX_RUNS:,}; lower repeats=")
    machine = first.machine
    try:
        pool = first.launcher.check(specs)
        machine = machine or pool
    except UserError as error:
        faults.append(str(error))
    sweep = SweepRecord(new_sweep_id(), first.track or DEFAULT_TRACK, machine or host_name(), timestamp(), sum(repeats))
    try:
        specs = at_revisions(specs, sweep.id)
    except UserError as error:
        raise Faults([*faults, str(error)]) from None
    plan = Plan(sweep, specs, repeats, {}, host_name(), machine, first.confirm)
    return CheckedPlan(plan, first.db, typed_urls, faults)


def _masked(point: Point) -> Point:
    path = point.video.path
    return replace(point, video=replace(point.video, path=redact(path))) if path and "://" in path else point


def _typed_urls(configs: Sequence[ResolvedConfig], faults: list[str]) -> dict[str, str]:
    urls = {path for config in configs if "://" in (path := config.video.path or "")}
    typed = {redact(url): url for url in urls if redact(url) != url}
    clashes = {redact(url) for url in urls if typed.get(redact(url), url) != url}
    faults += [f"{url}: two URLs differ only in a secret, which is not stored; sweep them apart" for url in clashes]
    if not (launcher := configs[0].launcher).MEASURES_HERE:
        advice = f"for launcher={launcher.kind}, write it just so, and export the password as {VARIABLE}"
        faults += [f"{url}: {advice}" for url in typed]
    for url in urls:
        try:
            reveal(url, typed)
        except UserError as error:
            faults.append(str(error))
    return typed


def _reference(config: ResolvedConfig, point: Point) -> Point | None:
    """On the default engine. It gets the point's interpreter and environment only if it may need them."""
    if not (model := config.reference_model):
        return None
    backend = default_backend_for(model.path)
    if model.recipe or not backend.is_installed():
        backend = replace(backend, python=point.backend.python)
    video = Video(point.video.name, point.video.path)
    return with_names([Point(model, video, backend, env=point.env if model.recipe else {})])[0]


def _specs(configs: Sequence[ResolvedConfig], faults: list[str], distinct: bool) -> tuple[list[RunSpec], list[int]]:
    """Each point's spec and its repeats."""
    specs: dict[str, RunSpec] = {}
    repeats, directory = {}, os.getcwd()
    for config, point in zip(configs, with_names([_masked(config.point) for config in configs]), strict=True):
        key, backend = series_key(point) if distinct else str(len(specs)), point.backend
        for name in backend.READING_KEYS if key in specs else ():
            if getattr(specs[key].point.backend, name) != getattr(backend, name):
                faults.append(f"backend.{name} only says how to read a result, so it cannot be swept")
        tags = {name: redact(text) for name, text in config.tags.items()}
        timeout_s = config.timeout or default_timeout(point)
        reference = _reference(config, point)
        specs[key] = RunSpec(point, timeout_s, directory, config.launcher, tags, config.overridden, reference)
        repeats[key] = config.repeats
    return list(specs.values()), list(repeats.values())
