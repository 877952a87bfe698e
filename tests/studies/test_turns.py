"""The parts of measuring in turns: the passes, and waiting for a neighbour."""

import time

import pytest

from axsweep.bench import benchmark_pipeline
from axsweep.host import patience


def test_turns_play_on_and_neither_the_time_between_them_nor_a_spoilt_one_counts():
    seen, passes = [], []

    def step(number):
        seen.append((passes[-1], number))
        time.sleep(0.2 if passes.count("throughput") == 2 and passes[-1] == "throughput" else 0.001)

    def on_pass(name):
        if name:
            return passes.append(name)
        time.sleep(0.05)
        return passes[-1] == "throughput" and passes.count("throughput") == 2

    result = benchmark_pipeline(step, range(100), cores=1, warmup=0, iterations=6, frames=6, turns=3, on_pass=on_pass)
    streamed = [number for name, number in seen if name == "throughput"]
    assert streamed == list(range(streamed[0], streamed[0] + 8))
    assert (result.latency["count"], result.throughput["frames"]) == (6, 6)
    assert result.throughput["seconds"] < 0.1


@pytest.fixture
def host(monkeypatch):
    """A fake clock, and a host that is crowded until `host.busy_until_s`."""

    class Host:
        now_s = busy_until_s = 0.0

        def monotonic(self):
            return self.now_s

        def sleep(self, seconds):
            self.now_s += seconds

    monkeypatch.setattr(patience, "time", fake := Host())
    monkeypatch.setattr(patience, "_is_crowded", lambda: fake.now_s < fake.busy_until_s)
    return fake


def test_a_spell_is_waited_out_and_a_host_that_is_always_busy_costs_one_wait(host):
    waiter = patience.Patience()
    host.busy_until_s = 3
    assert (waiter.wait_for_quiet(0), host.now_s) == ((True, False), pytest.approx(3, abs=0.01))
    assert waiter.wait_for_quiet(1) == (False, False)
    host.busy_until_s = 1000
    assert [waiter.wait_for_quiet(1) for _ in range(50)] == [(False, True)] * 50
    assert host.now_s == pytest.approx(3 + patience.LONGEST_WAIT_S, abs=0.01)
