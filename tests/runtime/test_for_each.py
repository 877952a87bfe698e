import time

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from axsweep.analysis.stages import stage_moves, stage_that_slowed
from axsweep.bench import BenchmarkRefused, benchmark_pipeline
from axsweep.bench.text import doubts, format_benchmark
from axsweep.errors import UserError
from axsweep.records.fingerprint import same_output
from axsweep.records.point import Backend
from axsweep.runtime import engines, op, scheduler
from axsweep.runtime.fingerprint import sketch_outputs
from axsweep.runtime.video import frame as frames
from axsweep.runtime.video.crop import crop
from axsweep.runtime.video.frame import Frame, Orientation
from tests.runtime.builders import CORNERS, fingerprint, quadrants, write_echo, write_video
from tests.store.builders import make_run

WIDE = quadrants(128, 64)
# One in each quadrant of WIDE, and the same in a letterbox of 32x32.
IN_FRAME = np.array([[x, y, x + 40, y + 16, 0.9, 0] for y in (8, 40) for x in (12, 76)], np.float32)
IN_MODEL = np.array([[x, y, x + 10, y + 4, 0.9, 0] for y in (10, 18) for x in (3, 19)], np.float32)
COLORS = CORNERS.reshape(4, 3)
FORMATS = [
    "yuv420p",
    "yuvj422p",
    "yuv444p10le",
    "yuv410p",
    "nv12",
    "p010le",
    "gray",
    "rgb24",
    "bgra",
    "gbrp",
    "yuyv422",
]


def color_of(image):
    return image.mean(axis=(0, 1))


def detector(boxes=IN_MODEL):
    return op.seq(op.letterbox(32, 32), op.device(lambda _: boxes), op.frame_boxes())


@settings(max_examples=150, deadline=None)
@given(
    st.sampled_from(FORMATS),
    st.builds(Orientation, st.booleans(), *[st.sampled_from([1, -1])] * 2),
    st.lists(st.floats(-20, 120), min_size=4, max_size=4),
)
def test_a_crop_of_a_decoded_frame_is_that_part_of_its_picture(pix_fmt, orientation, box):
    rows, columns = np.mgrid[:70, :98]
    image = np.stack([40 + 2 * columns, 40 + 2 * rows, 200 - rows - columns], axis=-1).astype(np.uint8)
    picture = av.VideoFrame.from_ndarray(image, format="rgb24").reformat(format=pix_fmt, dst_colorspace="itu709")
    frame = Frame(picture, orientation)
    part, expected = Frame.of(crop(frame, box)), crop(frame.rgb(), box)
    np.testing.assert_allclose(part.rgb().astype(int), expected, atol=14 if pix_fmt == "yuv410p" else 8)
    assert op.resize(24, 24)(part).shape[:2] == (24, 24)


def test_a_crop_keeps_single_pixels_in_place_and_follows_pixels_that_are_not_square():
    image = np.zeros((20, 30, 3), np.uint8)
    image[7, 11] = 255
    picture = av.VideoFrame.from_ndarray(image, format="rgb24").reformat(format="yuv420p")
    assert np.argwhere(crop(Frame(picture), (5, 3, 16, 12)).rgb()[..., 0] > 128).tolist() == [[4, 6]]
    wide = crop(Frame(picture, pixel_aspect=2), (10, 3, 32, 12)).rgb()
    assert (wide.shape, np.argwhere(wide[..., 0] > 128).tolist()) == ((9, 22, 3), [[4, 12], [4, 13]])


