"""`best`: the fastest settings within a limit on latency."""

from typing import Any

from axsweep.analysis.capacity import Limits
from axsweep.analysis.tradeoff import PickLimits, least_energy
from axsweep.api.arguments import File, Word, filter_words, take_db
from axsweep.api.calls import public
from axsweep.api.recent import only_last
from axsweep.api.table import Table
from axsweep.errors import Exit, UserError
from axsweep.queries.best import RECENT_SWEEPS, camera_choices, choices
from axsweep.queries.lookup import chosen_by, in_usual_tracks
from axsweep.report import table as layout
from axsweep.report.best_table import best_table, cameras_table, energy_table
from axsweep.report.cells import FOR_PEOPLE, some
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
    """For each track, machine, model and video: the fastest point within the limits, and the smallest window near it.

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
        chosen, other_tracks = in_usual_tracks(history, chosen_by(history, others), with_capacity=aim == "cameras")
        recent, notes = only_last(history, chosen, last)
        if other_tracks:
            notes.append(f"Other tracks are left out; to ask about one, add track=NAME: {some(other_tracks)}.")
        if aim == "cameras":
            limits = limits._replace(max_p99_ms=live.max_p99_ms)
            with_cameras = camera_choices(history, recent, limits, live.max_dropped_pct)
            return _answer(cameras_table(with_cameras, limits, live.max_dropped_pct, notes))
        found = choices(history, recent, limits)
    notes += [] if found else ["No ok run with an fps matches."]
    if aim == "energy":
        picks = [pick for choice in found for pick in least_energy(choice.candidates, limits)]
        return _answer(energy_table(found, picks, limits, notes))
    return Table(
        lambda format: [best_table(found, limits, notes, for_people=format in FOR_PEOPLE)],
        Exit.FINE if any(choice.fastest for choice in found) else Exit.NOTHING_TO_JUDGE,
    )


def _answer(table: layout.Table) -> Table:
    return Table(lambda _: [table], Exit.FINE if table.rows else Exit.NOTHING_TO_JUDGE)


def checked_limits(max_p99_ms: float | None, min_agreement_pct: float | None) -> PickLimits:
    Limits.checked(max_p99_ms, None)  # raises UserError for a bad one
    if min_agreement_pct is not None and not 0 <= min_agreement_pct <= 100:
        raise UserError(f"--min-agreement-pct must be from 0 to 100, not {min_agreement_pct:g}")
    return PickLimits(max_p99_ms, min_agreement_pct)
