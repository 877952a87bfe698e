"""Keep apart energy figures that cover different sensors."""

from collections.abc import Sequence

from axsweep.analysis.nights import counts
from axsweep.records.energy import ENERGY_METRICS
from axsweep.records.series import Sample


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
