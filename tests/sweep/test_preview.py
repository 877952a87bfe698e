import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import axsweep as api
from axsweep.runtime import op
from axsweep.worker.preview import preview_frames
from tests.runtime.builders import CORNERS, quadrants, write_video
from tests.sweep.builders import recipe, write

CASCADE = """\
    import numpy as np
    detect = op.device(lambda tensor: np.array([[19, 10, 29, 14, 0.75, 1]], np.float32))
    classify = op.for_each(op.resize(8, 8), op.device(lambda crop: crop.mean(axis=(0, 1))), op.top_k(1))
    return op.seq(op.letterbox(32, 32), op.color("bgr"), op.to_tensor(), detect, op.frame_boxes(), classify, len)"""


def is_color(picture, x, y, color):
    return np.abs(np.subtract(picture.getpixel((x, y)), color)).max() < 10


def test_it_draws_the_models_input_beside_the_boxes_and_lists_them(axsweep):
    write_video("clip.mp4", [quadrants(128, 64)] * 20)
    labels = ["--labels", write("things.txt", "cat\ndog\n"), "--labels", write("colors.txt", "red\ngreen\nblue\n")]
    words = [f"model={recipe('cascade.py', CASCADE)}", "video=clip.mp4", *labels, "--frames=2", "--format=json"]
    first, second = json.loads(axsweep("preview", *words, "-o", "frames.png").stdout)
    expected = {"name": "dog", "score": 0.75, "x1": 76, "y1": 8, "x2": 116, "y2": 24, "crop_name": "green"}
    assert ({key: first[key] for key in expected}, second["frame"]) == (expected, 2)
    picture = Image.open("frames.png")
    assert is_color(picture, 100, 60, (114, 114, 114))  # the letterbox
    assert is_color(picture, 100, 160, CORNERS[0, 0, ::-1])  # the model gets BGR
    assert is_color(picture, 600, 100, CORNERS[0, 0])  # the frame
    assert is_color(picture, 444 + 76 * 5, 30 + 16 * 5, (0x69, 0xDB, 0x7C))  # the box's left edge
    assert is_color(picture, 60, 450, CORNERS[0, 1])  # the crop
    assert not Path("results").exists()


def test_a_classifier_gives_its_best_classes():
    table = api.preview(frames=1, quiet=True)
    assert ([row["frame"] for row in table], table[0]["x1"], table.exit_code) == ([1] * 5, None, 0)
    assert Image.open("results/preview.png").format == "PNG"


def test_boxes_that_were_left_in_the_models_pixels_are_drawn_in_the_frames():
    detect = op.seq(op.letterbox(32, 32), lambda _: np.array([[19, 10, 29, 14, 0.75, 1]]))
    (frame,) = preview_frames(detect, [quadrants(128, 64)])
    assert (frame.seen, [answer.box for answer in frame.answers]) == (None, [[76, 8, 116, 24]])


def test_a_frame_with_no_boxes_says_so():
    (frame,) = preview_frames(op.seq(lambda _: np.zeros((0, 6), np.float32)), [quadrants(128, 64)])
    assert frame.result_text == "nothing found"


def test_the_second_models_input_is_described_too():
    classify = op.for_each(op.resize(8, 8), op.to_tensor(scale=0), op.device(lambda crop: crop))
    (frame,) = preview_frames(op.seq(lambda _: np.array([[76, 8, 116, 24, 0.75, 1]]), classify), [quadrants(128, 64)])
    assert frame.crop_text == "float32 [1,3,8,8] from 0 to 0"


def test_a_pipeline_that_breaks_draws_nothing():
    table = api.preview(model=recipe("bad.py", "return lambda frame: 1 / 0"), quiet=True)
    assert (table.exit_code, "ZeroDivisionError" in table.notes[-1], Path("results").exists()) == (3, True, False)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"cores": [1, 2]}, "draws one point, and these overrides give 2"),
        ({"output": "model.onnx"}, "ends in .png"),
        ({"video": "a.png", "output": "a.png"}, "would overwrite the video"),
        ({"frames": 9}, "from 1 to 8"),
        ({"labels": "none.txt"}, "--labels none.txt: No such file"),
        ({"backend": "voyager"}, "runs its own pipeline"),
        ({"model": "none.onnx"}, "none.onnx: no such file"),
    ],
)
def test_bad_input_is_refused(keywords, message):
    with pytest.raises(api.UserError, match=message):
        api.preview(quiet=True, **keywords)
