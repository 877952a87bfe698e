"""The live pass, on devices whose times are known. A slow host adds delay, so most bounds are from below."""

import itertools
import threading
import time
from contextlib import closing

import numpy as np
import pytest

from axsweep import memory
from axsweep.bench import BenchmarkRefused, benchmark_pipeline, format_benchmark, live
from axsweep.runtime import op
from axsweep.runtime.ops.base import Function
from axsweep.runtime.video.camera import Camera
from axsweep.runtime.video.source import Footage
from benchmarks.serial_device import SerialDevice
from tests.runtime.builders import our_threads, write_picture, write_video

FRAMES = [np.zeros((4, 4, 3), np.uint8)]


@pytest.fixture(autouse=True)
def brief(monkeypatch):
    monkeypatch.setattr(live, "LEAD_IN_S", 0.2)


def played(step, video=FRAMES, **options):
    return benchmark_pipeline(op.seq(step), video, **{"warmup": 0, "live_only": True, "cores": 2} | options).live


def numbered_clip(path, count=80, **options):
    """Each frame's grey level is three times its number."""
    return write_video(path, [np.full((48, 64, 3), 3 * number, np.uint8) for number in range(count)], **options)


def number_of(image):
    return round(image.mean() / 3)


def test_the_live_pass_follows_the_others_at_the_files_own_rate(tmp_path):
    passes, clip = [], numbered_clip(tmp_path / "clip.mp4", 10)
    bounds = {"iterations": 2, "frames": 3, "device_frames": 2, "live_seconds": 0.4}
    result = benchmark_pipeline(op.device(number_of), clip, cameras=3, on_pass=passes.append, **bounds)
    assert list(filter(None, passes))[-2:] == ["device", "live"]
    assert [result.live[key] for key in ("cameras", "rate", "frames", "decode_threads")] == [3, 25, 10, 1]
    assert result.throughput["frames"] == 3
    assert "3 at 25 fps, 10 frames each" in format_benchmark(result)
    assert "live p99 is from too few frames: 10" in format_benchmark(result)
    assert not our_threads()


def test_by_default_the_pass_is_long_enough_for_each_cameras_p99():
    assert played(len, cameras=2, rate=400, seconds=0.01)["frames"] == 100
    assert played(len, cameras=2, rate=400, seconds=0.3)["frames"] == 120


def test_each_camera_gives_its_frames_in_order_and_never_before_they_are_due(tmp_path):
    seen = []

    def note(image, context):
        seen.append((context.camera, context.camera_index, number_of(image), context.due_s, time.perf_counter()))

    clip = numbered_clip(tmp_path / "clip.mp4", 30)
    played(Function(note, takes_context=True), clip, cameras=4, rate=50, live_seconds=0.6, cores=1)
    # The first camera's first timed frame may have been dropped, so the start is found from a frame's own number.
    (_, _, start, *_), (_, _, number, due_s, _), *_ = (each for each in seen if each[0] == 0)
    first_due_s = due_s - (number - start - 1) / 50
    for camera in range(4):
        (_, _, start, untimed, _), *timed = own = [each for each in seen if each[0] == camera]
        assert untimed is None
        assert [each[1] for each in own] == list(range(len(own)))
        for _, _, number, due_s, at_s in timed:
            periods = (due_s - first_due_s) * 50 - camera / 4  # out of phase by a quarter of a frame
            assert periods == pytest.approx(round(periods), abs=1e-6)
            assert at_s >= due_s
            assert number == (start + 1 + round(periods)) % 30


@pytest.mark.parametrize(("ending", "codec"), [("mp4", "libx264"), ("ts", "mpeg2video"), ("h264", "libx264")])
def test_cameras_start_at_different_places_and_give_only_whole_pictures(tmp_path, ending, codec):
    rows = np.arange(48, dtype=np.uint8)[:, None, None]
    images = [np.broadcast_to(rows + 2 * number, (48, 64, 3)).copy() for number in range(80)]
    with closing(
        Footage(write_video(tmp_path / f"clip.{ending}", images, codec, options={"g": "10"}), False)
    ) as footage:
        true = [image.tobytes() for image in footage.play()]
        starts = []
        for number in range(5):
            with closing(Camera(footage, number, 5, 1)) as camera:
                numbers = [true.index(image.tobytes()) for image in itertools.islice(camera.frames, 100)]
            assert numbers == [(numbers[0] + step) % 80 for step in range(100)]
            starts.append(numbers[0])
    assert len({start % 10 for start in starts}) >= 4  # so their key frames don't come together
    assert max(starts) > 40


@pytest.mark.parametrize(("cameras", "service_ms"), [(4, 10), (3, 20)])
def test_under_overload_every_camera_drops_its_share_and_the_delay_stays_bounded(cameras, service_ms):
    """At exactly twice the device's rate, a queue shared by all would serve only every other camera."""
    device = SerialDevice(service_ms)
    found = played(device, cameras=cameras, rate=50, live_seconds=2, cores=4)
    assert found["dropped_pct"] == pytest.approx(100 - 100 * found["fps"] / (cameras * 50), abs=2)
    assert found["dropped_pct"] >= 100 - 100 * 1000 / service_ms / (cameras * 50) - 2
    assert found["fps"] == pytest.approx(1000 / service_ms, rel=0.25)
    assert 4 * service_ms <= found["p50_ms"] <= 4 * service_ms + 200


