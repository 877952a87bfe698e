"""What a whole run makes of a damaged or a joined video, and of a model that gives no numbers."""

from pathlib import Path

import numpy as np
from onnx import helper

from tests.runtime.builders import noise, tensor_info, write_graph, write_video
from tests.sweep.builders import BRIEF, recipe, rows


def test_frames_lost_in_silence_make_a_run_partial_and_joined_segments_do_not(axsweep):
    damaged = write_video(Path("damaged.webm"), noise(60, 128, 96), "libvpx", options={"g": "5", "b": "2M"})
    content = bytearray(damaged.read_bytes())
    start, length = len(content) // 2, len(content) // 8
    content[start : start + length] = bytes(length)
    damaged.write_bytes(content)
    segments = [write_video(Path(f"{at}.ts"), noise(11), times=range(at, at + 11)) for at in (0, 11, 22)]
    Path("joined.ts").write_bytes(b"".join(path.read_bytes() for path in segments))
    axsweep(f"model={recipe('a.py')}", "video=damaged.webm,joined.ts", *BRIEF, "budget.frames=100", expect=3)
    assert set(rows("select video, status from runs")) == {("damaged", "partial"), ("joined", "ok")}


def test_a_model_whose_output_is_not_a_number_fails(axsweep):
    nodes = [helper.make_node("Mul", ["x", "nan"], ["y"])]
    ends = [tensor_info("x", [1, 3, 8, 8])], [tensor_info("y", [1, 3, 8, 8])]
    write_graph("nan.onnx", nodes, *ends, {"nan": np.array(np.nan, np.float32)})
    assert "mostly not finite" in axsweep("model=nan.onnx", "cores=1", *BRIEF, expect=3).stdout
    assert rows("select status, fps from runs") == [("failed", None)]
