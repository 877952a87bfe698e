"""What real runs of recipes store about their output and the files that they used."""

import hashlib
import os

from tests.runtime.builders import write_conv
from tests.sweep.builders import BRIEF, GOOD, provenance, recipe, rows, write


def test_a_recipes_other_files_are_hashed_named_and_never_mixed(axsweep, place):
    place("second.onnx")
    helper = write("helper.py", "import yaml\nLEVEL = 1\n")
    recipe("a.py", f"import helper\nop.load('second' + '.on' + 'nx')\n{GOOD}")
    axsweep("model=a.py", "cores=1", *BRIEF)
    assert provenance("recipe.uses.helper.py") == [hashlib.sha256(helper.read_bytes()).hexdigest()]
    assert provenance("recipe.uses.second.onnx")
    assert provenance("version.yaml")
    helper.write_text("import yaml\nLEVEL = 2\n")
    assert "helper.py has changed" in axsweep("rerun", rows("select id from runs")[0][0]).stderr
    recipe("b.py", f"import helper\npathlib.Path('helper.py').write_text('LEVEL = 3')\n{GOOD}")
    assert "never mixes" in axsweep("model=a.py,b.py", "cores=1", *BRIEF, expect=3).stdout


def test_a_changed_module_second_model_or_package_is_named_as_a_cause(axsweep, monkeypatch, tmp_path):
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site-packages"), prepend=os.pathsep)
    write("site-packages/tracker.py", "")
    write("site-packages/tracker-1.dist-info/RECORD", "tracker.py,,\n")
    recipe("a.py", f"import helper, tracker\nop.load('second' + '.on' + 'nx')\n{GOOD}")
    for version in (1, 2):
        write("helper.py", "LEVEL = 1\n" * version)
        write_conv("second.onnx", seed=version)
        write("site-packages/tracker-1.dist-info/METADATA", f"Name: tracker\nVersion: {version}.0\n")
        axsweep("model=a.py", "cores=1", *BRIEF)
    said = axsweep("compare", "last~1", "last").stdout
    causes = ["recipe.uses.helper.py", "recipe.uses.second.onnx", "version.tracker 1.0 -> 2.0"]
    assert [cause for cause in causes if cause not in said] == []


def test_output_that_is_not_finite_fails_and_a_spawned_pool_works(axsweep):
    recipe("nan.py", "return op.device(lambda frame: frame * float('nan'))")
    pool = "import multiprocessing\npool = multiprocessing.get_context('spawn').Pool(1)\n"
    path = recipe("pool.py", f"{pool}return lambda frame: pool.apply(work, (0,))")
    path.write_text(f"{path.read_text()}def work(value):\n    return value\n")
    assert "mostly not finite" in axsweep("model=nan.py,pool.py", "cores=1", *BRIEF, expect=3).stdout
    assert rows("select model, status from runs order by model") == [("nan", "failed"), ("pool", "ok")]


def test_a_step_with_state_has_one_fingerprint_at_every_budget(axsweep):
    recipe("a.py", "seen = []\nreturn lambda frame: seen.append(0) or len(seen)")
    axsweep("model=a.py", "cores=1", "budget.warmup=0,2", "budget.frames=50", *BRIEF[1::2])
    assert len(set(provenance("output.fingerprint"))) == 1
