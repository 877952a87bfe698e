import dataclasses
import importlib
import json
import logging
import threading
import time
import tracemalloc
from collections import defaultdict

import numpy as np
import pytest

from axsweep.bench import BenchmarkRefused, BenchmarkResult, benchmark_pipeline, format_benchmark, passes
from axsweep.records.schema import CURRENT_VERSION, schema_of
from axsweep.records.typed import flatten
from axsweep.runtime import op, scheduler
from axsweep.runtime.video.clip import Clip
from tests.runtime.builders import configured, noise, our_threads, write_conv, write_picture, write_video

BRIEF = {"warmup": 0, "iterations": 2, "device_frames": 2}
PASSES = ["warmup", "latency", "throughput", "profiled", "device"]


class Clock:
    """Time that passes only in the steps, which note the pass that ran them."""

    def __init__(self):
        self.now, self.pass_name, self.seen = 0.0, "", defaultdict(list)

    def __call__(self):
        return self.now

    def step(self, name, duration_ms):
        def run(value):
            self.now += duration_ms / 1e3
            self.seen[self.pass_name, name].append(value)
            return value

        run.__name__ = name
        return run

    def on_pass(self, name):
        self.pass_name = name
        self.now += 1000

    def measure(self, video=range(7), **options):
        """A frame takes 1/64 s, of which the device has half."""
        steps = (
            self.step("before", 1000 / 256),
            op.device(self.step("infer", 1000 / 128)),
            self.step("after", 1000 / 256),
        )
        return benchmark_pipeline(op.seq(*steps), video, on_pass=self.on_pass, **{"cores": 1, **options})


@pytest.fixture
def clock(monkeypatch):
    clock = Clock()
    importlib.import_module("axsweep.bench.live")  # or it would be imported under this clock, and keep it
    monkeypatch.setattr(passes, "perf_counter", clock)
    monkeypatch.setattr(time, "perf_counter", clock)
    return clock


@pytest.fixture
def clip(tmp_path):
    return write_video(tmp_path / "clip.mp4", noise(6))


def test_every_figure_follows_from_the_clock(clock):
    result = clock.measure(warmup=3, iterations=20, seconds=2, device_seconds=1)
    assert result.latency.items() >= {"count": 20, "p50": 15.625, "max": 15.625, "jitter": 0}.items()
    assert result.throughput == {
        "fps": 64,
        "frames": 128,
        "seconds": 2,
        "in_flight": 1,
        "loaded_p50_ms": 15.625,
        "loaded_p99_ms": 15.625,
        "fps_interval_pct": 0,
        "fps_drift_pct": 0,
        "drifting": False,
    }
    assert result.host_device == {"device_ms": 7.8125, "host_ms": 7.8125}
    assert result.occupancy.items() >= {"device_pct": 50, "busy_cores": 0.5, "in_flight_depth": 1}.items()
    assert result.device_throughput.items() >= {"fps": 128, "frames": 128, "seconds": 1}.items()
    assert [(name, row["count"]) for name, row in result.per_operator.items()][::3] == [
        ("infer", 128),
        ("source_pull", 128),
    ]


def test_each_pass_runs_the_frames_that_it_should(clock):
    result = clock.measure(warmup=3, iterations=4, frames=16, device_frames=5)
    looped = [frame % 7 for frame in range(16)]
    all_over = [4, 2, 6, 0, 5]
    assert [clock.seen[name, "infer"] for name in PASSES] == [[0] * 3, [0] * 4, looped, looped, all_over]
    assert clock.seen["device", "before"] == clock.seen["device", "after"] == []
    assert result.source["loops"] == 2


@pytest.mark.parametrize(
    ("bounds", "counts"),
    [
        ({}, (1000, 7, 1280)),
        ({"frames": 10, "seconds": 1, "device_frames": 10, "device_seconds": 1, "latency_seconds": 1}, (64, 10, 10)),
        ({"frames": 999, "seconds": 1, "device_frames": 2000}, (1000, 64, 2000)),
        ({"seconds": 1e-9, "device_frames": 999, "device_seconds": 1e-9, "latency_seconds": 1e-9}, (1, 1, 1)),
        ({"seconds": 100, "settle_pct": 1}, (32, 192, 64)),
    ],
)
def test_a_pass_ends_at_the_first_bound_that_it_reaches(clock, bounds, counts):
    result = clock.measure(**bounds)
    assert (result.latency["count"], result.throughput["frames"], result.device_throughput["frames"]) == counts


