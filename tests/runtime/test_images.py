import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from axsweep.errors import UserError
from axsweep.runtime import op
from tests.runtime.builders import CORNERS, corners, noise, quadrants, write_echo, write_video

MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]


def test_a_letterbox_keeps_the_aspect_ratio_and_pads_evenly():
    boxed = op.letterbox(32, 32, pad=7)(quadrants(64, 32))
    assert (boxed[:8] == 7).all()
    assert (boxed[24:] == 7).all()
    np.testing.assert_allclose(corners(boxed[8:24]), CORNERS, atol=2)


def test_a_centre_crop_takes_the_middle():
    image = noise(1, 64, 32)[0]
    np.testing.assert_array_equal(op.center_crop(32, 32)(image), image[:, 16:48])
    np.testing.assert_array_equal(op.center_crop(16, 16, fraction=0.5)(image), image[8:24, 24:40])


def test_a_resize_keeps_pixel_centres_in_place():
    ramp = np.tile(np.arange(0, 256, 2, dtype=np.uint8), (8, 1))
    np.testing.assert_allclose(op.resize(32, 4)(ramp)[0, 1:-1], ramp[0].reshape(32, 4).mean(axis=1)[1:-1], atol=1)


def test_colours_convert():
    image = quadrants()
    np.testing.assert_array_equal(op.color("bgr")(image), image[..., ::-1])
    np.testing.assert_allclose(op.color("gray")(image), image @ [0.299, 0.587, 0.114], atol=0.51)
    np.testing.assert_array_equal(op.color("rgb")(image[..., 0]), image[..., [0, 0, 0]])
    np.testing.assert_array_equal(op.color("rgb")(np.dstack([image, image[..., 0]])), image)


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-5), ("float16", 2e-3)])
@pytest.mark.parametrize("pixels", [np.uint8, np.float64])
def test_a_tensor_is_normalised(dtype, tolerance, pixels):
    image = noise(1)[0].astype(pixels)
    tensor = op.to_tensor(MEAN, STD, dtype=dtype)(image)
    assert (tensor.dtype, tensor.flags.c_contiguous) == (dtype, True)
    np.testing.assert_allclose(tensor, ((image / 255 - MEAN) / STD).transpose(2, 0, 1)[None], atol=tolerance)


@pytest.mark.parametrize(
    "make",
    [
        lambda: op.resize(0, 8),
        lambda: op.resize(10**6, 8),
        lambda: op.letterbox(8, 8, pad=300),
        lambda: op.center_crop(8, 8, fraction=0),
        lambda: op.color("hsv"),
        lambda: op.to_tensor(std=0),
        lambda: op.to_tensor(mean=[1, 2]),
        lambda: op.to_tensor(layout="chw"),
    ],
)
def test_a_bad_argument_is_refused(make):
    with pytest.raises(UserError):
        make()


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("clip") / "noise.mp4", noise(40))


@given(
    fit=st.sampled_from([op.resize, op.letterbox, op.center_crop]),
    size=st.sampled_from([(64, 48), (64, 64), (48, 48)]) | st.tuples(st.integers(1, 90), st.integers(1, 90)),
    color=st.sampled_from([None, "rgb", "bgr", "gray"]),
    color_first=st.booleans(),
    layout=st.sampled_from(["nchw", "nhwc"]),
    dtype=st.sampled_from(["float32", "float16", "uint8"]),
    from_array=st.booleans(),
)
def test_fusing_changes_nothing_but_rounding(clip, fit, size, color, color_first, layout, dtype, from_array):
    steps = [fit(*size), *([op.color(color)] if color else [])][:: -1 if color_first else 1]
    pipeline = op.seq(*steps, op.to_tensor(scale=1, layout=layout, dtype=dtype))
    assert len(pipeline.optimized().steps) == 1
    fused, unfused = (next(each.stream(noise(1) if from_array else clip)) for each in (pipeline.optimized(), pipeline))
    assert (fused.shape, fused.dtype) == (unfused.shape, unfused.dtype)
    np.testing.assert_allclose(fused.astype(float), unfused, atol=1.01 if color == "gray" else 0.6)
    assert 0 <= fused.min() <= fused.max() <= 255.001


@pytest.mark.parametrize("window", [1, 16])
def test_reused_buffers_never_reach_a_result(clip, tmp_path, engine, window):
    prepare = op.seq(op.letterbox(16, 16), op.to_tensor(MEAN, STD))
    expected = list(prepare.stream(clip, 1))
    for last in (op.load(write_echo(tmp_path / "echo.onnx")), op.device(lambda tensor: tensor)):
        results = list(op.seq(prepare, last).optimized().stream(clip, window))
        np.testing.assert_allclose(results, expected, atol=0.6 / 255 / min(STD))


def test_a_step_taken_out_of_an_optimized_pipeline_stops_reusing_its_buffer(clip, tmp_path):
    prepare, _ = op.seq(op.resize(16, 16), op.to_tensor(), op.load(write_echo(tmp_path / "m.onnx"))).optimized().steps
    first, second, *_ = prepare.stream(clip, 1)
    assert not np.shares_memory(first, second)


def test_a_plain_callable_gets_its_own_rgb_array_and_stops_fusion(clip):
    def blank(image):
        assert (image.shape, image.dtype, image.flags.c_contiguous) == ((48, 64, 3), np.uint8, True)
        image[:] = 255
        return image

    for steps in ([blank, op.resize(8, 8)], [op.resize(64, 48), blank]):
        np.testing.assert_allclose(list(op.seq(*steps, op.to_tensor()).optimized().stream(clip)), 1, atol=0.003)
