"""Planted secrets reach the run that needs them, and no history, spool, export, JUnit file, report or terminal."""

import base64
import json
import os
import random
import re
import sqlite3
import string
import zlib
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

import axsweep as api
from axsweep.errors import UserError
from axsweep.launchers.passwords import VARIABLE, reveal
from axsweep.records.redact import Redactor
from axsweep.records.series import series_of
from axsweep.store import locate, open_history
from axsweep.store.spool import Spool
from tests.store.builders import make_run
from tests.sweep.builders import BRIEF, DB, GOOD, configs, planned, provenance, recipe, rows

SHA = "3f786850e387550fdab836ed7e6dc881de23001b"
LEAKS = """\
    import base64, json, urllib.parse
    urls = pathlib.Path("../urls.txt").read_text()
    print(os.environ, os.environb, json.dumps(dict(os.environ)), urls)
    subprocess.run("env")
    for name in ("HF_TOKEN", "DB_PASS", "THING", "PHRASE"):
        value = os.environ[name]
        print(value, urllib.parse.quote(value), base64.b64encode(value.encode()))
    raise RuntimeError(f"{os.environ['HF_TOKEN']} {urls}")"""


def stored_bytes(db):
    """Every file of the folder, and the history's compressed records."""
    files = [path.read_bytes() for path in Path().rglob("*") if path.is_file()]
    return [*files, *(zlib.decompress(blob) for (blob,) in rows("select fields from ax_record", db))]


def every_answer(axsweep, *runs):
    commands = [["export"], ["show"], ["history", "fps"], ["best"], ["report", "-o", "report.html"]]
    commands += [["check", "--all", "--junit", "junit.xml"], *(["show", run, "--format=json"] for run in runs)]
    commands += [["sql", f"select * from {name}"] for name in ("runs", "provenance", "series", "marks")]
    done = [axsweep(*words, expect=None) for words in commands]
    assert not [each.stderr for each in done if each.returncode in (2, 70)]
    page = Path("report.html").read_bytes()
    packed = [zlib.decompress(base64.b64decode(data)) for data in re.findall(rb'data-packed="(.+?)"', page)]
    assert packed
    return [*((each.stdout + each.stderr).encode() for each in done), page, *packed, Path("junit.xml").read_bytes()]


def found(secrets, places):
    return [secret for secret in secrets for place in places if secret.encode() in place]


