"""`report`: gather what the page shows, and write it."""

import os
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from axsweep.api.arguments import File, Word, filter_words, take_db
from axsweep.api.calls import public, say_unless
from axsweep.api.output import STANDARD_OUTPUT, check_destination, write_file
from axsweep.errors import Exit, UserError
from axsweep.gate.check import check
from axsweep.gate.scope import track_of
from axsweep.gate.verdicts import Findings, Options
from axsweep.queries.best import RECENT_SWEEPS, choices, runs_behind
from axsweep.queries.lookup import chosen_by, newest, outside_studies
from axsweep.queries.timelines import pasts
from axsweep.records.run import SweepRecord
from axsweep.report.page.document import render_page, series_order
from axsweep.report.page.over_time import METRICS
from axsweep.store import Filters, History, open_history


class Report(NamedTuple):
    path: Path | None  # None if no file was written
    exit_code: Exit


@public
def write_report(
    *words: Word, output: File = "results/report.html", db: File | None = None, quiet: bool = False, **filters: Any
) -> Report:
    """Write one offline HTML page on the matching runs, to a file or to "-", standard output."""
    others, location = take_db(filter_words(words, filters), db)
    if misplaced := [word for word in others if "=" not in word and word.lower().endswith((".html", ".htm"))]:
        raise UserError(f"name the file to write with -o, as in: axsweep report -o {misplaced[0]}")
    path, say = Path(os.path.expanduser(output)), say_unless(quiet)
    if output != STANDARD_OUTPUT:
        check_destination(path, location)
    with open_history(location) as history:
        asked = chosen_by(history, others)
        parts = page_of(history, asked)
    if parts is None:
        say(f"No run matches {asked}, so nothing was written." if asked else "The history has no runs to report.")
        return Report(None, Exit.NOTHING_TO_JUDGE)
    if output == STANDARD_OUTPUT:
        sys.stdout.buffer.writelines(part.encode() for part in parts)
        return Report(None, Exit.FINE)
    write_file(path, parts)
    say(f"Wrote {path}.")
    return Report(path, Exit.FINE)


def page_of(history: History, filters: Filters) -> Iterator[str] | None:
    """The document in parts, or None if no run matches. The history is read before this returns."""
    asked, filters = filters, outside_studies(history, filters)
    if not history.series(filters):
        return None
    sweeps = history.sweeps(filters)
    findings = findings_of(history, asked, sweeps)  # first, so that the rest reuses the memory that it needed
    recent, _ = newest(history, filters, RECENT_SWEEPS)
    chosen = sorted(choices(history, recent), key=lambda choice: series_order(choice.candidates[0].series))
    runs = (runs_behind(history, filters, choice) for choice in chosen)
    return render_page(str(asked), sweeps, findings, pasts(history, filters, METRICS), chosen, runs)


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
        found.append(replace(findings, verdicts=verdicts))
    return found
