"""Schema versions: which metric each key of a result is. A released key is never given another."""

import math
from typing import TYPE_CHECKING, Any, NamedTuple

from axsweep.errors import UserError, suggestion
from axsweep.records.metrics import LARGEST, SMALLEST, is_plausible
from axsweep.records.typed import flatten

if TYPE_CHECKING:  # a worker imports this module, and has no use for a run's record
    from axsweep.records.run import RunRecord

CURRENT_VERSION = 2
LIVE_METRICS = ("live_p50_ms", "live_p99_ms", "dropped_pct")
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
    *LIVE_METRICS,
)


class Schema(NamedTuple):
    metrics: dict[str, str]  # dotted key of the result -> metric name
    stage_table: str  # the public SQL name under which `per_operator` is kept
    device_class: str | None = None  # the `operator_class` of the device step, where its `kind` doesn't say so


class UnitsChange(NamedTuple):
    producer: str
    schema_version: int  # the first version with the new meaning
    key: str
    old_metric: str
    new_metric: str
    reason: str


class Stage(NamedTuple):
    """A row of `per_operator`. Means are per call."""

    name: str
    kind: str | None
    count: float | None  # type: ignore[assignment]
    total_ms: float | None
    mean_ms: float | None
    min_ms: float | None
    max_ms: float | None
    cpu_mean_ms: float | None
    faults_mean: float | None


_COMMON = {
    "latency.count": "latency_count",
    **{
        f"latency.{key}": f"latency_{key}_ms"
        for key in ("min", "mean", "p50", "p95", "p99", "p99_9", "max", "stddev", "jitter")
    },
    **{f"throughput.{key}": key for key in ("fps", "frames", "seconds", "in_flight")},
    **{f"device_throughput.{key}": f"device_{key}" for key in ("fps", "frames", "seconds", "in_flight")},
    **{f"source.{key}": key for key in ("queue_mean", "queue_min", "queue_max", "queue_capacity")},
    **{f"resources.{key}": key for key in ("cpu_cores", "cpu_count", "peak_mem_mb")},
    **{f"occupancy.{key}": key for key in ("host_cores_used", "host_cores_available")},
}
_AXSWEEP = {
    **_COMMON,
    **{f"throughput.{key}": key for key in ("loaded_p50_ms", "loaded_p99_ms", "fps_drift_pct", "fps_interval_pct")},
    **{f"occupancy.{key}": key for key in ("profiled_fps", "window")},
    "latency.p50_interval_pct": "latency_p50_interval_pct",
    "device_throughput.fps_interval_pct": "device_fps_interval_pct",
    "source.loops": "source_loops",
    "resources.cpu_pct": "cpu_pct",
}
_SPLIT = {
    "host_device.device_ms": "device_ms",
    "host_device.host_ms": "host_ms",
    "occupancy.in_flight_depth": "in_flight_depth",
}
_AXSWEEP_SPLIT = {**_SPLIT, "occupancy.device_pct": "device_occupancy_pct", "occupancy.busy_cores": "busy_cores"}
_LIVE = {
    **{f"live.{key}": f"live_{key}" for key in ("p50_ms", "p99_ms", "frames", "rate", "fps", "pace_ms", "decode_ms")},
    **{f"live.{key}": f"live_{key}" for key in ("cpu_cores", "peak_mem_mb")},
    "live.dropped_pct": "dropped_pct",
}
_VOYAGER_SPLIT = {**_SPLIT, "occupancy.device_pct": "voyager_occupancy_pct"}


def _serial(mapping: dict[str, str]) -> dict[str, str]:
    return {key: f"serial_{name}" for key, name in mapping.items()}


SCHEMAS = {
    ("axsweep", 1): Schema(_AXSWEEP | _serial(_AXSWEEP_SPLIT), "serial_stages"),
    ("axsweep", 2): Schema(_AXSWEEP | _AXSWEEP_SPLIT | _LIVE, "stages"),
    ("voyager", 1): Schema(_COMMON | _serial(_VOYAGER_SPLIT), "serial_stages", "AxRuntimeModel"),
    ("voyager", 2): Schema(_COMMON | _VOYAGER_SPLIT, "stages", "AxRuntimeModel"),
}
_REASONS = {
    2: "Schema 1 split one frame's serial latency between host and device. Schema 2 sums wall time over concurrent "
    "workers at the run's window, so it grows with the window. The step is a change of units, not of speed.",
}


