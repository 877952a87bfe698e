"""The recipes of docs/nightly.md, run by a shell as cron and a CI runner would run them."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

import axsweep as api
from tests.gate.builders import nightly, store
from tests.sweep.builders import BRIEF, recipe

MANUAL = (Path(__file__).parents[2] / "docs/nightly.md").read_text()
NIGHT, BACKUP = (line.split(maxsplit=5)[5] for line in re.search(r"```cron\n(.*?)```", MANUAL, re.S)[1].splitlines())
JOB = yaml.safe_load(re.search(r"```yaml\n(.*?)```", MANUAL, re.S)[1])["jobs"]["bench"]


@pytest.fixture
def shell():
    """Runs a recipe's text with this folder for its paths, after setting up a brief nightly sweep."""
    recipe("steps.py")
    Path("conf/sweep").mkdir(parents=True)
    Path("conf/sweep/nightly.yaml").write_text("\n".join(["model: steps.py", "cores: 1", *BRIEF]).replace("=", ": "))
    Path(".venv/bin").mkdir(parents=True)
    Path(".venv/bin/axsweep").write_text(f'#!/bin/sh\nexec {sys.executable} -m axsweep "$@"\n')
    Path(".venv/bin/axsweep").chmod(0o755)

    def run(text, *options, **variables):
        here = text.replace("/srv/bench", os.getcwd()).replace("/mnt/backup", f"{os.getcwd()}/backup")
        env = os.environ | {"PATH": f"{os.getcwd()}/.venv/bin:{os.environ['PATH']}"} | variables
        return subprocess.run(["sh", *options, "-c", here], env=env, capture_output=True, text=True, timeout=300)

    return run


def sweeps(db):
    return len(api.sql("select * from sweeps", db=db))


def test_cron_mails_only_a_night_that_is_not_green_and_the_backup_only_grows(shell):
    assert "no baseline" in shell(NIGHT).stdout
    point = {key: api.show("last")[0][key] for key in ("machine", "model", "video", "cores")}
    unknown = {"cpu_model": None, "cpu_count": None, "backend": None, "settings": {}, "readings": {}}
    store(
        nightly([{"result": {"throughput": {"fps": 0.01}, "latency": {"p50": 1e5}}}] * 6, ending=1, **point, **unknown)
    )
    api.link("backend=null", "track=nightly", reason="a past that any host beats")
    assert shell(NIGHT).stdout == ""

    Path("steps.py").write_text("def build_pipeline(:\n")
    assert "Refused: " in shell(NIGHT).stdout
    assert api.check().exit_code == 3

    assert (shell(BACKUP).stdout, sweeps("backup/axsweep.db")) == ("", 8)
    shutil.rmtree("results")
    assert "Refused: " in shell(NIGHT).stdout
    assert (shell(BACKUP).stdout, sweeps("backup/axsweep.db")) == ("", 8)


def test_the_workflow_never_starts_an_empty_history_and_fails_with_its_sweep(shell):
    guard, measure, back_up = (step["run"] for step in JOB["steps"] if "axsweep" in step.get("run", ""))
    variables = {"AXSWEEP_DB": "kept.db", "TRACK": "nightly", "GITHUB_STEP_SUMMARY": "summary.md"}
    assert [shell(step, "-e", **variables).returncode for step in (guard, back_up)] == [2, 2]
    assert not Path("kept.db").exists()

    api.run("sweep=nightly", "machine=ci", db="kept.db")
    assert [shell(step, "-e", **variables).returncode for step in (guard, measure, back_up)] == [0, 4, 0]
    assert sweeps("backup/axsweep.db") == 2
    Path("steps.py").unlink()
    assert shell(measure, "-e", **variables).returncode == 3
    assert "steps.py" in Path("summary.md").read_text()
