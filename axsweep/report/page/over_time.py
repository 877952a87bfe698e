"""What happened over time: each series as a line of the page's list, and as packed data for its charts."""

from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from operator import attrgetter
from typing import Any, NamedTuple

from axsweep.analysis.causes import Difference, differences
from axsweep.analysis.nights import counts
from axsweep.analysis.timeline import Moment, Past
from axsweep.analysis.units import metric_named
from axsweep.formatting import shown
from axsweep.records.run import RunRecord
from axsweep.records.series import Sample, Series
from axsweep.report.cells import percent
from axsweep.report.page.embedding import packed, sendable

METRICS = (
    *("fps", "latency_p50_ms", "loaded_p99_ms", "device_ms", "host_ms"),
    *("live_p99_ms", "dropped_pct", "energy_j_per_frame"),
)
TREND_SWEEPS = 40
TREND_HEIGHT = 20
Facts = dict[str, dict[str, str]]
MOST_REMEMBERED = 10_000  # pairs of facts


class Entry(NamedTuple):
    """What the page holds of one series."""

    series: Series
    sweeps: int
    latest: Moment | None  # of fps
    trend: str  # an SVG path
    data: str
    changed_at: str | None  # when fps last moved to a new level


class Stories:
    """What a hover says of a run: its sweep, its commit and what changed. Many runs share one, so they are numbered."""

    def __init__(self) -> None:
        self._numbers: dict[tuple[str, str | None, tuple[Difference, ...]], int] = {}
        # Runs with equal facts share one dict, so its id is a quick key. Holding the dict keeps that id from reuse.
        self._seen: dict[tuple[str, int, int, bool], tuple[int, object]] = {}

    def number(self, sweep: str, before: dict[str, str] | None, now: dict[str, str], is_ok: bool) -> int:
        if seen := self._seen.get(key := (sweep, id(before), id(now), is_ok)):
            return seen[0]
        changes = () if before is None else differences(before, now)
        commit = now.get("git.commit")
        commit = commit and commit[:10] + (", with uncommitted changes" if now.get("git.dirty") == "true" else "")
        # A broken run lacks the facts that only a finished one has, and that is no change.
        story = sweep, commit, tuple(each for each in changes if is_ok or each.after)
        number = self._numbers.setdefault(story, len(self._numbers))
        if len(self._seen) == MOST_REMEMBERED:
            self._seen.clear()
        self._seen[key] = number, (before, now)
        return number

    def packed(self) -> str:
        return packed(
            [
                [sendable(sweep), commit and sendable(commit), [sendable(str(change)) for change in changes]]
                for sweep, commit, changes in self._numbers
            ]
        )


def entry_of(past: Past, stories: Stories) -> Entry:
    """`past` has a timeline for each of METRICS."""
    positions = {sweep: position for position, sweep in enumerate(past.sweeps)}
    data = {
        **_sweeps(past.sweeps, past.facts, stories),
        "events": list(_events(past.sweeps, past.records)),
        "charts": [_chart(moments, positions) for moments in past.timelines],
    }
    fps = past.timelines[0]
    changed_at = max((moment.started_at for moment in fps if moment.change_pct is not None), default=None)
    trend = _trend(fps[-TREND_SWEEPS:])
    return Entry(past.series, len(past.sweeps), fps[-1] if fps else None, trend, packed(data), changed_at)


def _sweeps(sweeps: dict[str, list[Sample]], facts: Facts, stories: Stories) -> dict[str, Any]:
    """One run stands for each sweep. What changed is counted from the last sweep with an `ok` run."""
    times, runs, numbers = [], [], []
    before: dict[str, str] | None = None
    for sweep, samples in sweeps.items():
        sample = next(filter(counts, samples), samples[0])
        now, good = facts[sample.run], sample.status == "ok"
        numbers.append(stories.number(sweep, before, now, good))
        times.append(sample.started_at[:19])
        # A run's id is usually its sweep's and a number, and the number alone packs far smaller.
        head, _, tail = sample.run.rpartition(".")
        runs.append([tail] if head == sweep and tail.isalnum() else sendable(sample.run))
        if good and not sample.excluded:
            before = now
    return {"times": times, "runs": runs, "stories": numbers}


