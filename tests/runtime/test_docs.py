import dataclasses
import re
from pathlib import Path

import pytest

from axsweep.bench import benchmark_pipeline
from axsweep.records.model import Model
from axsweep.records.typed import flatten, plain
from axsweep.runtime import op
from tests.runtime.builders import write_echo, write_video

MEASUREMENT, PIPELINES, CASCADES = (
    (Path(__file__).parents[2] / "docs" / f"{name}.md").read_text(encoding="utf-8")
    for name in ("measurement", "pipelines", "cascades")
)


@pytest.mark.parametrize("example", re.findall(r"```python\n(.*?)```", MEASUREMENT + PIPELINES + CASCADES, re.DOTALL))
def test_each_example_runs(example, capsys):
    write_echo("model.onnx", [1, 3, "height", "width"])
    write_echo("classifier.onnx", ["batch", 3, 224, 224])
    write_video("clip.mp4")
    exec(re.sub(r"seconds=\d", "seconds=0.05", example), names := {})
    assert names["build_pipeline"]("model.onnx").optimized() if "build_pipeline" in names else capsys.readouterr().out


def test_every_key_field_and_operator_is_documented():
    result = benchmark_pipeline(op.device(len), write_video("clip.mp4"), device_frames=1)
    keys = [key.split(".")[-1] for key in flatten(dataclasses.asdict(result))]
    assert [key for key in keys if not re.search(rf"[` ]{key}[` ]", MEASUREMENT)] == []
    fields = [key.split(".")[-1] for key in flatten(plain(Model()))]
    assert [field for field in fields if not re.search(rf"[`.]{field}`", PIPELINES)] == []
    operators = [name for name, value in vars(op).items() if getattr(value, "__module__", "") == op.__name__]
    assert [name for name in operators if name[0] != "_" and f"`op.{name}(" not in PIPELINES + CASCADES] == []
