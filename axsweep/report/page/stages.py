"""Where the time goes: one card for each model and video on each machine, from one typical run of each point."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from axsweep.analysis.bottleneck import Bottleneck, bottleneck
from axsweep.analysis.stages import SOURCE_PULL, stage_times
from axsweep.analysis.tradeoff import Candidate
from axsweep.analysis.units import changes_between
from axsweep.formatting import shown
from axsweep.groups import grouped
from axsweep.records.run import RunRecord
from axsweep.records.schema import CURRENT_VERSION, SCHEMAS, metrics_of
from axsweep.records.series import Series, series_of
from axsweep.report.cells import percent
from axsweep.report.layers_table import layers_table
from axsweep.report.page.embedding import sendable
from axsweep.report.page.picks import Picks
from axsweep.report.page.scaling import point_names
from axsweep.report.sweep_table import sweep_table
from axsweep.report.table import Table

_ROLES = ("decoder", "host", "device")  # in the order in which a bar stacks them


class Counters(NamedTuple):
    passes: list[str]
    rows: dict[tuple[str, int, str, str], dict[str, float | None]]  # by device, data set, name and unit, then by pass


class Row(NamedTuple):
    series: Series
    name: str
    run: str
    started_at: str
    metrics: dict[str, float | None]
    bottleneck: Bottleneck | None
    notes: list[str]
    counters: Counters
    layers: Table | None


class StagesCard(NamedTuple):
    """Its runs have one producer and one schema version, so that a column has one meaning."""

    rows: list[Row]
    fastest: dict[str, Row]  # by the value of the page's back-end filter
    schema_version: int
    occupancy: str  # the names that this schema gives these two metrics
    depth: str
    units_notes: list[str]
    chart: dict[str, Any]


def stages_cards(all_picks: Sequence[Picks], runs_behind: Iterable[list[RunRecord]]) -> Iterator[StagesCard]:
    colours: dict[str, int] = {}  # a host stage keeps its colour from card to card
    for picks, measured in zip(all_picks, runs_behind, strict=True):
        names = point_names([picks])
        schemas = grouped(_typical_runs(picks, measured), lambda run: (run.producer, run.schema_version or 0))
        for (producer, version), runs in schemas.items():
            rows = [_row(run, names, picks) for run in runs]
            fastest = {
                backend: row
                for backend, choice in picks.by_backend.items()
                for row in rows
                if choice.fastest and row.series.id == choice.fastest.series.id
            }
            meanings = SCHEMAS[producer, version].metrics
            occupancy, depth = meanings["occupancy.device_pct"], meanings["occupancy.in_flight_depth"]
            notes = list(dict.fromkeys(each.reason for each in changes_between(producer, version, CURRENT_VERSION)))
            yield StagesCard(rows, fastest, version, occupancy, depth, notes, _chart(runs, rows, colours))


def _typical_runs(picks: Picks, measured: list[RunRecord]) -> list[RunRecord]:
    """Of each candidate's repeats, the one whose bottleneck the sweep's table gives."""
    runs = {run.id: run for run in measured}
    typical = {series_of(run).id: run for row in sweep_table(measured).rows for run in [runs[row["run"]]]}
    return [typical[each.series.id] for each in picks.candidates if each.series.id in typical]


def _row(run: RunRecord, names: dict[str, str], picks: Picks) -> Row:
    counters = Counters(list(dict.fromkeys(counter.pass_name for counter in run.counters)), {})
    for each in run.counters:
        counters.rows.setdefault((each.device, each.data_set, each.name, each.unit), {})[each.pass_name] = each.value
    series = series_of(run)
    limit = bottleneck(run)
    if limit and (own := next((each for each in picks.current if each.series.id == series.id), None)):
        limit = _with_wider_windows(limit, own, picks.current)
    layers = layers_table(run) if run.layers else None
    return Row(series, names[series.id], run.id, run.started_at, metrics_of(run), limit, run.notes, counters, layers)


def _with_wider_windows(limit: Bottleneck, own: Candidate, candidates: list[Candidate]) -> Bottleneck:
    """One run can only guess what a wider window would give. Where one was measured, its figure replaces the guess."""
    family = (each for each in candidates if each.series.family_id == own.series.family_id)
    wider = [each for each in family if (each.window or 0) > (own.window or 0)]
    if not limit.window_advice or not wider or not own.fps.value:
        return limit
    best = max(wider, key=lambda each: each.fps.value)
    gain_pct = 100 * (best.fps.value / own.fps.value - 1)
    measured = f"The best wider window, cores={best.window}, gave {shown(best.fps.value)} fps ({percent(gain_pct)})."
    label = "no gain from a wider window" if limit.kind == "window" and gain_pct <= 0 else limit.label
    return limit._replace(label=label, facts=(*limit.facts, measured), window_advice=None)


def _chart(runs: list[RunRecord], rows: list[Row], colours: dict[str, int]) -> dict[str, Any]:
    times = [{time.name: time for time in stage_times(run)} for run in runs]
    roles = {
        time.name: "decoder" if time.name == SOURCE_PULL else "device" if time.kind == "device" else "host"
        for each in times
        for time in each.values()
    }
    stages = []
    for name, role in sorted(roles.items(), key=lambda pair: _ROLES.index(pair[1])):
        found = [each.get(name) for each in times]
        tips = [
            time
            and [
                sendable(f"{name} at {row.name}"),
                f"{shown(time.wall_ms)} ms per frame",
                *([] if time.cpu_ms is None else [f"{shown(time.cpu_ms)} ms of it on a CPU"]),
            ]
            for row, time in zip(rows, found, strict=True)
        ]
        colour = colours.setdefault(name, len(colours)) if role == "host" else None
        wall_ms = [time and time.wall_ms for time in found]
        stages.append({"name": sendable(name), "role": role, "colour": colour, "wall_ms": wall_ms, "tips": tips})
    return {"points": [{"series": row.series.id, "name": sendable(row.name)} for row in rows], "stages": stages}
