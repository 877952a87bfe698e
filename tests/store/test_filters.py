import json

import pytest

from axsweep.errors import UserError
from axsweep.records.run import timestamp
from axsweep.records.series import series_of
from axsweep.store import Filters, parse_filters
from tests.store.builders import make_run, night

RUNS = [
    make_run(id="a", sweep="s1", started_at=night(0), track="nightly", settings={"budget.seconds": 2.0}),
    make_run(
        id="b",
        sweep="s1",
        started_at=night(0, 1),
        track="nightly",
        model="x,y",
        cores=1,
        tags={"sdk": "1.1"},
        settings={"backend.threads": 2, "cpus": [0, 1], "env.MODE": "007"},
        provenance={"git.commit": "abc", "config": json.dumps({"backend": {"python": "/sdk/python"}})},
    ),
    make_run(id="c", sweep="s2", started_at=night(1), cores=None, machine="node-7", pool="rack", status="failed"),
    make_run(id="d", sweep="s3", started_at=timestamp(), backend=None, budget=None, settings={}, schema_version=1),
]
CHOSEN = {
    "": "abcd",
    "run=a,c": "ac",
    "sweep=s1": "ab",
    "sweep=last~1": "c",
    "sweep=s9": "",
    f"series={series_of(RUNS[0]).id}": "a",
    f"series={series_of(RUNS[1]).id[:6]}": "b",
    "track=nightly cores=4": "a",
    "cores=1,null": "bc",
    "cores=1 cores=4": "abd",
    "machine=rack": "c",
    "machine=node-7": "c",
    "model=x,y": "b",
    "model='x,y',yunet": "abcd",
    "model=./yunet.onnx video.name=traffic.mp4": "acd",
    "model=yunet.2": "",
    "model=%": "",
    "backend=onnxruntime budget=quick status=ok producer=axsweep": "ab",
    "schema_version=1": "d",
    "since=2026-03-02": "cd",
    "until=2026-03-01": "ab",
    "until=2026-03-01T03:00+01:00": "a",
    "since=2h": "d",
    "tags.sdk=1.10": "acd",
    "tags.sdk=1.1 sweep=s1": "b",
    "tags.unheard_of=1": "",
    "git.commit=abc": "b",
    "git.commit=def": "",
    "budget.seconds=2": "ac",
    "backend.threads=1": "ac",
    "backend.threads=2": "b",
    "cpus=[0,1]": "b",
    "env.MODE=007": "b",
    "env.MODE=7": "",
    "backend.python=/sdk/python": "b",
    "model.path=/models/yunet.onnx": "acd",
    "counters=level_zero": "",
}


def test_each_filter_chooses_its_runs(history):
    history.add_runs(RUNS)
    for words, expected in CHOSEN.items():
        filters = parse_filters(words.split())
        assert "".join(sorted(history.run_ids(filters))) == expected, words
        assert {sample.run for _, samples in history.samples(filters, []) for sample in samples} == set(expected)
        assert {sweep.id for sweep in history.sweeps(filters)} == {run.sweep for run in RUNS if run.id in expected}
        assert set(history.provenance(filters, ["git."])) == set(expected)


def test_a_misspelt_dotted_key_is_not_taken_for_no_runs(history):
    history.add_runs(RUNS)
    with pytest.raises(UserError, match=r"unknown filter git\.comit; did you mean git\.commit"):
        history.run_ids(parse_filters(["git.comit=abc"]))


def test_a_filter_takes_more_values_than_a_statement_has_parameters(history):
    history.add_runs(RUNS)
    ids = ["a", "it's", "100%", "%(x)s", ":x ?", "\\", *map(str, range(70_000))]
    assert history.run_ids(Filters().where(run=ids)) == {"a"}


def test_where_only_narrows(history):
    history.add_runs(RUNS)
    filters = parse_filters(["cores=1,4"]).where(cores=[4, None])
    assert (filters.get("cores"), filters.get("model")) == (("4",), ())
    assert history.run_ids(filters) == {"a", "d"}
    assert history.run_ids(filters.where(run=[])) == set()


@pytest.mark.parametrize(
    ("word", "message"),
    [
        ("yunet", "key=value"),
        ("modle=a", "did you mean model"),
        ("model=", "no value"),
        ("cores=banana", "whole number"),
        ("status=faild", "did you mean failed"),
        ("since=01/02/2026", "must be a date"),
    ],
)
def test_a_bad_filter_says_why(word, message):
    with pytest.raises(UserError, match=message):
        parse_filters([word])
