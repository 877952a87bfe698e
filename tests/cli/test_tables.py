"""A user's text stays text in every format."""

import csv
import io
import json

from hypothesis import given
from hypothesis import strategies as st

from axsweep.formatting import shown
from axsweep.records.redact import redact
from axsweep.report.table import WRITERS, Column, Table


def written(format_name, *values):
    out = io.StringIO()
    WRITERS[format_name](Table([Column("name")], [{"name": value} for value in values]), out)
    return out.getvalue()


def test_a_formula_is_text_in_csv_and_a_negative_number_is_a_number():
    cells = [row[0] for row in csv.reader(io.StringIO(written("csv", "=cmd()", " @x", "\t=x", -1.5, "a,b")))]
    assert cells == ["name", "'=cmd()", "' @x", "'\\t=x", "-1.5", "a,b"]


def test_markup_is_text_in_markdown():
    assert (
        written("markdown", "<script>|[a](b)\n_x_ a_b").splitlines()[-1] == r"| &lt;script&gt;\|\[a\](b)<br>\_x\_ a_b |"
    )


@given(st.text())
def test_no_text_steers_the_terminal_or_adds_a_row(text):
    for format_name in ("table", "markdown"):
        output = written(format_name, text + "\x1b[2J\n")
        assert "\x1b" not in output
        assert output.count("\n") == 3


def test_json_stays_valid_with_numbers_that_are_not_finite():
    assert json.loads(written("json", float("nan"), float("inf"), 1.5)) == [
        {"name": None},
        {"name": None},
        {"name": 1.5},
    ]


def test_a_small_number_is_never_shown_as_zero():
    assert [shown(v) for v in (1234.56, 12.3456, 0.00123, 1.5e-7, None)] == [
        "1235",
        "12.35",
        "0.001230",
        "1.5e-07",
        "-",
    ]


def test_passwords_are_masked_however_they_are_typed():
    for url in ("rtsp://me:hunter2@cam/1", "rtsp://me:hun@ter/2@cam/1", "postgresql://db/x?password=hunter2&a=1"):
        assert "hun" not in redact(f"cannot open '{url}'")
        assert "ter" not in redact(url)
    assert redact("rtsp://cam:554/1") == "rtsp://cam:554/1"