def test_a_pass_that_never_settles_runs_to_its_cap_and_says_how_far_it_got(clock):
    def slowing(_):
        clock.now += len(clock.seen[clock.pass_name]) / 1e4 + 0.01
        clock.seen[clock.pass_name].append(0)

    result = benchmark_pipeline(slowing, [0], cores=1, seconds=20, settle_pct=1, on_pass=clock.on_pass, **BRIEF)
    assert result.throughput["seconds"] >= 20
    assert result.throughput["fps_interval_pct"] > 1
    assert result.per_operator["slowing"]["total_ms"] == pytest.approx(5000, rel=0.02)
    assert result.throughput["drifting"]
    assert "fps moved -" in format_benchmark(result)


@pytest.mark.parametrize("window", [4, 16])
def test_a_full_window_is_measured_as_full(window):
    together, current = threading.Barrier(window, timeout=30), [""]

    def infer(value):
        if current[-1] in PASSES[2:]:
            together.wait()

    frames = 3 * window
    result = benchmark_pipeline(
        op.device(infer), [0], iterations=3, cores=window, frames=frames, device_frames=frames, on_pass=current.append
    )
    assert current[1:] == [word for name in PASSES for word in (name, "")]
    assert result.throughput["in_flight"] == result.device_throughput["in_flight"] == window
    occupancy = result.occupancy
    assert occupancy["busy_cores"] == pytest.approx(occupancy["profiled_fps"] * result.host_device["device_ms"] / 1e3)
    assert 0 < occupancy["device_pct"] == pytest.approx(100 * occupancy["busy_cores"] / window)
    assert occupancy["device_pct"] <= 100


def test_decoding_is_inside_the_clock_and_outside_host_ms():
    class Slow:
        def __iter__(self):
            return (time.sleep(0.02) for _ in range(5))

    result = benchmark_pipeline(op.device(str), Slow(), cores=4, **BRIEF)
    assert result.throughput["seconds"] >= 0.1
    assert result.host_device["host_ms"] == 0
    assert result.source["queue_min"] == 0


def test_a_slow_pipeline_fills_the_queue_but_no_more(clip):
    source = benchmark_pipeline(lambda _: time.sleep(0.01), clip, cores=1, frames=25, **BRIEF).source
    assert source["queue_capacity"] / 2 < source["queue_max"] <= source["queue_capacity"]


def test_a_clip_is_decoded_afresh_and_an_image_once(tmp_path, clip, monkeypatch):
    plays, frames = [], Clip.frames
    monkeypatch.setattr(Clip, "frames", lambda self: plays.append(self.path.suffix) or frames(self))
    image = write_picture(tmp_path / "a.png")
    assert benchmark_pipeline(op.resize(8, 8), image, iterations=30, cores=4).throughput["frames"] == 30
    assert benchmark_pipeline(op.resize(8, 8), clip, frames=18, **BRIEF).source["loops"] == 2
    assert plays == [".png"] + [".mp4"] * 8  # the first frame, three plays in each stream, and the sample


def test_a_step_that_draws_on_its_frame_always_gets_a_clean_one(tmp_path):
    def draw(image):
        assert image.any()
        image[:] = 0

    assert benchmark_pipeline(draw, write_picture(tmp_path / "a.png"), iterations=9).throughput["frames"] == 9


def test_the_device_pass_runs_every_device_step_on_its_own_input(clock):
    detect, classify = op.device(clock.step("detect", 1)), op.ordered(op.device(clock.step("classify", 3)))
    pipeline = op.seq(str, detect, len, classify)
    result = benchmark_pipeline(pipeline, [700], cores=1, on_pass=clock.on_pass, **BRIEF)
    assert (clock.seen["device", "detect"], clock.seen["device", "classify"]) == (["700"] * 2, [3] * 2)
    assert (result.device_throughput["fps"], result.host_device["device_ms"]) == pytest.approx((250, 4))


