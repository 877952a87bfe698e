import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from axsweep.bench import benchmark_pipeline
from axsweep.errors import UserError
from axsweep.runtime import op
from axsweep.runtime.ops.base import Function
from tests.runtime.builders import fingerprint, quadrants, write_video

WIDE, SQUARE = quadrants(128, 64), quadrants(32, 32)
IN_MODEL, IN_WIDE = [[8, 12, 24, 20, 0.75, 1]], [[32, 16, 96, 48, 0.75, 1]]  # the model sees a 32x32 letterbox


def detect(_):
    return np.array(IN_MODEL, np.float32)


def resize_something_else(value):
    op.resize(8, 8)(quadrants(50, 20))
    list(op.letterbox(9, 9).stream([SQUARE], 1))
    return value


@pytest.mark.parametrize("window", [1, 4])
@pytest.mark.parametrize("optimized", [False, True])
def test_a_step_that_resizes_something_else_leaves_the_boxes_right(window, optimized):
    other = resize_something_else
    pipeline = op.seq(op.letterbox(32, 32), op.to_tensor(), other, detect, op.ordered(other), op.frame_boxes())
    pipeline = pipeline.optimized() if optimized else pipeline
    np.testing.assert_allclose(pipeline(WIDE), IN_WIDE)
    np.testing.assert_allclose(list(pipeline.stream([WIDE, SQUARE] * 8, window)), [IN_WIDE, IN_MODEL] * 8)


def test_the_fingerprint_and_every_pass_use_the_frames_placement():
    seen = []
    to_frame = op.device(op.seq(op.frame_boxes(), lambda boxes: seen.append(boxes) or boxes))
    pipeline = op.seq(op.letterbox(32, 32), resize_something_else, detect, to_frame)
    kind, boxes = fingerprint(lambda _: np.array(IN_WIDE), [0]).split()
    assert fingerprint(pipeline, [WIDE]).split() == [kind, boxes, boxes]
    benchmark_pipeline(pipeline, [WIDE], cores=2, iterations=2, frames=4, device_frames=4)
    np.testing.assert_allclose(seen, [IN_WIDE] * len(seen))


def test_a_whole_pipeline_that_a_step_calls_has_its_own_placement():
    inner = op.seq(op.letterbox(32, 32), detect, op.frame_boxes())
    np.testing.assert_allclose(op.seq(op.resize(128, 64), lambda image: inner(image))(SQUARE), IN_WIDE)


@pytest.mark.parametrize(
    "steps",
    [
        [detect, op.frame_boxes()],
        [lambda image: op.letterbox(32, 32)(image), detect, op.frame_boxes()],
        [lambda image: op.seq(op.letterbox(32, 32), detect)(image), op.frame_boxes()],
        [op.letterbox(32, 32), detect, lambda boxes: op.frame_boxes()(boxes)],
        [op.resize(64, 32), lambda image: op.letterbox(32, 32)(image), detect, op.frame_boxes()],
        [op.resize(64, 64), op.color("gray"), lambda image: image[::2, ::2], detect, op.frame_boxes()],
        [op.resize(64, 64), op.to_tensor(), op.ordered(lambda tensor: tensor[..., ::2, ::2]), detect, op.frame_boxes()],
    ],
)
def test_boxes_that_cannot_be_placed_are_an_error(steps):
    op.letterbox(32, 32)(WIDE)  # an earlier frame leaves nothing behind
    for run in (op.seq(*steps), lambda image: list(op.seq(*steps).optimized().stream([image], 2))):
        with pytest.raises(UserError, match="cannot tell how the frame was resized"):
            run(WIDE)


@given(st.lists(st.tuples(st.sampled_from([op.resize, op.letterbox]), *[st.integers(60, 200)] * 2), max_size=3))
def test_several_resizes_are_all_undone(fits):
    def find_white(image):
        rows, columns = np.nonzero(image[..., 0] > 128)
        return np.array([[columns.min(), rows.min(), columns.max() + 1, rows.max() + 1, 1, 0]], np.float32)

    image = np.zeros((64, 96, 3), np.uint8)
    image[16:40, 24:72] = 255
    steps = [fit(width, height, *[0] * (fit is op.letterbox)) for fit, width, height in fits]
    boxes = op.seq(op.center_crop(128, 128), *steps, find_white, op.frame_boxes())(image)
    np.testing.assert_allclose(boxes[0, :4], [24, 16, 72, 40], atol=3)


def test_a_step_can_reach_its_full_size_frame(tmp_path):
    look = Function(lambda _, context: (context.index, context.picture.size), takes_context=True)
    results = op.seq(op.resize(8, 8), look).stream(write_video(tmp_path / "a.mp4"), 4)
    assert list(results) == [(index, (64, 48)) for index in range(5)]
