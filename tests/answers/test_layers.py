"""`layers=true`, and the layers that moved."""

from pathlib import Path

import pytest

import axsweep as api
from axsweep.analysis.layers import layer_moves
from axsweep.records.outcome import Layer
from benchmarks.layers import write_convolutions
from tests.gate.builders import nightly, noisy, store
from tests.store.builders import make_run
from tests.sweep.builders import BRIEF, recipe, rows


def layers(*times_ms):
    return [Layer(f"conv{number}", "Conv", time_ms) for number, time_ms in enumerate(times_ms, 1)]


def test_each_engine_fills_the_view_with_the_models_own_names():
    model = write_convolutions(Path("wide.onnx"), widened=4, side=48)
    table = api.run(*BRIEF, model=model, backend=["onnxruntime", "openvino"], layers=True, quiet=True)
    for row in table:
        found = dict(rows(f"select name, mean_ms from layers where run = '{row['run']}' and type like 'Conv%'"))
        assert (sorted(found), min(found.values()) > 0) == ([f"conv{number}" for number in range(1, 7)], True)
        assert "conv4" in str(api.show(row["run"])).partition("Slowest layers")[2]
    assert rows("select count(*) from series where settings like '%layers%'") == [(0,)]

    api.export(output="all.jsonl")
    api.import_("all.jsonl", db="copy.db")
    assert sorted(rows("select * from layers", "copy.db")) == sorted(rows("select * from layers"))


def test_a_recipe_with_no_engine_gets_a_note():
    table = api.run(*BRIEF, model=recipe("plain.py"), layers=True, quiet=True)
    assert (table.exit_code, "no layers: the recipe loads no model" in str(table)) == (0, True)


@pytest.mark.parametrize(
    ("after", "named"),
    [
        ((1, 1, 3, 1, 1), ["conv3"]),
        ((1.15, 1.15, 1.15, 1.15, 1.15), []),  # a slow host
        ((1.15, 2, 1.15, 1.15, 0.2), ["conv2", "conv5"]),
        ((1, 1, 1, 1, 1, 0.5), ["conv6"]),
    ],
)
def test_only_layers_that_moved_unlike_the_rest_are_named(after, named):
    moves = layer_moves([make_run(layers=layers(1, 1, 1, 1, 1))], [make_run(layers=layers(*after))])
    assert [move.name for move in moves] == named


def test_two_engines_layers_are_not_compared():
    other = make_run(layers=layers(5), provenance={"engine.name": "openvino"})
    assert layer_moves([make_run(layers=layers(1))], [other]) == []


def test_the_gate_and_compare_name_the_layer_that_slowed():
    usual = [{"fps": fps, "layers": layers(1, 1, 1, 1)} for fps in noisy(100, 8)]
    store(nightly([*usual, {"fps": 60, "device_ms": 9, "layers": layers(1, 4, 1, 1)}]))
    assert "Layers that moved, per frame: conv2 1 -> 4 ms." in str(api.check())
    assert [row["name"] for row in api.compare("last~1", "last") if row["kind"] == "layer"] == ["conv2"]
