import struct
from contextlib import closing

import av
import numpy as np
import pytest

from axsweep.bench import benchmark_pipeline
from axsweep.errors import UserError
from axsweep.runtime import op
from axsweep.runtime.video.clip import Clip, VideoError, probe
from tests.runtime.builders import (
    CORNERS,
    configured,
    corners,
    cut,
    decoded,
    fingerprint,
    noise,
    quadrants,
    write_echo,
    write_image,
    write_picture,
    write_video,
)

FASTSTART = {"movflags": "faststart"}


def measure(path, **bounds):
    return benchmark_pipeline(op.resize(8, 8), path, warmup=0, iterations=1, cores=2, **bounds)


def assert_looks_like(path, expected=CORNERS, tolerance=6):
    """On each route from the decoder to pixels."""
    fused = op.seq(op.resize(32, 24), op.to_tensor(scale=1, layout="nhwc")).optimized()
    routes = decoded(path), op.resize(32, 24).stream(path), (tensor[0] for tensor in fused.stream(path))
    for images in zip(*routes, strict=True):
        for image in images:
            np.testing.assert_allclose(corners(image), expected, atol=tolerance)


@pytest.mark.parametrize(
    ("name", "encoder", "pix_fmt", "size", "codec"),
    [
        ("a.mp4", "libx264", "yuv420p", (64, 48), "h264"),
        ("odd.mp4", "libx264", "yuv444p", (65, 49), "h264"),
        ("odd.webm", "libvpx-vp9", "yuv420p", (65, 49), "vp9"),
        ("deep.mkv", "libx264", "yuv420p10le", (64, 48), "h264"),
        ("422.mov", "libx264", "yuv422p", (64, 48), "h264"),
        ("a.avi", "mjpeg", "yuvj422p", (64, 48), "mjpeg"),
        ("hevc.mp4", "libx265", "yuv420p", (64, 64), "hevc"),
        ("av1.mp4", "libsvtav1", "yuv420p", (64, 64), "av1"),
    ],
)
def test_each_format_decodes_to_the_right_colours_and_is_recorded(tmp_path, name, encoder, pix_fmt, size, codec):
    path = write_video(tmp_path / name, [quadrants(*size)] * 3, encoder, pix_fmt)
    assert_looks_like(path)
    assert [image.shape for image in decoded(path)] == [(size[1], size[0], 3)] * 3
    assert probe(path).items() >= {"codec": codec, "pixel_format": pix_fmt, "size": "{}x{}".format(*size)}.items()


@pytest.mark.parametrize(("matrix", "tag", "name"), [(5, 6, "bt601"), (1, 1, "bt709"), (9, 9, "bt2020")])
@pytest.mark.parametrize("color_range", [1, 2])
@pytest.mark.parametrize("pix_fmt", ["yuv420p", "yuv420p10le"])
def test_the_colour_matrix_and_range_are_followed(tmp_path, matrix, tag, name, color_range, pix_fmt):
    def tagged(stream):
        stream.codec_context.colorspace, stream.codec_context.color_range = tag, color_range

    colors = {"dst_colorspace": matrix, "dst_color_range": color_range}
    path = write_video(tmp_path / "a.mkv", pix_fmt=pix_fmt, prepare=tagged, colors=colors)
    assert_looks_like(path, tolerance=4)
    assert probe(path).items() >= {"color_matrix": name, "color_range": ["limited", "full"][color_range - 1]}.items()


