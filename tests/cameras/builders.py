"""Runs with a live pass, for tests that measure nothing."""

from tests.store.builders import make_result, make_run


def live_run(cameras, p99_ms=20.0, dropped_pct=0.0, *, live=None, **fields):
    figures = {"cameras": cameras, "rate": 25.0, "frames": 250, "fps": cameras * 25 * (1 - dropped_pct / 100)}
    figures |= {"p50_ms": 8.0, "p99_ms": p99_ms, "dropped_pct": dropped_pct, "decode_ms": 1.0, "decode_cpu_ms": 1.0}
    figures |= {"cpu_cores": 1.0, "cpu_count": 8.0, **(live or {})}
    return make_run(settings={"cameras": cameras}, result=make_result() | {"live": figures}, **fields)
