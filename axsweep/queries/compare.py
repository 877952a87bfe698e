"""Two sets of runs side by side, point by point."""

from collections.abc import Iterator, Sequence
from statistics import median
from typing import Literal

from axsweep.analysis.causes import differences, facts_of, host_state
from axsweep.analysis.comparison import Comparison, Line, SeriesPair, judged_together
from axsweep.analysis.intervals import Interval, change_with_p_value, median_interval
from axsweep.analysis.labels import fields_of, spelt
from axsweep.analysis.layers import layer_moves
from axsweep.analysis.nights import by_sweep, comparable, counts, newest_sensors, nights_of, sensors_changed
from axsweep.analysis.stages import stage_moves
from axsweep.analysis.tails import sweeps_with_too_few_frames, with_sample_counts
from axsweep.analysis.units import meanings, metric_named, reason_between
from axsweep.groups import batches
from axsweep.queries.lookup import newest, records_of
from axsweep.records.run import RunRecord
from axsweep.records.schema import LIVE_METRICS
from axsweep.records.series import Sample, Series
from axsweep.records.user_metrics import short_name
from axsweep.store import Filters, History

METRICS = ("fps", "latency_p50_ms", "loaded_p99_ms", "device_ms", "host_ms", "energy_j_per_frame", *LIVE_METRICS)
DETAILED_RUNS = 3  # of each side of a pair, for its stages, counters and provenance
USUAL_SWEEPS = range(5, 9)  # how many of A's latest sweeps give the noise of two single runs
PAIRS_AT_ONCE = 40
Side = list[tuple[Series, list[Sample]]]
Match = tuple[tuple[Series, list[Sample]], tuple[Series, list[Sample]]]


def compare(history: History, a: Filters, b: Filters, metrics: Sequence[str] = ()) -> Comparison:
    """Where a side has several sweeps of a series, each is one sample; otherwise each run is."""
    own = history.user_metrics()
    metrics = metrics or [*METRICS, *dict.fromkeys(map(short_name, own))]
    columns = with_sample_counts([name for metric in metrics for name in meanings(metric_named(metric).name, own)])
    found = [list(history.samples(filters, columns)) for filters in (a, b)]
    left, right = ([(s, kept) for s, runs in side if (kept := list(filter(counts, runs)))] for side in found)
    matched = list(_matched(left, right))
    values = zip(*(run.values for _, runs in (*left, *right) for run in runs), strict=True)
    measured = {short_name(name) for name, each in zip(columns, values, strict=False) if set(each) != {None}}
    metrics = [metric for metric in metrics if measured.intersection(map(short_name, meanings(metric, own)))]
    usual = _usual(history, [old for old, new in matched if len(old[1]) == len(new[1]) == 1], columns)
    pairs = []
    for ((old, old_runs), (new, new_runs)), records in _with_records(history, matched):
        before, after = ([records[run.run] for run in runs[-DETAILED_RUNS:]] for runs in (old_runs, new_runs))
        past = usual.get(old.id, [])
        lines = [line for metric in metrics for line in _metric_lines(metric, columns, old_runs, new_runs, past)]
        lines += [_figure("stage", name, "ms", *times_ms) for name, *times_ms in stage_moves(before, after) or ()]
        lines += [_figure("layer", name, "ms", *times_ms) for name, *times_ms in layer_moves(before, after)]
        lines += _counter_lines(before, after)
        facts = (_facts(series, run) for series, run in ((old, before[-1]), (new, after[-1])))
        disturbed = sum(run.disturbed for run in old_runs), sum(run.disturbed for run in new_runs)
        pairs.append(SeriesPair(old, new, lines, differences(*facts), _slow_host(old, new, before, after), disturbed))
    paired = [{pair[side][0].id for pair in matched} for side in (0, 1)]
    lone_a, lone_b = ([s for s, _ in side if s.id not in ids] for side, ids in zip((left, right), paired, strict=True))
    out_a, out_b = (sum(not counts(run) for _, runs in side for run in runs) for side in found)
    one_sweep = any(len(runs) > 1 and len(by_sweep(runs)) == 1 for pair in matched for _, runs in pair)
    return Comparison(judged_together(pairs), (lone_a, lone_b), (out_a, out_b), one_sweep)


def _matched(left: Side, right: Side) -> Iterator[Match]:
    """Series that agree in everything but what sets the two sides apart, such as the back end or the machine."""
    sides = [[{key: spelt(value) for key, value in fields_of(s).items()} for s, _ in side] for side in (left, right)]
    names = dict.fromkeys(name for side in sides for fields in side for name in fields)
    shared = [name for name in names if {f.get(name) for f in sides[0]} & {f.get(name) for f in sides[1]}]
    groups: dict[tuple[str | None, ...], tuple[Side, Side]] = {}
    for index, side in enumerate((left, right)):
        for fields, member in zip(sides[index], side, strict=True):
            groups.setdefault(tuple(map(fields.get, shared)), ([], []))[index].append(member)
    for olds, news in groups.values():
        if 1 in (len(olds), len(news)):
            yield from ((old, new) for old in olds for new in news)


