"""CUDA and TensorRT, against a stand-in for ONNX Runtime's GPU build."""

import os
from pathlib import Path

import pytest

from axsweep.runtime.engines.tensorrt import building_in
from tests.runtime.builders import write_conv, write_echo
from tests.sweep.builders import BRIEF, planned, provenance, recipe, rows, write


def put_on_path(monkeypatch, folder):
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")])))


@pytest.fixture
def sweep(axsweep, monkeypatch, tmp_path):
    put_on_path(monkeypatch, Path(__file__).parent / "stand_in_gpu")
    write_conv("m.onnx")
    cache = f"+backend.options.trt_engine_cache_path={tmp_path / 'engines'}"

    def run(device, *words, **options):
        own_cache = [cache] * (device == "tensorrt")
        return axsweep("model=m.onnx", f"backend.device={device}", *own_cache, *BRIEF, "cores=1", *words, **options)

    return run


def builds():
    return Path("builds.txt").read_text().split()


@pytest.mark.parametrize("words", [["model=m.onnx"], ["model=steps.py"]])
def test_the_cpu_build_over_the_gpu_build_is_named_with_its_repair(axsweep, monkeypatch, tmp_path, words):
    write("site/onnxruntime_gpu-1.30.0.dist-info/METADATA", "Name: onnxruntime-gpu\nVersion: 1.30.0\n")
    put_on_path(monkeypatch, tmp_path / "site")
    write_conv("m.onnx")
    recipe("steps.py")
    for said in (axsweep("plan", *words, "backend.device=cuda", expect=2).stderr, axsweep("doctor").stdout):
        assert "are both installed" in said
        assert "pip uninstall -y onnxruntime && " in said
        assert "pip install --force-reinstall --no-deps onnxruntime-gpu==1.30.0" in said


def test_cuda_from_pip_starts_and_its_precision_is_stated(sweep):
    sweep("cuda", "backend.precision=null,f32")
    sweep("cuda:1", "+env.GPU_CAPABILITY=7")
    assert provenance("engine.precision") == ["tf32", "f32", "f32"]
    assert provenance("engine.use_tf32") == ["0"]
    assert set(provenance("engine.device_name")) == {"Made-up GPU"}


@pytest.mark.parametrize(("warmup", "stalls"), [(2, False), (0, True)])
def test_a_wide_window_is_set_up_before_the_clocks_unless_the_run_is_wanted_cold(sweep, warmup, stalls):
    slow_at_first = ["+env.GPU_HANDLE_S=1.5", "+env.GPU_RUN_S=0.05"]
    sweep("cuda", *slow_at_first, "cores=8", "budget.frames=16", f"budget.warmup={warmup}")
    assert {slowest_ms > 1000 for (slowest_ms,) in rows("select loaded_p99_ms from runs")} == {stalls}


@pytest.mark.parametrize(
    ("device", "word", "message"),
    [
        ("cuda", "+env.GPU_NO_CUDA=1", "CUDAExecutionProvider failed to start"),
        ("cuda:2", "repeats=1", "has no GPU 2"),
        ("cuda:x", "repeats=1", "not the number of a GPU"),
        ("cuda", "backend.precision=f16", "own precision (tf32)"),
        ("tensorrt", "+env.GPU_TENSORRT=''", "needs TensorRT 10"),
    ],
)
def test_a_gpu_that_cannot_do_as_asked_is_refused_in_planning(sweep, device, word, message):
    assert message in sweep(device, word, expect=2).stderr


def test_tensorrt_builds_once_for_a_sweep_and_outside_the_timeout(sweep, monkeypatch):
    monkeypatch.setenv("GPU_BUILD_S", "9")
    sweep("tensorrt", "backend.precision=f16", "backend.threads=1,2", "timeout=8")
    assert (builds(), rows("select distinct status from runs")) == (["static"], [("ok",)])
    assert set(provenance("engine.precision")) == {"f16"}
    assert set(provenance("engine.trt_fp16_enable")) == {"True"}
    assert set(provenance("engine.nodes_left_on_cuda")) == {"1"}


def test_tensorrt_builds_again_when_anything_in_the_engine_changes(sweep, monkeypatch):
    sweep("tensorrt", "backend.precision=null,f16")
    write_conv("m.onnx", seed=1)
    sweep("tensorrt")
    monkeypatch.setenv("GPU_TENSORRT", "101000")
    sweep("tensorrt")
    write_echo("m.onnx", (1, 3, "height", "width"))
    sweep("tensorrt", "model.shape=[1,3,8,8],[1,3,16,16]")
    assert builds() == ["static"] * 4 + ["x:1x3x8x8", "x:1x3x16x16"]


def test_a_failed_build_is_the_runs_outcome(sweep):
    sweep("tensorrt", "backend.precision=f32", expect=3)
    [(error,)] = rows("select error from runs")
    assert error.startswith("while building the engine")
    assert "env.NVIDIA_TF32_OVERRIDE=0" in error


def test_what_an_interrupted_build_left_is_never_used(tmp_path):
    def interrupted():
        with building_in(folder):
            (folder / "half.engine").touch()
            raise KeyboardInterrupt

    folder = tmp_path / "cache" / "key"
    with pytest.raises(KeyboardInterrupt):
        interrupted()
    with building_in(folder):
        assert not list(folder.iterdir())
        (folder / "whole.engine").touch()
    with building_in(folder):
        assert (folder / "whole.engine").exists()


def test_a_job_has_time_for_the_build(sweep):
    specs = planned("model=m.onnx", "backend.device=cpu,tensorrt", "timeout=60").specs
    assert [spec.longest_s for spec in specs] == [60, 1860]