def test_the_size_may_change_mid_stream(tmp_path):
    parts = [write_video(tmp_path / "part.h264", [quadrants(*size)] * 3).read_bytes() for size in [(64, 48), (48, 96)]]
    (path := tmp_path / "both.h264").write_bytes(b"".join(parts))
    assert [image.shape[:2] for image in decoded(path)] == [(48, 64)] * 3 + [(96, 48)] * 3
    assert_looks_like(path)
    pipeline = configured(write_echo(tmp_path / "m.onnx"), preprocess={"fit": "letterbox"})
    np.testing.assert_allclose(list(pipeline.optimized().stream(path, 1)), list(pipeline.stream(path)), atol=0.6 / 255)


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
@pytest.mark.parametrize("mirrored", [False, True])
def test_a_rotation_tag_is_applied(tmp_path, degrees, mirrored):
    path = write_video(tmp_path / "a.mp4", prepare=lambda stream: stream.set_display_rotation(degrees, hflip=mirrored))
    assert_looks_like(path, np.rot90(CORNERS, degrees // 90)[:, :: -1 if mirrored else 1])
    assert probe(path)["size"] == ("48x64" if degrees % 180 else "64x48")


def test_a_title_that_is_not_utf_8_is_no_fault(tmp_path):
    path = write_video(tmp_path / "a.mkv", prepare=lambda stream: stream.metadata.update(title="cafe!"))
    path.write_bytes(path.read_bytes().replace(b"cafe!", b"caf\xe9!"))
    assert_looks_like(path)


@pytest.mark.parametrize(("orientation", "upright"), [(6, np.rot90(CORNERS, -1)), (2, CORNERS[:, ::-1]), (1, CORNERS)])
def test_a_photos_exif_orientation_is_applied(tmp_path, orientation, upright):
    jpeg = write_picture(tmp_path / "a.jpg", "yuvj444p", "mjpeg").read_bytes()
    exif = b"Exif\0\0MM\0*" + struct.pack(">IHHHIHHI", 8, 1, 0x112, 3, 1, orientation, 0, 0)
    (tmp_path / "a.jpg").write_bytes(jpeg[:2] + b"\xff\xe1" + struct.pack(">H", len(exif) + 2) + exif + jpeg[2:])
    assert_looks_like(tmp_path / "a.jpg", upright)


@pytest.mark.parametrize(
    ("pix_fmt", "codec"), [("rgb24", "png"), ("rgba", "png"), ("rgb48be", "png"), ("bgr24", "bmp")]
)
def test_a_colour_image_becomes_rgb(tmp_path, pix_fmt, codec):
    assert_looks_like(write_picture(tmp_path / f"a.{codec}", pix_fmt, codec), tolerance=2)


def test_a_palette_image_becomes_rgb(tmp_path):
    palette = np.full((256, 4), 255, np.uint8)
    palette[:4, 1:] = CORNERS.reshape(4, 3)
    indices = np.kron(np.arange(4, dtype=np.uint8).reshape(2, 2), np.ones((24, 32), np.uint8))
    frame = av.VideoFrame.from_ndarray((indices, palette), format="pal8")
    assert_looks_like(write_image(tmp_path / "a.png", frame), tolerance=2)


@pytest.mark.parametrize(("pix_fmt", "dtype", "gain"), [("gray", np.uint8, 1), ("gray16be", np.uint16, 257)])
def test_a_grey_image_keeps_its_levels(tmp_path, pix_fmt, dtype, gain):
    frame = av.VideoFrame.from_ndarray(quadrants()[..., 0].astype(dtype) * gain, format=pix_fmt)
    assert_looks_like(write_image(tmp_path / "a.png", frame), CORNERS[..., [0, 0, 0]], tolerance=1.5)


def test_a_variable_frame_rate_counts_the_frames_that_finished(tmp_path):
    path = write_video(tmp_path / "a.mp4", noise(6), times=[0, 1, 2, 40, 41, 200])
    assert measure(path).throughput["frames"] == 6


def test_a_wrong_frame_count_in_the_header_is_ignored(tmp_path):
    content = bytearray(write_video(tmp_path / "a.avi", noise(6), "mjpeg", "yuvj420p").read_bytes())
    struct.pack_into("<I", content, content.index(b"avih") + 24, 999)
    struct.pack_into("<I", content, content.index(b"strh") + 40, 999)
    (path := tmp_path / "a.avi").write_bytes(content)
    result = measure(path)
    assert (result.throughput["frames"], "damage" in result.source, probe(path)["codec"]) == (6, False, "mjpeg")


@pytest.mark.parametrize(
    ("name", "extra"),
    [
        ("a.mp4", {}),
        ("fragmented.mp4", {"container_options": {"movflags": "frag_keyframe+empty_moov"}}),
        ("trimmed.mp4", {"times": range(-3, 17)}),
        ("a.mkv", {}),
        ("live.mkv", {"container_options": {"live": "1"}}),
        ("a.ts", {}),
        ("a.m2ts", {}),
        ("a.avi", {}),
        ("a.h264", {}),
    ],
)
def test_each_play_of_a_sound_clip_gives_the_same_frames(tmp_path, name, extra):
    path = write_video(tmp_path / name, noise(20), options={"g": "8"}, **extra)
    with closing(Clip(path)) as clip:
        first, _ = clip.first
        plays = [[frame.rgb() for frame in clip.frames()] for _ in range(3)]
    with av.open(path) as container:
        expected = [picture.to_ndarray(format="rgb24") for picture in container.decode(video=0)]
    np.testing.assert_array_equal(plays, [expected] * 3)
    np.testing.assert_array_equal(first.rgb(), expected[0])
    assert clip.damage is None
    assert probe(path)["codec"] == "h264"


@pytest.mark.parametrize("name", ["a.mp4", "fast.mp4", "a.mkv", "a.avi", "a.ts"])
def test_missing_bytes_are_refused_where_the_container_shows_them(tmp_path, name):
    path = cut(write_video(tmp_path / name, noise(30), container_options=FASTSTART if "fast" in name else {}))
    with pytest.raises(VideoError, match="cut short"):
        probe(path)


@pytest.mark.parametrize("name", ["fast.mp4", "a.mkv", "a.avi", "a.ts", "a.h264"])
def test_a_run_that_meets_missing_bytes_says_so(tmp_path, name):
    path = cut(write_video(tmp_path / name, noise(30), container_options=FASTSTART if "fast" in name else {}))
    result = measure(path)
    assert name in result.source["damage"]
    assert 10 < result.throughput["frames"] < 30
    assert measure(path, frames=70).throughput["frames"] == 70
    images = []
    with pytest.raises(VideoError, match=name):
        images.extend(op.resize(8, 8).stream(path))
    assert len(images) == result.throughput["frames"]


def test_one_open_clip_serves_several_uses(tmp_path):
    with closing(Clip(path := write_video(tmp_path / "a.mp4", noise(6)))) as clip:
        assert [measure(clip).throughput["frames"] for _ in range(2)] == [6, 6]
        assert fingerprint(np.copy, clip) == fingerprint(np.copy, path)
        assert clip.describe() == probe(path)


def test_garbage_in_the_middle_is_damage(tmp_path):
    content = bytearray(write_video(tmp_path / "a.mp4", noise(30)).read_bytes())
    content[len(content) // 2 : len(content) // 2 + 9000] = b"\xff" * 9000
    (tmp_path / "a.mp4").write_bytes(content)
    assert "damaged after frame" in measure(tmp_path / "a.mp4").source["damage"]


def write_song(path, cover):
    with av.open(path, "w") as container:
        stream = container.add_stream("libmp3lame", rate=44100, layout="mono")
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 44100), np.int16), format="s16p", layout="mono")
        frame.sample_rate = 44100
        container.mux([*stream.encode(frame), *stream.encode()])
    if cover:
        picture = b"\0image/png\0\3\0" + write_picture(path.with_suffix(".png")).read_bytes()
        tag = b"APIC" + struct.pack(">IH", len(picture), 0) + picture
        size = bytes(len(tag) >> shift & 127 for shift in (21, 14, 7, 0))
        path.write_bytes(b"ID3\3\0\0" + size + tag + path.read_bytes())
        with av.open(path) as container:
            assert container.streams.video


