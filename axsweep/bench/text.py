"""A benchmark's result as a report for people."""

from collections.abc import Iterator, Mapping
from string import Formatter
from typing import Any

from axsweep.bench.result import BenchmarkResult
from axsweep.formatting import aligned
from axsweep.records.tails import LEAST_FOR_P99, too_few

_COLUMNS = {
    "count": "{:.0f}",
    "total_ms": "{:.1f}",
    "mean_ms": "{:.3f}",
    "min_ms": "{:.3f}",
    "max_ms": "{:.3f}",
    "cpu_mean_ms": "{:.3f}",
    "faults_mean": "{:.1f}",
}


def format_benchmark(result: BenchmarkResult) -> str:
    """A figure that the result lacks is left out, so a result from another release or producer still renders."""
    sections = {
        "Latency (ms, serial, first frame)": [
            _phrases(result.latency, "{count:.0f} runs", "min {min:.3f}", "mean {mean:.3f}", "max {max:.3f}"),
            _phrases(result.latency, "p50 {p50:.3f}", "p95 {p95:.3f}", "p99 {p99:.3f}", "p99.9 {p99_9:.3f}"),
            _phrases(result.latency, "stddev {stddev:.3f}", "jitter {jitter:.3f}"),
        ],
        "Throughput (end to end)": [
            _rate(result.throughput),
            _phrases(result.throughput, "latency under load: p50 {loaded_p50_ms:.3f} ms", "p99 {loaded_p99_ms:.3f} ms"),
        ],
        "Live cameras (from when each frame was due)": [
            _phrases(
                result.live,
                "{cameras:.0f} at {rate:.4g} fps",
                "{frames:.0f} frames each in {seconds:.2f} s",
                "{fps:.1f} results a second",
            ),
            _phrases(
                result.live, "p50 {p50_ms:.3f} ms", "worst camera: p99 {p99_ms:.3f} ms", "{dropped_pct:.1f}% dropped"
            ),
            _phrases(result.live, "decoding begins {pace_ms:.3f} ms late", "takes {decode_ms:.3f} ms"),
            _phrases(result.live, "{cpu_cores:.2f} of {cpu_count:g} cores used", "peak memory {peak_mem_mb:.0f} MiB"),
        ],
        "Device throughput (the device step alone)": [
            _rate(result.device_throughput) if result.device_throughput.get("fps") else "not measured"
        ],
        "Operators and stages (profiled pass)": [
            *_table(result.per_operator),
            *_crops_and_batches(result.per_operator),
            _phrases(result.host_device, "per frame: device {device_ms:.3f} ms", "host {host_ms:.3f} ms"),
        ],
        "Source": [
            _phrases(
                result.source,
                "queue depth: mean {queue_mean:.1f}",
                "min {queue_min:.0f}",
                "max {queue_max:.0f}",
                "capacity {queue_capacity:.0f}",
                "{loops:.0f} loops",
            )
        ],
        "Occupancy": [
            _phrases(
                result.occupancy,
                "device {device_pct:.1f}%",
                "{busy_cores:.2f} busy of a window of {window:.0f}",
                "in-flight depth {in_flight_depth:.2f}",
                "at {profiled_fps:.1f} fps",
            ),
            _phrases(result.occupancy, "host cores: {host_cores_used:.2f} used of {host_cores_available:g}"),
        ],
        "Resources": [_phrases(result.resources, "CPU {cpu_pct:.0f}%", "peak memory {peak_mem_mb:.0f} MiB")],
        "Warnings": list(_warnings(result)),
    }
    return "\n\n".join("\n  ".join([title, *filter(None, lines)]) for title, lines in sections.items() if any(lines))


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float)


def _phrases(section: Mapping[str, Any], *templates: str) -> str:
    return ", ".join(
        template.format_map(section)
        for template in templates
        if all(_is_number(section.get(key)) for _, key, _, _ in Formatter().parse(template) if key)
    )


def _rate(section: Mapping[str, Any]) -> str:
    return _phrases(
        section,
        "{fps:.1f} fps",
        "+/-{fps_interval_pct:.1f}%",
        "{frames:.0f} frames in {seconds:.2f} s",
        "{in_flight:.0f} in flight",
    )


def _table(rows: Mapping[str, Any]) -> list[str]:
    cells = [
        [
            name if name.isprintable() else ascii(name),
            str(row.get("kind", "")),
            *(form.format(row[key]) if _is_number(row.get(key)) else "-" for key, form in _COLUMNS.items()),
        ]
        for name, row in rows.items()
        if isinstance(row, Mapping)
    ]
    return aligned([["name", "kind", *_COLUMNS], *cells], [False, False, *(True for _ in _COLUMNS)]) if cells else []


def _crops_and_batches(rows: Mapping[str, Any]) -> Iterator[str]:
    templates = "{crops_mean:.1f} crops a frame", "batches of {batch_mean:.1f}, of at most {batch_limit:.0f}"
    for name, row in rows.items():
        if isinstance(row, Mapping) and (figures := _phrases(row, *templates)):
            yield f"{name if name.isprintable() else ascii(name)}: {figures}"


def doubts(result: BenchmarkResult) -> Iterator[str]:
    """Figures that don't mean what they seem to. A sweep stores these as the run's notes."""
    if typical := _phrases(
        result.latency, "it takes {p50:.3g} ms, and frames from all over the clip {typical_ms:.3g} ms"
    ):
        yield f"the first frame isn't typical: {typical}; serial latency is that of the first frame alone"
    if result.host_device.get("device_ms") and result.device_throughput.get("frames") == 0:
        yield (
            "device fps was not measured: a device step takes or gives unfinished work, such as a future, so device_ms "
            "leaves some out; make the step finish its own work"
        )
    for name, row in result.per_operator.items():
        if isinstance(row, Mapping) and row.get("crops_mean") == 0:
            yield f"{name} got no detections, so the steps on its crops never ran; use a clip with something to find"


def _warnings(result: BenchmarkResult) -> Iterator[str]:
    if damage := result.source.get("damage") or result.live.get("damage"):
        yield f"{damage}. The figures cover only what decoded."
    yield from doubts(result)
    counts = result.latency.get("count"), result.throughput.get("frames"), result.live.get("frames")
    for name, count in zip(("serial", "loaded", "live"), counts, strict=True):
        if _is_number(count) and too_few(count):
            yield f"The {name} p99 is from too few frames: {count:g}, where it needs {LEAST_FOR_P99}."
    if result.live.get("ended_early"):
        yield "The live pass ended early, since it could no longer meet its limits."
    if result.throughput.get("drifting"):
        yield _phrases(
            result.throughput,
            "fps moved {fps_drift_pct:+.1f}% between the halves of the pass; give it more warmup or more seconds.",
        )
    used, available, window = (
        result.occupancy.get(key) or 0 for key in ("host_cores_used", "host_cores_available", "window")
    )
    if window > available > 0 and used > 0.8 * available:
        yield (
            f"A window of {window:g} oversubscribes {available:g} host cores, so step times, occupancy and depth "
            "include waiting for a CPU."
        )
