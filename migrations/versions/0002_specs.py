"""Add specs, disturbed runs, user metrics, agreement, layers, refused sweeps, and more kinds of mark."""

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

INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
ORDERED = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def _alter_runs() -> None:
    # Neither database rewrites a table to add a column with a constant default.
    op.add_column("ax_run", sa.Column("disturbed", sa.Integer, nullable=False, server_default="0"))
    op.add_column("ax_run", sa.Column("replaces", sa.Text))
    for name, kind in {"power_w": sa.Double(), "energy_j_per_frame": sa.Double(), "energy_sensors": sa.Text()}.items():
        op.add_column("ax_run", sa.Column(name, kind))
    op.add_column("ax_run", sa.Column("cameras", INTEGER))
    for name in ("live_p50_ms", "live_p99_ms", "dropped_pct", "agreement_pct"):
        op.add_column("ax_run", sa.Column(name, sa.Double))
    replacing = sa.text("replaces IS NOT NULL")
    for name, columns in {"replaces": ["replaces"], "replacements": ["sweep_key", "replaces"]}.items():
        op.create_index(f"ax_run_{name}", "ax_run", columns, sqlite_where=replacing, postgresql_where=replacing)


def _create_layers() -> None:
    op.create_table(
        "ax_layer",
        sa.Column("run_key", INTEGER, sa.ForeignKey("ax_run.key"), primary_key=True, autoincrement=False),
        sa.Column("position", INTEGER, primary_key=True, autoincrement=False),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("name", "type")),
        sa.Column("mean_ms", sa.Double, nullable=False),
        sqlite_with_rowid=False,
    )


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


def _alter_marks() -> None:
    op.add_column("ax_mark", sa.Column("continues_as", sa.Text))
    op.create_index("ax_mark_kind", "ax_mark", ["kind", "at"])
    op.create_table(
        "ax_undone_mark",
        sa.Column("run_key", INTEGER, sa.ForeignKey("ax_run.key"), primary_key=True, autoincrement=False),
        sa.Column("position", INTEGER, primary_key=True, autoincrement=False),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("kind", "reason")),
        sa.Column("at", ORDERED, nullable=False),
        sa.Column("continues_as", sa.Text),
        sa.Column("undone_at", ORDERED, nullable=False),
        sqlite_with_rowid=False,
    )


def _alter_sweeps() -> None:
    op.add_column("ax_sweep", sa.Column("clock_behind_s", sa.Double))
    op.create_table(
        "ax_refusal",
        sa.Column("id", ORDERED, primary_key=True),
        sa.Column("track", sa.Text, nullable=False),
        sa.Column("machine", sa.Text),
        sa.Column("host", sa.Text, nullable=False),
        sa.Column("at", ORDERED, nullable=False),
        sa.Column("error", sa.Text, nullable=False),
    )


def _marks_view(table: str, more: str = "") -> str:
    day, time = "replace(substr(m.at, 1, 10), '-', '')", "replace(substr(m.at, 12, 8), ':', '')"
    name = f"m.kind || '-' || {day} || '-' || {time} || '-' || substr(m.at, 21, 6)"
    return f"""
        SELECT r.id AS run, m.kind, m.reason, m.at, {name} AS name, m.continues_as{more}
        FROM {table} m JOIN ax_run r ON r.key = m.run_key"""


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
                r.disturbed, r.replaces, r.power_w, r.energy_j_per_frame, r.energy_sensors,
                r.cameras, r.live_p50_ms, r.live_p99_ms, r.dropped_pct, r.agreement_pct
            FROM ax_series s JOIN ax_run r ON r.series_key = s.key JOIN ax_sweep w ON w.key = r.sweep_key""",
        "layers": """
            SELECT r.id AS run, l.name, l.type, l.mean_ms FROM ax_run r JOIN ax_layer l ON l.run_key = r.key""",
        "marks": _marks_view("ax_mark"),
        "undone_marks": _marks_view("ax_undone_mark", ", m.undone_at"),
        "refusals": "SELECT id, track, machine, host, at, error FROM ax_refusal",
        "sweeps": """
            SELECT w.id, w.track, w.machine, w.started_at, w.planned,
                (SELECT count(*) FROM ax_run WHERE sweep_key = w.key AND confirmation = 0)
                    - (SELECT count(*) FROM ax_run WHERE sweep_key = w.key AND replaces IS NOT NULL) AS stored
            FROM ax_sweep w""",
    }


def upgrade() -> None:
    _alter_runs()
    _alter_marks()
    _alter_sweeps()
    _create_layers()
    _forget_implausible_numbers()
    connection = op.get_bind()
    on_sqlite = connection.dialect.name == "sqlite"
    if on_sqlite:  # a user metric has a row for each of its units
        op.drop_index("ax_metric_name")
        op.create_index("ax_metric_name", "ax_metric", ["name", "unit", "better"], unique=True)
    for name, query in _views("" if on_sqlite else "::json").items():
        # PostgreSQL can replace a view in place, which keeps its grants and the users' own views on it.
        if on_sqlite:
            connection.exec_driver_sql(f"DROP VIEW IF EXISTS {name}")
        connection.exec_driver_sql(f"CREATE {'' if on_sqlite else 'OR REPLACE '}VIEW {name} AS {query}")
