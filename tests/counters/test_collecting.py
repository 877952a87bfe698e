"""What the collector makes of a driver's reports, through the real loader."""

import random

import pytest

from axsweep.probes.level_zero.collector import Collector
from axsweep.records.point import Counters
from tests.counters.fake_gpu import mark, wait_until

CONFIG = Counters("level_zero")
GPU = "0: Test GPU"


def collect():
    with Collector(CONFIG, {}) as collector:
        return collector.finish()


def values(collected, name):
    return {(c.device, c.data_set, c.pass_name): c.value for c in collected.counters if c.name == name}


def test_each_kind_of_metric_follows_its_rule_and_keeps_its_unit(gpu):
    slow = {"GpuCoreClocks": 100, "AvgGpuCoreFrequencyMHz": 1000, "GpuBusy": 10.5, "HitRatio": 0.1}
    fast = {"GpuCoreClocks": 300, "AvgGpuCoreFrequencyMHz": 2000, "GpuBusy": 90.5, "HitRatio": 0.5}
    gpu.gather([slow, fast | {"BeginTime": 8, "Awake": 0}])
    collected = collect()
    assert {c.name: (c.value, c.unit) for c in collected.counters} == {
        "GpuTime": (2000, "ns"),
        "GpuCoreClocks": (400, "cycles"),
        "AvgGpuCoreFrequencyMHz": (1750, "MHz"),
        "GpuBusy": (70.5, "percent"),
        "HitRatio": (pytest.approx(0.4, rel=1e-15), "ratio"),
        "BytesRead": (128, "bytes"),
        "BeginTime": (7, "ns"),
        "Awake": (1, ""),
        "reports": (2, "reports"),
        "dropped_reads": (0, "reads"),
    }
    assert {(c.device, c.data_set, c.pass_name) for c in collected.counters} == {(GPU, 0, "all")}
    assert collected.notes == []
    assert collected.provenance == {
        "counters.device.0.name": GPU,
        "counters.device.0.driver_version": "1234",
        "counters.device.0.extension_version": "1.0",
        "counters.device.0.calculation": "multiple sets",
        "counters.device.0.period_ns": "999424",
    }


def test_unequal_and_empty_data_sets_stay_apart(gpu):
    gpu.gather([{"BytesRead": 1}] * 3, [], [{"BytesRead": 500}], [])
    collected = collect()
    assert values(collected, "BytesRead") == {(GPU, 0, "all"): 3, (GPU, 2, "all"): 500}
    assert list(values(collected, "reports").values()) == [3, 0, 1, 0]


def test_unsigned_values_stay_positive_beyond_sqlites_integer(gpu):
    gpu.gather([{"BytesRead": 2**64 - 1, "AvgGpuCoreFrequencyMHz": 2**32 - 1}] * 2)
    collected = collect()
    assert [(type(value), value) for value in values(collected, "BytesRead").values()] == [(float, 2.0**65)]
    assert values(collected, "AvgGpuCoreFrequencyMHz") == {(GPU, 0, "all"): 2**32 - 1}


def test_a_mean_is_null_without_clocks_or_with_an_infinity_and_ignores_idle_reports(gpu):
    idle = {"GpuCoreClocks": 0, "GpuBusy": "nan"}
    gpu.gather([idle], [idle, {"GpuBusy": 20}], [{"GpuBusy": "inf"}])
    assert list(values(collect(), "GpuBusy").values()) == [None, 20, None]


def test_a_value_of_an_unknown_type_is_null(gpu):
    gpu.behave("unknown_type")
    gpu.gather([{}])
    assert [c.name for c in collect().counters if c.value is None] == ["HitRatio"]


def test_random_reads_add_up_by_pass_and_data_set_and_leave_out_the_time_between_passes(gpu):
    rng, seen = random.Random(6), {}
    with Collector(CONFIG, {}) as collector:
        for name in ["", "warmup", "", "throughput", "throughput", "throughput", "device", "", "throughput", ""]:
            mark(collector, name)
            fields = ("BytesRead", "GpuCoreClocks", "HitRatio", "BeginTime")
            sets = [[{f: rng.randrange(1, 999) for f in fields} for _ in range(rng.randrange(5))] for _ in range(3)]
            gpu.gather(*sets)
            for index, reports in enumerate(sets):
                if name and reports:
                    seen.setdefault((GPU, index, name), []).extend(reports)
        collected = collector.finish()

    def mean(reports):
        return sum(r["HitRatio"] * r["GpuCoreClocks"] for r in reports) / sum(r["GpuCoreClocks"] for r in reports)

    assert values(collected, "BytesRead") == {key: sum(r["BytesRead"] for r in rows) for key, rows in seen.items()}
    assert values(collected, "BeginTime") == {key: rows[0]["BeginTime"] for key, rows in seen.items()}
    assert values(collected, "HitRatio") == {key: mean(rows) for key, rows in seen.items()}


