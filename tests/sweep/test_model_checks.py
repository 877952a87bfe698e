"""What planning finds out about a model before anything is measured."""

import json
import re

import numpy as np
import pytest
from onnx import helper

from axsweep.errors import Faults
from axsweep.records.model import Model, Postprocess
from axsweep.records.point import Budget, Point, Video
from axsweep.runtime.engines.ort import OrtEngine
from axsweep.sweep import checks
from axsweep.worker import native
from tests.runtime.builders import tensor_info, write_graph, write_video
from tests.runtime.head_examples import examples, write_head
from tests.sweep.builders import planned, write


def test_a_head_that_goes_wrong_only_on_the_videos_frames_is_refused():
    nodes = [
        helper.make_node("ReduceMean", ["x"], ["light"], keepdims=0),
        helper.make_node("Mul", ["row", "light"], ["y"]),
    ]
    row = np.float32([[[8, 8, 24, 24, 1.5, 0]] + [[0] * 6] * 9])  # its score passes 1 on a bright frame
    write_graph("m.onnx", nodes, [tensor_info("x", [1, 3, 32, 32])], [tensor_info("y", [1, 10, 6])], {"row": row})
    dark, bright = (np.full((32, 32, 3), level, np.uint8) for level in (100, 255))
    write_video("dark.mp4", [dark] * 30)
    write_video("dawn.mp4", [dark] * 20 + [bright] * 10)
    assert planned("model=m.onnx", "video=dark.mp4", "model.postprocess.kind=yolo").specs
    with pytest.raises(Faults, match=r"m.onnx: .*scores are not from 0 to 1"):
        planned("model=m.onnx", "video=dawn.mp4", "model.postprocess.kind=yolo")


def test_a_model_is_loaded_once_however_many_videos_and_windows_it_has(place, monkeypatch):
    place("m.onnx", "a.mp4", "b.mp4", "c.mp4")
    asked, run_worker = [], checks.run_worker
    monkeypatch.setattr(checks, "run_worker", lambda tasks, **more: asked.extend(tasks) or run_worker(tasks, **more))
    assert len(planned("model=m.onnx", "video=a.mp4,b.mp4,c.mp4", "cores=1,2,4").specs) == 9
    assert [task["point"]["video"]["path"][-5:] for task in asked if task["do"] == "check"] == ["a.mp4"]


def test_a_model_folder_and_an_idle_setting_are_refused(axsweep, place):
    place("export/model.onnx")
    assert "give the model file in it: export/model.onnx" in axsweep("plan", "model=export", expect=2).stderr
    assert "iou=0.5 has no effect" in axsweep("plan", "model.postprocess.iou=0.5", expect=2).stderr


@pytest.mark.parametrize("warmup", [0, 1])
def test_a_head_that_needs_no_nms_has_no_such_stage_and_its_trial_leaves_a_cold_run_cold(monkeypatch, warmup):
    used, run = [], OrtEngine.run
    monkeypatch.setattr(OrtEngine, "run", lambda engine, feed: used.append(engine) or run(engine, feed))
    model = Model(path=str(write_head("m.onnx", examples()["v10"].outputs)), postprocess=Postprocess("yolo"))
    budget = Budget(warmup=warmup, iterations=2, frames=4, device_frames=2)
    outcome = native.measure(
        Point(model, Video(path=str(write_video("a.mp4"))), budget=budget, cores=1), lambda _: None
    )
    stages = json.dumps(outcome.result)
    assert ("decode_yolo" in stages, "nms" in stages) == (True, False)
    assert (used[0] is used[1]) == bool(warmup)


def test_a_fault_keeps_its_files_path_when_the_sweep_starts_in_the_root_folder(monkeypatch):
    model = write("broken.onnx", "not a model").absolute()
    monkeypatch.chdir("/")
    with pytest.raises(Faults, match=re.escape(f"{model.relative_to('/')}: ONNX Runtime cannot load it")):
        planned(f"model={model}")
