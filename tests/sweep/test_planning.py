"""The plan: its checks, its series and its order."""

import hashlib
import json
import os
from pathlib import Path

import onnx
import pytest

from axsweep.errors import Faults
from axsweep.launchers import Machine
from axsweep.records.outcome import Outcome
from axsweep.records.run import timestamp
from axsweep.records.series import series_of
from axsweep.records.spec import settings_of
from axsweep.sweep.naming import with_names
from tests.sweep.builders import configs, planned, recipe, write


def series(*words):
    return list(
        {series_of(job.record(Machine("m"), timestamp(), Outcome())).id: None for job in planned(*words).jobs()}
    )


def test_every_fault_is_reported_at_once_and_nothing_is_written(axsweep, place):
    place("good.mp4", "good.onnx")
    write("empty.mp4", "")
    write("lfs.onnx", "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n")
    write("broken.py", "def build_pipeline(:")
    write("other.py", "x = 1")
    words = ["model=good.onnx,lfs.onnx,broken.py,other.py", "video=good.mp4,empty.mp4,gone.mp4", "cores=1,0", "budgt=1"]
    for command in ([], ["plan"]):
        said = axsweep(*command, *words, expect=2).stderr
        for part in (
            "empty.mp4",
            "gone.mp4: no such file",
            "Git LFS",
            "broken.py, line 1",
            "must define build_pipeline",
        ):
            assert part in said
        assert "cores must be a positive integer" in said
        assert "did you mean budget?" in said
    assert not Path("results").exists()


def test_a_model_that_cannot_be_fed_is_found_before_measuring(place):
    place("m.onnx")
    model = onnx.load("m.onnx")
    for size in model.graph.input[0].type.tensor_type.shape.dim[2:]:
        size.dim_param = "free"
    onnx.save(model, "m.onnx")
    with pytest.raises(Faults, match=r"^m\.onnx: .*model\.shape"):
        planned("model=m.onnx")
    assert planned("model=m.onnx", "model.shape=[1,3,64,64]").specs


def test_an_absent_device_is_found_before_measuring():
    with pytest.raises(Faults, match=r"(?i)rocm"):
        planned("backend.device=rocm")


def test_plan_lists_points_as_json(axsweep):
    listed = json.loads(axsweep("plan", "cores=1,4,4", "repeats=2", "--format", "json").stdout)
    assert [(row["model"], row["cores"], row["repeats"]) for row in listed] == [("demo", 1, 2), ("demo", 4, 2)]
    assert all(10 < row["expected_s"] < row["timeout_s"] for row in listed)


def test_the_hash_is_sha256sums_and_covers_a_side_file(place):
    place("m.onnx")
    (file,) = [file for path, file in planned("model=m.onnx").files.items() if path.endswith("m.onnx")]
    assert file.sha256 == hashlib.sha256(Path("m.onnx").read_bytes()).hexdigest()
    onnx.save(onnx.load("m.onnx"), "split.onnx", save_as_external_data=True, location="weights.bin")
    os.symlink("split.onnx", "link.onnx")
    file = planned("model=link.onnx").files[os.path.abspath("link.onnx")]
    assert file.change() is None
    write("weights.bin", Path("weights.bin").read_bytes()[:-1] + b"?")
    assert "link.onnx has changed" in file.change()


def test_a_named_model_keeps_its_series_in_a_new_folder_with_new_tags(place):
    place("0101/m.onnx", "0102/m.onnx")
    tonight = series("model=0102/m.onnx", "model.name=m", "tags.sdk=2", "repeats=3", "timeout=9", "backend.threads=1")
    assert tonight == series("model=0101/m.onnx", "model.name=m")


def test_every_setting_that_can_move_a_number_starts_a_series():
    words = ["cores=1,2", "backend.threads=1,2", "budget.seconds=1,2", "cpus=null,0", "env.A=1,2"]
    assert len(set(series(*words, "model.preprocess.fit=resize,letterbox"))) == 64


def test_settings_at_their_defaults_stay_out_of_a_series():
    assert planned("model.postprocess.kind=none", "~model.preprocess").specs[0].settings == {
        "budget.iterations": 200,
        "budget.latency_seconds": 1,
        "budget.seconds": 2,
        "budget.device_seconds": 1,
    }


def test_a_place_joins_the_name_only_where_nothing_else_tells_points_apart(place):
    place("v/a.mp4", "v/a.mkv", "v/b.mp4", "x/m.onnx", "y/m.onnx")
    assert [spec.point.video.name for spec in planned("video=v/*").specs] == ["v/a.mkv", "v/a.mp4", "v/b"]
    named = planned("model=x/m.onnx,y/m.onnx", "model.name=m").specs
    assert [spec.point.model.name for spec in named] == ["m@x/m.onnx", "m@y/m.onnx"]
    recipe("x/r.py")
    recipe("y/r.py")
    assert len(set(series("model=x/m.onnx", "model.recipe=x/r.py,y/r.py"))) == 2


def test_a_paced_clip_keeps_its_name_and_its_rate_is_a_setting():
    paced = configs("backend=voyager", "model=m.axe", "video=clip.mp4@29.97,clip.mp4@29.5")
    found = [
        (each.video.name, settings_of(each)["video.paced_fps"])
        for each in with_names([config.point for config in paced])
    ]
    assert found == [("clip", 29.97), ("clip", 29.5)]


def test_repeats_are_interleaved_forwards_and_backwards():
    jobs = list(planned("cores=1,2,3", "repeats=3").jobs())
    assert [job.spec.point.cores for job in jobs] == [1, 2, 3, 3, 2, 1, 1, 2, 3]
    assert [job.repeat for job in jobs] == [0, 0, 0, 1, 1, 1, 2, 2, 2]
    assert len({job.id for job in jobs}) == 9


def test_the_default_timeout_grows_with_the_budget():
    quick, standard = (point.timeout_s for point in planned("budget=quick,standard").specs)
    assert 60 < quick < standard < 600
