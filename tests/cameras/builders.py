"""Runs with a live pass, for tests that measure nothing."""

from dataclasses import replace

from axsweep.analysis.capacity import POINT_NUMBER
from tests.store.builders import make_result, make_run, night


def live_run(cameras, p99_ms=20.0, dropped_pct=0.0, *, live=None, **fields):
    figures = {"cameras": cameras, "rate": 25.0, "frames": 250, "fps": cameras * 25 * (1 - dropped_pct / 100)}
    figures |= {"p50_ms": 8.0, "p99_ms": p99_ms, "dropped_pct": dropped_pct, "decode_ms": 1.0, "decode_cpu_ms": 1.0}
    figures |= {"cpu_cores": 1.0, "cpu_count": 8.0, **(live or {})}
    return make_run(settings={"cameras": cameras}, result=make_result() | {"live": figures}, **fields)


def capacity_sweep(trials, *, day=0, max_p99_ms=100.0, **of_survey):
    """A survey, then a run with only a live pass for each count and its p99. A count that fails ends early."""
    shared = {"sweep": f"cap{day}", "track": "study-capacity", "provenance": {POINT_NUMBER: "1"}}
    runs = [make_run(started_at=night(day), budget="survey", **shared, **of_survey)]
    limits = {"budget.live_only": True, "budget.live_max_p99_ms": max_p99_ms, "budget.live_max_dropped_pct": 1.0}
    for number, (cameras, p99_ms) in enumerate(trials, 1):
        frames = 250 if p99_ms <= max_p99_ms else 50
        run = live_run(cameras, p99_ms, live={"frames": frames}, id=f"cap{day}.{number}", budget="trial", **shared)
        only_live = {"settings": run.settings | limits, "result": {"live": run.result["live"]}}
        runs.append(replace(run, started_at=night(day, number), **only_live))
    return runs
