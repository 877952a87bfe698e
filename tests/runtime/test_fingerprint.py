from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from axsweep.records.fingerprint import same_output
from axsweep.records.point import Backend
from axsweep.runtime import engines, op
from axsweep.runtime.fingerprint import sketch_outputs
from tests.runtime.builders import configured, fingerprint, noise, write_conv, write_video


def of(value):
    return fingerprint(lambda _: value, [0])


@dataclass
class Detection:
    label: str
    score: float


@given(st.integers(0, 1000), st.integers(2, 3000), st.sampled_from([1e-2, 1, 300]), st.sampled_from([0, 1, 10]))
def test_rounding_is_ignored_and_a_change_is_not(seed, size, scale, offset):
    values, other = (np.random.default_rng(seed).standard_normal((2, size)) + offset) * scale
    assert same_output(of(values), of(values.astype(np.float16)))
    for changed in (other, values * 0, values * 1.2, values[:-1], np.append(values[1:], np.nan)):
        assert not same_output(of(values), of(changed))


def test_the_same_values_in_other_places_are_a_change():
    values = np.arange(100.0)
    assert not same_output(of(values), of(values[::-1]))


def test_a_broken_model_shows_behind_empty_detections(tmp_path):
    clip = write_video(tmp_path / "a.mp4", noise(2))
    pipelines = (op.seq(configured(write_conv(tmp_path / "m.onnx", seed)), lambda _: []) for seed in (0, 0, 1))
    first, again, other = (fingerprint(pipeline, clip) for pipeline in pipelines)
    assert first == again
    assert not same_output(first, other)


def test_fusing_and_the_engine_leave_it_the_same(tmp_path):
    clip, model = write_video(tmp_path / "a.mp4"), write_conv(tmp_path / "m.onnx")
    unfused = fingerprint(configured(model), clip)
    with engines.using(Backend("openvino")):
        assert same_output(unfused, fingerprint(configured(model).optimized(), clip))


@pytest.mark.parametrize(
    ("value", "alike", "different"),
    [
        ([Detection("cat", 0.5)], [Detection("cat", 0.50001)], [Detection("dog", 0.5)]),
        ({"a": 1, "b": np.ones(3)}, {"b": np.ones(3), "a": 1}, {"a": 2, "b": np.ones(3)}),
        ([np.ones(2)] * 500, [np.ones(2)] * 500, [np.ones(2)] * 501),
        (object(), object(), None),
        (np.array(["cat"]), np.array(["cat"]), np.array(["dog"])),
        (np.array([np.inf, 1e300]), np.array([np.inf, 1e300]), np.zeros(2)),
    ],
)
def test_any_result_has_a_short_fingerprint(value, alike, different):
    assert same_output(of(value), of(alike))
    assert not same_output(of(value), of(different))
    assert len(of(value)) < 1000


def test_a_result_that_contains_itself_is_sketched():
    loop = [1.0]
    loop += [loop] * 100
    assert of(loop) == of([1.0])


@pytest.mark.parametrize("changed", [range(1), range(1, 80), range(30, 40), range(70, 80)])
def test_a_change_anywhere_in_the_clip_shows(changed):
    def output(frame):
        return np.random.default_rng(frame).standard_normal(500)

    broken = fingerprint(lambda frame: output(frame) * (frame not in changed), range(80))
    assert not same_output(fingerprint(output, range(80)), broken)


def test_a_fingerprint_of_the_first_frame_alone_is_never_a_change():
    released = "1x100:0.67:-10,100,11,-54,169,132,65,118"
    assert same_output(released, of(np.ones(3)))
    assert same_output(of(np.ones(3)), released)
    assert not same_output(released, released.replace("-54", "54"))


def filled(shape, where, value):
    array = np.ones(shape, np.float32)
    array[where] = value
    return array


@pytest.mark.parametrize(
    ("output", "broken"),
    [
        (filled((1, 1000), np.s_[:], np.nan), True),
        (filled((1, 1000), np.s_[:], -np.inf), True),
        (filled((1, 1000), np.s_[:, 100:], np.nan), True),
        (filled((1, 84, 100), np.s_[..., 10:], np.inf), True),
        ({"score": float("nan")}, True),
        (filled((1, 1000), np.s_[:, 5:], -np.inf), False),
        (filled((1, 1000), np.s_[:, :5], np.nan), False),
        (filled((1, 300, 6), np.s_[:, 2:], np.nan), False),
        (np.zeros((0, 6)), False),
    ],
)
def test_an_output_that_is_mostly_not_finite_is_a_fault_but_masks_and_padding_are_not(output, broken):
    def infer(_):
        return output

    fault = sketch_outputs(op.seq(op.device(infer), lambda _: float("nan")), [0]).fault
    assert "step infer is mostly not finite" in fault if broken else fault is None


@given(st.text(), st.text())
def test_other_text_equals_only_itself(a, b):
    assert same_output(a, b) == (a.split() == b.split() == [] or a == b)