@pytest.mark.parametrize(
    ("name", "make", "message"),
    [
        ("missing.mp4", lambda path: None, "no such file"),
        ("empty.mp4", lambda path: path.touch(), "is empty"),
        ("folder.mp4", lambda path: path.mkdir(), "a folder with no frames"),
        ("page.mp4", lambda path: path.write_text("<html>Not found</html>"), "not a video"),
        ("page.jpg", lambda path: path.write_text("<html>Not found</html>"), "no frames"),
        ("notes.txt", lambda path: path.write_text("a line of text\n" * 500), "no video"),
        ("half.png", lambda path: cut(write_picture(path), 0.5), "no frames"),
        ("song.mp3", lambda path: write_song(path, cover=False), "only audio"),
        ("album.mp3", lambda path: write_song(path, cover=True), "only audio"),
    ],
)
def test_a_file_without_frames_is_one_clear_error(tmp_path, name, make, message):
    make(tmp_path / name)
    for attempt in (probe, measure, decoded):
        with pytest.raises(ValueError, match=f"{name}: .*{message}") as raised:
            attempt(tmp_path / name)
        assert isinstance(raised.value, UserError)


@pytest.mark.parametrize("name", ["100%d.jpg", "concat:a.jpg", "straße (1).JPG", "-a[1]*.jpg"])
def test_a_name_is_taken_literally(tmp_path, name):
    write_picture(tmp_path / name, "yuvj444p", "mjpeg")
    assert len(decoded(name)) == 1
