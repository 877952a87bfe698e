"""Confirmation of a recipe that is really measured."""

from dataclasses import replace
from pathlib import Path

import pytest

from axsweep import run
from axsweep.store import locate, open_history
from axsweep.sweep.confirmation import Confirmation
from tests.gate.builders import nightly, rows, store, verdicts

RECIPE = """
import time
from axsweep.runtime import op

def track_objects(frame):
    time.sleep({seconds})
    return 0

def build_pipeline(model_path):
    return op.seq(op.device(lambda frame: frame), track_objects)
"""
BUDGET = ["budget.warmup=0", "budget.iterations=1", "budget.frames=2", "budget.device_frames=1"]


def sweep(axsweep, seconds, *words):
    Path("recipe.py").write_text(RECIPE.format(seconds=seconds))
    return axsweep("model=recipe.py", "cores=1", "track=nightly", *BUDGET, *words)


def six_fast_nights(axsweep):
    sweep(axsweep, 0.001)
    with open_history(locate(None)) as history:
        (real,) = history.records()
    # Copies make the history constant, and without readings no busy test host can excuse the fall.
    earlier = nightly([1] * 6, ending=1)
    store(
        [replace(real, id=n.id, sweep=n.sweep, started_at=n.started_at, readings={}, disturbance=None) for n in earlier]
    )
    axsweep("exclude", real.sweep, "--reason", "only a template")


def test_a_sweep_in_a_named_track_measures_its_own_suspects_again(axsweep):
    six_fast_nights(axsweep)
    assert "The table leaves out the 4 runs that measured suspects again" in sweep(axsweep, 0.1).stderr
    fps = verdicts(axsweep, expect=1)["fps"]
    assert (fps["verdict"], fps["stage"], fps["confirmations"]) == ("regressed", "track_objects", 4)


def test_resume_finishes_a_sweep_that_was_interrupted_while_it_confirmed(axsweep, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    six_fast_nights(axsweep)
    Path("recipe.py").write_text(RECIPE.format(seconds=0.1))
    monkeypatch.setattr(Confirmation, "ask", interrupt)
    with pytest.raises(KeyboardInterrupt):
        run("model=recipe.py", "cores=1", "track=nightly", *BUDGET)
    assert verdicts(axsweep, expect=1)["fps"]["confirmations"] == 0
    axsweep("resume")
    assert verdicts(axsweep, expect=1)["fps"]["confirmations"] == 4


def test_a_slowed_stage_is_measured_again_and_named_unless_the_inputs_have_changed(axsweep):
    six_fast_nights(axsweep)
    sweep(axsweep, 0.1, "confirm=false")

    Path("recipe.py").write_text(RECIPE.format(seconds=0.2))
    assert "recipe.py" in axsweep("check", "--confirm", expect=2).stderr
    Path("recipe.py").write_text(RECIPE.format(seconds=0.1))
    confirmed = verdicts(axsweep, "--confirm", expect=1)
    fps = confirmed["fps"]
    assert (fps["verdict"], fps["stage"], fps["confirmations"]) == ("regressed", "track_objects", 4)
    assert "recipe.sha256" in fps["changed"]
    assert verdicts(axsweep, expect=1) == confirmed
    assert rows(axsweep("show", "--format", "json"))[0]["runs"] == 5
