"""What needs attention: the gate's findings on the tracks that a reader cares about."""

from dataclasses import replace

from axsweep.records.run import SweepRecord
from axsweep.store import Filters, History
from axsweep.tracking.check import check
from axsweep.tracking.scope import track_of
from axsweep.tracking.verdicts import Findings, Options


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
        named = newest[track].id if filters.get("sweep") else None
        findings = check(history, Options(others.where(track=track), named))
        if track == "default" or filters.get("until"):
            # Age is a fault of a scheduled job, not of an experiment or of a look at the past.
            findings = replace(findings, verdicts=[each for each in findings.verdicts if each.kind != "stale"])
        found.append(findings)
    return found
