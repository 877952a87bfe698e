"""What needs attention: the gate's findings on the tracks that a reader cares about."""

from dataclasses import replace

from axsweep.gate.check import check
from axsweep.gate.scope import track_of
from axsweep.gate.verdicts import KINDS, Findings, Options, Verdict
from axsweep.records.run import SweepRecord
from axsweep.store import Filters, History


def findings_of(history: History, filters: Filters, sweeps: list[SweepRecord]) -> list[Findings]:
    """On the tracks that the filters name, or else on the gate's usual track and on that of the newest sweep.

    `sweeps` are those that match the filters, oldest first.
    """
    newest = {sweep.track: sweep for sweep in sweeps}
    tracks = filters.get("track") or (track_of(Options(), None, set(newest)), sweeps[-1].track)
    # The gate takes one track and one sweep at a time.
    others = Filters(tuple(term for term in filters.terms if term.key not in ("track", "sweep")))
    found = []
    for track in dict.fromkeys(track for track in tracks if track in newest):
        named = {"sweep": newest[track].id} if filters.get("sweep") else {}
        findings = check(history, Options(others.where(track=track, **named)))
        # Age is a fault of a scheduled job, not of an experiment or of a look at the past.
        ageless = track == "default" or filters.get("until")
        verdicts = [each for each in findings.verdicts if not (ageless and each.kind == "stale")]
        verdicts.sort(key=lambda each: (KINDS.index(each.kind), not is_fresh(each, findings)))
        found.append(replace(findings, verdicts=verdicts))
    return found


def is_fresh(verdict: Verdict, findings: Findings) -> bool:
    """Whether a change began with the sweep that was judged. Those come first, since the others aren't news."""
    return any(sweep.id == verdict.sweep and sweep.started_at <= (verdict.since or "") for sweep in findings.sweeps)
