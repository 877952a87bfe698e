"""Create the history: private `ax_` tables, and the public views over them."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

HEADLINE_METRICS = (
    "fps",
    "device_fps",
    "latency_p50_ms",
    "latency_p99_ms",
    "loaded_p99_ms",
    "device_ms",
    "host_ms",
    "serial_device_ms",
    "serial_host_ms",
    "device_occupancy_pct",
    "in_flight_depth",
    "host_cores_used",
    "peak_mem_mb",
)
STAGE_FIGURES = ("total_ms", "mean_ms", "min_ms", "max_ms", "cpu_mean_ms", "faults_mean")

# In SQLite only a column declared INTEGER is the row's own key, and it holds 64 bits.
INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
# Ids and times sort by their bytes, whatever the server's locale.
ORDERED = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def _key(name: str = "key", refers_to: str | None = None) -> sa.Column[int]:
    references = [sa.ForeignKey(f"{refers_to}.key")] if refers_to else []
    return sa.Column(name, INTEGER, *references, primary_key=True, autoincrement=False)


def _required(kind: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def _optional(kind: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind) for name in names]


def _create_runs() -> None:
    op.create_table(
        "ax_sweep",
        _key(),
        *_required(ORDERED, "id", "started_at"),
        *_required(sa.Text, "track", "machine"),
        *_optional(INTEGER, "planned"),
    )
    op.create_table(
        "ax_series",
        _key(),
        *_required(ORDERED, "id"),
        *_required(sa.Text, "track", "machine", "producer", "model", "video"),
        *_optional(sa.Text, "backend", "cpu_model"),
        *_optional(INTEGER, "cores", "cpu_count"),
        *_required(sa.Text, "settings", "definition"),  # both JSON; the definition is the series, whole and exact
    )
    # Narrow, so that a look over the whole history reads little. What is bulky is in ax_record.
    op.create_table(
        "ax_run",
        _key(),
        *_required(ORDERED, "id", "started_at"),
        sa.Column("sweep_key", INTEGER, sa.ForeignKey("ax_sweep.key"), nullable=False),
        sa.Column("series_key", INTEGER, sa.ForeignKey("ax_series.key"), nullable=False),
        *_required(sa.Text, "machine", "status"),
        *_optional(sa.Text, "pool", "budget"),
        *_required(INTEGER, "repeat", "confirmation"),
        *_optional(INTEGER, "schema_version"),
        *_optional(sa.Double, *HEADLINE_METRICS),
    )
    # The run as it was given: `result` as JSON, and its other fields as zlib-compressed JSON in `fields`.
    # All else about it, marks aside, is derived from these two.
    op.create_table(
        "ax_record",
        _key("run_key", "ax_run"),
        *_optional(sa.Text, "error", "result"),
        *_required(sa.LargeBinary, "fields"),
    )
    op.create_table(
        "ax_mark",
        _key("run_key", "ax_run"),
        _key("position"),
        *_required(sa.Text, "kind", "reason"),
        *_required(ORDERED, "at"),
        sqlite_with_rowid=False,
    )
    for table in ("ax_sweep", "ax_series", "ax_run"):
        op.create_index(f"{table}_id", table, ["id"], unique=True)
    op.create_index("ax_sweep_time", "ax_sweep", ["started_at"])
    op.create_index("ax_run_time", "ax_run", ["started_at"])
    op.create_index("ax_run_series", "ax_run", ["series_key", "started_at", "sweep_key"])
    op.create_index("ax_run_sweep", "ax_run", ["sweep_key", "confirmation"])
    pooled = sa.text("pool IS NOT NULL")
    op.create_index("ax_run_node", "ax_run", ["machine"], sqlite_where=pooled, postgresql_where=pooled)


def _create_details() -> None:
    op.create_table(
        "ax_metric", _key(), *_required(sa.Text, "name"), *_optional(sa.Text, "unit", "better", "definition")
    )
    op.create_table(
        "ax_units_change",
        *_required(INTEGER, "schema_version"),
        *_required(sa.Text, "key", "old_metric", "new_metric", "reason", "producers"),
    )
    # Each distinct name and value of provenance is kept once, under a hash of the two.
    op.create_table("ax_fact", _key(), *_required(sa.Text, "name", "value"))
    # These two take some 80 rows a run, on which foreign keys would treble PostgreSQL's storing time.
    op.create_table("ax_run_fact", _key("run_key"), _key("fact_key"), sqlite_with_rowid=False)
    op.create_table(
        "ax_run_metric", _key("run_key"), _key("metric_key"), *_optional(sa.Double, "value"), sqlite_with_rowid=False
    )
    op.create_table(
        "ax_stage",
        _key("run_key", "ax_run"),
        _key("position"),
        *_required(sa.Text, "stage_table", "name"),
        *_optional(sa.Text, "kind"),
        *_optional(INTEGER, "count"),
        *_optional(sa.Double, *STAGE_FIGURES),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "ax_counter",
        _key("run_key", "ax_run"),
        _key("position"),
        *_required(sa.Text, "device", "pass", "name", "unit"),
        *_required(INTEGER, "data_set"),
        *_optional(sa.Double, "value"),
        sqlite_with_rowid=False,
    )
    op.create_index("ax_run_fact_fact", "ax_run_fact", ["fact_key", "run_key"])


def _views(as_json: str) -> dict[str, str]:
    stages = f"""
        SELECT r.id AS run, s.name, s.kind, s.count, {", ".join(f"s.{name}" for name in STAGE_FIGURES)}
        FROM ax_run r JOIN ax_stage s ON s.run_key = r.key WHERE s.stage_table = """
    return {
        # A subquery among the columns costs nothing unless it is selected.
        "runs": f"""
            SELECT r.id, w.id AS sweep, s.track, s.id AS series, r.started_at, r.machine, s.model, s.video,
                s.backend, s.cores, r.budget, r.repeat, r.confirmation, r.status,
                (SELECT error FROM ax_record WHERE run_key = r.key) AS error,
                (SELECT count(DISTINCT kind) FROM ax_mark WHERE run_key = r.key AND kind = 'exclude') AS excluded,
                (SELECT count(DISTINCT kind) FROM ax_mark WHERE run_key = r.key AND kind = 'accept') AS accepted,
                s.producer, r.schema_version, {", ".join(f"r.{name}" for name in HEADLINE_METRICS)},
                (SELECT result{as_json} FROM ax_record WHERE run_key = r.key) AS result
            FROM ax_series s JOIN ax_run r ON r.series_key = s.key JOIN ax_sweep w ON w.key = r.sweep_key""",
        "metrics": """
            SELECT r.id AS run, m.name, v.value, m.unit
            FROM ax_run r JOIN ax_run_metric v ON v.run_key = r.key JOIN ax_metric m ON m.key = v.metric_key""",
        "stages": f"{stages}'stages'",
        "serial_stages": f"{stages}'serial_stages'",
        "counters": """
            SELECT r.id AS run, c.device, c.data_set, c.pass, c.name, c.value, c.unit
            FROM ax_run r JOIN ax_counter c ON c.run_key = r.key""",
        "provenance": """
            SELECT r.id AS run, f.name, f.value
            FROM ax_run r JOIN ax_run_fact p ON p.run_key = r.key JOIN ax_fact f ON f.key = p.fact_key""",
        "marks": "SELECT r.id AS run, m.kind, m.reason, m.at FROM ax_mark m JOIN ax_run r ON r.key = m.run_key",
        "sweeps": """
            SELECT w.id, w.track, w.machine, w.started_at, w.planned,
                (SELECT count(*) FROM ax_run WHERE sweep_key = w.key AND confirmation = 0) AS stored
            FROM ax_sweep w""",
        "series": f"""
            SELECT id, track, machine, cpu_model, cpu_count, producer, model, video, backend, cores,
                settings{as_json} AS settings
            FROM ax_series""",
        "metric_catalogue": "SELECT name, unit, better, definition FROM ax_metric WHERE definition IS NOT NULL",
        "units_changes": "SELECT schema_version, key, old_metric, new_metric, reason, producers FROM ax_units_change",
    }


def upgrade() -> None:
    _create_runs()
    _create_details()
    on_sqlite = op.get_bind().dialect.name == "sqlite"
    if on_sqlite:
        # These tell SQLite's planner, which has no statistics, to start from the small table. PostgreSQL has
        # statistics, and would refuse to index a very long name.
        op.create_index("ax_series_point", "ax_series", ["model", "video", "cores"])
        op.create_index("ax_metric_name", "ax_metric", ["name"], unique=True)
    for name, query in _views("" if on_sqlite else "::json").items():
        op.get_bind().exec_driver_sql(f"CREATE VIEW {name} AS {query}")