def _with_records(history: History, matched: list[Match]) -> Iterator[tuple[Match, dict[str, RunRecord]]]:
    """Each with the records of its last runs, of which memory holds few at a time."""
    for batch in batches(matched, PAIRS_AT_ONCE):
        records = records_of(
            history, (each.run for pair in batch for _, runs in pair for each in runs[-DETAILED_RUNS:])
        )
        yield from ((pair, records) for pair in batch)


def _usual(history: History, side: Side, columns: list[str]) -> dict[str, list[list[Sample]]]:
    """By series id, the runs of each of its latest sweeps up to this side's."""
    if not side:
        return {}
    until = max(runs[0].started_at for _, runs in side)
    filters, _ = newest(
        history, Filters().where(series=[series.id for series, _ in side], until=until), USUAL_SWEEPS[-1]
    )
    found = history.samples(filters, columns)
    return {series.id: list(by_sweep(runs).values())[-USUAL_SWEEPS[-1] :] for series, runs in found}


def _values(runs: list[Sample], column: int) -> list[float]:
    nights = nights_of(by_sweep(runs).values(), column)
    if len(nights) == 1:
        return [sample.values[column] or 0.0 for sample in nights[0].samples]
    return [night.value for night in nights]


def _metric_lines(
    metric: str, columns: list[str], old: list[Sample], new: list[Sample], past: list[list[Sample]]
) -> Iterator[Line]:
    """A line for the meaning that both sides have, or else one that marks the units change between theirs."""
    old_sensors, new_sensors = newest_sensors(old, metric), newest_sensors(new, metric)
    old, new = comparable(old, metric, old_sensors), comparable(new, metric, new_sensors)
    past = [kept for runs in past if (kept := comparable(runs, metric, old_sensors))]
    olds, news = (
        {name: values for name in meanings(metric, columns) if (values := _values(runs, columns.index(name)))}
        for runs in (old, new)
    )
    if not (olds or news):
        return
    common = next((name for name in olds if name in news), None)
    first, second = (common or next(iter(side), None) for side in (olds, news))
    a, b = olds.get(first or "", []), news.get(second or "", [])
    name = common or (metric if first and second else str(first or second))
    line = Line("metric", name, metric_named(name).unit, _interval(a), _interval(b), counts=(len(a), len(b)))
    brief_a, brief_b = (bool(sweeps_with_too_few_frames(runs, metric, columns)) for runs in (old, new))
    line = line._replace(too_few_frames=(brief_a, brief_b))
    if first and second and not common:
        yield line._replace(units_change=f"A has {first} and B has {second}. {reason_between(first, second)}")
    elif common and old_sensors != new_sensors:
        yield line._replace(units_change=sensors_changed(old_sensors, new_sensors))
    elif common:
        usual = [night.value for night in nights_of(past, columns.index(common))]
        change, p_value = change_with_p_value(a, b, usual if len(usual) in USUAL_SWEEPS else ())
        yield line._replace(change_pct=change, p_value=p_value)
    else:
        yield line


def _interval(values: Sequence[float]) -> Interval | None:
    return median_interval(values) if values else None


def _figure(kind: Literal["stage", "layer", "counter"], name: str, unit: str, a: float | None, b: float | None) -> Line:
    change = None if a is None or b is None else change_with_p_value([a], [b])[0]
    return Line(kind, name, unit, None if a is None else Interval(a), None if b is None else Interval(b), change)


def _counter_lines(before: list[RunRecord], after: list[RunRecord]) -> Iterator[Line]:
    values: dict[tuple[str, str], tuple[list[float], list[float]]] = {}
    for side, runs in enumerate((before, after)):
        for counter in (counter for run in runs for counter in run.counters):
            if counter.value is not None:
                name = f"{counter.name} ({counter.device}, set {counter.data_set}, {counter.pass_name})"
                values.setdefault((name, counter.unit), ([], []))[side].append(counter.value)
    for (name, unit), (a, b) in values.items():
        yield _figure("counter", name, unit, median(a) if a else None, median(b) if b else None)


def _facts(series: Series, run: RunRecord) -> dict[str, str]:
    own = {name: spelt(value) for name, value in fields_of(series).items()}
    return {**own, "schema_version": str(run.schema_version), **facts_of(run)}


def _slow_host(old: Series, new: Series, before: list[RunRecord], after: list[RunRecord]) -> tuple[str, ...]:
    if old.machine != new.machine:
        return ()
    states = {"A": host_state(after, before), "B": host_state(before, after)}
    sides = tuple(side for side, state in states.items() if state.signs)
    return ("both sides",) if len(sides) == 2 else sides
