"""Find the sweeps whose 99th percentile rests on too few frames."""

from collections.abc import Sequence

from axsweep.analysis.nights import by_sweep, nights_of
from axsweep.records.series import Sample
from axsweep.records.tails import SAMPLE_COUNTS, too_few


def with_sample_counts(metrics: Sequence[str]) -> list[str]:
    """The metrics, then the count of frames behind each p99 among them."""
    return list(dict.fromkeys([*metrics, *(SAMPLE_COUNTS[name] for name in metrics if name in SAMPLE_COUNTS)]))


def sweeps_with_too_few_frames(samples: Sequence[Sample], metric: str, columns: Sequence[str]) -> set[str]:
    """`columns` names the samples' values, and comes from `with_sample_counts`. Empty unless the metric is a p99."""
    if metric not in SAMPLE_COUNTS:
        return set()
    p99, count = columns.index(metric), columns.index(SAMPLE_COUNTS[metric])
    if not any(map(too_few, {sample.values[count] for sample in samples})):  # the usual case, and far quicker
        return set()
    frames = nights_of(by_sweep(sample for sample in samples if sample.values[p99] is not None).values(), count)
    return {night.sweep for night in frames if too_few(night.value)}
