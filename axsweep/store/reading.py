"""Turn rows into records. Each function runs inside its caller's transaction.

What leaves a history is masked, since one that an earlier release wrote may hold secrets. Series keep their ids.
"""

import json
import zlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from operator import attrgetter
from sys import intern
from typing import Any

from sqlalchemy import ColumnElement, Connection, Text, and_, cast, exists, func, null, or_, select

from axsweep.records.energy import ENERGY_METRICS
from axsweep.records.outcome import Layer
from axsweep.records.redact import Redactor, redactor
from axsweep.records.run import Counter, Decision, Mark, RunRecord, SweepRecord
from axsweep.records.schema import HEADLINE_METRICS
from axsweep.records.series import MaskedSettings, Sample, Series, series_of
from axsweep.records.user_metrics import UserMetric, full_name, short_name
from axsweep.store.database import Row
from axsweep.store.errors import HistoryError
from axsweep.store.filters import Filters
from axsweep.store.selection import Condition, conditions, matches, sweep_keys
from axsweep.store.tables import (
    FACT,
    MARK,
    METRIC,
    RECORD,
    RUN,
    RUN_FACT,
    RUN_METRIC,
    SERIES,
    SWEEP,
    UNDONE_MARK,
    one_of,
    storable,
)


def metric_keys(connection: Connection) -> dict[str, int]:
    """By each metric's full name, in the order in which the history met them."""
    query = select(METRIC.c.key, METRIC.c.name, METRIC.c.unit, METRIC.c.better).order_by(METRIC.c.key)
    return {full_name(*meaning): key for key, *meaning in connection.execute(query)}


def sweeps_matching(connection: Connection, filters: Filters) -> list[Condition]:
    """Conditions on the table of sweeps: it has a matching run, or has none and matches by itself."""
    if not filters:
        return []
    with_run = SWEEP.c.key.in_(select(RUN.c.sweep_key).where(*conditions(connection, filters)))
    if any(term.key not in ("sweep", "track", "machine") for term in filters.terms):
        return [with_run]
    own = [
        one_of(SWEEP.c.key, sweep_keys(connection, term)) if term.key == "sweep" else matches(SWEEP.c[term.key], term)
        for term in filters.terms
    ]
    return [or_(with_run, and_(*own, ~exists().where(RUN.c.sweep_key == SWEEP.c.key)))]


def sweeps(connection: Connection, *where: Condition) -> list[SweepRecord]:
    of_sweep = select(func.count()).where(RUN.c.sweep_key == SWEEP.c.key)
    planned, replacing = (of_sweep.where(kind) for kind in (RUN.c.confirmation == 0, RUN.c.replaces.is_not(None)))
    stored = planned.scalar_subquery() - replacing.scalar_subquery()  # so that each count needs only an index
    query = select(SWEEP, stored).where(*where).order_by(SWEEP.c.started_at, SWEEP.c.id)
    return [
        SweepRecord(*row, stored=count, clock_behind_s=behind)  # type: ignore[misc]
        for _, *row, behind, count in connection.execute(query)
    ]


def series(connection: Connection, where: Sequence[Condition], links: dict[int, int]) -> dict[int, tuple[Series, int]]:
    """By key, each with its number of matching runs. Their order rests on no key, so it survives an import.

    The runs of a series in `links` count as those of the series beside it.
    """
    query = select(RUN.c.series_key, func.min(RUN.c.started_at), func.count()).where(*where).group_by(RUN.c.series_key)
    runs: dict[int, tuple[str, int]] = {}
    for own_key, first, count in connection.execute(query):
        earliest, counted = runs.get(key := links.get(own_key, own_key), (first, 0))
        runs[key] = min(first, earliest), count + counted
    rows = connection.execute(select(SERIES).where(one_of(SERIES.c.key, runs))).all()
    ordered = sorted(rows, key=lambda row: (runs[row.key][0], row.model, row.video, row.cores or 0, row.id))
    masks = redactor()
    return {row.key: (_masked_series(row.definition, masks), runs[row.key][1]) for row in ordered}