def test_without_a_device_step_there_is_no_device_fps(clip):
    result = benchmark_pipeline(np.mean, clip, iterations=2)
    assert (result.device_throughput["fps"], result.host_device["device_ms"]) == (None, 0)
    assert "not measured" in format_benchmark(result)


def test_a_real_model_gives_every_key_of_the_schema(tmp_path, clip):
    pipeline = configured(write_conv(tmp_path / "m.onnx")).optimized()
    enough_for_an_interval = 12 * scheduler.current().default_window
    live = {"cameras": 2, "live_seconds": 0.2}
    result = benchmark_pipeline(pipeline, str(clip), frames=800, device_frames=enough_for_an_interval, **live)
    stored = json.loads(json.dumps(dataclasses.asdict(result), allow_nan=False))
    assert all(flatten(stored)[key] is not None for key in schema_of("axsweep", CURRENT_VERSION).metrics)
    assert result.throughput["in_flight"] == scheduler.current().default_window
    report = format_benchmark(BenchmarkResult(**stored))
    for expected in (f"{result.throughput['fps']:.1f} fps", "p99.9", "source_pull", "resize+to_tensor", "queue depth"):
        assert expected in report


def test_the_report_leaves_out_what_a_result_lacks_and_warns_of_oversubscription():
    empty = BenchmarkResult(*[{}] * 8)
    occupancy = {"window": 16, "host_cores_used": 1.9, "host_cores_available": 2, "device_pct": None}
    report = format_benchmark(dataclasses.replace(empty, occupancy=occupancy, per_operator={"\x1b[2J": {"count": 1}}))
    assert "16 oversubscribes 2 host cores" in report
    assert not any(word in report for word in ("None", "Latency", "\x1b"))
    assert "oversubscribes" not in format_benchmark(dataclasses.replace(empty, occupancy=occupancy | {"window": 2}))


@pytest.mark.parametrize("failing", PASSES)
def test_an_error_in_any_pass_is_raised_and_leaves_no_thread(clip, failing):
    current = [""]

    def infer(_):
        if current[-1] == failing:
            raise KeyError(failing)

    with pytest.raises(KeyError, match=failing):
        benchmark_pipeline(op.device(infer), clip, iterations=2, cores=4, frames=50, on_pass=current.append)
    assert not our_threads()


@pytest.mark.parametrize("value", [0, -1, True, "5", float("nan"), float("inf")])
@pytest.mark.parametrize(
    "name",
    ["iterations", "cores", "frames", "seconds", "device_frames", "device_seconds", "latency_seconds", "settle_pct"],
)
def test_a_bound_that_is_not_positive_is_a_value_error(name, value):
    with pytest.raises(ValueError, match=name):
        benchmark_pipeline(str, [0], **{name: value})


@pytest.mark.parametrize(("video", "message"), [([], "no frames"), (iter([1]), "not an iterator")])
def test_a_source_that_cannot_be_played_is_a_value_error(video, message):
    with pytest.raises(ValueError, match=message):
        benchmark_pipeline(str, video)


@pytest.mark.parametrize("logger", ["axsweep.runtime", "axsweep", None])
def test_debug_logging_is_refused_before_anything_runs(caplog, logger):
    caplog.set_level(logging.DEBUG, logger)
    with pytest.raises(BenchmarkRefused, match="DEBUG") as raised:
        benchmark_pipeline(pytest.fail, "missing.mp4")
    assert not isinstance(raised.value, ValueError)


def test_debug_logging_that_a_step_turns_on_is_refused(caplog):
    with pytest.raises(BenchmarkRefused):
        benchmark_pipeline(lambda _: caplog.set_level(logging.DEBUG, "axsweep.runtime"), [0], **BRIEF)


def test_a_longer_stream_keeps_only_its_samples(tmp_path, clip):
    pipeline = configured(write_conv(tmp_path / "m.onnx")).optimized()

    def peak_bytes(frames):
        tracemalloc.start()
        try:
            benchmark_pipeline(pipeline, clip, cores=1, frames=frames, **BRIEF)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak_bytes(2000) - peak_bytes(200) < 1800 * 100
