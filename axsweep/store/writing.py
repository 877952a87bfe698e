"""Turn records into rows, inside one write transaction."""

import json
import zlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import astuple, replace
from functools import cache
from itertools import count
from typing import Any

from sqlalchemy import Connection, TableClause, delete, func, select, update

from axsweep.groups import batches
from axsweep.records.agreement import AGREEMENT
from axsweep.records.energy import ENERGY_METRICS, sensors_of
from axsweep.records.metrics import CATALOGUE
from axsweep.records.redact import redactor
from axsweep.records.run import TAG_PREFIX, Mark, Refusal, RunRecord, SweepRecord
from axsweep.records.schema import HEADLINE_METRICS, UNITS_CHANGES, finite, metrics_of, schema_of, stages_of
from axsweep.records.series import series_of
from axsweep.records.typed import plain
from axsweep.records.user_metrics import USER_PREFIX, full_name
from axsweep.store.database import Database, Row
from axsweep.store.reading import marks_of_runs, masked_mark, metric_keys
from axsweep.store.tables import (
    COUNTER,
    FACT,
    LAYER,
    MARK,
    METRIC,
    RECORD,
    REFUSAL,
    RUN,
    RUN_FACT,
    RUN_METRIC,
    SERIES,
    STAGE,
    SWEEP,
    UNDONE_MARK,
    UNITS_CHANGE,
    fact_key,
    one_of,
    storable,
)

BATCH_RUNS = 250
_PARENTS_FIRST = (SWEEP, SERIES, METRIC, FACT, RUN, RECORD, RUN_METRIC, RUN_FACT, STAGE, COUNTER, LAYER)
_encode = json.JSONEncoder(separators=(",", ":"), allow_nan=False, check_circular=False, default=plain).encode


def compact_json(value: Any) -> str:
    """Of `plain(value)`. That copy is slow, so it is made only for what JSON refuses, such as a NaN."""
    try:
        return _encode(value)
    except (ValueError, TypeError):
        return _encode(plain(value))


def _cameras_of(run: RunRecord) -> int | None:
    """An imported run's settings can be anything."""
    count = finite(run.settings.get("cameras"))
    return round(count) if count and 0 < count < 2**31 else None


def _row(*values: Any) -> Row:
    return tuple([storable(value) if isinstance(value, str) else value for value in values])


def publish_catalogue(database: Database, connection: Connection) -> dict[str, int]:
    """Add the metrics and units changes that are missing, and change none. Returns each metric's key by full name."""
    keys = metric_keys(connection)
    new_keys = count(len(keys) + 1)
    if metrics := [(next(new_keys), *metric) for metric in CATALOGUE.values() if metric.name not in keys]:
        database.insert(connection, METRIC, metrics)
        keys |= {name: key for key, name, *_ in metrics}

    producers: dict[Row, list[str]] = defaultdict(list)
    for change in UNITS_CHANGES:
        producers[change[1:]].append(change.producer)
    published = {row[:4] for row in connection.execute(select(UNITS_CHANGE))}
    if changes := [(*change, ", ".join(names)) for change, names in producers.items() if change[:4] not in published]:
        database.insert(connection, UNITS_CHANGE, changes)
    return keys


