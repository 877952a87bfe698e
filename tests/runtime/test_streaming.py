import itertools
import logging
import os
import queue
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st

from axsweep.bench import benchmark_pipeline
from axsweep.runtime import op, scheduler
from tests.runtime.builders import our_threads, write_video

WINDOWS = [1, 2, 4, 16]


def double(value):
    return 2 * value


def dawdle(value):
    time.sleep(value * 7 % 4 / 4000)
    return value


def fail_on(bad, error=KeyError):
    def step(value):
        if value == bad:
            raise error(value)
        return value

    return step


@given(st.lists(st.integers(0, 50), max_size=30), st.integers(1, 20))
def test_a_stream_gives_what_a_loop_gives(items, window):
    pipeline = op.seq(dawdle, op.device(double), op.ordered(str))
    assert list(pipeline.stream(items, max_in_flight=window)) == [pipeline(item) for item in items]


@pytest.mark.parametrize("window", WINDOWS)
def test_the_whole_window_runs_at_once(window):
    together = threading.Barrier(window, timeout=30)
    assert len(list(op.device(lambda _: together.wait()).stream(range(5 * window), window))) == 5 * window


@pytest.mark.parametrize("window", WINDOWS)
def test_no_more_than_the_window_is_pulled_ahead(window):
    pulled = []
    source = (pulled.append(item) or item for item in range(60))
    ahead = [len(pulled) - item for item in op.seq(dawdle).stream(source, window)]
    assert max(ahead) <= window


def test_a_finished_result_does_not_wait_for_the_window_to_fill():
    yielded = threading.Event()

    def source():
        for item in range(1000):
            yield item
            if yielded.wait(0.02):
                return

    results = [yielded.set() for _ in op.seq(double).stream(source(), max_in_flight=1000)]
    assert len(results) < 1000


@pytest.mark.parametrize("window", WINDOWS)
def test_a_result_does_not_wait_for_the_next_frame(window):
    answered = threading.Semaphore(0)

    def source():
        for item in range(40):
            yield item
            assert answered.acquire(timeout=10)

    results = [answered.release() or result for result in op.seq(dawdle).stream(source(), window)]
    assert results == list(range(40))


def test_a_stream_can_be_left_while_its_source_has_nothing_to_give():
    frames, pulling, tracked = queue.SimpleQueue(), threading.Event(), []

    def source():
        yield 0
        pulling.set()
        yield frames.get()

    stream = op.seq(tracked.append).stream(source(), 4)
    next(stream)
    assert pulling.wait(30)
    stream.close()
    left_behind = [thread for thread in threading.enumerate() if thread.name == "axsweep-worker"]
    frames.put(1)
    for thread in left_behind:
        thread.join(30)
    assert (tracked, len(left_behind), bool(our_threads())) == ([0], 1, False)


def test_a_slow_source_can_be_closed_once_its_stream_is():
    source = (time.sleep(0.02) for _ in itertools.count())
    stream = op.seq(lambda _: time.sleep(0.005)).stream(source, 4)
    next(stream)
    stream.close()
    assert not source.gi_running
    assert not our_threads()


@pytest.mark.parametrize("window", WINDOWS)
@pytest.mark.parametrize("error", [KeyError, SystemExit])
def test_an_error_comes_at_its_turn_and_no_later_frame_reaches_a_tracker(window, error):
    tracked, results = [], []
    pipeline = op.seq(dawdle, fail_on(7, error), op.ordered(lambda value: tracked.append(value) or value))
    with pytest.raises(error):
        results.extend(pipeline.stream(itertools.count(), window))
    assert results == tracked == list(range(7))


@pytest.mark.parametrize("window", WINDOWS)
def test_a_source_that_fails_first_gives_its_good_frames(window):
    results = []
    with pytest.raises(KeyError):
        results.extend(op.seq(dawdle).stream(map(fail_on(9), range(20)), window))
    assert results == list(range(9))


@pytest.mark.parametrize("window", WINDOWS)
def test_stop_iteration_in_a_step_is_not_the_end_of_the_stream(window):
    with pytest.raises(RuntimeError):
        list(op.seq(fail_on(3, StopIteration)).stream(range(9), window))


