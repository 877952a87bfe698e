"""The `report` command: what it reads, and where it writes."""

import os
import re
import stat
from dataclasses import replace
from pathlib import Path

import pytest

from axsweep.api.output import check_destination, write_file
from axsweep.api.page import findings_of
from axsweep.errors import UserError
from axsweep.records.run import timestamp
from axsweep.store import locate, open_history, parse_filters
from tests.page.builders import nightly, store, tuned
from tests.store.builders import make_run

HISTORY = Path("results/axsweep.db")


def test_a_real_sweep_becomes_one_file_that_names_no_folder(axsweep, tmp_path):
    axsweep("cores=1,2", "budget.frames=5", "budget.iterations=2", "budget.device_frames=2", "budget.warmup=1")
    done = axsweep("report")
    assert (done.stdout, done.stderr) == ("", "Wrote results/report.html.\n")
    page = Path("results/report.html").read_text("utf-8")
    assert "At its fastest, cores=" in page
    assert str(tmp_path) not in page


def test_it_takes_the_filters_of_other_commands_and_exits_0_on_a_regression(axsweep):
    store(nightly([100] * 6 + [70], model="kept"), nightly([100] * 7, model="left-out"))
    HISTORY.rename("other.db")
    page = axsweep("report", "model=kept", "db=other.db", "-o", "-", encoding="utf-8").stdout
    assert "<h3>Regression</h3>" in page
    assert "left-out" not in page
    before = axsweep("report", "last~1", "--db", "other.db", "-o", "-", encoding="utf-8").stdout
    assert "<h3>No regression</h3>" in before
    assert re.search(r"2 series ·\s+1 sweep ·", before)


@pytest.mark.parametrize(
    ("word", "code", "message"),
    [
        ("model=absent", 4, "No run matches model=absent"),
        ("modle=yunet", 2, "did you mean model?"),
        ("page.html", 2, "-o page.html"),
        ("--output=results/axsweep.db", 2, "belongs to a history"),
    ],
)
def test_a_refusal_says_why_and_changes_no_file(axsweep, word, code, message):
    store(nightly([100]))
    Path("results/report.html").write_text("yesterday's")
    before = {path: path.read_bytes() for path in Path("results").iterdir()}
    assert message in axsweep("report", word, expect=code).stderr
    assert {path: path.read_bytes() for path in Path("results").iterdir()} == before


def test_no_name_for_a_history_or_a_folder_is_a_destination():
    store(nightly([100]))
    Path("link.html").symlink_to(HISTORY)
    Path("hard.html").hardlink_to(HISTORY)
    Path("copy.html").write_bytes(HISTORY.read_bytes())
    for name in ("link.html", "hard.html", "copy.html", f"{HISTORY}-journal", f"{HISTORY}.spool/a.run.json"):
        with pytest.raises(UserError, match="belongs to a history"):
            check_destination(name, locate(None), "page.html")
    with pytest.raises(UserError, match="is a folder"):
        check_destination("results", locate(None), "page.html")


def test_a_write_that_fails_halfway_leaves_the_earlier_page():
    def parts():
        yield "half"
        raise OSError(28, "No space left on device")

    Path("page.html").write_text("yesterday's")
    with pytest.raises(UserError, match=r"cannot write page\.html: No space"):
        write_file(Path("page.html"), parts())
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [("page.html", "yesterday's")]


def test_writing_keeps_a_link_permissions_and_a_pipe():
    Path("private.html").touch(0o600)
    Path("latest.html").symlink_to("private.html")
    write_file(Path("latest.html"), ["new"])
    assert Path("private.html").read_text() == "new"
    assert stat.S_IMODE(Path("private.html").stat().st_mode) == 0o600

    os.mkfifo("pipe")
    with open(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)) as reader:
        write_file(Path("pipe"), ["new"])
        assert reader.read() == "new"


def test_a_filter_chooses_whole_studies(axsweep):
    store(nightly([100], model="other"), *([run] for run in tuned(day=0)))
    page = axsweep("report", "backend=onnxruntime", "model=yunet", "-o", "-", encoding="utf-8").stdout
    assert "Winner: backend=openvino." in page
    assert 'id="scaling"' not in page


def judged(*words):
    with open_history(locate(None)) as history:
        filters = parse_filters(words)
        found = findings_of(history, filters, history.sweeps(filters))
    return {each.track: each.verdicts[0].kind for each in found}


def test_an_experiment_doesnt_hide_last_nights_regression():
    nights = nightly([100] * 6 + [70])
    experiment = replace(nights[-1], track="default", sweep="later", started_at=timestamp())
    store(nights, [experiment], [make_run(track="old-branch")])
    assert judged() == {"nightly": "regressed", "default": "no baseline"}
    assert judged("track=old-branch,nightly") == {"old-branch": "no baseline", "nightly": "regressed"}
    assert judged(f"sweep={nights[0].sweep},{nights[5].sweep}") == {"nightly": "unchanged"}


def test_age_is_no_fault_of_an_experiment_or_of_a_look_at_the_past():
    nights = store(nightly([100] * 12))
    store([make_run()])
    assert judged("track=default") == {"default": "no baseline"}
    assert judged("track=nightly", f"until={nights[6].started_at[:10]}") == {"nightly": "unchanged"}