class Writer:
    """Holds the writers' lock through its connection, so it can number new rows itself."""

    def __init__(self, database: Database, connection: Connection) -> None:
        self._database, self.connection = database, connection
        self._masks = redactor()
        self._metric_keys = publish_catalogue(database, connection)
        self._rows: dict[TableClause, list[Row]] = {table: [] for table in _PARENTS_FIRST}
        tops = [select(func.coalesce(func.max(table.c.key), 0)).scalar_subquery() for table in (SWEEP, SERIES, RUN)]
        self._sweep_keys, self._series_keys, self._run_keys = (
            count(top + 1) for top in connection.execute(select(*tops)).one()
        )

    def add_sweeps(self, sweeps: Iterable[SweepRecord]) -> dict[str, int]:
        """A sweep that is told of twice gets the earlier start and the greater size. Returns their keys by id."""
        sweeps = list(sweeps)
        stored = self.connection.execute(select(SWEEP).where(one_of(SWEEP.c.id, {sweep.id for sweep in sweeps})))
        before = {row.id: (row.key, SweepRecord(*row[1:-1])) for row in stored}
        merged = {name: sweep for name, (_, sweep) in before.items()}
        for sweep in sweeps:
            known = merged.setdefault(name := storable(sweep.id), sweep)
            if sweep.started_at < known.started_at:
                merged[name] = known = replace(known, started_at=sweep.started_at)
            if sweep.planned is not None and (known.planned is None or sweep.planned > known.planned):
                merged[name] = replace(known, planned=sweep.planned)
        keys = {}
        for name, sweep in merged.items():
            if name not in before:
                keys[name] = key = next(self._sweep_keys)
                named = (sweep.track, sweep.machine, sweep.started_at, sweep.planned, sweep.clock_behind_s)
                self._rows[SWEEP].append(_row(key, name, *named))
                continue
            keys[name], known = before[name]
            if sweep != known:
                changed = update(SWEEP).values(started_at=sweep.started_at, planned=sweep.planned)
                self.connection.execute(changed.where(SWEEP.c.key == keys[name]))
        self._flush()
        return keys

    def add_runs(self, runs: Sequence[RunRecord]) -> int:
        """Store one batch, leaving out the ids that are there. Returns how many runs were added."""
        stored = self.keys(RUN, [run.id for run in runs])
        new: dict[str, RunRecord] = {}
        for run in runs:
            if (name := storable(run.id)) not in stored:
                new.setdefault(name, self._masks.record(run))
        if not new:
            return 0
        sweep_keys = self.add_sweeps(
            SweepRecord(run.sweep, run.track, run.machine, run.started_at, run.sweep_planned) for run in new.values()
        )
        facts: dict[tuple[str, str], int] = {}
        marks = []
        for run, series_key in zip(new.values(), self._add_series(new.values()), strict=True):
            key = next(self._run_keys)
            self._add_run(key, run, sweep_keys[storable(run.sweep)], series_key)
            self._add_details(key, run)
            self._add_provenance(key, run, facts)
            marks += [(key, mark) for mark in (*run.marks, *run.undone_marks)]
        unseen = {key: fact for fact, key in facts.items()}
        for key in self.connection.scalars(select(FACT.c.key).where(one_of(FACT.c.key, unseen))).all():
            del unseen[key]
        self._rows[FACT] += [_row(key, *fact) for key, fact in unseen.items()]
        self._flush()
        self.add_marks(marks)
        return len(new)

    def add_marks(self, marks: Iterable[tuple[int, Mark]]) -> None:
        """Give each run, by its key, the mark beside it unless it has it. One undone on either side ends up undone."""
        for batch in batches(marks, BATCH_RUNS):
            self._merge_marks(batch)

    def add_refusals(self, refusals: Iterable[Refusal]) -> None:
        """An id that is there is left as it is."""
        new = {storable(each.id): replace(each, error=self._masks.text(each.error)) for each in refusals}
        stored = set(self.connection.scalars(select(REFUSAL.c.id).where(one_of(REFUSAL.c.id, new))))
        rows = [_row(*astuple(new[name])) for name in sorted(new.keys() - stored)]
        self._database.insert(self.connection, REFUSAL, rows)

    def keys(self, table: TableClause, ids: Iterable[str]) -> dict[str, int]:
        query = select(table.c.id, table.c.key).where(one_of(table.c.id, set(ids)))
        return dict(self.connection.execute(query).all())

    def _merge_marks(self, marks: Sequence[tuple[int, Mark]]) -> None:
        held = marks_of_runs(self.connection, one_of(RUN.c.key, {key for key, _ in marks}))
        changed, as_stored = set(), cache(masked_mark)
        for key, given in marks:
            mark = as_stored(given)
            twin = next(
                (each for each in held[key] if replace(as_stored(each), undone_at=mark.undone_at) == mark), None
            )
            if twin is None or (mark.undone_at and not twin.undone_at):
                held[key] = [*(each for each in held[key] if each is not twin), mark]
                changed.add(key)
        for table in (MARK, UNDONE_MARK) if changed else ():
            self.connection.execute(delete(table).where(one_of(table.c.run_key, changed)))
            rows = [
                (key, position, *vars(mark).values())[: len(table.columns)]
                for key in sorted(changed)
                for position, mark in enumerate(held[key])
                if bool(mark.undone_at) == (table is UNDONE_MARK)
            ]
            self._database.insert(self.connection, table, rows)

    def _add_series(self, runs: Iterable[RunRecord]) -> list[int]:
        of_runs = [series_of(run) for run in runs]
        keys = self.keys(SERIES, (series.id for series in of_runs))
        for series in of_runs:
            if series.id not in keys:
                keys[series.id] = next(self._series_keys)
                named = [getattr(series, name) for name in SERIES.columns.keys()[1:-2]]
                as_json = compact_json(series.settings), compact_json(series)
                self._rows[SERIES].append(_row(keys[series.id], *named, *as_json))
        return [keys[series.id] for series in of_runs]

    def _add_run(self, key: int, run: RunRecord, sweep_key: int, series_key: int) -> None:
        metrics = metrics_of(run)
        named: Row = (run.machine, run.status, run.pool, run.budget, run.repeat, run.confirmation, run.schema_version)
        named += (int(bool(run.disturbance)), run.replaces)
        named += (*map(metrics.get, ENERGY_METRICS), sensors_of(run), _cameras_of(run), metrics.get(AGREEMENT))
        headline = map(metrics.get, HEADLINE_METRICS)
        self._rows[RUN].append((*_row(key, run.id, run.started_at, sweep_key, series_key, *named), *headline))
        values = {self._metric_keys.get(name) or self._metric_key(name): value for name, value in metrics.items()}
        for name, own in run.user_metrics.items() if run.status == "ok" else ():
            values[self._metric_key(USER_PREFIX + name, own.unit, own.better)] = own.value
        self._rows[RUN_METRIC] += [(key, metric, values[metric]) for metric in sorted(values)]

        fields = dict(vars(run))
        result, *_ = map(fields.pop, ("result", "marks", "undone_marks"))
        packed = zlib.compress(compact_json(fields).encode(), 1)
        self._rows[RECORD].append((*_row(key, run.error), None if result is None else compact_json(result), packed))

    def _metric_key(self, name: str, unit: str | None = None, better: str | None = None) -> int:
        """Adds a number that the catalogue doesn't name. A user metric has a key for each of its meanings."""
        if (known := full_name(storable(name), unit, better)) not in self._metric_keys:
            self._metric_keys[known] = len(self._metric_keys) + 1
            self._rows[METRIC].append(_row(self._metric_keys[known], name, unit, better, None))
        return self._metric_keys[known]

    def _add_details(self, key: int, run: RunRecord) -> None:
        for position, (name, kind, calls, *figures) in enumerate(stages_of(run)):
            table = schema_of(run.producer, run.schema_version).stage_table
            whole = round(calls) if calls is not None and abs(calls) < 2**63 else None
            self._rows[STAGE].append((key, position, table, *_row(name, kind), whole, *figures))
        self._rows[COUNTER] += [
            _row(key, position, each.device, each.data_set, each.pass_name, each.name, finite(each.value), each.unit)
            for position, each in enumerate(run.counters)
        ]
        self._rows[LAYER] += [
            _row(key, position, each.name, each.type, each.mean_ms) for position, each in enumerate(run.layers)
        ]

    def _add_provenance(self, key: int, run: RunRecord, facts: dict[tuple[str, str], int]) -> None:
        pairs = (run.provenance | {TAG_PREFIX + name: value for name, value in run.tags.items()}).items()
        for pair in pairs:
            if pair not in facts:
                facts[pair] = fact_key(*pair)
        self._rows[RUN_FACT] += [(key, fact) for fact in sorted({facts[pair] for pair in pairs})]

    def _flush(self) -> None:
        for table, rows in self._rows.items():
            if rows:
                self._database.insert(self.connection, table, rows)
                rows.clear()
