"""`report`: gather what the page shows, and write it."""

import sys
from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import Any, NamedTuple

from axsweep.analysis.labels import labels
from axsweep.analysis.tradeoff import Choice, PickLimits
from axsweep.api.arguments import File, Word, filter_words, take_db
from axsweep.api.calls import public, say_unless
from axsweep.api.output import STANDARD_OUTPUT, check_destination, write_file
from axsweep.api.page_studies import STUDY_KINDS, studies_of
from axsweep.errors import Exit, UserError
from axsweep.formatting import counted
from axsweep.gate.check import check
from axsweep.gate.scope import track_of
from axsweep.gate.verdicts import Findings, Options, Verdict
from axsweep.queries.best import RECENT_SWEEPS, camera_choices, choices, runs_behind
from axsweep.queries.lookup import chosen_by, newest
from axsweep.queries.timelines import pasts
from axsweep.records.agreement import REFERENCE_NAME
from axsweep.records.run import DEFAULT_TRACK, SweepRecord
from axsweep.records.series import Series
from axsweep.report.cells import some
from axsweep.report.page.camera_cards import SWEPT_LIMITS
from axsweep.report.page.document import Swept, render_page, series_order
from axsweep.report.page.over_time import METRICS
from axsweep.store import Filters, History, open_history

MOST_TRACKS = 6  # that are charted, and that are judged without being named; each pull request may have its own
RECENT_TRACK = timedelta(days=7)
SCHEDULED_DAYS = 3  # a machine that swept a track on fewer days is not known to have a job there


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
    say = say_unless(quiet)
    path = None if output == STANDARD_OUTPUT else check_destination(output, location, "report.html")
    with open_history(location) as history:
        asked = chosen_by(history, others)
        parts = page_of(history, asked)
    if parts is None:
        say(f"No run matches {asked}, so nothing was written." if asked else "The history has no runs to report.")
        return Report(None, Exit.NOTHING_TO_JUDGE)
    if path is None:
        sys.stdout.buffer.writelines(part.encode() for part in parts)
        return Report(None, Exit.FINE)
    write_file(path, parts)
    say(f"Wrote {path}.")
    return Report(path, Exit.FINE)


def page_of(history: History, filters: Filters) -> Iterator[str] | None:
    """The document in parts, or None if no run matches. The history is read before this returns."""
    sweeps = history.sweeps(filters)
    studies, swept = studies_of(history, sweeps), _swept(history, filters, sweeps)
    return render_page(str(filters), swept, studies) if swept.sweeps or studies.sweeps else None


def _swept(history: History, asked: Filters, matching: list[SweepRecord]) -> Swept:
    """The brief runs of a study mean something only as its answer, so they are left out of all this."""
    sweeps = [sweep for sweep in matching if sweep.track not in STUDY_KINDS]
    filters = asked.where(track={sweep.track for sweep in sweeps}) if len(sweeps) < len(matching) else asked
    if not (sweeps and (series := history.series(filters))):
        return Swept([], [], [], [], [], [], {})
    findings = findings_of(history, asked, sweeps)  # first, so that the rest reuses the memory that it needed
    tracks = list(dict.fromkeys([*(each.track for each in findings), *(sweep.track for sweep in reversed(sweeps))]))
    recent = newest(history, filters, RECENT_SWEEPS)[0].where(track=tracks[: max(MOST_TRACKS, len(findings))])

    def order(first: Series) -> tuple[Any, ...]:
        return tracks.index(first.track), series_order(first)

    chosen = sorted(choices(history, recent), key=lambda choice: order(choice.candidates[0].series))
    cameras = []
    if any("cameras" in each.settings for each in series):
        cameras = camera_choices(history, recent, PickLimits(SWEPT_LIMITS.max_p99_ms), SWEPT_LIMITS.max_dropped_pct)
        cameras.sort(key=lambda choice: order(choice.candidates[0].series))
    runs = (runs_behind(history, filters, choice) for choice in chosen)
    return Swept(
        sweeps, findings, pasts(history, filters, METRICS), chosen, runs, cameras, _references(history, chosen)
    )


def _references(history: History, chosen: list[Choice]) -> dict[str, str]:
    runs = [each.run for choice in chosen for each in choice.candidates if each.agreement_pct is not None]
    facts = history.provenance(Filters().where(run=runs), [REFERENCE_NAME]) if runs else {}
    return {run: own[REFERENCE_NAME] for run, own in facts.items() if own}


def findings_of(history: History, filters: Filters, sweeps: list[SweepRecord]) -> list[Findings]:
    """On the tracks that the filters name, or else on the gate's usual track and on those in recent use.

    `sweeps` are those that match the filters, oldest first.
    """
    newest = {sweep.track: sweep for sweep in sweeps}
    tracks = filters.get("track") or _tracks_in_use(sweeps)
    # The gate takes one track and one sweep at a time.
    others = Filters(tuple(term for term in filters.terms if term.key not in ("track", "sweep")))
    found = []
    for track in dict.fromkeys(track for track in tracks if track in newest):
        named = {"sweep": newest[track].id} if filters.get("sweep") else {}
        findings = check(history, Options(others.where(track=track, **named)))
        chosen = others.where(track=track)
        past = [each for each in findings.verdicts if each.kind == "stale" and not _has_stopped(history, chosen, each)]
        dates = {sweep.id: sweep.started_at[:10] for sweep in findings.sweeps}
        notes = [f"A look at the past: this sweep on {each.label} is from {dates[each.sweep]}." for each in past]
        notes += [*findings.notes, *_exclusions(history, chosen, findings)]
        verdicts = [each for each in findings.verdicts if each not in past]
        found.append(replace(findings, verdicts=verdicts, notes=notes))
    return found


def _tracks_in_use(sweeps: list[SweepRecord]) -> list[str]:
    """The gate's usual track, the newest sweep's, and the named tracks that were swept shortly before that."""
    recent = (sweep.track for sweep in reversed(sweeps) if sweeps[-1].true_start - sweep.true_start <= RECENT_TRACK)
    usual = track_of(Options(), None, {sweep.track for sweep in sweeps})
    tracks = [usual, sweeps[-1].track, *(track for track in recent if track != DEFAULT_TRACK)]
    return list(dict.fromkeys(tracks))[:MOST_TRACKS]


def _has_stopped(history: History, filters: Filters, stale: Verdict) -> bool:
    """Age is a fault of a scheduled job, not of an experiment, a one-off sweep or a look at the past."""
    (track,) = filters.get("track")
    if track == DEFAULT_TRACK or filters.get("until"):
        return False
    sweeps = history.sweeps(Filters().where(track=track, machine=stale.label))
    matching = history.sweeps(filters.where(machine=stale.label))
    return sweeps[-1:] == matching[-1:] and len({sweep.started_at[:10] for sweep in sweeps}) >= SCHEDULED_DAYS


def _exclusions(history: History, filters: Filters, findings: Findings) -> Iterator[str]:
    for sweep in findings.sweeps:
        found = list(history.samples(filters.where(sweep=sweep.id), ()))
        names = labels(series for series, _ in found)
        if excluded := [names[series.id] for series, samples in found for sample in samples if sample.excluded]:
            count = counted(len(excluded), "excluded run")
            yield f"Not judged: {count} of sweep {sweep.id} ({some(dict.fromkeys(excluded))})."