@pytest.mark.parametrize("optimized", [False, True])
def test_each_box_is_cut_from_the_full_size_frame_and_nothing_else_is_converted(optimized, monkeypatch):
    sizes, convert = set(), frames._Scalers.convert
    monkeypatch.setattr(frames._Scalers, "convert", lambda *given: sizes.add(given[2:4]) or convert(*given))
    pipeline = op.seq(detector(), op.for_each(lambda image: (image.shape, color_of(image))))
    for found in (pipeline.optimized() if optimized else pipeline).stream(write_video("a.mp4", [WIDE] * 6), 3):
        np.testing.assert_allclose([each.detection for each in found], IN_FRAME)
        assert {each.result[0] for each in found} == {(16, 40, 3)}
        np.testing.assert_allclose([each.result[1] for each in found], COLORS, atol=5)
    assert sizes == {(32, 16), (40, 16)}


@pytest.mark.parametrize("batch", [1, 3])
def test_a_nested_model_has_its_own_rows_and_is_device_time(engine, batch):
    with engines.using(Backend(engine, batch=batch)):
        model = op.load(write_echo("echo.onnx", ["batch", 3, 8, 8]))
    cascade = op.seq(detector(), op.for_each(op.resize(8, 8), op.to_tensor(scale=1), model)).optimized()
    for found in cascade.stream([WIDE] * 9, 4):
        np.testing.assert_allclose([result.mean(axis=(0, 2, 3)) for _, result in found], COLORS, atol=1)
    result = benchmark_pipeline(cascade, [WIDE], cores=1, iterations=2, frames=5, device_frames=3)
    rows = {name: row for name, row in result.per_operator.items() if name.startswith("for_each.")}
    kinds = {"for_each.crop": "host", "for_each.resize+to_tensor": "host", "for_each.inference": "device"}
    assert {name: (row["kind"], row["count"]) for name, row in rows.items()} == {n: (k, 5) for n, k in kinds.items()}
    assert "for_each.crop: 4.0 crops a frame" in format_benchmark(result)
    assert rows["for_each.crop"]["crops_mean"] == 4
    assert rows["for_each.inference"].get("batch_mean") == (2 if batch > 1 else None)  # 3 crops, then 1


def test_the_device_pass_runs_the_nested_model_for_each_crop_and_no_host_step():
    calls, passes = [], [""]
    steps = [
        lambda image: calls.append((passes[-1], "host")),
        op.device(lambda _: calls.append((passes[-1], "device"))),
    ]
    cascade = op.seq(detector(), op.for_each(*steps))
    benchmark_pipeline(cascade, [WIDE], cores=2, iterations=1, frames=2, device_frames=5, on_pass=passes.append)
    assert [kind for name, kind in calls if name == "device"] == ["device"] * 20


def test_the_fingerprint_covers_the_nested_model_and_notices_that_it_gives_nan():
    def cascade(gain, boxes=IN_MODEL):
        model = op.device(lambda image: gain * color_of(image)[:1] / 255)
        return op.seq(detector(boxes), op.for_each(model), len)

    many = np.tile(IN_MODEL, (6, 1))
    assert same_output(fingerprint(cascade(1, many), [WIDE]), fingerprint(cascade(1.001, many), [WIDE]))
    assert not same_output(fingerprint(cascade(1, many), [WIDE]), fingerprint(cascade(1.2, many), [WIDE]))
    assert "for_each.<lambda> is mostly not finite" in sketch_outputs(cascade(np.nan), [WIDE]).fault
    assert sketch_outputs(cascade(1, IN_MODEL[:0]), [WIDE]).fault is None


def test_a_nested_step_that_leaves_its_work_undone_is_refused():
    cascade = op.seq(detector(), op.for_each(lambda image: (row for row in image)))
    with pytest.raises(BenchmarkRefused, match=r"for_each.<lambda> gives unfinished work"):
        benchmark_pipeline(cascade, [WIDE])


def test_an_ordered_step_gets_the_crops_in_the_frames_order():
    seen = []
    slow_at_first = op.with_frame(lambda image, frame: time.sleep(0.02 * (frame.index == 0)))
    note = op.ordered(op.with_frame(lambda _, frame: seen.append(frame.index)))
    list(op.seq(detector(), op.for_each(slow_at_first, note)).optimized().stream([WIDE] * 6, 4))
    assert seen == sorted(list(range(6)) * 4)


