from contextlib import closing
from itertools import pairwise

import numpy as np
import pytest

from axsweep.runtime.video import sampling
from axsweep.runtime.video.clip import Clip
from axsweep.runtime.video.source import Footage
from tests.runtime.builders import write_video


def sampled(video):
    with closing(Footage(video, takes_frames=False)) as footage:
        return list(sampling.sample(video, footage, takes_frames=False))


def ramp(path, codec="libx264", gop=250):
    """200 frames, whose grey level is 20 more than their number."""
    images = [np.full((32, 32, 3), 20 + number, np.uint8) for number in range(200)]
    return write_video(path, images, codec, options={"g": str(gop), "sc_threshold": "0"})


def numbers(path):
    return [round(frame.mean()) - 20 for frame in sampled(path)]


@pytest.mark.parametrize("gop", [1, 30, 90, 250])
@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts", "a.avi", "a.h264"])
def test_the_frames_come_from_all_over_the_clip_and_are_always_the_same(tmp_path, name, gop):
    found = numbers(ramp(tmp_path / name, gop=gop))
    assert 4 <= len(found) <= sampling.PARTS
    assert all(0 < later - earlier <= 70 for earlier, later in pairwise([0, *found, 210])), found
    assert found == numbers(tmp_path / name)


@pytest.mark.parametrize(("gop", "most"), [(10, sampling.PARTS), (250, 1 + 3 * sampling.PARTS)])
def test_the_cost_is_bounded(tmp_path, monkeypatch, gop, most):
    decoded, frames = [], Clip.frames
    footage = Footage(path := ramp(tmp_path / "a.mp4", gop=gop), takes_frames=True)
    monkeypatch.setattr(sampling, "MOST_FRAMES_PER_PART", 3)
    monkeypatch.setattr(Clip, "frames", lambda self: (decoded.append(0) or frame for frame in frames(self)))
    with closing(footage):
        assert len(list(sampling.sample(path, footage, takes_frames=True))) == sampling.PARTS
    assert len(decoded) <= most


@pytest.mark.parametrize("length", [1, 2, 5])
@pytest.mark.parametrize("name", ["a.mp4", "a.h264"])
def test_a_clip_of_a_few_frames_has_a_sample(tmp_path, name, length):
    assert 1 <= len(sampled(write_video(tmp_path / name, [np.zeros((32, 32, 3), np.uint8)] * length))) <= length


def test_a_list_is_sampled_evenly():
    assert sampled(range(80)) == list(range(5, 80, 10))
