"""The studies of a report: each one's answer, worked out again from its stored runs."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from axsweep.analysis.capacity import capacities_in
from axsweep.groups import grouped
from axsweep.records.run import AB_TRACK, BISECT_TRACK, CAPACITY_TRACK, TUNE_TRACK, RunRecord, SweepRecord
from axsweep.report.page.agreement_cards import tune_card
from axsweep.report.page.camera_cards import capacity_card
from axsweep.report.page.cards import Card, unanswered_card
from axsweep.report.page.change_cards import ab_card, bisect_card
from axsweep.report.page.document import Studies
from axsweep.store import Filters, History
from axsweep.studies.judging import comparisons_in
from axsweep.studies.tune_runs import tuned_in

MOST_STUDIES = 10  # of each command, the newest; each pull request may add an `ab`


def _ab(runs: Sequence[RunRecord]) -> Card | None:
    return ab_card(runs, found) if (found := comparisons_in(runs)) else None


def _bisect(runs: Sequence[RunRecord]) -> Card | None:
    return bisect_card(runs, found) if (found := comparisons_in(runs)) else None


def _capacity(runs: Sequence[RunRecord]) -> Card | None:
    found, limits = capacities_in(runs)
    return capacity_card(runs, found, limits) if found else None


def _tune(runs: Sequence[RunRecord]) -> Card | None:
    return tune_card(runs, *found) if (found := tuned_in(runs)) else None


class _Kind(NamedTuple):
    command: str
    section: str
    card_of: Callable[[Sequence[RunRecord]], Card | None]  # None if the runs give no answer


STUDY_KINDS = {
    AB_TRACK: _Kind("ab", "changes", _ab),
    BISECT_TRACK: _Kind("bisect", "changes", _bisect),
    CAPACITY_TRACK: _Kind("capacity", "cameras", _capacity),
    TUNE_TRACK: _Kind("tune", "agreement", _tune),
}


def studies_of(history: History, sweeps: Sequence[SweepRecord]) -> Studies:
    """Of those sweeps, oldest first, that are studies. Each is read whole, since a part would give another answer."""
    studied = [sweep for sweep in sweeps if sweep.track in STUDY_KINDS and sweep.stored]
    recent = {sweep.id for own in grouped(studied, lambda sweep: sweep.track).values() for sweep in own[-MOST_STUDIES:]}
    shown = [sweep for sweep in studied if sweep.id in recent]
    cards: dict[str, list[Card]] = {}
    for sweep in reversed(shown):
        kind, runs = STUDY_KINDS[sweep.track], list(history.records(Filters().where(sweep=sweep.id)))
        cards.setdefault(kind.section, []).append(_card(kind, runs))
    return Studies(shown, cards, len(studied) - len(shown))


def _card(kind: _Kind, runs: list[RunRecord]) -> Card:
    if reasons := [mark.reason for run in runs for mark in run.marks if mark.kind == "exclude"]:
        return unanswered_card(kind.command, runs, f"runs of it were excluded ({reasons[0]})")
    return kind.card_of(runs) or unanswered_card(kind.command, runs, "it broke off or is still going on")
