import re
from pathlib import Path

import pytest

from axsweep.records.metrics import CATALOGUE
from axsweep.records.run import Counter, Mark
from axsweep.records.schema import UNITS_CHANGES
from axsweep.records.series import series_of
from axsweep.store import locate
from axsweep.store.filters import RUN_KEYS, SERIES_KEYS
from axsweep.store.importing import import_runs
from tests.store.builders import make_run, night

DOCS = Path(__file__).parents[2] / "docs"
MANUAL = (DOCS / "history.md").read_text()
RECIPES = dict(re.findall(r"^## (.*?)\n.*?```sql\n(.*?)```", (DOCS / "sql-recipes.md").read_text(), re.S | re.M))


def run_of(number, index, **fields):
    sweep = {"sweep": f"n{number}", "track": "nightly", "provenance": {"git.commit": f"c{number}"}}
    return make_run(id=f"n{number}.{index}", started_at=night(number, index), **sweep, **fields)


RUNS = [
    run_of(0, 0, fps=200.0, schema_version=1, host_ms=27.0, tags={"sdk": "1.9"}),
    run_of(1, 0, cores=1, fps=80.0, readings={"other_cpu_cores": 1.5}, sweep_planned=4),
    run_of(1, 1, fps=150.0, host_ms=4.0, counters=[Counter("gpu0", 0, "throughput", "GpuBusy", 80.0, "%")]),
    run_of(1, 2, model="resnet", status="crashed", error="SIGSEGV", settings={"backend.threads": 2}),
]
FIRST_ROWS = {
    "The newest sweep, fastest first": (2, ("yunet", "traffic", 4, 150, 40)),
    "One point over time, with its commit": (2, ("2026-03-01", 200, "c0")),
    "The largest falls from one sweep to the next": (1, ("yunet", 4, "n1", -25)),
    "Each series under each SDK release": (3, ("yunet", 1, "1.10", 80, 1)),
    "A metric that has no column in `runs`": (1, (night(1), 5.75, "ms")),
    "Where the time goes in the newest run": (5, ("infer", "device", 6, pytest.approx(4.2), pytest.approx(600 / 10.2))),
    "What differs between the last two runs of a point": (4, ("git.commit", "c0", "n0.0")),
    "Host time on both sides of the units change": (2, (1, 27, None)),
    "What broke": (1, ("resnet", "crashed", "SIGSEGV", 1, 0, night(1, 2))),
    "Unfinished sweeps": (1, ("n1", "bench-1", 3, 4)),
    "Runs that shared the host with something else": (1, ("n1.0", 1.5, 0, 0)),
    "A device counter in the throughput pass": (1, (4, "gpu0", 0, 80, "%")),
    "Series by a setting": (1, (series_of(RUNS[3]).id, "resnet", 4)),
}


def table_under(heading):
    section = MANUAL.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    rows = [line.strip("|").split("|") for line in section.splitlines() if line.startswith("|")][2:]
    return [tuple(cell.strip().strip("`").replace("\\", "") for cell in row) for row in rows]


def test_every_recipe_gives_the_right_answer(history):
    history.add_runs(RUNS)
    answers = {title: history.query(query)[1] for title, query in RECIPES.items()}
    assert {title: (len(rows), rows[0]) for title, rows in answers.items()} == FIRST_ROWS


def test_confirmations_and_excluded_runs_change_no_recipes_figures(history):
    history.add_runs(RUNS)
    expected = {title: history.query(query)[1] for title, query in RECIPES.items()}
    counters = [Counter("gpu0", 0, "throughput", "GpuBusy", 5.0, "%")]
    odd = {"sweep": "n1", "track": "nightly", "fps": 9.0, "host_ms": 99.0, "device_ms": 77.0, "counters": counters}
    crashed = {"model": "resnet", "status": "crashed", "error": "SIGSEGV", "settings": {"backend.threads": 2}}
    excluded = {"marks": [Mark("exclude", "a fan died", night(2))], "sweep": "n0"}
    history.add_runs(
        make_run(id=f"extra.{kind}.{point}", started_at=night(1, 3), **odd | why | fields)
        for kind, why in enumerate([{"confirmation": 1}, excluded])
        for point, fields in enumerate([{"cores": 1}, {"cores": 4}, crashed])
    )
    expected["What broke"] = [("resnet", "crashed", "SIGSEGV", 1, 1, night(1, 3))]
    assert {title: history.query(query)[1] for title, query in RECIPES.items()} == expected


def test_the_counter_recipe_knows_the_name_that_newer_gpus_use(history):
    history.add_runs([run_of(0, 0, counters=[Counter("gpu0", 0, "throughput", "GPU_BUSY", 70.0, "%")])])
    assert history.query(RECIPES["A device counter in the throughput pass"])[1] == [(4, "gpu0", 0, 70, "%")]


def test_the_manual_lists_the_catalogue():
    assert table_under("Metrics") == [tuple(cell or "" for cell in metric) for metric in CATALOGUE.values()]


def test_the_manual_lists_every_units_change():
    assert {row[1:] for row in table_under("Units changes")} == {(c.old_metric, c.new_metric) for c in UNITS_CHANGES}


def test_the_manual_lists_the_columns_of_each_view(history):
    for name, _, columns in table_under("SQL names"):
        assert history.query(f"select * from {name}")[0] == columns.split()


def test_the_manual_lists_every_filter():
    listed = {word for keys, _ in table_under("Filters") for word in re.findall(r"\w+", keys)}
    assert listed >= {*RUN_KEYS, *SERIES_KEYS}


def test_the_manuals_least_line_can_be_imported():
    Path("line.json").write_text(re.search(r"```json\n(.*?)```", MANUAL, re.S)[1])
    assert import_runs(locate("a.db"), ["line.json"], {}).added == 1