def test_a_run_is_only_read_and_the_driver_is_put_back_in_order(gpu):
    with Collector(Counters("level_zero", period_ms=0.002), {}) as collector:
        for _ in range(3):
            gpu.gather([{}])
            wait_until(lambda: not (gpu.folder / "feed0").exists())
        assert "calculate" not in gpu.calls
        assert values(collector.finish(), "reports") == {(GPU, 0, "all"): 3}
    steps = [call for call in dict.fromkeys(gpu.calls) if call != "init"]
    assert steps == ["activate", "open", "read", "calculate", "close", "deactivate", "destroy"]


def test_dropped_data_is_counted_and_noted_and_voids_the_sums_of_that_pass_only(gpu):
    with Collector(CONFIG, {}) as collector:
        mark(collector, "throughput")
        gpu.gather([{}])
        mark(collector, "throughput")
        gpu.feed("dropped")
        mark(collector, "device")
        gpu.gather([{}])
        collected = collector.finish()
    assert values(collected, "dropped_reads") == {(GPU, 0, "throughput"): 1, (GPU, 0, "device"): 0}
    assert values(collected, "BytesRead") == {(GPU, 0, "throughput"): None, (GPU, 0, "device"): 64}
    assert values(collected, "GpuBusy") == {(GPU, 0, "throughput"): 50, (GPU, 0, "device"): 50}
    (note,) = collected.notes
    assert "dropped counter data in pass throughput:" in note
    assert "counters.period_ms" in note


def test_a_drop_that_shows_only_when_calculating_is_counted(gpu):
    gpu.behave("drops_when_calculating")
    gpu.gather([{}])
    assert values(collect(), "dropped_reads") == {(GPU, 0, "all"): 1}


def test_the_extension_is_used_though_unadvertised(gpu):
    gpu.behave("unadvertised")
    gpu.gather([{}], [{}, {}])
    collected = collect()
    assert list(values(collected, "BytesRead").values()) == [64, 128]
    assert collected.provenance["counters.device.0.extension_version"] == "not advertised"


@pytest.mark.parametrize("absence", ["unsupported", "no_entry"])
def test_without_the_extension_the_single_set_call_is_used(gpu, absence):
    gpu.behave("unadvertised", absence)
    gpu.gather([{}, {}])
    collected = collect()
    assert values(collected, "BytesRead") == {(GPU, 0, "all"): 128}
    assert collected.provenance["counters.device.0.calculation"] == "single set"


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ("wrong_total", "total of 40"),
        ("half_a_report", "whole reports"),
        ("past_the_end", "room for 40"),
        ("too_many_sets", "4 data sets"),
    ],
)
def test_counts_that_do_not_add_up_give_no_numbers(gpu, fault, said):
    gpu.behave(fault)
    gpu.gather([{}, {}], [{}])
    collected = collect()
    assert collected.counters == []
    assert said in collected.notes[0]


def test_two_devices_of_one_name_stay_apart(gpu):
    gpu.behave("two_devices")
    gpu.gather([{"BytesRead": 1}], device=0)
    gpu.gather([{"BytesRead": 2}], device=1)
    assert values(collect(), "BytesRead") == {(GPU, 0, "all"): 1, ("1: Test GPU", 0, "all"): 2}


def test_a_device_without_the_group_is_passed_over(gpu):
    gpu.behave("two_devices", "first_has_no_groups")
    gpu.gather([{}], device=1)
    assert values(collect(), "BytesRead") == {("1: Test GPU", 0, "all"): 64}


def test_a_lost_device_costs_only_its_own_counters(gpu):
    gpu.behave("two_devices")
    gpu.feed("lost", device=0)
    gpu.gather([{}], device=1)
    collected = collect()
    assert values(collected, "BytesRead") == {("1: Test GPU", 0, "all"): 64}
    assert "ZE_RESULT_ERROR_DEVICE_LOST" in collected.notes[0]


def test_a_device_that_gives_nothing_is_noted(gpu):
    collected = collect()
    assert {c.name: c.value for c in collected.counters} == {"reports": 0, "dropped_reads": 0}
    assert "no counter reports" in collected.notes[0]
