import asyncio
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import asdict
from functools import partial

import numpy as np
import pytest

from axsweep.analysis.bottleneck import bottleneck
from axsweep.bench import BenchmarkRefused, benchmark_pipeline, format_benchmark
from axsweep.runtime import op
from tests.runtime.builders import write_video
from tests.store.builders import make_run

BRIEF = {"iterations": 2, "frames": 3, "device_frames": 2, "cores": 2}
pytestmark = pytest.mark.filterwarnings("ignore:coroutine .* was never awaited")


def test_a_cascade_is_judged_on_the_whole_clip_and_not_on_its_empty_first_frame(tmp_path):
    images = [np.full((32, 32, 3), 255 * bool(number), np.uint8) for number in range(100)]
    detect, classify = (lambda frame: time.sleep(0.005) or frame.mean() > 100), (lambda found: time.sleep(0.04 * found))
    pipeline, clip = op.seq(op.device(detect), op.device(classify)), write_video(tmp_path / "a.mp4", images)
    result = benchmark_pipeline(pipeline, clip, cores=4, iterations=5, frames=40, device_frames=16)
    assert result.device_throughput["fps"] < 4 / 0.045
    assert result.latency["p50"] < 40 < result.latency["typical_ms"]
    assert "the first frame isn't typical" in format_benchmark(result)
    assert bottleneck(make_run(result=asdict(result))).label == "window too small"


class Camera:
    def __iter__(self):
        return (time.sleep(0.1) or frame for frame in range(4))


@pytest.mark.parametrize("window", [1, 4, 16])
def test_latency_under_load_leaves_out_the_wait_for_a_slow_source(window):
    result = benchmark_pipeline(
        op.device(str), Camera(), cores=window, warmup=0, iterations=1, frames=5, device_frames=1
    )
    assert result.throughput["loaded_p50_ms"] < 50  # half the time between two frames


def test_one_hiccup_does_not_make_the_first_frame_untypical():
    slow_once = [5]
    result = benchmark_pipeline(
        lambda frame: frame in slow_once and time.sleep(slow_once.pop() / 100), range(8), iterations=8, frames=1
    )
    assert (slow_once, result.latency.get("typical_ms")) == ([], None)


def generator(frame):
    yield frame


async def coroutine(frame):
    return frame


async def async_generator(frame):
    yield frame


def mapped(frame):
    return map(str, [frame])


def future(_):
    return Future()


def nested(frame):
    return {"boxes": [generator(frame)]}


def thunk(frame):
    return partial(str, frame)


def thread(_):
    (started := threading.Thread(target=str)).start()
    return started


@pytest.mark.parametrize("warmup", [0, 1])
@pytest.mark.parametrize("step", [generator, coroutine, async_generator, mapped, future, nested, thunk, thread])
def test_a_lazy_last_step_is_refused_by_name(step, warmup):
    with pytest.raises(BenchmarkRefused, match=f"step {step.__name__} gives unfinished work"):
        benchmark_pipeline(op.seq(str, op.device(step)), [0], warmup=warmup, **BRIEF)


@pytest.mark.parametrize("following", [lambda _: 1, lambda value: [value]])
@pytest.mark.parametrize("step", [generator, coroutine, async_generator, mapped, future, nested])
def test_a_lazy_step_whose_work_the_next_one_leaves_undone_is_refused(step, following):
    with pytest.raises(BenchmarkRefused, match=f"step {step.__name__} "):
        benchmark_pipeline(op.seq(step, following), [0], **BRIEF)


def test_a_step_that_is_lazy_only_after_the_first_frame_is_refused():
    with pytest.raises(BenchmarkRefused):
        benchmark_pipeline(lambda frame: frame and generator(frame), range(9), **BRIEF)


async def gathered(values):
    return [value async for value in values]


@pytest.mark.parametrize(
    "steps",
    [
        (generator, list),
        (generator, next),
        (generator, partial(map, str), list),
        (mapped, next),
        (coroutine, asyncio.run),
        (async_generator, gathered, asyncio.run),
    ],
)
def test_lazy_work_that_a_later_step_finishes_is_measured(steps):
    assert benchmark_pipeline(op.seq(*steps, op.device(str)), [0], **BRIEF).device_throughput["frames"] == 2


def test_a_device_step_that_a_host_step_finishes_has_no_device_fps():
    with ThreadPoolExecutor(2) as pool:
        result = benchmark_pipeline(op.seq(op.device(partial(pool.submit, str)), Future.result), [0], **BRIEF)
    assert result.device_throughput["fps"] is None
    assert "device fps was not measured" in format_benchmark(result)
