"""The reading of the hand-off time between CPUs."""

import os

import pytest

from axsweep.worker.handoff import HandoffMeter, handoff_us

pytestmark = pytest.mark.skipif(not hasattr(os, "sched_getaffinity"), reason="threads can't be moved here")


def test_it_is_read_around_the_throughput_pass_and_leaves_the_affinity_as_it_was():
    cpus, meter = os.sched_getaffinity(0), HandoffMeter()
    for name in ("warmup", "", "latency", ""):
        meter.on_pass(name)
    assert meter.readings() == {}
    for name in ("throughput", ""):
        meter.on_pass(name)
    assert (meter.readings().get("handoff_us", 0) > 0) == (len(cpus) > 1)
    assert os.sched_getaffinity(0) == cpus


def test_one_cpu_has_no_hand_off():
    cpus = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(cpus)])
    try:
        assert handoff_us() is None
    finally:
        os.sched_setaffinity(0, cpus)
