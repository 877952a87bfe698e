"""`best`: the fastest settings within a limit on latency."""

from typing import Any

from axsweep.analysis.capacity import Limits
from axsweep.analysis.tradeoff import PickLimits, least_energy, most_cameras
from axsweep.api.arguments import File, Word, filter_words, take_db
from axsweep.api.calls import public
from axsweep.api.recent import only_last
from axsweep.api.table import Table
from axsweep.errors import Exit, UserError
from axsweep.queries.best import RECENT_SWEEPS, choices
from axsweep.queries.lookup import chosen_by, outside_studies
from axsweep.report.best_table import best_table, cameras_table, energy_table
from axsweep.report.cells import FOR_PEOPLE
from axsweep.store import open_history


@public
def best(
    *words: Word,
    max_p99_ms: float | None = None,
    min_agreement_pct: float | None = None,
    aim: str = "fps",
    max_dropped_pct: float | None = None,
    last: int | None = RECENT_SWEEPS,
    db: File | None = None,
    **filters: Any,
) -> Table:
    """For each model, video and machine: the fastest point within the limits, and the smallest window near it.

    With `aim="energy"`, the point within the limit that takes the least energy per frame, for each set of sensors.
    With `aim="cameras"`, the point with the most cameras within both limits, whose defaults are then `capacity`'s.
    Only the points that one of the `last` sweeps measured count.
    """
    limits, live = checked_limits(max_p99_ms, min_agreement_pct), Limits.checked(max_p99_ms, max_dropped_pct)
    if aim not in ("fps", "energy", "cameras"):
        raise UserError(f"--aim must be fps, energy or cameras, not {aim}")
    if max_dropped_pct is not None and aim != "cameras":
        raise UserError("--max-dropped-pct needs --aim cameras")
    others, location = take_db(filter_words(words, filters), db)
    with open_history(location) as history:
        recent, notes = only_last(history, outside_studies(history, chosen_by(history, others)), last)
        found = choices(history, recent, limits)
    notes += [] if found else ["No ok run matches."]
    if aim == "cameras":
        limits = limits._replace(max_p99_ms=live.max_p99_ms)
        picks = [pick for choice in found for pick in most_cameras(choice.candidates, limits, live.max_dropped_pct)]
        return Table(
            lambda _: [cameras_table(found, picks, limits, live.max_dropped_pct, notes)],
            Exit.FINE if picks else Exit.NOTHING_TO_JUDGE,
        )
    if aim == "energy":
        picks = [pick for choice in found for pick in least_energy(choice.candidates, limits)]
        table = energy_table(found, picks, limits, notes)
        return Table(lambda _: [table], Exit.FINE if picks else Exit.NOTHING_TO_JUDGE)
    return Table(
        lambda format: [best_table(found, limits, notes, for_people=format in FOR_PEOPLE)],
        Exit.FINE if any(choice.fastest for choice in found) else Exit.NOTHING_TO_JUDGE,
    )


def checked_limits(max_p99_ms: float | None, min_agreement_pct: float | None) -> PickLimits:
    Limits.checked(max_p99_ms, None)
    if min_agreement_pct is not None and not 0 <= min_agreement_pct <= 100:
        raise UserError(f"--min-agreement-pct must be from 0 to 100, not {min_agreement_pct:g}")
    return PickLimits(max_p99_ms, min_agreement_pct)