@pytest.mark.parametrize("window", WINDOWS)
def test_an_ordered_step_sees_one_frame_at_a_time_in_order(window):
    events = []

    def track(value):
        events.append(value)
        dawdle(value)
        events.append(value)

    list(op.seq(dawdle, op.ordered(track)).stream(range(50), window))
    assert events == sorted([*range(50)] * 2)


def test_leaving_a_stream_early_ends_its_threads(tmp_path):
    for _ in op.seq(op.resize(8, 8), op.ordered(len)).stream(write_video(tmp_path / "a.mp4"), 4):
        assert our_threads()
        break
    assert not our_threads()


@pytest.mark.parametrize("window", [0, -1, 1.5, True, "4"])
def test_a_bad_window_is_refused_at_once(window):
    with pytest.raises(ValueError, match="positive integer"):
        op.seq(double).stream([], window)


def test_the_default_window_is_the_schedulers():
    together = threading.Barrier(window := scheduler.current().default_window, timeout=30)
    assert sorted(op.seq(lambda _: together.wait()).stream(range(window))) == list(range(window))


def test_steps_are_named_after_their_callables_and_never_merge():
    class Tracker:
        def __call__(self, value):
            return value

    def source_pull(value):
        return value

    pipeline = op.seq(double, op.seq(op.device(double), partial(max, 1)), Tracker(), source_pull)
    with scheduler.profiling() as profiler:
        assert list(pipeline.stream([1, 2], 2)) == [4, 8]
    assert {name: (row["kind"], row["count"]) for name, row in profiler.summary().items()} == {
        "source_pull": ("stage", 2),
        "double": ("host", 2),
        "double_2": ("device", 2),
        "max": ("host", 2),
        "Tracker": ("host", 2),
        "source_pull_2": ("host", 2),
    }
    assert scheduler.current().profiler is None


def test_a_pipeline_needs_callable_steps():
    with pytest.raises(TypeError, match=r"model\.onnx"):
        op.seq("model.onnx")
    with pytest.raises(ValueError, match="at least one"):
        op.seq()


def test_debug_logging_logs_each_frame(caplog):
    caplog.set_level(logging.DEBUG, "axsweep.runtime")
    list(op.seq(double).stream(range(3), 2))
    assert caplog.messages == ["double takes a int"] * 3


linux_only = pytest.mark.skipif(not hasattr(os, "SCHED_BATCH"), reason="needs Linux's scheduling policies")


def policy(_=None):
    return os.sched_getscheduler(0)


@linux_only
@pytest.mark.parametrize("window", WINDOWS)
@pytest.mark.parametrize("own", ["SCHED_OTHER", "SCHED_BATCH", "SCHED_IDLE"])
def test_steps_run_under_batch_scheduling_and_the_caller_gets_its_own_back(window, own):
    def run():
        os.sched_setscheduler(0, getattr(os, own), os.sched_param(0))
        during, after = set(op.seq(policy).stream(range(50), window)), {policy()}
        next(op.seq(policy).stream(range(50), window))
        after.add(policy())
        with pytest.raises(KeyError):
            list(op.seq(fail_on(3)).stream(range(50), window))
        return during, after | {policy()}

    with ThreadPoolExecutor(1) as thread:
        during, after = thread.submit(run).result()
    assert during == {os.SCHED_IDLE if own == "SCHED_IDLE" else os.SCHED_BATCH}
    assert after == {getattr(os, own)}


@linux_only
def test_a_stream_that_another_thread_closes_restores_the_one_that_began_it():
    before, stream = policy(), op.seq(double).stream(range(9), 2)
    next(stream)
    with ThreadPoolExecutor(1) as thread:
        thread.submit(stream.close).result()
    assert policy() == before


@linux_only
def test_every_timed_pass_runs_under_batch_scheduling():
    before, seen = policy(), set()
    benchmark_pipeline(op.device(lambda _: seen.add(policy())), [0], cores=1, warmup=0, iterations=2, device_frames=2)
    assert (seen, policy()) == ({os.SCHED_BATCH}, before)
