"""How much of a reference's answers a pipeline reproduces."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from axsweep.runtime import op
from axsweep.runtime.answers import BOXES, MOST_VALUES, RAW, TOP_CLASS, Answers, agreement, answers_of

CAR = [10, 10, 50, 50, 0.9, 2]


def boxes(*frames):
    return Answers(BOXES, [[np.array(rows, np.float32).reshape(-1, 6)] for rows in frames])


def raw(*frames):
    return Answers(RAW, [[np.array(values, np.float32) for values in outputs] for outputs in frames])


def test_a_classifier_is_judged_by_its_top_class_alone():
    scores = [[0.9, 0.1, 0.0], [0.2, 0.7, 0.1], [0.1, 0.2, 0.7], [0.6, 0.3, 0.1]]
    reference = answers_of(op.seq(op.device(np.array), op.top_k()), scores)
    other = answers_of(op.seq(op.device(lambda row: np.array(row) * [9, 1, 1]), op.top_k()), scores)
    assert (reference.kind, agreement(other, reference).pct) == (TOP_CLASS, 50)


@pytest.mark.parametrize(
    ("found", "pct"),
    [
        ([CAR], 100),
        ([[20, 10, 60, 50, 0.3, 2]], 100),  # IoU 0.6, and the score doesn't matter
        ([[30, 10, 70, 50, 0.9, 2]], 0),  # IoU 0.33
        ([[10, 10, 50, 50, 0.9, 3]], 0),
        ([], 0),
        ([CAR, CAR], 200 / 3),  # a reference box is matched once
    ],
)
def test_boxes_are_judged_by_f1_at_half_overlap(found, pct):
    assert agreement(boxes(found, []), boxes([CAR], [])).pct == pytest.approx(pct)


def test_a_box_counts_only_in_its_own_frame():
    assert agreement(boxes([], [CAR]), boxes([CAR], [])).pct == 0


@given(st.lists(st.lists(st.tuples(*[st.integers(0, 9)] * 4, st.integers(0, 2)), max_size=6), min_size=1, max_size=4))
def test_any_boxes_agree_with_themselves(frames):
    answers = boxes([CAR], *([[x, y, x + w, y + h, 0.5, kind] for x, y, w, h, kind in rows] for rows in frames))
    assert agreement(answers, answers).pct == 100


def test_a_reference_that_finds_nothing_gives_no_figure():
    pct, note = agreement(boxes([CAR], []), boxes([], []))
    assert (pct, "finds nothing in 2 frames" in note) == (None, True)


def test_answers_of_two_kinds_give_no_figure():
    pct, note = agreement(raw([[1]]), boxes([CAR]))
    assert (pct, "postprocess.kind" in note) == (None, True)


@pytest.mark.parametrize(
    ("second_output", "pct"), [([1.09, 1.09], 100), ([1.11, 1.11], 0), ([1, np.nan], 0), ([1, 1, 1], 0)]
)
def test_every_raw_output_must_be_within_20_db_however_small(second_output, pct):
    assert agreement(raw([[1000, -np.inf], second_output]), raw([[1000, -np.inf], [1, 1]])).pct == pct


def test_raw_outputs_are_the_models_own_and_a_large_one_is_thinned(tmp_path):
    pipeline = op.seq(op.device(lambda level: [np.full((600, 600), level), np.ones(3)]), lambda outputs: "a label")
    answers_of(pipeline, [1.0, 2.0, 3.0], 2).save(tmp_path / "answers")
    kind, frames = Answers.load(tmp_path / "answers")
    assert (kind, [(large.size, large[0], small.size) for large, small in frames]) == (
        RAW,
        [(MOST_VALUES, level, 3) for level in (1, 2, 3)],
    )