def test_one_for_each_can_follow_another_or_lie_inside_it():
    left_half = op.for_each(np.shape, box=lambda shape: (0, 0, shape[1] / 2, shape[0]))
    with scheduler.profiling() as profiler:
        cascade = op.seq(detector(), op.for_each(lambda image: [image.shape], left_half), op.for_each(color_of))
        ((first, *_),) = cascade.optimized().stream([WIDE])
    assert first.detection.result == [((16, 40, 3), (16, 20, 3))]
    np.testing.assert_allclose(first.result, COLORS[0])
    assert {"for_each.crop", "for_each.crop_2", "for_each.for_each.shape"} < set(profiler.summary())


def test_boxes_straight_from_a_decoder_are_moved_to_the_frame():
    head = op.seq(op.letterbox(32, 32), lambda _: IN_MODEL[None], op.decode_boxes(flavor="v10"))
    for before in (head, op.seq(head, op.nms()), op.seq(head, op.frame_boxes()), lambda _: IN_FRAME):
        found = op.seq(before, op.for_each(color_of)).optimized()(WIDE)
        np.testing.assert_allclose([each.result for each in found], COLORS)


@pytest.mark.parametrize(
    ("before", "message"),
    [
        ([op.letterbox(32, 32), lambda _: IN_MODEL], "cannot tell whether these boxes are in the model's pixels"),
        ([lambda image: image[:, 64:], detector()], "a step of yours had cropped or resized"),
        ([lambda _: [[0, 0, np.nan, 4]]], "four finite numbers"),
        ([lambda _: IN_FRAME[0]], "four finite numbers"),
        ([lambda _: [{"box": 1}]], "four finite numbers"),
        ([lambda _: None], "takes detections"),
        ([lambda _: op.for_each(len)(IN_FRAME)], "no image"),
    ],
)
def test_boxes_that_cannot_be_cropped_are_an_error(before, message):
    with pytest.raises(UserError, match=message):
        op.seq(*before, op.for_each(color_of))(WIDE)


def test_a_step_gets_its_frame_and_cannot_resize_it_unnoticed():
    look = op.with_frame(lambda _, frame: (frame.index, frame.size, frame.image().shape, frame.image(IN_FRAME[1])))
    results = list(op.seq(op.resize(8, 8), look).stream(write_video("a.mp4", [WIDE] * 3), 2))
    assert [result[:3] for result in results] == [(index, (128, 64), (64, 128, 3)) for index in range(3)]
    np.testing.assert_allclose(color_of(results[0][3]), COLORS[1], atol=5)
    shrink = op.with_frame(lambda image, _: image[::2, ::2])
    with pytest.raises(UserError, match="cannot tell how the frame was resized"):
        op.seq(op.letterbox(32, 32), shrink, lambda _: IN_MODEL, op.frame_boxes())(WIDE)


def test_a_run_in_which_nothing_was_cropped_says_so():
    cascade = op.seq(detector(IN_MODEL[:0]), op.for_each(op.device(color_of)))
    (doubt,) = doubts(benchmark_pipeline(cascade, [WIDE], iterations=1, frames=2, device_frames=2))
    assert doubt.startswith("for_each.crop got no detections")


def test_a_nested_model_that_slowed_is_the_stage_that_is_blamed():
    def run(seconds):
        cascade = op.seq(detector(), op.for_each(op.device(lambda _: time.sleep(seconds))))
        result = benchmark_pipeline(cascade, [WIDE], warmup=0, cores=1, iterations=1, frames=2, device_frames=1)
        return make_run(result=vars(result))

    before, after = [run(0.001)] * 4, [run(0.02)]
    assert stage_moves(before, after)[0].name == stage_that_slowed(before, after) == "for_each.<lambda>"
