"""One sweep gives one sample of a metric: a night. Frames and runs are never samples.

Energy figures that cover different sensors are kept apart.
"""

from collections.abc import Iterable, Sequence
from statistics import median
from typing import NamedTuple

from axsweep.records.energy import ENERGY_METRICS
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
            (sample,) = samples
            if (value := sample.values[column]) is not None and sample.status == "ok" and not sample.excluded:
                nights.append(tuple.__new__(Night, (value, (value,), samples)))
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


def value_of(runs: list[Sample], column: int) -> float | None:
    """The same for one sweep, and only its value."""
    return next((night.value for night in nights_of([runs], column)), None)


def _draws(runs: list[Sample], values: list[float]) -> tuple[float, ...]:
    """A round is as many runs as were planned, so that each draw has the noise of a night."""
    planned = [value for run, value in zip(runs, values, strict=True) if not run.confirmation]
    again = [value for run, value in zip(runs, values, strict=True) if run.confirmation]
    size = len(planned) or 1
    rounds = [planned, *(again[start : start + size] for start in range(0, len(again), size))]
    return tuple(median(group) for group in rounds if group)


def newest_sensors(samples: Sequence[Sample], metric: str) -> str | None:
    """The sensors behind the newest figure of an energy metric. None for any other metric."""
    if metric not in ENERGY_METRICS:
        return None
    return next((sample.sensors for sample in reversed(samples) if sample.sensors and counts(sample)), None)


def sensor_sets(samples: Sequence[Sample], metric: str) -> list[str | None]:
    """Each set of sensors behind an energy metric. Any other metric has one, which is None."""
    return list(dict.fromkeys(s.sensors for s in samples if s.sensors)) if metric in ENERGY_METRICS else [None]


def comparable(samples: list[Sample], metric: str, sensors: str | None) -> list[Sample]:
    """For an energy metric, the samples without those that other sensors measured. For any other, all of them."""
    if metric not in ENERGY_METRICS:
        return samples
    return [sample for sample in samples if sample.sensors in (None, sensors)]


def sensors_changed(before: str | None, after: str | None) -> str:
    return f"The sensors differ: {before} against {after}."
