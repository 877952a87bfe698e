"""Sweeps with counters, through the real command."""

import sqlite3
from contextlib import closing
from pathlib import Path

SWEEP = ("-m", "counters=level_zero", "cores=2", "budget.frames=5", "budget.device_frames=5", "budget.iterations=5")
KILLS_THE_COLLECTOR = """
import os, pathlib, signal
from axsweep.runtime import op

def build_pipeline(model_path):
    os.kill(int(pathlib.Path(os.environ["TEST_DRIVER_FOLDER"], "pid").read_text()), signal.SIGKILL)
    return op.seq(op.device(lambda frame: 1))
"""


def rows(query):
    with closing(sqlite3.connect("results/axsweep.db")) as history:
        return history.execute(query).fetchall()


def test_counters_are_stored_for_each_pass_and_tile_and_shown(axsweep, gpu):
    gpu.behave("steady")
    axsweep(*SWEEP)
    assert set(rows("select device, pass, data_set, value, unit from counters where name = 'GpuBusy'")) == {
        ("0: Test GPU", name, tile, busy, "percent")
        for name in ("warmup", "latency", "throughput", "profiled", "device")
        for tile, busy in enumerate((25, 75))
    }
    assert rows("select value from provenance where name = 'counters.device.0.extension_version'") == [("1.0",)]
    assert "GpuBusy" in axsweep("show", rows("select id from runs")[0][0]).stdout


def test_dropped_data_can_be_queried_and_is_said(axsweep, gpu):
    gpu.behave("steady", "drops_when_calculating")
    done = axsweep(*SWEEP)
    assert rows("select min(value) > 0, count(*) from counters where name = 'dropped_reads'") == [(1, 5)]
    assert rows("select distinct value from counters where name = 'BytesRead'") == [(None,)]
    assert "dropped counter data" in done.stdout + done.stderr


def test_counters_without_a_driver_stop_the_sweep_before_it_measures(axsweep, gpu):
    gpu.uninstall()
    assert "install the GPU's Level Zero driver" in axsweep(*SWEEP, expect=2).stderr
    assert not Path("results/axsweep.db").exists()


def test_a_killed_collector_costs_the_counters_and_not_the_run(axsweep, gpu):
    gpu.behave("steady")
    Path("killer.py").write_text(KILLS_THE_COLLECTOR)
    done = axsweep(*SWEEP, "model=killer.py")
    assert rows("select status, fps > 0 from runs") == [("ok", 1)]
    assert rows("select * from counters") == []
    assert "the collector died" in done.stdout + done.stderr


def test_doctor_lists_the_devices_and_their_groups(axsweep, gpu):
    gpu.behave("two_devices")
    listed = axsweep("doctor", expect=None).stdout
    assert "1: Test GPU" in listed
    assert listed.count("ComputeBasic, MemoryProfile") == 2
