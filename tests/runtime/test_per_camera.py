import random
import threading
import time
from collections import Counter

import pytest

from axsweep.runtime import op, scheduler
from axsweep.runtime.context import FrameContext


class Tracker:
    def __init__(self):
        self.seen = []

    def __call__(self, value):
        self.seen.append(value)
        return list(self.seen)


def from_cameras(cameras):
    counts = Counter()
    for camera in cameras:
        yield FrameContext((camera, counts[camera]), camera=camera, camera_index=counts[camera])
        counts[camera] += 1


@pytest.mark.parametrize("seed", range(5))
def test_each_camera_has_its_own_step_which_gets_its_frames_in_order(seed):
    chance = random.Random(seed)
    cameras = chance.choices(range(4), k=40)
    pipeline = op.seq(lambda value: time.sleep(chance.random() / 300) or value, op.per_camera(Tracker))
    for frame, seen in zip(from_cameras(cameras), pipeline.stream(from_cameras(cameras), 8), strict=True):
        assert seen == [(frame.camera, index) for index in range(frame.camera_index + 1)]


def test_one_camera_does_not_wait_for_another():
    second_was_tracked = threading.Event()

    def track(value):
        return second_was_tracked.set() if value[0] else second_was_tracked.wait(20)

    assert list(op.per_camera(lambda: track).stream(from_cameras([0, 1]), 2)) == [True, None]


def test_a_plain_stream_is_one_camera_and_the_steps_keep_their_names_and_kinds():
    pipeline = op.per_camera(lambda: op.seq(op.device(abs), Tracker()))
    with scheduler.profiling() as profiler:
        assert list(pipeline.stream([-1, 2, -3], 3))[-1] == [1, 2, 3]
    kinds = {name: row["kind"] for name, row in profiler.summary().items()}
    assert kinds == {"abs": "device", "Tracker": "host", "source_pull": "stage"}


def test_what_makes_no_step_is_refused():
    with pytest.raises(TypeError, match="makes a step, but this made None"):
        op.per_camera(lambda: None)
    with pytest.raises(TypeError, match=r"lambda: Tracker.*missing a required argument: 'found'"):
        op.per_camera(lambda found: found)
