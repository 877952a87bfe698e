"""A lost reader, a full disk or a closed stream never changes a verdict, and never stops a sweep."""

import os
import pty
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.sweep.builders import BRIEF, gated_recipe, recipe, rows, wait_until

AXSWEEP = [sys.executable, "-m", "axsweep"]
GREEN, RED = ["check", "--all", "--min=fps=1e-9"], ["check", "--all", "--min=fps=1e12"]


def without_a_reader(*words):
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "wb") as pipe:
        return subprocess.run([*AXSWEEP, *words], stdout=pipe, stderr=pipe).returncode


def redirected(redirection, *words):
    return subprocess.run(["sh", "-c", f'"$@" {redirection}', "sh", *AXSWEEP, *words], capture_output=True, text=True)


def test_a_sweep_and_its_verdicts_outlast_their_streams():
    assert without_a_reader(f"model={recipe('a.py')}", "cores=1,2", *BRIEF) == 0
    assert rows("select status from runs") == [("ok",), ("ok",)]
    assert [without_a_reader(*words) for words in (GREEN, RED, ["--help"], ["export"])] == [0, 1, 0, 141]
    for closing in (">&- 2>&- <&-", "2>/dev/full"):
        assert [redirected(closing, *words).returncode for words in (GREEN, RED)] == [0, 1]
    full = [redirected(">/dev/full", *words) for words in (GREEN, RED, ["export"])]
    assert [done.returncode for done in full] == [2, 1, 2]
    assert all("cannot write to standard output: No space left" in done.stderr for done in full)


@pytest.mark.skipif(sys.platform != "linux", reason="a closed terminal gives EIO on Linux")
def test_a_sweep_finishes_when_its_terminal_closes():
    window, terminal = pty.openpty()
    command = [*AXSWEEP, f"model={gated_recipe('a.py')}", "cores=1,2", *BRIEF]
    with subprocess.Popen(command, stdin=terminal, stdout=terminal, stderr=terminal) as sweep:
        os.close(terminal)
        wait_until(Path("a.started").exists)
        os.close(window)
        sweep.send_signal(signal.SIGHUP)
        Path("a.hold").unlink()
    assert (sweep.returncode, rows("select status from runs")) == (0, [("ok",), ("ok",)])
