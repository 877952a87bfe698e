"""The private tables, as queries name them. Only the revisions in migrations/ create them."""

import hashlib
import re
from collections.abc import Collection
from typing import Any

from sqlalchemy import ColumnElement, TableClause, bindparam, column, table

from axsweep.records.energy import ENERGY_METRICS
from axsweep.records.schema import HEADLINE_METRICS, Stage


def _table(name: str, columns: str, *more: str) -> TableClause:
    return table(name, *map(column, [*columns.split(), *more]))


SWEEP = _table("ax_sweep", "key id track machine started_at planned clock_behind_s")
SERIES = _table(
    "ax_series", "key id track machine cpu_model cpu_count producer model video backend cores", "settings", "definition"
)
RUN = _table(
    "ax_run",
    "key id started_at sweep_key series_key machine status pool budget repeat confirmation schema_version",
    "disturbed",
    "replaces",
    *ENERGY_METRICS,
    "energy_sensors",
    "cameras",
    "agreement_pct",
    *HEADLINE_METRICS,
)
RECORD = _table("ax_record", "run_key error result fields")
MARK = _table("ax_mark", "run_key position kind reason at continues_as")
# An undone mark moves to a table of its own, which no statistic reads.
UNDONE_MARK = _table("ax_undone_mark", "run_key position kind reason at continues_as undone_at")
REFUSAL = _table("ax_refusal", "id track machine host at error")
METRIC = _table("ax_metric", "key name unit better definition")
UNITS_CHANGE = _table("ax_units_change", "schema_version key old_metric new_metric reason producers")
FACT = _table("ax_fact", "key name value")
RUN_FACT = _table("ax_run_fact", "run_key fact_key")
RUN_METRIC = _table("ax_run_metric", "run_key metric_key value")
STAGE = _table("ax_stage", "run_key position stage_table", *Stage._fields)
COUNTER = _table("ax_counter", "run_key position device data_set pass name value unit")
LAYER = _table("ax_layer", "run_key position name type mean_ms")

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_MAX_PARAMETERS = 5000


def storable(text: str) -> str:
    """Text with what databases refuse, NUL and lone surrogates, spelt out. The run's record keeps the original."""
    return text if text.isprintable() else _UNSTORABLE.sub(lambda bad: bad[0].encode("unicode_escape").decode(), text)


def fact_key(name: str, value: str) -> int:
    """The key of a name and value of provenance. Histories hold these, so the recipe never changes."""
    spelt = f"{storable(name)}\0{storable(value)}".encode()
    return int.from_bytes(hashlib.blake2b(spelt, digest_size=8).digest(), signed=True)


def one_of(subject: ColumnElement[Any], values: Collection[Any]) -> ColumnElement[bool]:
    """`subject IN values`, for more values too than a statement may have parameters."""
    listed = [storable(value) if isinstance(value, str) else value for value in values]
    return subject.in_(bindparam(None, listed, expanding=True, literal_execute=len(listed) > _MAX_PARAMETERS))
