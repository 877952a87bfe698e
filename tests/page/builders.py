"""Small histories that end today, so that the gate finds them fresh."""

import random
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from axsweep.records.run import timestamp
from axsweep.store import locate, open_history
from tests.store.builders import make_run

LAST_NIGHT = datetime.now(UTC) - timedelta(hours=2)


def commit_of(night):
    return f"c{night:03}".ljust(40, "e")


def nightly(levels, days_ago=0, **fields):
    """One series in the track `nightly`, one night for each level: its fps, or None for a failed run."""
    noise = random.Random(repr(sorted(fields)))
    runs = []
    for night, fps in enumerate(levels):
        began = LAST_NIGHT - timedelta(days=days_ago + len(levels) - 1 - night)
        outcome = {"status": "failed"} if fps is None else {"fps": fps * noise.gauss(1, 0.003)}
        own = {"sweep": f"{began:%Y%m%d-%H%M%S}-7f3a9c", "started_at": timestamp(began), "track": "nightly"}
        run = make_run(**own | outcome | fields)
        runs.append(replace(run, provenance=run.provenance | {"git.commit": commit_of(night)}))
    return runs


def store(*series):
    """Put lists of runs into the default history, numbered in the order given."""
    runs = [replace(run, id=f"{run.sweep}.{number}") for number, each in enumerate(series) for run in each]
    with open_history(locate(None), create=True) as history:
        history.add_runs(runs)
    return runs


def across_schemas():
    """Six nights of schema 1, then six of schema 2, in which `host_ms` doubles and nothing gets slower."""
    old, new = nightly([250] * 12, schema_version=1, host_ms=27.34), nightly([250] * 12, host_ms=54.19)
    return old[:6] + new[6:]