@pytest.mark.parametrize("seed", range(2))
def test_planted_secrets_are_found_nowhere(axsweep, monkeypatch, seed):
    chance, secrets = random.Random(seed), []

    def planted(alphabet=string.ascii_letters + string.digits, shortest=24):
        secrets.append("".join(chance.choices(alphabet, k=chance.randint(shortest, shortest + 8))))
        return secrets[-1]

    variables = {
        "HF_TOKEN": f"hf_{planted()}",
        "DB_PASS": planted(string.ascii_lowercase, 7),
        "THING": planted("0123456789abcdef", 32),
        "PHRASE": f"{planted(string.ascii_lowercase, 7)} /'\"& {planted(string.ascii_lowercase, 7)}",
        "WORD": planted(string.ascii_lowercase, 7),
        "MIRROR": f"https://me:{planted(shortest=8)}@127.0.0.1/",
        "SHA": SHA,
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    forms = ["https://h/a?access_token={}", "https://h/a?sig={}&b=1", "https://{}@h/", "https://h/?any={}"]
    Path("urls.txt").write_text(" ".join(form.format(planted(shortest=8)) for form in forms))
    Path("work").mkdir()
    monkeypatch.chdir("work")
    recipe("leaks.py", LEAKS)
    recipe("good.py", f"assert os.environ['HF_TOKEN'].startswith('hf_')\n{GOOD}")
    tags = ["tags.a=${oc.env:HF_TOKEN}", "tags.b=${oc.env:DB_PASS}", "tags.c=x-${oc.env:THING}", f"tags.d={planted()}"]
    words = ["model=good.py,leaks.py", *BRIEF, *tags, "tags.commit=${oc.env:SHA}", "env.OMP_NUM_THREADS=1"]
    refused = [f"env.MY_PASS={planted(shortest=6)}", "env.X=${oc.env:HF_TOKEN}", "env.X=${oc.env:DB_PASS}"]
    done = [axsweep("plan", word, expect=2) for word in [*refused, "model.name=${oc.env:THING}"]]
    done += [axsweep(*words, "--cfg=job"), axsweep(*words, expect=3)]
    runs = dict(rows("select model, id from runs"))
    done.append(axsweep("rerun", runs["good"]))
    places = [(each.stdout + each.stderr).encode() for each in done] + every_answer(axsweep, *runs.values())
    assert found(secrets, [*places, *stored_bytes(DB)]) == []
    assert set(provenance("tags.commit")) == {SHA}
    assert all('"env.OMP_NUM_THREADS":"1"' in settings for (settings,) in rows("select settings from series"))
    assert f"SHA={SHA}" in axsweep("show", runs["leaks"]).stdout


def test_the_spool_holds_no_secret(monkeypatch):

    monkeypatch.setenv("MY_TOKEN", "opensesame")
    Spool(Path("spool")).put_record(make_run(log="sent opensesame", error="https://h/?sig=abracadabra"))
    (text,) = [path.read_bytes() for path in Path("spool").iterdir()]
    assert found(["opensesame", "abracadabra"], [text]) == []


def test_an_older_history_is_masked_on_the_way_out_and_keeps_its_series(axsweep, monkeypatch, tmp_path_factory):
    unmasked = tmp_path_factory.mktemp("export") / "unmasked.jsonl"
    secrets = ["swordfish", "Zq8Lw3XkP0vB7nYt5RdC", "abracadabra", "opensesame", "K4mT9xWc2HbQ7zLpV5nG"]
    env = {"DB_PASS": secrets[0], "X": secrets[1]}
    good = make_run(
        id="s.1",
        video=f"https://h/a.mp4?sig={secrets[2]}",
        settings={f"env.{name}": value for name, value in env.items()},
        provenance={"config": json.dumps({"env": env})},
        tags={"x": secrets[4]},
        log=f"using {secrets[0]}",
    )
    broken = replace(good, id="s.2", model="b", status="failed", result=None, error=f"https://{secrets[3]}@h/ refused")
    with monkeypatch.context() as earlier:
        earlier.setattr(Redactor, "record", lambda self, run: run)
        with open_history(locate(), create=True) as history:
            history.add_runs([good, broken])
        api.export(output=unmasked)
    places = every_answer(axsweep, "s.1", "s.2")
    assert found(secrets, places) == []
    with open_history(locate()) as history:
        assert series_of(history.run("s.1")).id == series_of(good).id
        assert {series.id for series in history.series()} == {series_of(good).id, series_of(broken).id}
    api.export(output="masked.jsonl")
    assert [api.import_(name) for name in ("masked.jsonl", unmasked)] == [0, 0]
    assert [api.import_(name, db="b.db") for name in (unmasked, unmasked, DB)] == [2, 0, 0]
    os.remove(DB)
    assert found(secrets, stored_bytes("b.db")) == []


def test_older_points_that_differ_only_in_a_secret_stay_apart_in_any_track_and_at_any_window(monkeypatch):
    runs = [
        make_run(id=f"{password}.{cores}", cores=cores, fps=fps, settings={"env.DB_PASS": password})
        for password, cores, fps in [("swordfish", 4, 100.0), ("swordfish", 1, 50.0), ("opensesame", 1, 99.0)]
    ]
    with monkeypatch.context() as earlier:
        earlier.setattr(Redactor, "record", lambda self, run: run)
        with open_history(locate(), create=True) as history:
            history.add_runs(runs)
    with open_history(locate()) as history:
        listed, copies = history.series(), [replace(run, log="") for run in history.records()]
    for change in ({}, {"track": "other"}, {"cores": None}):
        stored = {replace(series_of(run), **change).id for run in runs}
        assert {replace(series, **change).id for series in listed} == stored
        assert {replace(series_of(run), **change).id for run in copies} == stored
    assert [row["cores"] for row in api.best()] == [4, 4]


def test_an_older_huge_error_survives_an_export_and_an_import(monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr(Redactor, "record", lambda self, run: run)
        with open_history(locate(), create=True) as history:
            history.add_runs([make_run(status="failed", result=None, error="ValueError: " + "x" * 17_000_000)])
    api.export(output="runs.jsonl")
    assert [api.import_("runs.jsonl", db=db) for db in ("b.db", DB)] == [1, 0]
    with closing(sqlite3.connect("b.db")) as copy:
        assert copy.execute("select error from runs").fetchone()[0].startswith("ValueError: [17,000,001 characters")


def test_a_refused_secret_says_how_to_supply_it():
    with pytest.raises(UserError, match="export it as DB_PASS"):
        configs("env.DB_PASS=swordfish")


def test_two_streams_that_differ_only_in_a_secret_are_not_taken_for_one():
    videos = ",".join(f"'rtsp://127.0.0.1/live?key={key}'" for key in ("one", "two"))
    with pytest.raises(UserError, match="differ only in a secret"):
        planned("backend=voyager", f"model={recipe('a.py')}", f"video={videos}")


def test_a_url_with_several_secrets_comes_back_whole_from_the_environment(monkeypatch):
    url, masked = "https://me:one@127.0.0.1/a?sig=two", "https://me:***@127.0.0.1/a?sig=***"
    monkeypatch.setenv(VARIABLE, "one")
    with pytest.raises(UserError, match=f"export the whole URL as {VARIABLE}"):
        reveal(masked, {})
    monkeypatch.setenv(VARIABLE, url)
    assert reveal(masked, {}) == url
    monkeypatch.delenv(VARIABLE)
    monkeypatch.setenv("CAMERA", url)
    assert reveal(masked, {}) == url
