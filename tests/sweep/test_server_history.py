"""Sweeps whose history is on a real PostgreSQL server."""

import json
import subprocess
import sys
from pathlib import Path

from benchmarks.postgresql import PASSWORD
from tests.store.databases import locked
from tests.store.postgresql import freeze, frozen, postgresql_server, postgresql_url  # noqa: F401
from tests.sweep.builders import BRIEF, GOOD, gated_recipe, recipe, start, wait_until

IMPATIENT = """
from axsweep import cli
from axsweep.store import watched_connection
watched_connection.SILENCE_S, watched_connection.ANSWER_S = 0.5, 2
cli.main()
"""


def test_a_server_that_drops_mid_sweep_loses_nothing_and_its_password_shows_nowhere(axsweep, monkeypatch, request):
    server, url = request.getfixturevalue("postgresql_server"), request.getfixturevalue("postgresql_url")
    monkeypatch.setenv("AXSWEEP_DB", url)
    monkeypatch.setenv("XDG_STATE_HOME", str(Path("state").absolute()))
    recipe("a.py", f"print(os.environ)\n{GOOD}")
    gated_recipe("b.py")
    recipe("c.py")
    sweep = start("model=?.py", f"db={url}", *BRIEF)
    wait_until(Path("b.started").exists)
    server.stop()
    try:
        Path("b.hold").unlink()
        said = "".join(sweep.communicate())
    finally:
        server.start()
    assert (sweep.returncode, "Nothing is lost" in said) == (0, True)
    waiting = [path.read_text() for path in Path("state").rglob("*.json*")]
    assert len(waiting) == 3  # two records, and the plan, which stays until they are stored
    said += axsweep("check", expect=4).stderr
    exported = axsweep("export").stdout
    assert [(run["model"], run["status"]) for run in map(json.loads, exported.splitlines())] == [
        (n, "ok") for n in "abc"
    ]
    assert PASSWORD not in "".join([said, exported, *waiting])


def test_a_sweep_gives_up_on_a_server_that_freezes_in_a_transaction_and_spools_its_run(axsweep, monkeypatch, request):
    server, url = request.getfixturevalue("postgresql_server"), request.getfixturevalue("postgresql_url")
    monkeypatch.setenv("AXSWEEP_DB", f"{url}?connect_timeout=2")
    command = [sys.executable, "-c", IMPATIENT, f"model={gated_recipe('a.py')}", "cores=1", *BRIEF]
    sweep = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    request.addfinalizer(sweep.kill)
    wait_until(Path("a.started").exists)
    with locked(url) as browser, request.getfixturevalue("frozen") as stopped:
        Path("a.hold").unlink()
        wait_until(lambda: browser.execute("select 1 from pg_locks where not granted").fetchone())
        freeze(stopped, server)
        said = sweep.communicate(timeout=45)[1]
    assert (sweep.returncode, "Nothing is lost" in said) == (0, True)
    assert "Stored 1 run" in axsweep("check", expect=4).stderr
    assert [json.loads(line)["status"] for line in axsweep("export").stdout.splitlines()] == ["ok"]
