"""Measure stored points again: as a new sweep (`rerun`), or within their own (`check --confirm`)."""

import contextlib
import json
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, replace

from axsweep.config.keys import Launcher
from axsweep.errors import Faults, UserError
from axsweep.host.machine import cpu_count, cpu_model, host_name
from axsweep.inputs.files import changed
from axsweep.launchers.passwords import reveal
from axsweep.records.point import Point
from axsweep.records.run import RunRecord, SweepRecord, timestamp
from axsweep.records.series import series_of
from axsweep.records.typed import Name, PositiveInt, build
from axsweep.store import Filters, Location, open_history
from axsweep.store.pending import Keeper, store_pending
from axsweep.store.spool import Spool
from axsweep.sweep.checks import check_inputs
from axsweep.sweep.plan import Plan, PlannedPoint, default_timeout, new_sweep_id
from axsweep.sweep.progress import Progress
from axsweep.sweep.runner import Say, git_provenance, launch, run_sweep

_KEPT = (
    "model",
    "video",
    "cores",
    "track",
    "backend",
    "budget",
    "settings",
    "producer",
    "schema_version",
    "key_spellings",
    "tags",
)


def _planned(run: RunRecord) -> PlannedPoint:
    if "config" not in run.provenance:
        raise UserError(f"run {run.id} was imported without its config, so it cannot be measured again")
    point = build(Point, json.loads(run.provenance["config"]))
    reveal(point.video.path or "", {})
    blank = RunRecord(run.id, run.sweep, timestamp(), run.machine, **{name: getattr(run, name) for name in _KEPT})
    return PlannedPoint(point, blank, float(run.provenance.get("timeout") or default_timeout(point)))


def _is_this_machine(run: RunRecord) -> bool:
    return (run.provenance.get("host.name"), run.cpu_model, run.cpu_count) == (host_name(), cpu_model(), cpu_count())


def _plan(runs: Sequence[RunRecord], sweep: SweepRecord, say: Say) -> Plan:
    """The runs must share a sweep. Their files are checked and hashed as they are now."""
    first, points, faults = runs[0], [_planned(run) for run in runs], list[str]()
    launcher = build(Launcher, json.loads(first.provenance.get("launcher", "{}")))
    files = check_inputs([planned.point for planned in points], faults, say, here=launcher.kind == "local")
    if faults:
        raise Faults(faults)
    machine = first.pool or (first.machine if _is_this_machine(first) else None)
    sweep = replace(sweep, machine=machine or host_name())
    return Plan(sweep, points, files, first.provenance.get("directory", "."), host_name(), machine, launcher)


def _changes(run: RunRecord, planned: PlannedPoint, plan: Plan) -> list[str]:
    """The inputs that are no longer what the run measured."""
    changes = [
        changed(file.paths[0], before, file.sha256)
        for role, file in plan.files_of(planned.point).items()
        if (before := run.provenance.get(f"{role}.sha256", "unknown")) != file.sha256
    ]
    before, now = (facts.get("git.commit", "none") for facts in (run.provenance, git_provenance(plan.directory)))
    return changes + ([f"the git commit has changed ({before[:12]}, now {now[:12]})"] if before != now else [])


def _version_changes(before: RunRecord, now: RunRecord) -> list[str]:
    return [
        f"{name.removeprefix('version.')} has changed ({before.provenance[name]}, now {version})"
        for name, version in now.provenance.items()
        if name.startswith("version.") and before.provenance.get(name, version) != version
    ]


@dataclass(frozen=True)
class _RerunOptions:
    track: Name = "default"
    repeats: PositiveInt = 1


def rerun_point(word: str, typed: dict[str, str], location: Location, say: Say) -> list[RunRecord]:
    """Measure a stored run's point as a new sweep, and say which of its inputs have changed."""
    options = build(_RerunOptions, typed)
    store_pending(location, say)
    with open_history(location) as history:
        run = history.run(word)
    plan = _plan([run], SweepRecord(new_sweep_id(), options.track, host_name(), timestamp(), options.repeats), say)
    changes = _changes(run, plan.points[0], plan)
    if not run.pool and not _is_this_machine(run):
        changes.append(f"the machine has changed ({run.machine}, {run.cpu_model}; now {host_name()}, {cpu_model()})")
    say("\n".join(f"Since run {run.id}, {change}" for change in changes) or "Its files and commit are the same.")
    records = run_sweep(replace(plan, points=[replace(plan.points[0], repeats=options.repeats)]), location, say, {})
    for change in _version_changes(run, records[0]):
        say(f"Since run {run.id}, {change}")
    return records


def confirm(location: Location, runs: Sequence[RunRecord], say: Say) -> list[RunRecord]:
    """Measure each run's point once more, and store it in the run's sweep as its series' next confirmation.

    Refuses on another machine, or with changed inputs: that would confirm nothing.
    """
    sweeps = dict.fromkeys(run.sweep for run in runs)
    return [new for sweep in sweeps for new in _confirm(location, [run for run in runs if run.sweep == sweep], say)]


def _confirm(location: Location, runs: Sequence[RunRecord], say: Say) -> list[RunRecord]:
    for run in runs:
        _planned(run)
        if not run.pool and not _is_this_machine(run):
            raise UserError(f"cannot confirm run {run.id} here: it was measured on {run.machine}; run --confirm there")
    with open_history(location) as history:
        plan = _plan(runs, history.sweep(runs[0].sweep), say)
        earlier = history.samples(Filters().where(sweep=plan.sweep.id), ())
        made = {series.id: max(sample.confirmation for sample in samples) for series, samples in earlier}
    jobs, originals = [], {}
    for run, planned in zip(runs, plan.points, strict=True):
        _refuse(run, _changes(run, planned, plan))
        blank = replace(planned.blank, id=f"{run.sweep}.c{secrets.token_hex(4)}", sweep_planned=run.sweep_planned)
        made[series_of(run).id] += 1
        jobs.append(plan.job(planned, replace(blank, confirmation=made[series_of(run).id])))
        originals[blank.id] = run
    spool, keeper, progress, records = Spool(location.spool), Keeper(location, say), Progress(jobs, say), []
    with contextlib.closing(launch(jobs, plan.launcher, location, say, {})) as launched:
        for record in launched:
            # Only a worker knows its libraries' versions, so this refusal comes after the measurement.
            if changes := _version_changes(originals[record.id], record):
                spool.drop_record(record.id)
                _refuse(originals[record.id], changes)
            records.append(record)
            keeper.store(last=len(records) == len(jobs))
            progress.finished(record)
    return records


def _refuse(run: RunRecord, changes: Sequence[str]) -> None:
    if changes:
        raise UserError(f"cannot confirm run {run.id}: {'; '.join(changes)}; run a new sweep")
