"""Records gain a `spec`, and a run may be disturbed or replace one that was."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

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


def _alter_runs() -> None:
    # Neither database rewrites a table to add a column with a constant default.
    op.add_column("ax_run", sa.Column("disturbed", sa.Integer, nullable=False, server_default="0"))
    op.add_column("ax_run", sa.Column("replaces", sa.Text))
    for name, kind in {"power_w": sa.Double(), "energy_j_per_frame": sa.Double(), "energy_sensors": sa.Text()}.items():
        op.add_column("ax_run", sa.Column(name, kind))
    replacing = sa.text("replaces IS NOT NULL")
    for name, columns in {"replaces": ["replaces"], "replacements": ["sweep_key", "replaces"]}.items():
        op.create_index(f"ax_run_{name}", "ax_run", columns, sqlite_where=replacing, postgresql_where=replacing)


def _forget_implausible_numbers() -> None:
    """The first release imported any number, such as an fps of -1 or 1e308. Each run's record keeps the original."""

    def implausible(column: str, negative: str = "TRUE", largest: str = "1e15") -> str:
        return (
            f"({column} < 0 AND {negative}) OR abs({column}) > {largest} OR ({column} <> 0 AND abs({column}) < 1e-100)"
        )

    cleared = ", ".join(
        f"{name} = CASE WHEN {implausible(name)} THEN NULL ELSE {name} END" for name in HEADLINE_METRICS
    )
    op.execute(f"UPDATE ax_run SET {cleared} WHERE {' OR '.join(map(implausible, HEADLINE_METRICS))}")
    named = "metric_key IN (SELECT key FROM ax_metric WHERE definition IS NOT NULL)"
    signed = "metric_key IN (SELECT key FROM ax_metric WHERE name IN ('fps_drift_pct', 'temperature_c'))"
    doubtful = implausible("value", f"{named} AND NOT {signed}", f"CASE WHEN {named} THEN 1e15 ELSE 1e100 END")
    op.execute(f"UPDATE ax_run_metric SET value = NULL WHERE {doubtful}")


def _views(as_json: str) -> dict[str, str]:
    """New columns come last, so that those of revision 0001 keep their places."""
    return {
        "runs": f"""
            SELECT r.id, w.id AS sweep, s.track, s.id AS series, r.started_at, r.machine, s.model, s.video,
                s.backend, s.cores, r.budget, r.repeat, r.confirmation, r.status,
                (SELECT error FROM ax_record WHERE run_key = r.key) AS error,
                CAST(CASE WHEN EXISTS (SELECT 1 FROM ax_mark WHERE run_key = r.key AND kind = 'exclude')
                    OR EXISTS (SELECT 1 FROM ax_run WHERE replaces = r.id) THEN 1 ELSE 0 END AS BIGINT) AS excluded,
                (SELECT count(DISTINCT kind) FROM ax_mark WHERE run_key = r.key AND kind = 'accept') AS accepted,
                s.producer, r.schema_version, {", ".join(f"r.{name}" for name in HEADLINE_METRICS)},
                (SELECT result{as_json} FROM ax_record WHERE run_key = r.key) AS result,
                r.disturbed, r.replaces, r.power_w, r.energy_j_per_frame, r.energy_sensors
            FROM ax_series s JOIN ax_run r ON r.series_key = s.key JOIN ax_sweep w ON w.key = r.sweep_key""",
        "sweeps": """
            SELECT w.id, w.track, w.machine, w.started_at, w.planned,
                (SELECT count(*) FROM ax_run WHERE sweep_key = w.key AND confirmation = 0)
                    - (SELECT count(*) FROM ax_run WHERE sweep_key = w.key AND replaces IS NOT NULL) AS stored
            FROM ax_sweep w""",
    }


def upgrade() -> None:
    _alter_runs()
    _forget_implausible_numbers()
    connection = op.get_bind()
    on_sqlite = connection.dialect.name == "sqlite"
    for name, query in _views("" if on_sqlite else "::json").items():
        # PostgreSQL can replace a view in place, which keeps its grants and the users' own views on it.
        if on_sqlite:
            connection.exec_driver_sql(f"DROP VIEW {name}")
        connection.exec_driver_sql(f"CREATE {'' if on_sqlite else 'OR REPLACE '}VIEW {name} AS {query}")
