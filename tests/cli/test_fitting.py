"""A table fits a terminal and loses nothing, and a pipe gets one line for each row."""

import os
import pty
import subprocess
import sys
import termios
from collections import Counter
from contextlib import suppress

from hypothesis import given
from hypothesis import strategies as st

from axsweep.formatting import screen_width
from axsweep.report.fitting import fitted_text, table_lines
from tests.sweep.builders import BRIEF, recipe

WORDS = st.text("ab模é.", min_size=1, max_size=8)
TEXT = st.lists(WORDS, max_size=30).map(" ".join)
NUMBERS = st.floats(-1e6, 1e6).map("{:.3f}".format)


def in_a_terminal(columns, *words):
    window, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, columns))
    env = {name: value for name, value in os.environ.items() if name != "COLUMNS"}
    printed = b""
    with subprocess.Popen([sys.executable, "-m", "axsweep", *words], stdout=terminal, env=env) as command:
        os.close(terminal)
        with suppress(OSError):  # Linux gives EIO at the end
            while chunk := os.read(window, 4096):
                printed += chunk
    os.close(window)
    assert command.returncode == 0
    return printed.decode().splitlines()


def test_doctor_fits_a_terminal():
    lines = in_a_terminal(100, "doctor")
    assert lines[0].split()[:2] == ["subject", "found"]
    assert max(map(screen_width, lines)) <= 100


def test_only_a_table_for_people_in_a_terminal_is_wrapped(axsweep):
    axsweep(f"model={recipe('a.py')}", *BRIEF)
    query = ["sql", f"select '{'word ' * 40}end' as note, 1234567 as number"]
    fitted, piped = in_a_terminal(100, *query), axsweep(*query).stdout.splitlines()
    assert 90 < max(map(len, fitted)) <= 100
    assert piped[2:] == ["word " * 40 + "end  1234567"]
    assert sorted(" ".join(fitted[2:]).split()) == sorted(piped[2].split())
    for format_name in ("csv", "json", "markdown"):
        words = [*query, "--format", format_name]
        assert in_a_terminal(100, *words) == axsweep(*words).stdout.splitlines()


def test_text_and_headings_wrap_and_a_number_keeps_its_unit():
    rows = [["the slowest stage takes 12.5 ms of each frame", "1.5 (1.2 to 1.9)"]]
    assert table_lines(["why", "speedup over the default"], rows, [False, True], 46) == [
        "why                      speedup over the",
        "                                  default",
        "-----------------------  ----------------",
        "the slowest stage takes  1.5 (1.2 to 1.9)",
        "12.5 ms of each frame",
    ]


def test_a_table_of_many_columns_is_printed_in_parts_with_numbered_rows():
    rows = [["yunet", "1234.5", "0.125"], ["yolox", "99.5", "10.5"]]
    assert table_lines(["model", "fps", "p99_ms"], rows, [False, True, True], 18) == [
        "#  model     fps",
        "-  -----  ------",
        "1  yunet  1234.5",
        "2  yolox    99.5",
        "",
        "#  p99_ms",
        "-  ------",
        "1   0.125",
        "2    10.5",
    ]


def test_a_note_wraps_under_its_indent_and_a_command_stays_whole():
    command = "  If that is intended: axsweep accept 20270102-064858-f90200.1 --reason TEXT\n"
    text = "  The stage now takes 12.5 ms of each frame.\n" + command
    assert fitted_text(text, 27) == "  The stage now takes\n  12.5 ms of each frame.\n" + command
    assert fitted_text(text, None) == text


def test_a_word_that_is_wider_than_the_screen_stays_whole():
    assert table_lines(["path"], [["x" * 200]], [False], 100)[-1] == "x" * 200


@given(st.data(), st.lists(st.booleans(), min_size=1, max_size=12), st.integers(0, 3), st.integers(40, 160))
def test_any_table_fits_and_keeps_every_word(data, numeric, count, screen):
    headings = [data.draw(WORDS) for _ in numeric]
    rows = [[data.draw(NUMBERS if number else TEXT) for number in numeric] for _ in range(count)]
    lines = table_lines(headings, rows, numeric, screen)
    assert max(map(screen_width, lines)) <= screen
    assert Counter(word for row in (headings, *rows) for cell in row for word in cell.split()) <= Counter(
        " ".join(lines).split()
    )
    whole = table_lines(headings, rows, numeric, None)
    assert len(whole) == count + 2
    assert table_lines(headings, rows, numeric, 10_000) == whole
