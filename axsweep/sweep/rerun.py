"""Measure a stored run's point as a new sweep."""

from dataclasses import dataclass, replace

from axsweep.host.machine import cpu_model, host_name
from axsweep.records.run import DEFAULT_TRACK, RunRecord, SweepRecord, timestamp
from axsweep.records.typed import Name, PositiveInt, build
from axsweep.store import open_history
from axsweep.store.pending import store_pending
from axsweep.sweep.loop import RunLoop
from axsweep.sweep.matrix import run_sweep
from axsweep.sweep.plan import new_sweep_id
from axsweep.sweep.stored_runs import input_changes, measured_elsewhere, plan_again, version_changes


@dataclass(frozen=True)
class _Options:
    track: Name = DEFAULT_TRACK
    repeats: PositiveInt = 1


def rerun_point(word: str, typed: dict[str, str], loop: RunLoop) -> list[RunRecord]:
    """Says which of the run's inputs have changed."""
    options, say = build(_Options, typed), loop.listener.say
    store_pending(loop.location, say)
    with open_history(loop.location) as history:
        run = history.run(word)
    plan = plan_again([run], SweepRecord(new_sweep_id(), options.track, host_name(), timestamp(), options.repeats), say)
    changes = input_changes(run, plan.specs[0], plan)
    if measured_elsewhere(run):
        changes.append(f"the machine has changed ({run.machine}, {run.cpu_model}; now {host_name()}, {cpu_model()})")
    say("\n".join(f"Since run {run.id}, {change}" for change in changes) or "Its files and commit are the same.")
    records = run_sweep(replace(plan, repeats=[options.repeats]), loop)
    for change in version_changes(run, records[0]):
        say(f"Since run {run.id}, {change}")
    return records
