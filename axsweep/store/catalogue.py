"""Publish this release's metric catalogue and units changes in the history, where SQL can see them."""

from collections import defaultdict
from itertools import count

from sqlalchemy import Connection, select

from axsweep.records.metrics import CATALOGUE
from axsweep.records.schema import UNITS_CHANGES
from axsweep.records.user_metrics import full_name
from axsweep.store.database import Database, Row
from axsweep.store.tables import METRIC, UNITS_CHANGE


def metric_keys(connection: Connection) -> dict[str, int]:
    """By each metric's full name, in the order in which the history met them."""
    query = select(METRIC.c.key, METRIC.c.name, METRIC.c.unit, METRIC.c.better).order_by(METRIC.c.key)
    return {full_name(*meaning): key for key, *meaning in connection.execute(query)}


def publish_catalogue(database: Database, connection: Connection) -> dict[str, int]:
    """Add what is missing, never changing what another release wrote. Returns each metric's key, by its full name."""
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
