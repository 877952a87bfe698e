"""`reference=` in real sweeps."""

from pathlib import Path

import numpy as np
import pytest

import axsweep as api
from axsweep.errors import Faults
from tests.runtime.builders import noise, write_conv, write_video
from tests.sweep.builders import BRIEF, configs, recipe, rows, write

FINDS = """\
    import numpy as np
    with open("builds", "a") as log:
        print(model_path, file=log)
    return op.seq(op.device(lambda frame: frame.mean()), lambda _: np.array({boxes}, np.float32).reshape(-1, 6))"""


def sweep(*words):
    write_video("clip.mp4", noise(6))
    return api.run("video=clip.mp4", *BRIEF, *words, quiet=True)


def test_a_file_takes_the_points_steps_and_a_config_stands_as_written():
    write("conf/model/original.yaml", "path: original.onnx\npostprocess: {kind: top_k, k: 3}")
    own = ["model=int8.onnx", "model.preprocess.fit=letterbox", "model.postprocess.kind=top_k"]
    itself, file, named = (configs(*own, f"reference={word}")[0] for word in ("self", "f32.onnx", "original"))
    assert itself.reference_model == itself.model
    assert (Path(file.reference_model.path).name, file.reference_model.preprocess.fit) == ("f32.onnx", "letterbox")
    assert (named.reference_model.postprocess.k, named.reference_model.preprocess.fit) == (3, "resize")


@pytest.mark.parametrize(
    ("words", "fault"),
    [
        (["reference=dmeo"], "reference=dmeo: no such file, and no config of that name; did you mean demo?"),
        (["reference=a.onnx,b.onnx"], "reference takes one value"),
        (["model=whole.py", "reference=a.onnx"], "model.path, which this recipe has none of"),
        (["backend=voyager", "model=a.axe", "reference=self"], "reference needs axsweep's own pipeline"),
    ],
)
def test_a_reference_that_cannot_serve_is_refused(words, fault):
    with pytest.raises(Faults) as refusal:
        configs(*words)
    assert fault in str(refusal.value)


def test_a_reference_that_cannot_be_loaded_is_refused_before_any_run():
    write("broken.onnx", b"not a model")
    with pytest.raises(api.UserError, match=r"broken\.onnx: ONNX Runtime cannot load it"):
        sweep(f"model={write_conv('a.onnx')}", "reference=broken.onnx")


def test_agreement_is_stored_starts_no_series_and_is_measured_again_by_rerun():
    write_conv("a.onnx"), write_conv("other.onnx", seed=1)
    table = sweep("model=a.onnx,other.onnx", "backend=openvino", "reference=a.onnx")
    assert [row["agreement_pct"] for row in table] == [100, 0]
    assert api.rerun(table[1]["run"], quiet=True)[0]["agreement_pct"] == 0
    sweep("model=other.onnx", "backend=openvino")
    stored = rows("select series, agreement_pct from runs where model = 'other' and not excluded order by started_at")
    assert ([pct for _, pct in stored], len({series for series, _ in stored})) == ([0, 0, None], 1)
    assert api.show(table[1]["run"])[0]["provenance"]["reference.name"] == "a"


def test_a_reference_answers_once_for_each_video():
    recipe("finder.py", FINDS.format(boxes=[[0, 0, 9, 9, 0.9, 1]]))
    write("mine.bin", "mine"), write("theirs.bin", "theirs"), write_video("second.mp4", noise(4))
    words = ["model.recipe=finder.py", "model.path=mine.bin", "reference=theirs.bin", "cores=1,2"]
    assert [row["agreement_pct"] for row in sweep(*words, "video=clip.mp4,second.mp4")] == [100] * 4
    assert Path("builds").read_text().count("theirs.bin") == 2


def test_a_reference_that_finds_nothing_leaves_a_note_and_one_that_breaks_fails_the_run():
    recipe("finder.py", FINDS.format(boxes=[[0, 0, 9, 9, 0.9, 1]]))
    recipe("blind.py", FINDS.format(boxes=[]))
    table = sweep("model=finder.py", "reference=blind.py")
    assert (table[0]["agreement_pct"], table.exit_code) == (None, 0)
    assert "no agreement_pct: the reference finds nothing in" in str(table)

    recipe("blind.py", "raise RuntimeError('no weights')")
    table = sweep("model=finder.py", "reference=blind.py")
    assert (table.exit_code, "in the reference: RuntimeError: no weights" in str(table)) == (3, True)


def test_what_a_reference_inherited_is_masked_in_its_error(monkeypatch):
    monkeypatch.setenv("LAB_DOOR", "open sesame 42")
    recipe("finder.py"), recipe("leaky.py", "raise RuntimeError(os.environ['LAB_DOOR'])")
    sweep("model=finder.py", "reference=leaky.py")
    assert rows("select error from runs") == [("in the reference: RuntimeError: ***",)]


def test_the_frames_come_from_all_over_a_long_clip():
    write_video("fade.mp4", [np.full((48, 64, 3), level, np.uint8) for level in range(256)])
    classes = "import numpy as np\nreturn op.seq(op.device(lambda frame: np.array([frame.mean(), {}])), op.top_k())"
    recipe("right.py", classes.format(999)), recipe("wrong_late.py", classes.format(230))
    (row,) = sweep("model=wrong_late.py", "reference=right.py", "video=fade.mp4")
    assert 86 < row["agreement_pct"] < 94
