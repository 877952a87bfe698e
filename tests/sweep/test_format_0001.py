"""An unfinished sweep as release 0.1.0 left it. The files are its own output, less the host's paths and names."""

import json
import shutil
from pathlib import Path

import pytest

from axsweep.host.machine import cpu_count, cpu_model, host_name
from tests.sweep.builders import DB, rows, write

FIXTURES = Path(__file__).parent / "format_0001"
WORDS = [
    *("model=steps.py", "video=still.ppm", "env.PART=first,second", "backend=onnxruntime,openvino", "cores=2"),
    *("track=nightly", "machine=rig", "budget.frames=3", "budget.iterations=2", "budget.device_frames=2"),
]


def on_this_host(name):
    text = (FIXTURES / name).read_text()
    for mark, value in {"FOLDER": Path.cwd(), "HOST": host_name(), "CPU": cpu_model(), "CPUS": cpu_count()}.items():
        text = text.replace(f"@{mark}@", str(value))
    return text


@pytest.fixture
def old_runs():
    """A history of revision 0001. Its spool holds the plan of eight runs, and the records of the first two."""
    for name in ("steps.py", "still.ppm"):
        shutil.copy(FIXTURES / name, name)
    write(DB, (Path(__file__).parents[1] / "store/revisions/0001.db").read_bytes())
    runs = [json.loads(line) for line in on_this_host("export.jsonl").splitlines()]
    write(f"{DB}.spool/{runs[0]['sweep']}.plan.jsonl", on_this_host("plan.jsonl"))
    for run in runs:
        del run["sweep_elapsed_s"]
        write(f"{DB}.spool/{run['id']}.run.json", json.dumps(run))
    return runs


def runs_in_each_series():
    query = "select count(*) from runs where machine = 'rig' and status = 'ok' and confirmation = 0 group by series"
    return sorted(count for (count,) in rows(query))


def test_it_is_resumed_and_its_series_go_on(axsweep, old_runs):
    assert "6 runs to make" in axsweep("resume").stderr
    assert runs_in_each_series() == [2, 2, 2, 2]
    tagged = "select count(*) from provenance join runs on run = id where machine = 'rig' and name = 'tags.sdk'"
    assert rows(tagged) == [(8,)]
    axsweep(*WORDS)
    assert runs_in_each_series() == [3, 3, 3, 3]


def test_its_runs_can_be_rerun(axsweep, old_runs):
    assert "are the same" in axsweep("rerun", old_runs[1]["id"], "track=nightly").stderr
    assert runs_in_each_series() == [1, 2]
