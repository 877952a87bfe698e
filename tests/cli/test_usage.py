"""The command line as a whole."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from axsweep import __version__
from axsweep.cli import COMMANDS
from axsweep.config.keys import DEFAULTS
from axsweep.errors import suggestion
from tests.sweep.builders import write

DOCS = Path(__file__).parents[2] / "docs"


def test_help_lists_every_command_and_loads_nothing_heavy():
    done = subprocess.run([sys.executable, "-Ximporttime", "-m", "axsweep", "--help"], capture_output=True, text=True)
    assert all(f"\n  {name} " in done.stdout for name in COMMANDS)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert not imported & {"numpy", "sqlalchemy", "hydra", "onnxruntime", "av", "rich", "jinja2"}


def test_help_lists_commands_under_the_question_that_they_answer_with_no_summary_cut(axsweep):
    printed = axsweep("--help").stdout
    sections = {section.splitlines()[0]: section for section in printed.split("\n\n")}
    assert "\n  check " in sections["Did last night make it worse?"]
    assert "\n  capacity " in sections["How many cameras does this machine hold?"]
    assert "..." not in printed.partition("Options:")[2]


def test_every_command_and_key_is_documented():
    manual = "".join(path.read_text() for path in DOCS.glob("*.md"))
    assert [name for name in COMMANDS if f"axsweep {name}" not in manual] == []
    assert [key for key in DEFAULTS if f"`{key}" not in manual] == []


def test_version(axsweep):
    assert __version__ in axsweep("--version").stdout


def test_a_bug_keeps_its_traceback_and_does_not_exit_as_a_regression():
    script = "import axsweep.cli as c; c.cli.main = lambda **_: {}['rtsp://me:hunter2@camera']; c.main()"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, "Traceback" in done.stderr, "hunter2" in done.stderr) == (70, True, False)


def test_a_misspelt_command_is_not_a_sweep(axsweep):
    assert "did you mean check?" in axsweep("chekc", expect=2).stderr


def test_a_list_of_choices_is_whole_or_says_that_it_gives_the_nearest(axsweep):
    listed = axsweep("zzz", expect=2).stderr.partition("choose from ")[2]
    assert listed.strip().split(", ") == sorted(COMMANDS)
    advice = suggestion("zebra", [*(f"model_{number}" for number in range(99)), "zebra_crossing_detector"])
    assert advice.startswith("the nearest of 100 choices are zebra_crossing_detector, ")


def test_cfg_job_prints_each_point_from_a_config_dir_without_passwords(axsweep):
    write("mine/budget/long.yaml", "seconds: 99")
    words = ["budget=long", "--cfg", "job", "cores=1,2", "-cd", "mine", "db=postgresql://me:hunter2@127.0.0.1/x"]
    printed = axsweep(*words).stdout
    assert [(job["cores"], job["budget"]["seconds"]) for job in yaml.safe_load_all(printed)] == [(1, 99), (2, 99)]
    assert "hunter2" not in printed
    assert not Path("results").exists()


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("axsweep ch", ["check "]),
        ("axsweep -m cor", ["cores="]),
        ("axsweep budget=st", ["standard "]),
        ("axsweep plan cores=1 budget=quick,st", ["quick,standard "]),
        ("axsweep cores=1 budget.sec", ["budget.seconds="]),
        ("axsweep -m video=cl", ["clips/"]),
    ],
)
def test_bash_completes_commands_keys_configs_and_files(line, expected):
    write("clips/a.mp4", "x")
    write("bin/axsweep", f'#!/bin/sh\nexec "{sys.executable}" -m axsweep "$@"').chmod(0o755)
    script = (
        'eval "$(axsweep -sc install=bash)"; COMP_WORDBREAKS="= "; _axsweep axsweep; printf "%s\\n" "${COMPREPLY[@]}"'
    )
    env = os.environ | {"PATH": f"{Path('bin').absolute()}:{os.environ['PATH']}", "COMP_LINE": line, "COMP_POINT": "99"}
    assert subprocess.check_output(["bash", "-c", script], env=env, text=True).splitlines() == expected


def test_hydras_flags_choose_the_primary_config_and_what_is_printed(axsweep):
    write("mine/lab.yaml", "defaults: [axsweep, {override budget: long}, _self_]")
    write("mine/budget/long.yaml", "seconds: 99")
    sources = ["-cp", "mine", "-cn", "lab"]
    assert yaml.safe_load(axsweep(*sources, "--cfg", "job", "--resolve", "-p", "budget").stdout)["seconds"] == 99
    assert "budget/long" in axsweep(*sources, "--info", "defaults").stdout
    assert "long" in axsweep("plan", *sources).stdout
    assert "add --cfg job" in axsweep("-p", "budget", expect=2).stderr
    assert not Path("results").exists()
