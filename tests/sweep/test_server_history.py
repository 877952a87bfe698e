"""Sweeps whose history is on a real PostgreSQL server."""

import json
from pathlib import Path

from benchmarks.postgresql import PASSWORD
from tests.store.postgresql import postgresql_server, postgresql_url  # noqa: F401
from tests.sweep.builders import BRIEF, GOOD, gated_recipe, recipe, start, wait_until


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
