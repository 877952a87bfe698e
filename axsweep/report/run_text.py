"""One run in full: as text for people, and as a table for programs."""

from collections.abc import Iterator, Sequence
from dataclasses import fields
from io import StringIO
from textwrap import indent
from typing import Any

from axsweep.analysis.bottleneck import bottleneck
from axsweep.analysis.causes import FINGERPRINT, facts_of
from axsweep.analysis.labels import spelt
from axsweep.analysis.units import changes_between
from axsweep.bench import BenchmarkResult, format_benchmark
from axsweep.formatting import aligned, minute, shown
from axsweep.records.metrics import CATALOGUE
from axsweep.records.run import RunRecord
from axsweep.records.schema import CURRENT_VERSION, Stage, metrics_of, stages_of
from axsweep.records.series import series_of
from axsweep.records.typed import flatten, plain
from axsweep.records.user_metrics import USER_PREFIX, UserMetric
from axsweep.report.layers_table import layers_table
from axsweep.report.table import WRITERS, Column, Table, printable

_OWN_FIELDS = ("id", "sweep", "track", "started_at", "machine", "model", "video", "backend", "cores", "budget")
_DONE = {"accept": "Accepted", "exclude": "Excluded", "retire": "Series retired", "link": "Series linked"}
_MORE_FIELDS = (
    "settings",
    "repeat",
    "confirmation",
    "status",
    "error",
    "producer",
    "schema_version",
    "disturbance",
    "replaces",
)


def run_text(run: RunRecord) -> str:
    verdict, layers = bottleneck(run), layers_table(run)
    point = {key: getattr(run, key) for key in ("model", "video", "backend", "cores", "budget")} | run.settings
    host = ", ".join(filter(None, [run.cpu_model, f"{run.cpu_count} usable cores" if run.cpu_count else None]))
    heading = [
        f"Run {run.id}: {run.status}{f', confirmation {run.confirmation}' if run.confirmation else ''}",
        " ".join(f"{key}={spelt(value)}" for key, value in point.items() if value is not None or key == "cores"),
        f"{minute(run.started_at)} UTC on {run.machine}{f' ({host})' if host else ''}, track {run.track}",
        *([f"Measured by {run.producer}, schema {run.schema_version}"] if run.schema_version else []),
        *([f"It takes the place of run {run.replaces}, which was disturbed"] if run.replaces else []),
        *(f"{_DONE[mark.kind]} on {mark.at[:10]}: {mark.reason} ({mark.name})" for mark in run.marks),
    ]
    # A fingerprint is long, and means nothing to a reader.
    facts = {name: value for name, value in sorted(facts_of(run).items()) if name != FINGERPRINT}
    sections = [
        "\n  ".join(heading),
        _section("Error", [run.error or ""]),
        _section(f"Bottleneck: {verdict.label}", verdict.evidence) if verdict else "",
        _section("Notes", [*run.notes, *_units_notes(run)]),
        *_figures(run),
        _section(str(layers.title), _lines(layers)),
        _section("User metrics", aligned(list(map(_user_row, _user_metrics(run).items())), [False] * 3)),
        _section("Readings", _listed(run.readings)),
        _section("Device counters", _laid_out([plain(counter) for counter in run.counters], {"pass_name": "pass"})),
        _section("Provenance", _listed(facts)),
        _section("Log", [run.log.rstrip().expandtabs() if run.status != "ok" else ""]),
    ]
    return printable("\n\n".join(filter(None, sections))) + "\n"


def run_table(run: RunRecord, *, for_people: bool) -> Table:
    """For programs, one row with a column for each field and metric; for people, one row for each of those."""
    verdict = bottleneck(run)
    row = {
        **{key: getattr(run, key) for key in (*_OWN_FIELDS, *_MORE_FIELDS)},
        "series": series_of(run).id,
        "bottleneck": verdict and verdict.label,
        "evidence": verdict and " ".join(verdict.evidence),
        **metrics_of(run),
        **{name: metric.value for name, metric in _user_metrics(run).items()},
        "stages": [stage._asdict() for stage in stages_of(run)],
        **{
            key: plain(getattr(run, key))
            for key in ("layers", "counters", "notes", "marks", "provenance", "tags", "log", "result")
        },
    }
    if not for_people:
        return Table(list(map(Column, row)), [row], notes=_units_notes(run))
    row["stages"] = {f"{stage.name}.mean_ms": stage.mean_ms for stage in stages_of(run)}
    row["counters"] = {
        f"{each.device}.{each.data_set}.{each.pass_name}.{each.name}": each.value for each in run.counters
    }
    row["layers"] = {f"{layer['name']}.mean_ms": layer["mean_ms"] for layer in layers_table(run).rows}
    flat = flatten(row | {"result": None, "provenance": facts_of(run), "tags": None})
    units = {name: _unit(name) for name in flat} | {name: metric.unit for name, metric in _user_metrics(run).items()}
    rows = [
        {"name": name, "value": spelt(value) if isinstance(value, list) else value, "unit": units[name]}
        for name, value in flat.items()
        if value not in (None, "", [])
    ]
    return Table(list(map(Column, ("name", "value", "unit"))), rows, f"Run {run.id}", _units_notes(run))


def _figures(run: RunRecord) -> Iterator[str]:
    """Our own report fits only our own, current meanings. Any other result is listed by metric name."""
    if run.result is None:
        return
    if (run.producer, run.schema_version, run.key_spellings) == ("axsweep", CURRENT_VERSION, {}):
        found = {field.name: run.result.get(field.name) for field in fields(BenchmarkResult)}
        yield format_benchmark(BenchmarkResult(**{key: v if isinstance(v, dict) else {} for key, v in found.items()}))
    elif run.status == "ok":
        metrics = {name: value for name, value in metrics_of(run).items() if name not in run.readings}
        yield _section("Metrics", _listed(metrics))
        title = "Stages" if run.schema_version == CURRENT_VERSION else "Stages (serial)"
        yield _section(title, _laid_out([dict(zip(Stage._fields, row, strict=True)) for row in stages_of(run)], {}))
    else:
        yield _section("Result, which enters no statistic", _listed(flatten(run.result)))


def _units_notes(run: RunRecord) -> list[str]:
    changes = changes_between(run.producer, run.schema_version, CURRENT_VERSION)
    return list(dict.fromkeys(f"A units change came after this run. {change.reason}" for change in changes))


def _user_metrics(run: RunRecord) -> dict[str, UserMetric]:
    return {USER_PREFIX + name: metric for name, metric in run.user_metrics.items() if run.status == "ok"}


def _user_row(named: tuple[str, UserMetric]) -> tuple[str, str, str]:
    name, metric = named
    return name, f"{shown(metric.value)} {metric.unit}", f"{metric.better} is better" if metric.better else ""


def _unit(name: str) -> str:
    return CATALOGUE[name].unit if name in CATALOGUE else ""


def _listed(values: dict[str, Any]) -> list[str]:
    rows = [(name, f"{shown(value)} {_unit(name)}") for name, value in values.items() if value is not None]
    return aligned(rows, [False, False])


def _laid_out(rows: list[dict[str, Any]], headings: dict[str, str]) -> list[str]:
    return _lines(Table([Column(key, headings.get(key)) for key in rows[0]], rows)) if rows else []


def _lines(table: Table) -> list[str]:
    """Without the title."""
    if not table.rows:
        return []
    WRITERS["table"](Table(table.columns, table.rows), out := StringIO())
    return out.getvalue().splitlines()


def _section(title: str, lines: Sequence[str]) -> str:
    body = "\n".join(lines)
    return f"{title}\n{indent(body, '  ')}" if body.strip() else ""
