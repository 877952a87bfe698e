"""Cameras against latency: a card for each `capacity`, and one for the swept counts of each model, video and rate."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from axsweep.analysis.capacity import Capacity, Limits, trial_of, without_count_and_budget
from axsweep.analysis.labels import labels
from axsweep.analysis.tradeoff import CameraChoice, Candidate, PickLimits, choose_cameras, is_poor_agreement
from axsweep.formatting import counted, figure, shown
from axsweep.groups import grouped
from axsweep.records.agreement import AGREEMENT
from axsweep.records.run import RunRecord
from axsweep.records.schema import metrics_of
from axsweep.records.series import Series, series_of
from axsweep.records.tails import too_few
from axsweep.report.best_table import cameras_table
from axsweep.report.capacity_table import capacity_table
from axsweep.report.page.cards import (
    DISAGREES,
    DISTURBED,
    Answer,
    Card,
    Dot,
    Limit,
    candidates_card,
    chart_of,
    recommendation,
    study_card,
    subject_of,
    with_doubts,
)
from axsweep.report.page.picks import Picks

SWEPT_LIMITS = Limits()  # a sweep names none, so they are those of `best --aim cameras`


def capacity_card(runs: Sequence[RunRecord], found: Sequence[Capacity], limits: Limits) -> Card:
    names = _point_names([series_of(each.runs[-1]) for each in found])
    named = list(zip(names, found, strict=True))
    dots = [
        _dot(name, run.settings["cameras"], metrics_of(run), run.id, allowed=trial.fits, is_pick=run is each.held)
        for name, each in named
        for run in each.trials
        if run.status == "ok" and (trial := trial_of(run, limits))
    ]
    rivals = grouped(named, lambda pair: repr([pair[1].point.get(key) for key in ("model", "video", "video.rate")]))
    answers = [_capacity_answer(*max(group, key=lambda pair: _rank(pair[1])), limits) for group in rivals.values()]
    table = capacity_table(found, limits)
    table = replace(table, notes=[f"{table.title}.", *table.notes])  # it has the settings that the points share
    return study_card("capacity", runs, answers, table, _chart(dots, limits))


def _rank(found: Capacity) -> tuple[bool, int]:
    """A point that gives other answers is recommended only if no other holds a camera."""
    return bool(found.cameras) and not _disagrees(found), -1 if found.cameras is None else found.cameras


def _disagrees(found: Capacity) -> bool:
    return is_poor_agreement(metrics_of(found.runs[0]).get(AGREEMENT))  # only the survey has it


def _capacity_answer(name: str, found: Capacity, limits: Limits) -> Answer:
    series = [series_of(found.runs[-1])]
    if found.cameras is None:
        why, tone = ("a run broke", "broken") if found.failed else ("the search is unfinished", "undecided")
        return Answer(f"{name} has no count of cameras, since {why}.", series, tone)
    rate = metrics_of(found.held or found.runs[-1]).get("live_rate")
    words = _holds(name, found.cameras, rate, limits) + (
        f" What runs out first: {found.runs_out}." * bool(found.runs_out)
    )
    disturbed = any(run and run.disturbance for run in (found.held, found.failed))
    answer = with_doubts(words, series, {DISTURBED: disturbed, DISAGREES: _disagrees(found)})
    return answer if found.cameras else answer._replace(tone="undecided")


def camera_cards(choices: Sequence[CameraChoice], all_picks: Sequence[Picks]) -> Iterator[Card]:
    outdated = {series for picks in all_picks for series in picks.outdated}
    for choice in choices:
        if current := [each for each in choice.candidates if each.series.id not in outdated]:
            yield _swept_card(current)


def _swept_card(candidates: list[Candidate]) -> Card:
    limits = PickLimits(SWEPT_LIMITS.max_p99_ms), SWEPT_LIMITS.max_dropped_pct
    choice, series = choose_cameras(candidates, *limits), [each.series for each in candidates]
    rate = candidates[0].live and candidates[0].live.live_rate
    words = f"No swept count of cameras of {subject_of(series)} is shown to meet the limits."
    answer, dots = Answer(words, tone="undecided"), []
    for name, each in zip(_point_names(series), candidates, strict=True):
        assert each.live
        allowed, is_pick = bool(choose_cameras([each], *limits).most), each is choice.most
        dots.append(_dot(name, each.cameras, each.live._asdict(), each.run, allowed=allowed, is_pick=is_pick))
        if is_pick:
            holds = _holds(name, each.cameras, rate, SWEPT_LIMITS)
            answer = recommendation(f"{holds} Only the swept counts were tried.", each)
    table, chart = cameras_table([choice], *limits, []), _chart(dots, SWEPT_LIMITS)
    return candidates_card(["cameras", series[0].model, rate], candidates, answer, table, chart)


def _point_names(all_series: Sequence[Series]) -> list[str]:
    """Each names its back end, since the rest of the page may be about another."""
    points = [replace(series, settings=without_count_and_budget(series.settings)) for series in all_series]
    names, backends = labels(points), {point.backend for point in points}
    shared = f" backend={points[0].backend}" if len(backends) == 1 and points[0].backend else ""
    return [names[point.id] + shared for point in points]


def _holds(name: str, cameras: int, rate: float | None, limits: Limits) -> str:
    held = (counted(cameras, "camera") if cameras else "no camera") + (f" at {figure(rate)} fps" if rate else "")
    return f"{name} holds {held}, with p99 at most {limits.max_p99_ms:g} ms and {limits.max_dropped_pct:g}% dropped."


def _dot(name: str, cameras: int, live: Mapping[str, Any], run: str, *, allowed: bool, is_pick: bool) -> Dot:
    doubt = ", from too few frames" if too_few(live["live_frames"]) else ""
    tip = [
        f"{name} cameras={cameras}",
        f"p99 {shown(live['live_p99_ms'])} ms{doubt}",
        f"p50 {shown(live['live_p50_ms'])} ms, and {figure(live['dropped_pct'])}% dropped",
        f"Run {run}",
    ]
    return Dot(name, cameras, live["live_p99_ms"], tip, allowed, counted(cameras, "camera") if is_pick else None)


def _chart(dots: Iterable[Dot], limits: Limits) -> dict[str, Any] | None:
    limit = Limit("y", limits.max_p99_ms, f"at most {limits.max_p99_ms:g} ms")._asdict()
    in_order = sorted(dots, key=lambda dot: dot.x)
    return chart_of(in_order, "cameras", "live p99 latency (ms)", limit=limit, joined=True, counts=True)
