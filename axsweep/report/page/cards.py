"""A result as a card: its answers in words, the terminal's table, and perhaps a chart of points."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from axsweep.analysis.labels import labels
from axsweep.analysis.tradeoff import Candidate
from axsweep.records.run import RunRecord
from axsweep.records.series import Series, digest, series_of
from axsweep.report.page.embedding import sendable
from axsweep.report.page.picks import Picks, place_of, without_cameras
from axsweep.report.sweep_table import sweep_table
from axsweep.report.table import Table

DISTURBED = "A busy host disturbed the measurements, so this may be wrong."
DISAGREES = "It gives other answers than its reference."


class Answer(NamedTuple):
    words: str
    series: Sequence[Series] = ()  # those that it recommends, if it isn't about the whole card
    tone: str = ""  # the kind of verdict whose colour it takes


class Card(NamedTuple):
    id: str  # for links; the same in every report that has the card
    title: str
    series: list[Series]
    measured: list[str]  # when each run began, in order
    answers: list[Answer]
    table: Table
    chart: dict[str, Any] | None = None
    sweep: str | None = None  # of a study


def study_card(
    command: str, runs: Sequence[RunRecord], answers: list[Answer], table: Table, chart: dict[str, Any] | None = None
) -> Card:
    """`runs` are all those of one sweep, oldest first."""
    series = list({each.id: each for each in map(series_of, runs)}.values())
    title, measured = f"{command}: {subject_of(series)}", [run.started_at for run in runs]
    return Card(f"study-{digest(runs[0].sweep)}", title, series, measured, answers, table, chart, runs[0].sweep)


def unanswered_card(command: str, runs: Sequence[RunRecord], why: str) -> Card:
    answer = Answer(f"This {command} has no answer, since {why}.", tone="undecided")
    return study_card(command, runs, [answer], sweep_table(runs))


def candidates_card(
    key: Sequence[Any], candidates: Sequence[Candidate], answer: Answer, table: Table, chart: dict[str, Any] | None
) -> Card:
    """The candidates share a track, a machine and a video. `key` tells the card from their other cards."""
    series, measured = [each.series for each in candidates], sorted(each.started_at for each in candidates)
    name = digest([*place_of(series[0]), series[0].video, *key])
    return Card(f"card-{name}", subject_of(series), series, measured, [answer], table, chart)


def subject_of(series: Sequence[Series]) -> str:
    models, videos = (dict.fromkeys(getattr(each, key) for each in series) for key in ("model", "video"))
    return f"{', '.join(models)} on {', '.join(videos)}"


def recommendation(words: str, pick: Candidate) -> Answer:
    doubts = {DISTURBED: pick.disturbed, DISAGREES: pick.disagrees, "It broke in its newest sweep.": pick.broke_since}
    return with_doubts(words, [pick.series], doubts)


def with_doubts(words: str, series: Sequence[Series], doubts: Mapping[str, bool]) -> Answer:
    """`doubts` has a sentence for each reason to doubt the answer, and whether it holds."""
    said = [doubt for doubt, holds in doubts.items() if holds]
    return Answer(" ".join([words, *said]), series, "undecided" if said else "")


def series_names(all_series: Iterable[Series], *, cores: bool = True) -> dict[str, str]:
    """By series id, with no word on cameras. Without `cores`, a name that the windows of one setup share."""
    named = {each.id: without_cameras(each if cores else replace(each, cores=None)) for each in all_series}
    names = labels(named.values(), cores=cores)
    return {series: names[each.id] for series, each in named.items()}


def names_within(picks: Picks) -> dict[str, str]:
    return series_names(each.series for each in picks.current)


class Dot(NamedTuple):
    """A point of a chart."""

    line: str  # its name in the legend
    x: float
    y: float
    tip: Sequence[str]
    allowed: bool = True  # within the limits
    label: str | None = None  # written beside the point that is recommended


class Limit(NamedTuple):
    """A line across a chart."""

    axis: str  # x or y
    value: float
    label: str


def chart_of(dots: Iterable[Dot], x_title: str, y_title: str, **options: Any) -> dict[str, Any] | None:
    """None without dots. `drawResult` in results.js says what the options are."""
    safe = [dot._replace(line=sendable(dot.line), tip=list(map(sendable, dot.tip)))._asdict() for dot in dots]
    return {"dots": safe, "x_title": x_title, "y_title": y_title, **options} if safe else None
