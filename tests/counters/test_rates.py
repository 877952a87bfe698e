import pytest

from axsweep.probes.level_zero.aggregate import Metric, PassTotals
from axsweep.probes.level_zero.loader import MetricType

TIME = Metric("GpuTime", MetricType.DURATION, "ns")
CLOCKS = Metric("GpuCoreClocks", MetricType.EVENT, "cycles")


@pytest.mark.parametrize("kind", [MetricType.THROUGHPUT, MetricType.EVENT])
@pytest.mark.parametrize(
    ("unit", "expected"),
    [
        *((unit, 35) for unit in ("GBpS", "GB/s", "bytes per second", "MHz")),  # by time
        *((unit, 25) for unit in ("percent", "%", "bytes/cycle")),  # by clocks
        *((unit, 120_000) for unit in ("bytes", "events", "ops", "operations", "")),
    ],
)
def test_a_rate_or_a_percentage_is_averaged_and_a_count_is_summed(kind, unit, expected):
    totals = PassTotals([TIME, CLOCKS, Metric("figure", kind, unit)])
    for _ in range(2000):
        totals.add([[[100, 300], [30, 10], [20.0, 40.0]]])
    assert {counter.name: counter.value for counter in totals.counters("gpu0", "throughput")}["figure"] == expected
