"""One sweep gives one sample of a metric: a night. Frames and runs are never samples."""

from collections.abc import Iterable
from statistics import median
from typing import NamedTuple

from axsweep.records.series import Sample


class Night(NamedTuple):
    value: float  # the median of the sweep's runs
    draws: tuple[float, ...]  # the median of its planned runs, then of each round of confirmation
    samples: list[Sample]  # the runs that count, oldest first

    @property
    def sweep(self) -> str:
        return self.samples[0].sweep

    @property
    def started_at(self) -> str:
        return self.samples[0].started_at

    @property
    def accepted(self) -> bool:
        return any(sample.accepted for sample in self.samples)


def counts(sample: Sample) -> bool:
    """Whether a run may enter statistics."""
    return sample.status == "ok" and not sample.excluded


def by_sweep(samples: Iterable[Sample]) -> dict[str, list[Sample]]:
    """In the order of each sweep's first run, so that a late confirmation doesn't move its sweep."""
    sweeps: dict[str, list[Sample]] = {}
    for sample in samples:
        sweeps.setdefault(sample.sweep, []).append(sample)
    return sweeps


def nights_of(sweeps: Iterable[list[Sample]], column: int) -> list[Night]:
    """The nights of the metric at `column` of the samples' values. A sweep with no value of it gives none."""
    nights = []
    for samples in sweeps:
        if len(samples) == 1:  # as most are; a long history is read twice as fast this way
            if (value := samples[0].values[column]) is not None and counts(samples[0]):
                nights.append(Night(value, (value,), samples))
            continue
        runs, values = [], []
        for sample in samples:
            if (value := sample.values[column]) is not None and counts(sample):
                runs.append(sample)
                values.append(value)
        if values:
            value = median(values)
            confirmed = any(run.confirmation for run in runs)
            nights.append(Night(value, _draws(runs, values) if confirmed else (value,), runs))
    return nights


def _draws(runs: list[Sample], values: list[float]) -> tuple[float, ...]:
    """A round is as many runs as were planned, so that each draw has the noise of a night."""
    planned = [value for run, value in zip(runs, values, strict=True) if not run.confirmation]
    again = [value for run, value in zip(runs, values, strict=True) if run.confirmation]
    size = len(planned) or 1
    rounds = [planned, *(again[start : start + size] for start in range(0, len(again), size))]
    return tuple(median(group) for group in rounds if group)
