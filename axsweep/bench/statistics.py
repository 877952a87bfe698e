"""Summaries of a pass's samples."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from axsweep.student_t import student_quantile, variance

BATCHES = 10
MATERIAL_DRIFT_PCT = 5.0
_T_95 = student_quantile(0.025, BATCHES - 1)  # two-sided
_T_99 = student_quantile(0.005, BATCHES - 2)


def percentile(ordered: Sequence[float], share: float) -> float:
    """Of sorted values, interpolating linearly between ranks."""
    rank = share * (len(ordered) - 1)
    below, above = ordered[math.floor(rank)], ordered[math.ceil(rank)]
    return below + (above - below) * (rank % 1)


def latency_stats(samples_ms: Sequence[float]) -> dict[str, float]:
    """The distribution of latencies in ms. Raises ValueError if there are none.

    `jitter` is the greatest less the least, and `stddev` the sample standard deviation (0 for one sample).
    `p99_9` is left out under 1000 samples, where it would only repeat the maximum.
    """
    ordered = sorted(map(float, samples_ms))
    if not ordered or not all(map(math.isfinite, ordered)):
        raise ValueError("latency_stats needs at least one sample, and only finite ones")
    shares = {"p50": 0.5, "p95": 0.95, "p99": 0.99} | ({"p99_9": 0.999} if len(ordered) >= 1000 else {})
    return {
        "count": len(ordered),
        "min": ordered[0],
        "mean": math.fsum(ordered) / len(ordered),
        **{name: percentile(ordered, share) for name, share in shares.items()},
        "max": ordered[-1],
        "stddev": math.sqrt(variance(ordered)),
        "jitter": ordered[-1] - ordered[0],
    }


def median_interval_pct(samples: Sequence[float]) -> float | None:
    """Half the width of the median's 95% interval, in percent, from the medians of consecutive batches."""
    if not (size := len(samples) // BATCHES):
        return None
    return _interval_pct([percentile(sorted(samples[n * size : (n + 1) * size]), 0.5) for n in range(BATCHES)])


class Steadiness(NamedTuple):
    """How far a pass's rate can be trusted. The figures are None if it had too few frames."""

    fps_interval_pct: float | None = None
    fps_drift_pct: float | None = None
    drifting: bool = False


def steadiness(finished_s: Sequence[float], window: int) -> Steadiness:
    """From the times at which frames finished.

    Neighbouring frames are not independent, so the samples are the durations of consecutive batches. Frames finish in
    bursts of up to a window, so a batch is a whole number of windows; the first window only fills the pipeline.
    """
    size = (len(finished_s) - window) // (BATCHES * window) * window
    if size < 1:
        return Steadiness()
    edges = [finished_s[window - 1 + n * size] for n in range(BATCHES + 1)]
    durations = [end - start for start, end in pairwise(edges)]
    half = BATCHES // 2
    halves = durations[:half], durations[half:]
    early, late = (sum(each) / half for each in halves)
    if not early or not late:
        return Steadiness()
    drift_pct = 100 * (early / late - 1)
    clear = abs(early - late) > _T_99 * math.sqrt(sum(map(variance, halves)) / half)
    return Steadiness(_interval_pct(durations), drift_pct, clear and abs(drift_pct) >= MATERIAL_DRIFT_PCT)


def _interval_pct(batches: Sequence[float]) -> float | None:
    mean = sum(batches) / BATCHES
    return 100 * _T_95 * math.sqrt(variance(batches) / BATCHES) / mean if mean else None