def records(connection: Connection, *where: Condition) -> dict[int, RunRecord]:
    """By the run's key, in no order."""
    marks = marks_of_runs(connection, *where)
    query = select(RUN.c.key, RUN.c.id, RECORD.c.result, RECORD.c.fields).join(RECORD, RECORD.c.run_key == RUN.c.key)
    found, masks = {}, redactor()
    for key, name, result, packed in connection.execute(query.where(*where)).all():
        try:
            fields = json.loads(zlib.decompress(packed))
            fields["result"] = result and json.loads(result)
        except (zlib.error, ValueError) as error:
            raise HistoryError(f"the history's record of run {name} is corrupt ({error}); restore a backup") from None
        fields["counters"] = [Counter(**counter) for counter in fields["counters"]]
        fields["layers"] = [Layer(**layer) for layer in fields.get("layers", ())]
        fields["user_metrics"] = {name: UserMetric(**each) for name, each in fields.get("user_metrics", {}).items()}
        fields["marks"] = [mark for mark in marks.get(key, ()) if not mark.undone_at]
        fields["undone_marks"] = [mark for mark in marks.get(key, ()) if mark.undone_at]
        found[key] = _masked_run(RunRecord(**fields), masks)
    return found


def marks_of_runs(connection: Connection, *where: Condition) -> dict[int, list[Mark]]:
    """By the run's key, its marks, undone ones included, oldest first."""
    found = defaultdict(list)
    for table in (MARK, UNDONE_MARK):
        query = select(table).join(RUN, RUN.c.key == table.c.run_key).where(*where)
        for key, _, *fields in connection.execute(query.order_by(table.c.at, table.c.position)):
            found[key].append(Mark(*fields))
    return found


def decisions(connection: Connection, *where: Condition) -> list[Decision]:
    """Those that mark a matching run, oldest first."""
    found = []
    for table in (UNDONE_MARK, MARK):
        same = [column for column in table.columns if column.name in ("kind", "reason", "at", "undone_at")]
        query = select(func.count().label("runs"), func.count(RUN.c.series_key.distinct()).label("series"), *same)
        query = query.join_from(table, RUN, RUN.c.key == table.c.run_key).where(*where).group_by(*same)
        for runs, series, kind, reason, at, *undone_at in connection.execute(query):
            found.append(Decision(masked_mark(Mark(kind, reason, at, None, *undone_at)), runs, series))
    return sorted(found, key=lambda decision: (decision.mark.at, decision.mark.kind, decision.mark.reason))


def samples(
    connection: Connection, where: Sequence[Condition], metrics: Sequence[str], links: dict[int, int]
) -> dict[int, list[Sample]]:
    """By the series' key, or by the key beside it in `links`. Each list is oldest first."""
    known = metric_keys(connection)

    def value(name: str) -> ColumnElement[Any]:
        if name in HEADLINE_METRICS or name in ENERGY_METRICS:
            return RUN.c[name]
        if not (keys := [key for each, key in known.items() if storable(name) in (each, short_name(each))]):
            return null()
        of_run = select(RUN_METRIC.c.value).where(RUN_METRIC.c.run_key == RUN.c.key, RUN_METRIC.c.metric_key.in_(keys))
        return of_run.scalar_subquery()

    marks = connection.execute(
        select(MARK.c.run_key, MARK.c.kind).where(exists().where(RUN.c.key == MARK.c.run_key, *where))
    ).all()
    excluded, accepted = ({key for key, kind in marks if kind == wanted} for wanted in ("exclude", "accept"))
    replaced = set(connection.scalars(select(RUN.c.replaces).where(RUN.c.replaces.is_not(None))))
    with_runs = SWEEP.c.key.in_(select(RUN.c.sweep_key).where(*where))
    sweep_ids = dict(connection.execute(select(SWEEP.c.key, SWEEP.c.id).where(with_runs)).all())
    query = select(
        *(RUN.c.series_key, RUN.c.key, RUN.c.id, RUN.c.sweep_key),
        *(RUN.c.started_at, RUN.c.status, RUN.c.schema_version, RUN.c.confirmation, RUN.c.disturbed),
        RUN.c.energy_sensors,
        *(value(name).label(None) for name in metrics),
    )
    found: dict[int, list[Sample]] = defaultdict(list)
    # Callers keep a million of these, so equal texts share one object. The driver's own rows are twice as quick.
    with connection.execute(query.where(*where)) as result:
        for row in iter(result.cursor.fetchone, None):
            series_key, key, run, sweep_key, started_at, status, version, confirmation, disturbed, sensors = row[:10]
            sample = (
                run,
                sweep_ids[sweep_key],
                started_at,
                intern(status),
                version,
                confirmation,
                key in excluded or run in replaced,
                key in accepted,
                row[10:],
                disturbed == 1,
                sensors and intern(sensors),
            )
            found[links.get(series_key, series_key)].append(tuple.__new__(Sample, sample))
    for listed in found.values():
        listed.sort(key=attrgetter("started_at", "run"))
    return found


