"""How each model scales: one card for each model on each machine."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from operator import attrgetter
from typing import Any, NamedTuple

from axsweep.analysis.labels import labels
from axsweep.analysis.tradeoff import Candidate, Choice
from axsweep.formatting import minute, shown
from axsweep.groups import grouped
from axsweep.records.series import Series
from axsweep.report.page.embedding import sendable


class ScalingCard(NamedTuple):
    series: list[Series]
    choices: list[Choice]  # one for each video
    names: dict[str, str]  # of the points, by series id
    measured: list[str]  # when each point was, in order
    chart: dict[str, Any]


def point_names(candidates: Iterable[Candidate]) -> dict[str, str]:
    """By series id, what tells a point from the others of its model and video, such as `cores=4 backend=openvino`."""
    points = {each.series.id: replace(each.series, track="") for each in candidates}
    names = labels(points.values())
    return {key: names[point.id].removeprefix(f"{point.model} on {point.video} ") for key, point in points.items()}


def scaling_cards(choices: Sequence[Choice]) -> list[ScalingCard]:
    model_and_machine = attrgetter("model", "machine", "cpu_model", "cpu_count")
    return list(map(_card, grouped(choices, lambda choice: model_and_machine(choice.candidates[0].series)).values()))


def _card(choices: list[Choice]) -> ScalingCard:
    candidates = [candidate for choice in choices for candidate in choice.candidates]
    names = point_names(candidates)
    front = {candidate.series.id for choice in choices for candidate in choice.front}
    families = [replace(candidate.series, cores=None, track="") for candidate in candidates]
    family_names = labels(families, cores=False)
    lines: dict[str, dict[str, Any]] = {}
    for candidate, family in zip(candidates, families, strict=True):
        name = sendable(family_names[family.id].removeprefix(f"{family.model} on "))
        point = _point(candidate, names[candidate.series.id], candidate.series.id in front)
        lines.setdefault(family.id, {"name": name, "points": []})["points"].append(point)
    measured = sorted(candidate.started_at for candidate in candidates)
    return ScalingCard([each.series for each in candidates], choices, names, measured, {"lines": list(lines.values())})


def _point(candidate: Candidate, name: str, best: bool) -> dict[str, Any]:
    fps, p99_ms = candidate.fps, candidate.loaded_p99_ms
    interval = "" if fps.low is None else f" (95% interval {shown(fps.low)} to {shown(fps.high)})"
    doubt = ", from too few frames" if candidate.p99_too_few_frames else ""
    tip = [
        f"{candidate.series.video} {name}",
        f"{shown(fps.value)} fps{interval}",
        *([] if p99_ms is None else [f"p99 under load {shown(p99_ms)} ms{doubt}"]),
        *(["A best trade-off: no other point is both faster and quicker to answer."] if best else []),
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
        "best": best,
        "tip": list(map(sendable, tip)),
    }
