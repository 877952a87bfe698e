"""`capacity`: how many cameras each point holds."""

from typing import Any

from axsweep.analysis.capacity import Limits
from axsweep.api.arguments import File, Word, db_hint, location_of
from axsweep.api.calls import public, say_unless
from axsweep.api.interrupts import pointing_to_show
from axsweep.api.planning import Folders, sources_of
from axsweep.api.table import Table
from axsweep.config.reading import resolve_configs
from axsweep.errors import Exit
from axsweep.formatting import counted
from axsweep.report.capacity_table import CapacityProgress, capacity_table
from axsweep.studies.capacity import CapacityStudy, plan_capacity
from axsweep.sweep.loop import RunLoop


@public
def capacity(
    *overrides: Word,
    max_p99_ms: float | None = None,
    max_dropped_pct: float | None = None,
    reserve_pct: float | None = None,
    config_dir: Folders = (),
    config_name: str | None = None,
    config_path: File | None = None,
    db: File | None = None,
    quiet: bool = False,
    **keys: Any,
) -> Table:
    """For each point of a matrix: the most cameras within the limits, the figures at one more, and what runs out.

    The limits default to 100 ms and 1%, and where the CPUs run out, 10% of them are kept in reserve. `exit_code` is 4
    if a point holds no camera, and 3 if a run broke.
    """
    say, faults, limits = say_unless(quiet), list[str](), Limits.checked(max_p99_ms, max_dropped_pct, reserve_pct)
    configs = resolve_configs([*overrides, keys], sources_of(config_dir, config_name, config_path), faults)
    planned = plan_capacity(configs, faults, say)
    plan, location = planned.plan, location_of(db, planned.db)
    loop = RunLoop(location, CapacityProgress(plan.specs, say), planned.typed_urls)
    study = CapacityStudy(plan, limits, say)
    loop.open_history()
    say(f"Sweep {plan.sweep.id}, in track {plan.sweep.track}: {counted(len(plan.specs), 'point')}")
    with pointing_to_show(plan.sweep.id, location, say):
        loop.run(study)
    say("")
    found = study.found()
    counts = [each.cameras for each in found]
    command = f"axsweep show {plan.sweep.id}{db_hint(location)}"
    return Table(
        lambda _: [capacity_table(found, limits)],
        Exit.RUN_FAILED if None in counts else Exit.NOTHING_TO_JUDGE if 0 in counts else Exit.FINE,
        [f"\nHistory: {location.shown}. For every count that was tried: {command}"],
    )
