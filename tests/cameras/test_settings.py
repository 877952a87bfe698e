"""The keys of the live pass, from the command line to the history."""

import json

import pytest

import axsweep as api
from axsweep.errors import Faults
from axsweep.records.spec import settings_of
from axsweep.sweep.naming import with_names
from tests.runtime.builders import quadrants, write_picture, write_video
from tests.sweep.builders import BRIEF, configs, planned, recipe, rows, write


def series(*words):
    (point,) = with_names([config.point for config in configs("model=m.axe", *words)])
    return point.video.name, {key: value for key, value in settings_of(point).items() if "budget" not in key}


def test_a_rate_after_the_file_is_one_camera_at_that_rate():
    spellings = ["video=clip.mp4@12.5"], ["video=clip.mp4", "video.rate=12.5"], ["video=clip.mp4@12.5", "cameras=1"]
    assert [series(*words) for words in spellings] == [("clip", {"video.rate": 12.5, "cameras": 1})] * 3
    assert series("video=clip.mp4@25", "cameras=4")[1] == {"video.rate": 25, "cameras": 4}
    write("frames/1.png", "")
    assert series("video=frames@10") == ("frames", {"video.rate": 10, "cameras": 1})


def test_series_without_cameras_keep_their_settings():
    write("odd.mp4@25", "")
    assert series("video=clip.mp4") == ("clip", {})
    assert series("video=odd.mp4@25") == ("odd", {})
    voyager = series("backend=voyager", "video=clip.mp4@25")
    assert voyager == ("clip", {"backend.kind": "voyager", "video.paced_fps": 25})


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("cameras=0", "cameras must be a positive integer up to 1000"),
        ("cameras=1001", "cameras must be a positive integer up to 1000"),
        ("video.rate=0", "video.rate must be a number from 0.1 to 1000"),
        ("video=clip.mp4@0", "the rate after the video's @ must be a number from 0.1 to 1000"),
        ("video=clip.mp4@25 video.rate=30", "disagree"),
        ("video.decode_threads=0", "video.decode_threads must be a positive integer"),
        ("budget.live_only=true", "would measure nothing"),
        ("backend=voyager model=m.axe cameras=2", "takes no cameras; it can pace one file, as in video=clip.mp4@25"),
        ("backend=voyager model=m.axe video.rate=5 video.decode_threads=2", "no video.rate or video.decode_threads"),
    ],
)
def test_bad_settings_are_refused(words, message):
    with pytest.raises(Faults, match=message):
        configs(*words.split())


def test_planning_refuses_a_video_with_no_rate_and_cameras_that_cannot_fit(tmp_path):
    write_picture(tmp_path / "still.png")
    write_video("huge.mkv", [quadrants(8192, 4096)], "mjpeg", "yuvj444p")
    with pytest.raises(Faults) as refusal:
        planned(f"model={recipe('r.py')}", "video=still.png,huge.mkv", "cameras=1000")
    assert "still.png has no frame rate" in str(refusal.value)
    assert "cameras=1000 needs about 1,3" in str(refusal.value)


def test_a_sweep_stores_and_shows_the_live_figures(axsweep):
    write_video("clip.mp4")
    words = [f"model={recipe('r.py')}", "video=clip.mp4", "cameras=null,3", "video.decode_threads=2"]
    printed = axsweep(*BRIEF, *words, "budget.live_seconds=0.2").stdout
    assert all(text in printed for text in ("live p99 ms", "dropped %", "This live p99 is from too few frames"))
    query = (
        "select cameras, live_p50_ms <= live_p99_ms, dropped_pct >= 0, result from runs where not excluded order by 1"
    )
    plain, live = rows(query)
    assert (plain[:3], live[:3]) == ((None, None, None), (3, 1, 1))
    assert [json.loads(live[3])[section]["decode_threads"] for section in ("source", "live")] == [2, 2]
    (row,) = api.show("last", "cameras=3")
    assert "3 at 25 fps, 5 frames each" in api.show(row["run"]).text()
