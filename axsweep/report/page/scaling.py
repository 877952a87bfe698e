"""How each model scales: one card for each model in each track on each machine."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from axsweep.analysis.tradeoff import Candidate
from axsweep.formatting import minute, shown
from axsweep.groups import grouped
from axsweep.records.series import Series, digest
from axsweep.report.page.cards import series_names
from axsweep.report.page.embedding import sendable
from axsweep.report.page.picks import Picks, place_of


class ScalingCard(NamedTuple):
    id: str  # for links
    series: list[Series]
    picks: list[Picks]  # one for each video
    names: dict[str, str]  # of the points, by series id
    measured: list[str]  # when each point was, in order
    chart: dict[str, Any]


def point_names(picks: Iterable[Picks]) -> dict[str, str]:
    """By series id, what tells a point from the others of its model and video, such as `cores=4 backend=openvino`."""
    points = [(each, each.series.id in group.older) for group in picks for each in group.candidates]
    names = series_names(each.series for each, _ in points)
    return {
        each.series.id: names[each.series.id].removeprefix(f"{each.series.model} on {each.series.video} ")
        + (f" (as of {each.started_at[:10]})" if older else "")
        for each, older in points
    }


def scaling_cards(picks: Sequence[Picks], setups: dict[str, str]) -> list[ScalingCard]:
    numbers: dict[tuple[str, str], int] = {}
    every = (candidate.series for each in picks for candidate in each.candidates)
    # A video and setup keep their colour from card to card.
    colours = {each.id: numbers.setdefault((each.video, setups[each.id]), len(numbers)) for each in every}
    return [_card(own, colours) for own in grouped(picks, lambda each: _card_of(each.candidates[0].series)).values()]


def _card_of(series: Series) -> tuple[Any, ...]:
    return series.model, *place_of(series)


def _card(picks: list[Picks], colours: dict[str, int]) -> ScalingCard:
    candidates = [candidate for each in picks for candidate in each.candidates]
    names = point_names(picks)
    older = {series for each in picks for series in each.older}
    fronts = [(name, choice.front) for each in picks for name, choice in each.by_backend.items()]
    best = grouped(((each.series.id, name) for name, front in fronts for each in front), lambda pair: pair[0])
    family_names = series_names((candidate.series for candidate in candidates), cores=False)
    lines: dict[str, dict[str, Any]] = {}
    for candidate in candidates:
        series = candidate.series.id
        name = sendable(family_names[series].removeprefix(f"{candidate.series.model} on "))
        point = _point(candidate, names[series]) | {
            "older": series in older,
            "best_with": [sendable(backend) for _, backend in best.get(series, ())],
        }
        lines.setdefault(name, {"name": name, "colour": colours[series], "points": []})["points"].append(point)
    measured = sorted(candidate.started_at for candidate in candidates)
    all_series, chart = [each.series for each in candidates], {"lines": list(lines.values())}
    return ScalingCard(f"scaling-{digest(_card_of(all_series[0]))}", all_series, picks, names, measured, chart)


def _point(candidate: Candidate, name: str) -> dict[str, Any]:
    fps, p99_ms = candidate.fps, candidate.loaded_p99_ms
    interval = "" if fps.low is None else f" (95% interval {shown(fps.low)} to {shown(fps.high)})"
    doubt = ", from too few frames" if candidate.p99_too_few_frames else ""
    tip = [
        f"{candidate.series.video} {name}",
        f"{shown(fps.value)} fps{interval}",
        *([] if p99_ms is None else [f"p99 under load {shown(p99_ms)} ms{doubt}"]),
        *(["A busy host disturbed this run."] if candidate.disturbed else []),
        f"Run {candidate.run}, {minute(candidate.started_at)} UTC",
    ]
    return {
        "series": candidate.series.id,
        "window": candidate.window,
        "fps": fps.value,
        "low": fps.low,
        "high": fps.high,
        "p99_ms": p99_ms,
        "tip": list(map(sendable, tip)),
    }
