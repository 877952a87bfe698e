import mmap
import os
import time

import pytest

from axsweep import cpus
from axsweep.runtime import op, scheduler
from axsweep.runtime.profiler import OperatorProfiler, ResourceMonitor

PAGES = 300


def spin(_=None, seconds=0.005):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        pass


def touch(_=None, pages=PAGES):
    memory = mmap.mmap(-1, pages * mmap.PAGESIZE)
    memory[:: mmap.PAGESIZE] = b"x" * pages
    return memory


def test_stages_rank_among_operators_by_total_time():
    profiler = OperatorProfiler()
    profiler.record("blur", 1.0, 0.5, 10)
    profiler.record("blur", 3.0, 1.5, 20)
    profiler.record("source_pull", 5.0, kind="stage")
    profiler.record("infer", 6.0, kind="device")
    summary = profiler.summary()
    assert [(name, row.pop("kind")) for name, row in summary.items()] == [
        ("infer", "device"),
        ("source_pull", "stage"),
        ("blur", "host"),
    ]
    expected = {"count": 2, "total_ms": 4, "mean_ms": 2, "min_ms": 1, "max_ms": 3, "cpu_mean_ms": 1, "faults_mean": 15}
    assert summary["blur"] == expected


@pytest.mark.parametrize("window", [1, 4])
@pytest.mark.parametrize("releases_gil", [False, True])
def test_cpu_time_and_fresh_pages_go_to_the_step_that_took_them(window, releases_gil):
    def wait(_):
        time.sleep(0.005)

    with scheduler.profiling() as profiler:
        steps = [step.changed(releases_gil=releases_gil) for step in op.seq(spin, touch, wait).steps]
        list(op.seq(*steps).stream(range(12), window))
    rows = profiler.summary()
    assert rows["touch"]["faults_mean"] == pytest.approx(PAGES, rel=0.03)
    assert rows["wait"]["faults_mean"] < 3
    assert rows["wait"]["cpu_mean_ms"] < 2.5 < 5 <= min(rows["wait"]["mean_ms"], rows["spin"]["cpu_mean_ms"])


def test_the_monitor_sees_cpu_use_and_memory():
    with ResourceMonitor() as before:
        pass
    start = time.perf_counter()
    with ResourceMonitor() as monitor:
        held = touch(pages=2**26 // mmap.PAGESIZE)
        spin(seconds=0.05)
    summary = monitor.summary()
    assert summary["peak_mem_mb"] - before.summary()["peak_mem_mb"] > 0.9 * len(held) / 2**20
    assert summary["cpu_cores"] >= 0.05 / (time.perf_counter() - start)
    assert summary["cpu_pct"] == pytest.approx(100 * summary["cpu_cores"] / cpus.usable_cpus())


V1, V2 = "cgroup cgroup rw,cpu,cpuacct", "cgroup2 cgroup2 rw"


@pytest.mark.parametrize(
    ("membership", "root", "mount", "files", "expected"),
    [
        ("0::/", "/", V2, {"cpu.max": "200000 100000"}, 2),
        ("0::/", "/", V2, {"cpu.max": "max 100000"}, 64),
        ("0::/", "/", V2, {"cpu.max": "9900000 100000"}, 64),
        ("0::/pod/box", "/", V2, {"pod/cpu.max": "150000 100000", "pod/box/cpu.max": "400000 100000"}, 1.5),
        ("3:cpu,cpuacct:/docker/7", "/docker/7", V1, {"cpu.cfs_quota_us": "50000", "cpu.cfs_period_us": "100000"}, 0.5),
        ("3:cpu,cpuacct:/", "/", V1, {"cpu.cfs_quota_us": "-1", "cpu.cfs_period_us": "100000"}, 64),
    ],
)
def test_a_quota_limits_the_usable_cpus(tmp_path, monkeypatch, membership, root, mount, files, expected):
    monkeypatch.setattr(cpus, "_PROC", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    mounts = f"1 0 8:1 / / rw - ext4 /dev/sda rw\n2 1 0:2 {root} {tmp_path}/fs rw shared:4 - {mount}"
    contents = {"cgroup": membership, "mountinfo": mounts} | {f"fs/{name}": text for name, text in files.items()}
    for name, text in contents.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert cpus.usable_cpus() == expected
