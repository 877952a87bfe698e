"""The cells of docs/notebook.md, on a real sweep."""

import re
from pathlib import Path

import pytest

PAGE = (Path(__file__).parents[2] / "docs/notebook.md").read_text()


def test_the_cells_run_in_order_and_agree_with_the_sweeps_table():
    names = {}
    for cell in re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL):
        exec(cell, names)
    points, spread, stage_ms = names["points"], names["spread"], names["stage_ms"]
    assert spread["count"].to_dict() == {1: 2, 4: 2}
    assert spread["median"].to_dict() == pytest.approx(points["fps"].to_dict())
    assert list(stage_ms.columns) == [1, 4]
    assert "source_pull" in stage_ms.index
    fps = names["change"].set_index("name").loc["fps"]
    assert fps["b"] / fps["a"] == pytest.approx(points.loc[4, "speedup"], rel=0.05)
