"""A host without counters is refused with the remedy, and a collector's faults never reach the run."""

import os
import signal
import subprocess
import sys

import psutil
import pytest

from axsweep.errors import UserError
from axsweep.probes.level_zero import loader
from axsweep.probes.level_zero.collector import Collector, check_available, describe_devices
from axsweep.records.point import Counters
from tests.counters.fake_gpu import is_gone, wait_until

CONFIG = Counters("level_zero")


def test_a_working_driver_passes_the_check_and_is_released(gpu):
    check_available(CONFIG)
    assert gpu.calls[-3:] == ["close", "deactivate", "destroy"]
    assert "ZET_ENABLE_METRICS" not in os.environ


def test_no_counters_need_no_driver(gpu):
    Counters().check({})
    assert gpu.calls == []


def test_no_driver_is_refused_with_the_remedy(gpu):
    gpu.uninstall()
    with pytest.raises(UserError, match=r"no Level Zero driver.*install.*counters=none"):
        check_available(CONFIG)
    (found,) = describe_devices()
    assert ("no Level Zero driver" in found, "install" in found) == (True, False)


def test_no_loader_names_its_package(monkeypatch):
    monkeypatch.setattr(loader, "LIBRARY", "libze_not_installed.so")
    with pytest.raises(UserError, match="libze1"):
        loader.call("zeInit", 0)


@pytest.mark.parametrize(
    ("behaviour", "config", "said"),
    [
        ("no_metrics", CONFIG, "metrics-discovery"),
        ("first_has_no_groups", CONFIG, "no time-based metric groups on 0: Test GPU"),
        ("denied", CONFIG, "INSUFFICIENT_PERMISSIONS.*perf_stream_paranoid"),
        ("crash_in_init", CONFIG, "died"),
        ("", Counters("level_zero", "computebasic"), "did you mean ComputeBasic"),
        ("", Counters("level_zero", "QueriesOnly"), "choose from ComputeBasic, MemoryProfile"),
        ("", Counters("level_zero", period_ms=5000), "period_ms must be"),
        ("", Counters("level_zero", period_ms=1e-9), "period_ms must be"),
    ],
)
def test_what_cannot_stream_is_refused_with_its_cause(gpu, behaviour, config, said):
    with pytest.raises(UserError, match=said):
        check_available(config, {"TEST_DRIVER": behaviour})


def test_devices_are_listed_with_each_streamable_group_once(gpu):
    gpu.behave("two_devices", "first_has_no_groups")
    assert describe_devices() == [
        "device 0: Test GPU (multiple-metrics extension: 1.0); groups: none",
        "device 1: Test GPU (multiple-metrics extension: 1.0); groups: ComputeBasic, MemoryProfile",
    ]


@pytest.mark.parametrize("step", ["open", "read", "calculate"])
@pytest.mark.parametrize(("fault", "said"), [("crash", "died (Killed)"), ("hang", "hung")])
def test_a_collector_that_dies_or_hangs_leaves_a_note_and_nothing_else(gpu, monkeypatch, fault, said, step):
    gpu.behave("steady", f"{fault}_in_{step}")
    if fault == "hang":
        monkeypatch.setattr("axsweep.probes.level_zero.collector.SILENCE_LIMIT_S", 0.5)
    before = psutil.Process().num_fds(), psutil.Process().children()
    with Collector(CONFIG, {}) as collector:
        if step != "open":  # one that never started takes no marks
            os.write(collector.marks_fd, b"warmup\n")
        collected = collector.finish()
    assert collected.counters == []
    assert said in collected.notes[0]
    assert (psutil.Process().num_fds(), psutil.Process().children()) == before


def test_a_mark_for_a_killed_collector_is_no_broken_pipe(gpu):
    with Collector(CONFIG, {}) as collector:
        os.kill(gpu.pid, signal.SIGKILL)
        wait_until(lambda: is_gone(gpu.pid))
        assert os.write(collector.marks_fd, b"latency\n") == 8
        assert "no counters" in collector.finish().notes[0]


def test_counters_survive_a_driver_that_crashes_when_closed(gpu):
    gpu.behave("steady", "crash_in_close")
    with Collector(CONFIG, {}) as collector:
        assert "GpuBusy" in {counter.name for counter in collector.finish().counters}


def test_leaving_without_finishing_ends_the_process(gpu):
    with Collector(CONFIG, {}):
        assert not is_gone(gpu.pid)
    assert is_gone(gpu.pid)


def test_a_collector_stuck_in_the_driver_dies_with_its_parent(gpu):
    gpu.behave("hang_in_open")
    script = "from axsweep.probes.level_zero.collector import *; Collector(LevelZero(), {}).__enter__()"
    with subprocess.Popen([sys.executable, "-c", script]) as parent:
        wait_until(lambda: "open" in gpu.calls)
        assert not is_gone(gpu.pid)
        parent.kill()
    wait_until(lambda: is_gone(gpu.pid))


def test_python_files_in_the_working_folder_do_not_reach_the_collector(gpu, tmp_path):
    (tmp_path / "json.py").write_text("raise SystemExit(9)")
    with Collector(CONFIG, {"PYTHONPATH": str(tmp_path), "TEST_DRIVER": "steady"}) as collector:
        assert collector.finish().notes == []


def test_importing_the_package_loads_no_driver_and_no_heavy_library():
    script = "import sys, axsweep.probes.level_zero.collector; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"ctypes", "numpy", "axsweep.probes.level_zero.loader"} & set(loaded)
