import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from axsweep.bench import latency_stats
from axsweep.bench.statistics import Steadiness, median_interval_pct, steadiness


@given(st.lists(st.floats(0, 1e4), min_size=2, max_size=200))
def test_latency_stats_agree_with_numpy(samples):
    p50, p95, p99 = np.percentile(samples, [50, 95, 99])
    assert latency_stats(samples) == pytest.approx(
        {"count": len(samples), "min": min(samples), "mean": np.mean(samples), "max": max(samples)}
        | {"p50": p50, "p95": p95, "p99": p99, "stddev": np.std(samples, ddof=1), "jitter": np.ptp(samples)},
        abs=1e-6,
    )


def test_the_last_percentile_needs_a_thousand_samples():
    assert "p99_9" not in latency_stats(range(999))
    assert latency_stats(range(1000))["p99_9"] == pytest.approx(998.001)


def test_one_sample_has_no_spread():
    assert latency_stats([4.0]).items() >= {"p99": 4, "stddev": 0, "jitter": 0}.items()
    assert median_interval_pct([4.0]) is None


@pytest.mark.parametrize("samples", [[], [1, float("nan")]])
def test_no_samples_are_an_error(samples):
    with pytest.raises(ValueError, match="at least one sample"):
        latency_stats(samples)


def finishing(seed, noise, slowdown=0.0, frames=1001):
    gaps = np.random.default_rng(seed).normal(1, noise, frames) * np.linspace(1, 1 + slowdown, frames)
    return np.cumsum(gaps).tolist()


def test_the_interval_covers_the_true_rate_and_noise_is_not_drift():
    passes = [finishing(seed, noise=0.5) for seed in range(400)]
    judged = [steadiness(times, 1) for times in passes]
    errors_pct = [100 * abs(times[-1] / len(times) - 1) for times in passes]
    assert (
        0.92 < np.mean([error <= each.fps_interval_pct for error, each in zip(errors_pct, judged, strict=True)]) < 0.98
    )
    assert np.mean([each.drifting for each in judged]) < 0.02


def test_drift_must_be_clear_and_material():
    assert steadiness(finishing(0, 0.05, slowdown=0.25), 1)[1:] == (pytest.approx(-10.5, abs=1), True)
    assert steadiness(finishing(0, 0.001, slowdown=0.04), 1)[1:] == (pytest.approx(-2, abs=0.2), False)
    one_stall = [time + 300 * (time > 900) for time in finishing(0, 0.05)]
    assert steadiness(one_stall, 1)[1:] == (pytest.approx(-37, abs=2), False)


def test_a_window_that_finishes_in_bursts_is_steady():
    assert steadiness([5 + frame // 16 for frame in range(500)], 16) == Steadiness(0, 0, False)
    assert steadiness(list(range(100)), 16) == Steadiness(None, None, False)
