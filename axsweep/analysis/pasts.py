"""All that the report shows of one series over time."""

from typing import NamedTuple

from axsweep.analysis.timeline import Moment
from axsweep.records.run import RunRecord
from axsweep.records.series import Sample, Series


class Past(NamedTuple):
    series: Series
    sweeps: dict[str, list[Sample]]  # by id, oldest first
    timelines: list[list[Moment]]  # one for each metric
    facts: dict[str, dict[str, str]]  # each run's provenance, by its id
    records: dict[str, RunRecord]  # of the accepted runs, and of the newest that are broken or excluded