def provenance(connection: Connection, where: Sequence[Condition], names: Sequence[str]) -> dict[str, dict[str, str]]:
    """By run id. Runs with the same facts share one dict."""
    starts = [func.substr(FACT.c.name, 1, len(name)) == name for name in map(storable, names) if name.endswith(".")]
    wanted = select(FACT.c.key).where(or_(one_of(FACT.c.name, names), *starts))
    # `+ 0` makes the planner walk a run's own few facts, and not look up every wanted fact for each run.
    of_run = select(func.aggregate_strings(cast(RUN_FACT.c.fact_key, Text), " ")).where(
        RUN_FACT.c.run_key == RUN.c.key, (RUN_FACT.c.fact_key + 0).in_(wanted)
    )
    found: dict[str, dict[str, str]] = {}
    by_keys: dict[str, dict[str, str]] = {}
    for run, keys in connection.execute(select(RUN.c.id, func.coalesce(of_run.scalar_subquery(), "")).where(*where)):
        found[run] = by_keys.setdefault(keys, {})
    needed = {int(key) for keys in by_keys for key in keys.split()}
    rows, masks = connection.execute(select(FACT).where(one_of(FACT.c.key, needed))), redactor()
    facts = {str(key): (name, masks.value(name, value)) for key, name, value in rows}
    for keys, shared in by_keys.items():
        shared.update(sorted(facts[key] for key in keys.split()))
    return found


def facts_by_series(connection: Connection, prefix: str) -> dict[str, set[tuple[str, str]]]:
    wanted = select(FACT.c.key).where(func.substr(FACT.c.name, 1, len(prefix)) == prefix)
    pairs = select(RUN.c.series_key, RUN_FACT.c.fact_key).join_from(RUN_FACT, RUN, RUN.c.key == RUN_FACT.c.run_key)
    held = pairs.where(RUN_FACT.c.fact_key.in_(wanted)).distinct().subquery()
    query = select(SERIES.c.id, FACT.c.name, FACT.c.value).join_from(held, SERIES, SERIES.c.key == held.c.series_key)
    found = defaultdict(set)
    for series_id, name, value in connection.execute(query.join(FACT, FACT.c.key == held.c.fact_key)):
        found[series_id].add((name, value))
    return found


@lru_cache(maxsize=10_000)  # one command asks for the same series many times, and its id is slow to work out
def _masked_series(definition: str, masks: Redactor) -> Series:
    series = Series(**json.loads(definition))
    fields = {name: masks.data(getattr(series, name), name) for name in ("model", "video", "settings")}
    if (masked := replace(series, **fields)) == series:
        return series
    return replace(masked, settings=MaskedSettings(masked.settings, series))


def _masked_run(run: RunRecord, masks: Redactor) -> RunRecord:
    masked = masks.record(run)
    if masked is run or series_of(masked) == series_of(run):
        return masked
    return replace(masked, settings=MaskedSettings(masked.settings, series_of(run)))


def masked_mark(mark: Mark) -> Mark:
    """As this release would store it."""
    target = mark.continues_as and storable(mark.continues_as)
    return replace(mark, reason=storable(redactor().text(mark.reason)), continues_as=target)


def masked_rows(names: Sequence[str], rows: list[Row]) -> list[Row]:
    """The rows of a user's query, changed in place. A `value` is judged by the `name` beside it, if there is one."""
    masks = redactor()
    name_column = names.index("name") if "name" in names else None
    for column, heading in enumerate(names):
        for number, row in enumerate(rows):
            if isinstance(cell := row[column], str | dict | list):
                key = str(row[name_column]) if heading == "value" and name_column is not None else heading
                masked = masks.output(cell) if key == "error" and isinstance(cell, str) else masks.data(cell, key)
                if masked != cell:
                    rows[number] = (*row[:column], masked, *row[column + 1 :])
    return rows
