"""The Python API as docs/python.md shows it, on real sweeps."""

import inspect
import json
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import axsweep as api
from axsweep.cli import COMMANDS
from tests.sweep.builders import BRIEF, recipe

MANUAL = (Path(__file__).parents[2] / "docs/python.md").read_text()


def test_the_examples_run_in_order(axsweep):
    names = {}
    for example in re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL):
        exec(example, names)
    assert list(names["frame"]["cores"]) == [1, 4]
    assert list(names["runs"]) == json.loads(axsweep("show", "--format", "json").stdout)
    assert Path("nightly.html").stat().st_size > 100_000


def test_every_command_has_a_function_and_every_keyword_is_documented():
    renamed = {"report": "write_report", "import": "import_"}
    for name in [*(renamed.get(command, command) for command in COMMANDS), "show_config"]:
        assert f"`{name}(" in MANUAL
        parameters = inspect.signature(getattr(api, name)).parameters.values()
        assert [
            each.name for each in parameters if each.kind is each.KEYWORD_ONLY and f"`{each.name}" not in MANUAL
        ] == []


def test_a_sweep_from_a_thread_is_quiet_on_request_and_reports_a_broken_run(capfd):
    recipe("good.py")
    recipe("bad.py", "raise RuntimeError('no such layer')")
    db, models = Path("lab.db"), [Path("good.py"), Path("bad.py")]
    with ThreadPoolExecutor() as pool:
        runs = pool.submit(api.run, *BRIEF, model=models, cores=1, db=db, quiet=True).result()
    assert ([row["status"] for row in runs], runs.exit_code) == (["ok", "failed"], 3)
    assert capfd.readouterr() == ("", "")

    again = api.rerun(runs[0]["run"], repeats=2, db=db)
    assert ([row["runs"] for row in again], again.exit_code) == ([2], 0)
    printed = capfd.readouterr()
    assert (printed.out, "[2/2]" in printed.err) == ("", True)
    assert len(api.resume(db=db)) == 0
