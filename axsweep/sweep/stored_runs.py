"""Plan to measure stored runs' points again, and find what has changed since they were measured."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace

from axsweep.errors import Faults, UserError
from axsweep.host.machine import cpu_count, cpu_model, host_name
from axsweep.inputs.files import changed
from axsweep.launchers.passwords import reveal
from axsweep.records.run import RunRecord, SweepRecord
from axsweep.records.secret_shapes import MASK
from axsweep.records.spec import RunSpec
from axsweep.records.typed import build
from axsweep.sweep.checks import check_inputs
from axsweep.sweep.format_0001 import spec_in_provenance
from axsweep.sweep.plan import Plan
from axsweep.sweep.recipe_inputs import used_file_changes
from axsweep.sweep.revisions import commit_facts, make_checkouts


def spec_of(run: RunRecord) -> RunSpec:
    """Raises UserError if the run cannot be made again."""
    try:
        data = run.spec or spec_in_provenance(run)
    except (ValueError, LookupError, TypeError):  # an imported run's provenance can be any text
        data = None
    if data is None:
        raise UserError(f"run {run.id} was imported without its config, so it cannot be measured again")
    spec = replace(build(RunSpec, data), tags=run.tags, pairing=None)
    reveal(spec.point.video.path or "", {})
    # An earlier release stored some secrets as settings. The worker now has to inherit them.
    if absent := [name for name, value in spec.point.env.items() if MASK in value and name not in os.environ]:
        raise UserError(f"run {run.id} had a secret in env.{absent[0]}; export it as {absent[0]}, and runs inherit it")
    env = {name: value for name, value in spec.point.env.items() if MASK not in value}
    return replace(spec, point=replace(spec.point, env=env))


def measured_elsewhere(run: RunRecord) -> bool:
    """Any node of a pool counts as the same machine."""
    there = run.provenance.get("host.name"), run.cpu_model, run.cpu_count
    return not run.pool and there != (host_name(), cpu_model(), cpu_count())


def plan_again(runs: Sequence[RunRecord], sweep: SweepRecord, say: Callable[[str], None]) -> Plan:
    """One run of each, which must share a sweep. Their files are checked and hashed as they are now."""
    specs, faults = [spec_of(run) for run in runs], list[str]()
    make_checkouts(specs, say)
    points = [point for spec in specs for point in spec.points]
    files = check_inputs(points, faults, say, here=specs[0].launcher.MEASURES_HERE)
    if faults:
        raise Faults(faults)
    machine = None if measured_elsewhere(runs[0]) else runs[0].pool or runs[0].machine
    return Plan(replace(sweep, machine=machine or host_name()), specs, [1] * len(specs), files, host_name(), machine)


def input_changes(run: RunRecord, spec: RunSpec, plan: Plan) -> list[str]:
    """The files and the commit that are no longer what the run measured."""
    changes = [
        changed(file.paths[0], before, file.sha256)
        for role, file in plan.files_of(spec).items()
        if (before := run.provenance.get(f"{role}.sha256", "unknown")) != file.sha256
    ]
    changes += used_file_changes(run)
    commits = run.provenance, commit_facts(spec.directory, spec.checkout)
    before, now = (facts.get("git.commit", "none") for facts in commits)
    return changes + ([f"the git commit has changed ({before[:12]}, now {now[:12]})"] if before != now else [])


def version_changes(before: RunRecord, now: RunRecord) -> list[str]:
    """Only a worker knows its libraries' versions, so these show only after a new run."""
    return [
        f"{name.removeprefix('version.')} has changed ({before.provenance[name]}, now {version})"
        for name, version in now.provenance.items()
        if name.startswith("version.") and before.provenance.get(name, version) != version
    ]
