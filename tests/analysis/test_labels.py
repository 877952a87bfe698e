import csv
import io
import json
from pathlib import Path

from axsweep.analysis.labels import labels
from axsweep.records.series import series_of
from axsweep.report.sweep_table import sweep_table
from axsweep.report.table import WRITERS
from tests.store.builders import make_run

QUICK = make_run().settings


def written(format_name, *runs):
    WRITERS[format_name](sweep_table(runs), out := io.StringIO())
    return out.getvalue()


def column(key, *runs):
    return [row[key] for row in csv.DictReader(io.StringIO(written("csv", *runs)))]


def named(*runs):
    return list(labels(map(series_of, runs)).values())


def test_a_default_is_named_beside_the_value_that_differs_from_it():
    runs = make_run(), make_run(settings=QUICK | {"backend.threads": 2})
    assert column("backend.threads", *runs) == ["1", "2"]
    assert named(*runs) == [f"yunet on traffic cores=4 backend.threads={count}" for count in (1, 2)]


def test_a_setting_is_shown_though_the_model_already_tells_its_row_apart():
    runs = make_run(), make_run(model="big", settings=QUICK | {"backend.precision": "bf16"})
    assert "bf16" in written("table", *runs)
    assert named(*runs) == ["yunet on traffic cores=4", "big on traffic cores=4 backend.precision=bf16"]


def test_two_settings_that_move_together_are_both_shown():
    runs = make_run(), make_run(settings=QUICK | {"backend.threads": 2, "env.A": "x"})
    assert named(*runs)[1] == "yunet on traffic cores=4 backend.threads=2 env.A=x"


def test_what_follows_from_a_named_budget_is_left_to_programs():
    runs = make_run(), make_run(budget="standard", settings={"budget.seconds": 10.0})
    assert "budget." not in written("table", *runs)
    assert column("budget.iterations", *runs) == ["200", "1000"]


def test_an_included_setting_is_shown_even_where_only_its_row_has_that_budget(axsweep):
    one_frame = {"budget.frames": 1, "budget.iterations": 1, "budget.device_frames": 1}
    included = {"budget": "standard", "budget.warmup": 7, "cores": 1}
    Path("sweep.yaml").write_text(json.dumps({**one_frame, "matrix": {"cores": [1]}, "include": [included]}))
    done = axsweep("sweep=sweep.yaml")
    assert "budget.warmup" in done.stdout
    assert "budget.warmup=10" in done.stderr
    assert "budget.warmup" in axsweep("show").stdout
    assert "budget.seconds" not in done.stdout.replace("Raise budget.seconds", "")


def test_a_kind_whose_plug_in_is_missing_gets_no_other_kinds_defaults():
    gone = {"backend.kind": "gone"}
    runs = make_run(settings=gone), make_run(settings=gone | {"backend.threads": 2, "budget.warmup": 3})
    assert named(*runs)[0] == "yunet on traffic cores=4 backend.threads=default budget.warmup=10"
