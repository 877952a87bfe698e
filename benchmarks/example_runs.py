"""Run records with all that a real sweep stores, for the benchmarks and tests that need a history."""

import json
from datetime import UTC, datetime, timedelta
from functools import cache

from axsweep.records.durations import default_timeout
from axsweep.records.model import Model
from axsweep.records.point import Backend, Budget, Point, Video
from axsweep.records.run import RunRecord, timestamp
from axsweep.records.spec import RunSpec
from axsweep.records.typed import plain

FIRST_NIGHT = datetime(2026, 3, 1, 2, tzinfo=UTC)


def night(number, minutes=0):
    """When the sweep of that night began, as a record spells it."""
    return timestamp(FIRST_NIGHT + timedelta(days=number, minutes=minutes))


def make_result(fps=250.0, latency_ms=5.0, device_ms=6.0, host_ms=2.0, cores=4):
    """A whole BenchmarkResult whose sections agree with each other."""
    window, frames, profiled_fps = cores or 2, round(fps * 2), fps * 0.98

    def stage(kind, mean_ms):
        return {
            "kind": kind,
            "count": frames,
            "total_ms": mean_ms * frames,
            "mean_ms": mean_ms,
            "min_ms": mean_ms * 0.8,
            "max_ms": mean_ms * 2.5,
            "cpu_mean_ms": mean_ms * 0.7,
            "faults_mean": 0.25,
        }

    spread = {"min": 0.9, "mean": 1.02, "p50": 1.0, "p95": 1.15, "p99": 1.3, "max": 1.6, "stddev": 0.08, "jitter": 0.7}
    return {
        "latency": {
            "count": 200,
            **{key: latency_ms * factor for key, factor in spread.items()},
            "p50_interval_pct": 0.4,
        },
        "per_operator": {
            "source_pull": stage("stage", 0.2),
            "letterbox": stage("host", host_ms * 0.5),
            "to_tensor": stage("host", host_ms * 0.25),
            "infer": stage("device", device_ms),
            "nms": stage("host", host_ms * 0.25),
        },
        "host_device": {"device_ms": device_ms, "host_ms": host_ms},
        "throughput": {
            "fps": fps,
            "frames": frames,
            "seconds": frames / fps,
            "in_flight": window,
            "loaded_p50_ms": 1000 * window / fps,
            "loaded_p99_ms": 1500 * window / fps,
            "fps_drift_pct": 0.3,
            "fps_interval_pct": 1.2,
            "drifting": False,
        },
        "source": {
            "queue_mean": 6.5,
            "queue_min": 2,
            "queue_max": 8,
            "queue_capacity": 8,
            "loops": 1,
            "decode_threads": 1,
            "rate": 25.0,
        },
        "device_throughput": {
            "fps": fps * 1.5,
            "frames": round(fps * 1.5),
            "seconds": 1.0,
            "in_flight": window,
            "fps_interval_pct": 0.9,
        },
        "resources": {"cpu_pct": 30.0, "cpu_cores": 2.4, "cpu_count": 8, "peak_mem_mb": 142.5},
        "occupancy": {
            "device_pct": profiled_fps * device_ms / 10 / window,
            "busy_cores": profiled_fps * device_ms / 1000,
            "profiled_fps": profiled_fps,
            "host_cores_used": 2.4,
            "host_cores_available": 8,
            "in_flight_depth": profiled_fps * (device_ms + host_ms) / 1000,
            "window": window,
        },
    }


@cache
def _spec_as_text(model, video, cores):
    """The spec and its settings, as JSON, so that each run can have its own copy cheaply."""
    point = Point(
        Model(model, f"/models/{model}.onnx"),
        Video(video, f"/clips/{video}.mp4"),
        Backend("onnxruntime", "onnxruntime"),
        Budget("quick", iterations=200, latency_seconds=1.0, seconds=2.0, device_seconds=1.0),
        cores=cores,
    )
    spec = RunSpec(point, default_timeout(point), "/home/lab/project")
    return json.dumps([plain(spec), spec.settings])


def make_run(**overrides):
    """An `ok` run with every field filled.

    Besides a RunRecord's fields it takes `make_result`'s: `fps`, `latency_ms`, `device_ms` and `host_ms`. The id
    defaults to `SWEEP.0`, and a run that is neither `ok` nor `partial` has an error in place of a result.
    """
    figures = {key: overrides.pop(key) for key in ("fps", "latency_ms", "device_ms", "host_ms") if key in overrides}
    given = {"sweep": "20260301-020000-7f3a9c", "model": "yunet", "video": "traffic", "cores": 4, **overrides}
    spec, settings = json.loads(_spec_as_text(given["model"], given["video"], given["cores"]))
    spec["tags"] = given.setdefault("tags", {"sdk": "1.10"})
    fields = {
        "id": f"{given['sweep']}.0",
        "started_at": night(0),
        "machine": "bench-1",
        "backend": "onnxruntime",
        "budget": "quick",
        "cpu_model": "Example CPU 9000",
        "cpu_count": 8,
        "settings": settings,
        "schema_version": 2,
        "result": make_result(cores=given["cores"], **figures),
        "readings": {
            "load_ms": 41.5,
            "calibration_ms": 12.0,
            "other_cpu_cores": 0.02,
            "steal_pct": 0.0,
            "clock_mhz": 2600.0,
        },
        "provenance": {
            "config": json.dumps(spec["point"]),
            "model.sha256": "5e" * 32,
            "video.sha256": "c1" * 32,
            "video.container": "mov",
            "video.codec": "h264",
            "video.size": "768x432",
            "video.pixel_format": "yuv420p",
            "video.color_matrix": "bt709",
            "video.color_range": "limited",
            "video.rotation": "0",
            "output.fingerprint": "1x100:0.67:-10,100,11,-54,169,132,65,118",
            "git.commit": "9d" * 20,
            "git.dirty": "false",
            "version.python": "3.11.9",
            "version.axsweep": "0.1.0",
            "version.numpy": "2.3.1",
            "version.av": "18.0.0",
            "version.onnxruntime": "1.22.0",
            "engine.name": "onnxruntime",
            "engine.device": "CPUExecutionProvider",
            "engine.precision": "f32",
            "engine.model_precision": "f32",
            "engine.threads": "1",
            "host.governor": "performance",
            "host.name": "bench-1",
            "host.kernel": "6.1.0",
            "python.path": "/opt/venv/bin/python",
        },
        "spec": spec,
    }
    if given.get("status", "ok") not in ("ok", "partial"):
        fields |= {"result": None, "schema_version": None, "error": "RuntimeError: the driver is gone"}
    return RunRecord(**fields | given)