def test_a_tracker_for_each_camera_gets_its_own_frames_in_order_though_some_are_dropped():
    trackers = []

    def make_tracker():
        trackers.append(seen := [])
        return Function(lambda _, context: seen.append((context.camera, context.due_s or 0)), takes_context=True)

    found = played(op.seq(SerialDevice(5), op.per_camera(make_tracker)), cameras=3, rate=150, live_seconds=0.3, cores=6)
    assert found["dropped_pct"] > 30
    assert [len({camera for camera, _ in seen}) for seen in trackers] == [1, 1, 1]
    assert all(seen == sorted(seen) and len(seen) > 5 for seen in trackers)


@pytest.mark.parametrize("cores", [1, 4])
def test_a_stall_shows_in_full_though_the_frames_that_it_delays_are_dropped(cores):
    calls = itertools.count()
    stalls = op.ordered(lambda _: next(calls) == 80 and time.sleep(0.5))
    found = played(stalls, cameras=2, rate=100, live_seconds=1.5, cores=cores)
    assert found["p99_ms"] >= 500 - 10  # the p99 of 150 frames is the second worst
    assert found["dropped_pct"] >= 100 * (50 - 2 - cores) / 150


def test_decoding_counts_and_starting_up_does_not():
    class Slow:
        def __iter__(self):
            time.sleep(0.02)
            yield 0

    first = threading.Lock()
    found = played(lambda _: first.acquire(False) and time.sleep(1), Slow(), cameras=1, rate=20, live_seconds=0.5)
    assert 20 <= found["decode_ms"] < 500
    assert 20 <= found["p50_ms"] <= found["p99_ms"] < 500


def test_a_decoder_that_cannot_keep_up_ends_the_pass_with_its_frames_dropped(monkeypatch):
    class Slow:
        def __iter__(self):
            while not time.sleep(0.05):
                yield 0

    monkeypatch.setattr(live, "LAST_WAIT_S", 0.1)
    found = played(str, Slow(), cameras=1, rate=100, live_seconds=1)
    assert found["dropped_pct"] > 80
    assert found["p99_ms"] > 500


def test_a_decoders_threads_delay_each_frame_as_a_real_cameras_would(tmp_path):
    found = played(len, numbered_clip(tmp_path / "clip.mp4", 20), cameras=1, decode_threads=3, live_seconds=0.3)
    assert found["p50_ms"] >= 2 * 40


@pytest.mark.parametrize("limit", [{"live_max_p99_ms": 5}, {"live_max_dropped_pct": 0}])
def test_the_pass_ends_early_once_it_cannot_meet_a_limit(monkeypatch, limit):
    monkeypatch.setattr(live, "SHORTEST_S", 0.2)
    found = played(SerialDevice(10), cameras=2, rate=100, live_seconds=10, **limit)
    assert found["ended_early"]
    assert found["seconds"] < 5
    assert found["p99_ms"] > 5
    assert found["dropped_pct"] > 0


def test_a_near_miss_doubles_the_pass_and_is_judged_on_all_of_it():
    """A stall drops 18 frames: too many of 50, but not of 100."""
    calls = itertools.count()
    stalls = lambda _: next(calls) == 25 and time.sleep(0.4)  # noqa: E731
    found = played(stalls, cameras=1, rate=50, live_seconds=1, live_max_dropped_pct=30, cores=1)
    assert (found["frames"], found["ended_early"]) == (100, False)
    assert 17 <= found["dropped_pct"] <= 30


@pytest.mark.parametrize("failing_call", [1, 10])
def test_an_error_in_a_step_ends_the_pass_and_every_camera(failing_call):
    calls = itertools.count()
    with pytest.raises(ZeroDivisionError):
        played(lambda _: 1 / (next(calls) - failing_call), cameras=3, rate=100, live_seconds=30)
    assert not [name for name in our_threads() if "camera" in name]


def test_cameras_that_cannot_fit_in_memory_are_refused_before_any_frame_runs(tmp_path, monkeypatch):
    group = tmp_path / "group"
    group.mkdir()
    (group / "memory.max").write_text(f"{150 * 2**20}\n")
    (group / "memory.stat").write_text(f"anon {50 * 2**20}\nfile 999999999\n")
    monkeypatch.setattr(memory, "cgroups", lambda controller: [group])
    ran = []
    with pytest.raises(BenchmarkRefused, match=r"cameras=64 needs about \d+ MiB .* 100 MiB is free; at most 4\d fit"):
        played(ran.append, numbered_clip(tmp_path / "clip.mp4", 5), cameras=64, warmup=5)
    assert not ran


def test_an_image_needs_a_rate(tmp_path):
    image = write_picture(tmp_path / "still.png")
    with pytest.raises(ValueError, match=r"still\.png has no frame rate.*video\.rate=25"):
        played(len, image, cameras=2)
    assert played(len, image, cameras=2, rate=100, live_seconds=0.1)["frames"] == 10


@pytest.mark.parametrize("options", [{"cameras": 0}, {"cameras": 1, "rate": -1}, {"rate": 25}, {}])
def test_bad_arguments_are_refused(options):
    with pytest.raises(ValueError, match=r"cameras|rate"):
        played(len, **options)
