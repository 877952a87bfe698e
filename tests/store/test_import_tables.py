import csv
import io
import random
from datetime import date, timedelta
from pathlib import Path

import pytest

import axsweep as api
from axsweep.records.run import Mark
from axsweep.records.schema import metrics_of
from tests.store.builders import make_run, night
from tests.store.databases import store, stored

GIVEN = {"machine": "board", "video": "traffic", "schema_version": 2, "db": "a.db", "quiet": True}
CLEAN = "started_at,model,cores,fps\n2026-12-01,a,4,1099.5\n2026-12-13,a,4,1100\n"
READ = [("2026-12-01T00:00", "a", 4, 1099.5), ("2026-12-13T00:00", "a", 4, 1100)]


def load(text, **options):
    Path("table.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return api.import_("table.csv", **GIVEN | options)


def read():
    return [(run.started_at[:16], run.model, run.cores, metrics_of(run).get("fps")) for run in stored("a.db")]


def dated(first, second):
    return CLEAN.replace("2026-12-01", f'"{first}"').replace("2026-12-13", f'"{second}"')


def test_a_teams_table_becomes_a_sweep_a_night_and_importing_twice_adds_nothing(axsweep):
    rows = [f"2026-12-{day},{model},4,99.{day},37.3,1.10,3.5" for day in (13, 14) for model in "ab"]
    text = "\n".join(["Date,Model,Cores,FPS,host_ms,SDK,Load (ms)", *rows])
    words = ["import", "-", "machine=m", "video=v", "--db", "a.db"]
    refused = axsweep(*words, input=text, expect=2).stderr
    assert "--column Date=started_at" in refused
    assert "--column SDK=tags.sdk" in refused
    words += ["--column", "Date=started_at", "--column", "sdk=tags.sdk"]
    assert "--schema-version" in axsweep(*words, input=text, expect=2).stderr
    assert "Imported 4 runs" in axsweep(*words, "--schema-version", "1", input=text).stderr
    assert "Imported 0 runs" in axsweep(*words, "--schema-version", "1", input=text).stderr
    runs = stored("a.db")
    assert len({run.sweep for run in runs}) == 2
    assert (metrics_of(runs[0]), runs[0].tags) == (
        {"fps": 99.13, "serial_host_ms": 37.3, "load_ms": 3.5},
        {"sdk": "1.10"},
    )


SAVED = {
    "semicolons": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "thousands": CLEAN.replace("1099.5", '"1,099.5"').replace("1100", '"1,100"'),
    "German": "Started at;Model;Cores;FPS\n01.12.2026;a;4,0;1.099,5\n13.12.2026;a;4,0;1.100\n",
    "French": "started_at;model;cores;fps\n01/12/2026;a;4;1\u202f099,5\n13/12/2026;a;4;1\u202f100\n",
    "title and empty rows": "[Nightly] results,,,\n,,,\n" + CLEAN.replace("5\n", "5\n\n,,,\n"),
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "joined": CLEAN.replace("5\n", "5\nstarted_at,model,cores,fps\n"),
    "units": CLEAN.replace("1100", "1.1E+03 fps"),
    "American": dated("12/1/2026", "12/13/2026"),
    "short American": dated("12/1/26", "12/13/26"),
    "month names": dated("1-Dec-26", "Sunday, December 13, 2026"),
    "midnight": dated("2026/12/01 00:00", "2026/12/13 00:00"),
    "zones": dated("1 Dec 2026 01:00 GMT+1", "2026-12-12T19:00-05:00"),
}


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_a_table_reads_alike_however_it_was_saved(text):
    load(text)
    assert read() == READ
    assert load(CLEAN) == 0


@pytest.mark.parametrize("seed", range(8))
def test_random_tables_come_back_in_any_locale(seed):
    rng = random.Random(seed)
    days = [date(2026, 1, 1) + timedelta(n) for n in sorted(rng.sample(range(365), 20))]
    rates = [round(10 ** rng.uniform(-1, 7), 2) for _ in days]
    marks = str.maketrans(",.", rng.choice([",.", ".,", " ,", "'."]))
    spelling = rng.choice(["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y", "%Y%m%d"])
    writer = csv.writer(text := io.StringIO(), delimiter=rng.choice(",;\t"))
    writer.writerow(["started_at", "fps"])
    writer.writerows((f"{day:{spelling}}", f"{fps:,}".translate(marks)) for day, fps in zip(days, rates, strict=True))
    load(text.getvalue(), model="a", cores=1)
    assert read() == [(f"{day}T00:00", "a", 1, fps) for day, fps in zip(days, rates, strict=True)]


@pytest.mark.parametrize(
    ("text", "message", "option", "first"),
    [
        (
            dated("01/12/2026", "02/12/2026"),
            "01/12/2026 may be 2026-12-01 .* or 2026-01-12",
            {"date_order": "dmy"},
            READ[0],
        ),
        (CLEAN.replace("1099.5", '"1,099"'), "1,099 may be 1099 .* or 1.099", {"decimal": "."}, (*READ[0][:3], 1099)),
        (
            CLEAN.replace(",", ";").replace("1099.5", "1.099"),
            "1.099 may be 1.099 .* or 1099",
            {"decimal": ","},
            (*READ[0][:3], 1099),
        ),
        (dated("2026-12-01 01:00", "2026-12-13"), "no time zone", {"timezone": "Europe/Amsterdam"}, READ[0]),
    ],
)
def test_what_can_be_read_in_two_ways_needs_an_option(text, message, option, first):
    with pytest.raises(
        api.UserError, match=f"table.csv, line 2: .*{message}.*--{next(iter(option)).replace('_', '-')}"
    ):
        load(text)
    load(text, **option)
    assert read()[0] == first


FAULTS = {
    "unquoted decimal comma": (CLEAN.replace(".", ","), "line 2: it has 5 cells"),
    "short row": (CLEAN.replace(",1100", ""), "line 3: it has 3 cells"),
    "merged cell": (CLEAN.replace("4,1100", ",1100"), "line 3: cores is missing"),
    "text": (CLEAN.replace("1100", "11 ms"), "line 3: fps must be a number"),
    "placeholder": (CLEAN.replace("1100", "-1"), "line 3: fps is -1"),
    "overflow": (CLEAN.replace("1100", "1e999"), "line 3: fps is too large"),
    "two orders": (dated("13/12/2026", "12/14/2026"), "line 3: '12/14/2026' isn't a whole date in the order dmy"),
    "no year": (dated("1 Dec", "13 Dec"), "line 2: '1 Dec' isn't a whole date"),
    "count of days": (dated("46357", "46369"), "line 2: '46357' isn't a whole date"),
    "zone abbreviation": (dated("1 Dec 2026 02:00 CST", ""), "line 2: .* isn't a whole date"),
    "column twice": (CLEAN.replace("cores", "FPS"), "line 1: the columns FPS and fps"),
    "no heading": (CLEAN.replace("cores", ""), "line 1: unknown column column 3"),
    "other schema": (CLEAN.replace("fps", "serial_host_ms"), "line 2: .* schema 2 has no serial_host_ms"),
    "open quote": (CLEAN.replace("1100", '"1100'), "line 3: it isn't valid CSV"),
    "not UTF-8": (CLEAN.replace("13,a", "13,\xe9").encode("cp1252"), "line 3: .* CSV UTF-8"),
    "no header": (CLEAN.partition("\n")[2], "line 1: it is neither JSON nor a table"),
}


@pytest.mark.parametrize(("text", "message"), FAULTS.values(), ids=FAULTS)
def test_a_fault_is_named_with_its_line_and_nothing_is_imported(text, message):
    with pytest.raises(api.UserError, match=f"table.csv, {message}"):
        load(text)
    assert not Path("a.db").exists()


def test_a_column_is_left_out_only_on_request_and_an_empty_cell_is_no_zero():
    text = "started_at,model,cores,Speed,Notes\n2026-12-01,a,null,n/a,fan died\n"
    with pytest.raises(api.UserError, match="unknown column Notes"):
        load(text, columns={"Speed": "fps"})
    load(text, columns={"Speed": "fps", "Notes": None})
    assert read() == [("2026-12-01T00:00", "a", None, None)]


def test_the_csv_of_runs_reads_back_and_keeps_its_series_apart(axsweep):
    runs = [
        make_run(id="a", model="=a,b", cores=None, marks=[Mark("exclude", "a fan died", night(1))]),
        make_run(id="b", confirmation=1, settings={"backend.threads": 1}, marks=[Mark("accept", "new", night(1))]),
        make_run(id="c", settings={"backend.threads": 2}, schema_version=1),
        make_run(id="d", status="crashed", error='-11: "SIGSEGV"\nat 0'),
        make_run(id="e", producer="voyager", disturbance="the host was busy"),
        make_run(id="f", producer="voyager", replaces="e"),
    ]
    store("source.db", *runs)
    query = "select * from runs order by id"
    axsweep("import", "-", "--db", "a.db", input=axsweep("sql", query, "--db", "source.db", "--format", "csv").stdout)
    before, after = (list(api.sql(query, db=db)) for db in ("source.db", "a.db"))
    assert len({row.pop("series") for row in after}) == len({row.pop("series") for row in before}) == 5
    assert after == before
