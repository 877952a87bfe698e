"""Histories of nightly sweeps that end a moment ago, and the gate's verdicts on them."""

import json
import random
from datetime import UTC, datetime, timedelta

from axsweep.records.run import timestamp
from axsweep.store import locate, open_history
from tests.store.builders import make_run


def nightly(values, *, ending=0, prefix="n", slot=0, **fields):
    """One run a night, the last of them `ending` days ago. A value is an fps, or more of `make_run`'s arguments.

    Sweeps are named by their age in days, so several calls, each with its own `slot`, fill the same sweeps.
    """
    runs, now = [], datetime.now(UTC) - timedelta(hours=1)
    for index, value in enumerate(values):
        age = ending + len(values) - 1 - index
        sweep = f"{prefix}{age:03}"
        base = {"id": f"{sweep}.{slot}", "sweep": sweep, "track": "nightly"}
        base["started_at"] = timestamp(now - timedelta(days=age) + timedelta(seconds=slot))
        runs.append(make_run(**base | fields | (value if isinstance(value, dict) else {"fps": float(value)})))
    return runs


def noisy(level, count, sigma=0.005, seed=0):
    rng = random.Random(seed)
    return [level * rng.lognormvariate(0, sigma) for _ in range(count)]


def store(*lists):
    with open_history(locate(None), create=True) as history:
        history.add_runs(run for runs in lists for run in runs)


def rows(done):
    return json.loads(done.stdout)


def verdicts(axsweep, *words, expect=0):
    """Of one series, by metric or else by verdict."""
    return {
        row["metric"] or row["verdict"]: row
        for row in rows(axsweep("check", "--format", "json", *words, expect=expect))
    }
