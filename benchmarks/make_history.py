"""Make a realistic, seeded history of N series over M nights, in the track `nightly`, ending today.

python -m benchmarks.make_history big.db --series 300 --nights 365
"""

import argparse
import random
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import count, islice

from axsweep.records.run import RunRecord, timestamp
from axsweep.records.series import digest
from axsweep.store import locate, open_history
from benchmarks.example_runs import make_run

VIDEOS = ("traffic", "lobby", "warehouse")
WINDOWS = (1, 2, 4, 8, 16)
NOISE = 0.01
STEPS_PER_NIGHT = 1 / 400
FAILURES_PER_RUN = 1 / 1000


def nightly_runs(series: int, nights: int, seed: int = 0) -> Iterator[RunRecord]:
    """Oldest first. Each series has 1% noise, and about one step a year; now and then a run fails."""
    rng = random.Random(seed)
    matrix = ((f"model-{number:02}", video, cores) for number in count() for video in VIDEOS for cores in WINDOWS)
    points = list(islice(matrix, series))
    serial_ms = {model: rng.uniform(2, 30) for model, *_ in points}
    slowdowns = [1.0] * series
    last_start = datetime.now(UTC) - timedelta(seconds=10 * series)
    for night in range(nights):
        start = last_start - timedelta(days=nights - 1 - night)
        sweep = f"{start:%Y%m%d-%H%M%S}-{rng.randrange(16**6):06x}"
        changed = {"git.commit": digest(night) * 2, "version.onnxruntime": f"1.{20 + night // 90}.0"}
        for index, (model, video, cores) in enumerate(points):
            if rng.random() < STEPS_PER_NIGHT:
                slowdowns[index] *= rng.choice((0.85, 0.92, 1.1))
            latency_ms = serial_ms[model] * slowdowns[index]
            wall_ms = latency_ms * cores / min(cores, 6) ** 0.9 * rng.gauss(1, NOISE)
            run = make_run(
                id=f"{sweep}.{index}",
                sweep=sweep,
                track="nightly",
                sweep_planned=series,
                started_at=timestamp(start + timedelta(seconds=10 * index)),
                status="failed" if rng.random() < FAILURES_PER_RUN else "ok",
                model=model,
                video=video,
                cores=cores,
                fps=1000 * cores / wall_ms,
                latency_ms=latency_ms * rng.gauss(1, NOISE),
                device_ms=wall_ms * 0.75,
                host_ms=wall_ms * 0.23,
                tags={"sdk": f"1.{8 + night // 120}"},
            )
            readings = {name: value * rng.gauss(1, NOISE) for name, value in run.readings.items()}
            provenance = run.provenance | changed | {"model.sha256": digest([model, night // 30]) * 4}
            yield replace(run, readings=readings, provenance=provenance)


def make_history(db: str, series: int, nights: int, seed: int = 0) -> int:
    with open_history(locate(db), create=True) as history:
        return history.add_runs(nightly_runs(series, nights, seed))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("db", help="a path or a PostgreSQL URL")
    parser.add_argument("--series", type=int, default=300)
    parser.add_argument("--nights", type=int, default=365)
    parser.add_argument("--seed", type=int, default=0)
    print(f"{make_history(**vars(parser.parse_args())):,} runs added")
