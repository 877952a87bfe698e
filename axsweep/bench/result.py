"""What a benchmark measured, and the figures that follow from its profiled pass."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


class BenchmarkRefused(Exception):
    """The conditions would make every number wrong, so nothing is measured. Bad input is a ValueError instead."""


class TooManyCameras(BenchmarkRefused):
    """They would not fit in memory."""

    def __init__(self, message: str, most: int) -> None:
        super().__init__(message)
        self.most = most


@dataclass
class BenchmarkResult:
    """One plain dict per section of the report. docs/measurement.md defines every key."""

    latency: dict[str, Any]
    per_operator: dict[str, Any]
    host_device: dict[str, Any]
    throughput: dict[str, Any]
    source: dict[str, Any]
    device_throughput: dict[str, Any]
    resources: dict[str, Any]
    occupancy: dict[str, Any]
    live: dict[str, Any] = field(default_factory=dict)  # empty without cameras


def host_device(per_operator: Mapping[str, Mapping[str, Any]], frames: int) -> dict[str, float]:
    """Wall time per frame, summed over concurrent workers. Stages, such as the source pull, are in neither."""
    return {
        f"{kind}_ms": sum(row["total_ms"] for row in per_operator.values() if row["kind"] == kind) / frames
        for kind in ("device", "host")
    }


def occupancy(split: Mapping[str, float], fps: float, window: int, resources: Mapping[str, Any]) -> dict[str, Any]:
    """Little's law, with the rate and the times from one pass."""
    busy_cores = fps * split["device_ms"] / 1e3
    return {
        "device_pct": 100 * busy_cores / window,
        "busy_cores": busy_cores,
        "profiled_fps": fps,
        "host_cores_used": resources["cpu_cores"],
        "host_cores_available": resources["cpu_count"],
        "in_flight_depth": fps * (split["device_ms"] + split["host_ms"]) / 1e3,
        "window": window,
    }