def _events(sweeps: dict[str, list[Sample]], records: dict[str, RunRecord]) -> Iterator[dict[str, Any]]:
    """Broken runs and people's marks, which hold for every metric. Repeats with the same words are one event."""
    for position, samples in enumerate(sweeps.values()):
        found: dict[tuple[str, str], None] = {}
        for sample in samples:
            if sample.disturbed and not sample.excluded:
                found["disturbed", f"by a busy host; see axsweep show {sample.run}"] = None
            if sample.status == "ok" and not (sample.excluded or sample.accepted):
                continue
            record = records.get(sample.run)
            reasons = {mark.kind: mark.reason for mark in record.marks} if record else {}
            pointer = f"see axsweep show {sample.run}"
            if sample.excluded:
                found["excluded", reasons.get("exclude", pointer)] = None
            elif sample.accepted:
                found["accepted", reasons.get("accept", pointer)] = None
            else:
                cause = record.error.strip().partition("\n")[0] if record and record.error else pointer
                found["broken", f"{sample.status}: {cause}"] = None
        yield from ({"at": position, "kind": kind, "words": sendable(words)} for kind, words in found)


def _chart(moments: list[Moment], positions: dict[str, int]) -> dict[str, Any]:
    """A line for each stretch with one meaning, so that none can join two. A sweep with no value is a gap in it."""
    measured = [moment for moment in moments if moment.state == "ok"]
    lines, events = [], []
    starts = [index for index, moment in enumerate(measured) if moment.units_change or not index]
    for start, end in pairwise([*starts, len(measured)]):
        stretch, name = measured[start:end], measured[start].metric
        metric = metric_named(name)
        at = [positions[moment.sweep] for moment in stretch]
        repeated = any(moment.runs > 1 for moment in stretch)
        lines.append(
            {
                "metric": name,
                "at": at,
                "values": [shown(moment.value) for moment in stretch],
                "spreads": repeated and [(moment.runs, shown(moment.low), shown(moment.high)) for moment in stretch],
                "levels": list(_levels(stretch, at)),
                "too_few_frames": [positions[moment.sweep] for moment in stretch if moment.p99_too_few_frames],
            }
        )
        for position, moment in zip(at, stretch, strict=True):
            if moment.units_change:
                events.append({"at": position, "kind": "units change", "words": moment.units_change})
            if moment.change_pct is not None:
                kind = "better" if (moment.change_pct > 0) == (metric.better == "higher") else "worse"
                change = percent(moment.change_pct)
                words = f"{name} {change}, to {shown(moment.level)} {metric.unit}"
                events.append({"at": position, "kind": kind, "words": words, "change": change})
    return {"lines": lines, "events": events}


def _levels(stretch: Sequence[Moment], at: list[int]) -> Iterator[tuple[int, int, float | None]]:
    """The first and last sweep at each level."""
    end = 0
    for level, group in groupby(stretch, key=attrgetter("level")):
        start, end = end, end + len(list(group))
        yield at[start], at[end - 1], level


def _trend(moments: Sequence[Moment]) -> str:
    """A sparkline. Its height spans at least a fifth of the peak, so noise looks like noise."""
    values = [moment.value for moment in moments if moment.value is not None]
    if len(moments) < 2 or not values:
        return ""
    middle = (max(values) + min(values)) / 2
    span = max(max(values) - min(values), abs(max(values)) / 5) or 1.0
    path, pen_down = [], False
    for index, moment in enumerate(moments):
        if moment.value is not None:
            x, y = TREND_SWEEPS * index / (len(moments) - 1), TREND_HEIGHT * (0.5 - (moment.value - middle) / span)
            path.append(f"L{x:.0f} {y:.0f}" if pen_down else f"M{x:.0f} {y:.0f}h0")
        pen_down = moment.value is not None
    return "".join(path)