def _changes(producer: str, version: int) -> list[UnitsChange]:
    old, new = (
        {**schema.metrics, "per_operator": schema.stage_table}
        for schema in (SCHEMAS[producer, version - 1], SCHEMAS[producer, version])
    )
    return [
        UnitsChange(producer, version, key, old[key], name, _REASONS[version])
        for key, name in new.items()
        if old.get(key, name) != name
    ]


UNITS_CHANGES = [change for producer, version in SCHEMAS if version > 1 for change in _changes(producer, version)]


def schema_of(producer: str, version: int | None) -> Schema:
    """Refuses a version that is missing or unknown: one is never guessed."""
    if version and (schema := SCHEMAS.get((producer, version))):
        return schema
    known = [number for name, number in SCHEMAS if name == producer]
    if not known:
        raise UserError(f"unknown producer {producer}; {suggestion(producer, {name for name, _ in SCHEMAS})}")
    if version is None:
        raise UserError("the result states no schema version; give one, such as --schema-version 2")
    listed = " and ".join(map(str, known))
    raise UserError(f"unknown {producer} schema version {version}: this release reads {listed}; upgrade axsweep")


def finite(value: Any) -> float | None:
    """The value as a float, if it is a finite number."""
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return float(value) if type(value) is int and value.bit_length() < 1024 else None


def metrics_of(run: "RunRecord") -> dict[str, float | None]:
    """A run's numbers by metric name. Only the result of an `ok` run gives any, so SQL cannot average the others.

    A number that the schema doesn't map is named `PRODUCER.vVERSION.KEY`, which claims no meaning beyond its source.
    One that can't be a measurement, such as an fps of -1, is None.
    """
    return {name: _measurement(name, value) for name, value in _numbers_of(run).items()}


def implausible_numbers(run: "RunRecord") -> dict[str, float]:
    """Those that `metrics_of` and `stages_of` leave out although they are finite."""
    of_stages = {
        f"per_operator.{name}.{key}": finite(row.get(key))
        for name, row in _stage_rows(run)
        for key in Stage._fields[2:]
    }
    numbers = (_numbers_of(run) | of_stages).items()
    return {name: value for name, value in numbers if value is not None and not is_plausible(name, value)}


def _measurement(name: str, value: float | None) -> float | None:
    return value if value is not None and is_plausible(name, value) else None


def _numbers_of(run: "RunRecord") -> dict[str, float | None]:
    metrics = {name: finite(value) for name, value in run.readings.items()}
    if run.status != "ok" or run.result is None:
        return metrics
    found = flatten({**run.result, "per_operator": _beyond_stages(run.result)})
    for key, name in schema_of(run.producer, run.schema_version).metrics.items():
        if (spelling := run.key_spellings.get(key, key)) in found:
            metrics[name] = finite(found.pop(spelling))
    while found:
        key, value = found.popitem()
        if isinstance(value, list):
            found.update(flatten({str(index): item for index, item in enumerate(value)}, f"{key}."))
        elif (number := finite(value)) is not None:
            metrics[f"{run.producer}.v{run.schema_version}.{key}"] = number
    return metrics


def stages_of(run: "RunRecord") -> list[Stage]:
    """An `ok` run's stage rows. They are comparable only between runs whose schemas share a `stage_table`."""
    return [
        Stage(name, str(row["kind"]) if row.get("kind") else None, *map(_stage_figure, map(row.get, Stage._fields[2:])))
        for name, row in _stage_rows(run)
    ]


def _stage_figure(value: Any) -> float | None:
    if type(value) in (float, int) and SMALLEST <= value <= LARGEST:  # nearly all are, and `compare` reads thousands
        return float(value)
    return _measurement("per_operator.", finite(value))


def _stage_rows(run: "RunRecord") -> list[tuple[str, dict[str, Any]]]:
    rows = run.result.get("per_operator") if run.status == "ok" and run.result else None
    return [(name, row) for name, row in (rows.items() if isinstance(rows, dict) else ()) if isinstance(row, dict)]


def stage_kind(run: "RunRecord", stage: Stage) -> str | None:
    """The kind that the row states, or `device` for the step that the run's schema knows by its class."""
    device_class = schema_of(run.producer, run.schema_version).device_class
    row = (run.result or {})["per_operator"][stage.name]
    return "device" if device_class and row.get("operator_class") == device_class else stage.kind


def _beyond_stages(result: dict[str, Any]) -> Any:
    rows = result.get("per_operator")
    if not isinstance(rows, dict):
        return rows
    return {
        name: {key: value for key, value in row.items() if key not in Stage._fields} if isinstance(row, dict) else row
        for name, row in rows.items()
    }
