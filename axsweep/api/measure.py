"""The functions that measure: `run`, `resume` and `rerun`."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from axsweep.api.arguments import File, Word, db_hint, location_of, take_db, value_text
from axsweep.api.calls import public, say_unless
from axsweep.api.planning import Folders, checked_plan, sources_of
from axsweep.api.refusal import Attempt, recording_refusal
from axsweep.api.table import Table
from axsweep.config.destination import Destination
from axsweep.errors import Exit, Faults, UserError
from axsweep.formatting import counted
from axsweep.records.run import RunRecord, without_replaced
from axsweep.report.progress import Progress
from axsweep.report.sweep_table import sweep_table
from axsweep.store import Location
from axsweep.sweep.loop import RunLoop
from axsweep.sweep.matrix import Interrupted, resume_sweep, run_sweep


@public
def run(
    *overrides: Word,
    config_dir: Folders = (),
    config_name: str | None = None,
    config_path: File | None = None,
    db: File | None = None,
    quiet: bool = False,
    **keys: Any,
) -> Table:
    """Measure every point of a matrix, and store each run. Gives a row for each point.

    Overrides are `key=value` words, dicts or keywords; in the last two, a list sweeps. A run that breaks is no
    error: it shows in the column `status` and in `exit_code`.
    """
    with recording_refusal(Attempt([*overrides, keys], db), say_unless(quiet)) as attempt:
        attempt.sources = sources_of(config_dir, config_name, config_path)
        planned = checked_plan(attempt.words, attempt.sources, quiet)
        if planned.faults:
            attempt.destination = Destination(planned.plan.sweep.track, planned.plan.machine, planned.db)
            raise Faults(planned.faults)
    location = location_of(db, planned.db)
    for word in overrides:
        typed = [word] if isinstance(word, str) else [f"db={planned.db}"] if "db" in word else []
        if db is not None and take_db(typed, db)[1].shown != location.shown:
            raise UserError("--db and db= name different histories; give one")
    return _measure(lambda loop: run_sweep(planned.plan, loop), location, quiet, planned.typed_urls)


@public
def resume(*words: str, db: File | None = None, quiet: bool = False) -> Table:
    """Run what a sweep still lacks, and give all of it. By default, the newest unfinished sweep."""
    sweeps, location = take_db(words, db)
    if len(sweeps) > 1:
        raise UserError(f"resume takes one sweep, as it was planned, not {' '.join(sweeps)}")
    return _measure(lambda loop: resume_sweep(sweeps[0] if sweeps else None, loop), location, quiet)


@public
def rerun(*words: str, db: File | None = None, quiet: bool = False, **options: Any) -> Table:
    """Measure a stored run's point again, as a new sweep. The options are `repeats` and `track`."""
    from axsweep.sweep.rerun import rerun_point

    others, location = take_db(words, db)
    runs = [word for word in others if "=" not in word]
    if len(runs) != 1:
        raise UserError("rerun takes one run's id")
    typed = dict(word.split("=", 1) for word in others if "=" in word)
    typed |= {key: value_text(key, value) for key, value in options.items()}
    return _measure(lambda loop: rerun_point(runs[0], typed, loop), location, quiet)


def _measure(
    measure: Callable[[RunLoop], Sequence[RunRecord]],
    location: Location,
    quiet: bool,
    typed_urls: Mapping[str, str] | None = None,
) -> Table:
    say = say_unless(quiet)
    progress = Progress(say)
    try:
        records = measure(RunLoop(location, progress, typed_urls))
    except Interrupted as stop:
        command = f"axsweep resume {stop.sweep_id}{db_hint(location)}"
        say(f"\nInterrupted. Finished runs are kept; for the rest:\n  {command}")
        raise
    if not records:
        return Table(lambda _: [], messages=[f"No sweep of {location.shown} is unfinished."])
    say("")
    messages = [f"\nHistory: {location.shown}. For one run in full: axsweep show {records[-1].id}{db_hint(location)}"]
    if progress.confirmations:
        again = counted(progress.confirmations, "run")
        messages.append(f"The table leaves out the {again} that measured suspects again, which `axsweep check` counts.")
    return Table(
        lambda _: [sweep_table(records)],
        Exit.FINE if all(record.status == "ok" for record in without_replaced(records)) else Exit.RUN_FAILED,
        messages,
    )
