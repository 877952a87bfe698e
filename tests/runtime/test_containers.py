"""Tracks, pixel shapes, folders of frames, and damage that raises no error."""

from contextlib import closing
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest

from axsweep.runtime import op
from axsweep.runtime.video.clip import Clip, VideoError, probe
from tests.runtime.builders import CORNERS, corners, decoded, noise, quadrants, write_image, write_video
from tests.sweep.builders import BRIEF, provenance, rows

PHOTOS = Path(__file__).parent / "photos"  # random colours, saved by libheif whole and in tiles of 64 pixels
SHORT_GROUPS = {"g": "5"}


def played(path):
    """The number of frames, and the damage."""
    with closing(Clip(path)) as clip:
        return sum(1 for _ in clip.frames()), clip.damage


def write_frames(folder, levels, ending="png"):
    Path(folder).mkdir()
    codec, pix_fmt = ("png", "rgb24") if ending == "png" else ("mjpeg", "yuvj420p")
    for name, level in levels.items():
        frame = av.VideoFrame.from_ndarray(np.full((16, 16, 3), level, np.uint8), format="rgb24")
        write_image(Path(folder, f"{name}.{ending}"), frame.reformat(format=pix_fmt), codec)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
@pytest.mark.parametrize("widths", [(32, 128), (128, 32)])
def test_the_default_track_is_measured(name, widths):
    with av.open(name, "w") as container:
        streams = [container.add_stream("mpeg4", rate=25, width=width, height=48) for width in widths]
        streams[1].disposition = av.stream.Disposition.default.value
        for stream in streams:
            frame = av.VideoFrame.from_ndarray(quadrants(stream.width), format="rgb24")
            container.mux([*stream.encode(frame), *stream.encode()])
    assert probe(name)["size"] == f"{widths[1]}x48"


def test_a_heic_photo_is_decoded_once_and_one_in_tiles_is_refused():
    with closing(Clip(PHOTOS / "one.heic")) as clip:
        frame, is_image = clip.first
    assert (frame.size, is_image) == ((256, 192), True)
    with pytest.raises(VideoError, match="stored in tiles"):
        probe(PHOTOS / "tiles.heic")


@pytest.mark.parametrize(("degrees", "size"), [(0, (128, 48)), (90, (48, 128))])
def test_wide_pixels_are_shown_as_a_player_shows_them(degrees, size):
    def widen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)
        stream.set_display_rotation(degrees)

    image = decoded(path := write_video(Path("a.mp4"), prepare=widen))[0]
    assert image.shape[1::-1] == size
    assert np.abs(corners(image) - np.rot90(CORNERS, degrees // 90)).max() < 10
    boxed = next(op.letterbox(128, 128, pad=7).stream(path))
    assert (boxed == 7).all(axis=2).mean() == pytest.approx(1 - 48 / 128)


@pytest.mark.parametrize(
    ("name", "codec"), [("a.webm", "libvpx"), ("a.mkv", "mpeg4"), ("a.asf", "wmv2"), ("a.ts", "mpeg2video")]
)
@pytest.mark.parametrize("place", [0.5, 0.85])
def test_frames_that_a_demuxer_passes_over_are_damage(name, codec, place):
    path = write_video(Path(name), noise(60, 128, 96), codec, options=SHORT_GROUPS | {"b": "2M"})
    assert played(path) == (60, None)
    content = bytearray(path.read_bytes())
    start, length = int(len(content) * place), len(content) // 12
    content[start : start + length] = bytes(length)
    path.write_bytes(content)
    frames, damage = played(path)
    assert frames < 60
    assert "damaged" in damage


@pytest.mark.parametrize(("name", "codec"), [("a.mkv", "mpeg4"), ("a.asf", "wmv2"), ("a.ts", "libx264")])
def test_a_pause_in_time_is_no_damage(name, codec):
    times = [*range(10), *range(14, 24), *range(200, 210)]
    assert played(write_video(Path(name), noise(30), codec, times=times)) == (30, None)


@pytest.mark.parametrize("restarting", [False, True])
def test_joined_segments_are_sound(restarting):
    starts = [0, 0, 0] if restarting else [0, 11, 22]
    segments = [write_video(Path(f"{n}.ts"), noise(11), times=range(at, at + 11)) for n, at in enumerate(starts)]
    Path("joined.ts").write_bytes(b"".join(path.read_bytes() for path in segments))
    assert played("joined.ts") == (33, None)


@pytest.mark.parametrize("ending", ["png", "jpg"])
def test_a_folder_of_frames_plays_in_the_order_of_their_numbers(ending):
    write_frames("frames", {"f10": 200, "f9": 120, "f1": 40, ".hidden": 0}, ending)
    Path("frames/labels.txt").write_text("no picture")
    assert [round(image.mean() / 10) for image in decoded("frames")] == [4, 12, 20]


def test_a_frame_that_does_not_decode_is_damage():
    write_frames("frames", {"1": 40, "2": 120, "3": 200}, "jpg")
    Path("frames/2.jpg").write_text("<html>Not found</html>")
    assert played("frames") == (2, "frames: only 2 of its 3 frames decode")


@pytest.mark.parametrize(("other", "message"), [("b.jpg", "keep one format"), ("b.mp4", "folder of videos")])
def test_a_mixed_folder_is_refused(other, message):
    write_frames("frames", {"a": 0})
    Path("frames", other).touch()
    with pytest.raises(VideoError, match=message):
        probe("frames")


def test_a_sweep_takes_a_folder_and_hashes_its_frames(axsweep):
    write_frames("frames", {"1": 40, "2": 120})
    axsweep("video=frames/", *BRIEF)
    Path("frames/3.png").write_bytes(Path("frames/1.png").read_bytes())
    axsweep("video=./frames", *BRIEF)
    assert rows("select video, status from runs") == [("frames", "ok")] * 2
    assert len(set(provenance("video.sha256"))) == 2
