"""Every test gets its own folder, machine lock and state, and no history but its own."""

import os
import subprocess
import sys

import pytest
from hypothesis import settings

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def isolated(tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("AXSWEEP_DB", raising=False)
    monkeypatch.setenv("AXSWEEP_SENSORS", "none")
    monkeypatch.setenv("AXSWEEP_LOCK", str(tmp_path_factory.mktemp("lock") / "machine.lock"))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "cache"))
    if hasattr(os, "SCHED_FIFO"):  # a test's busy neighbours would freeze the host
        assert os.sched_getscheduler(0) != os.SCHED_FIFO


@pytest.fixture
def axsweep():
    """Run the real command in the test's folder, and assert its exit code unless `expect` is None."""

    def run(*words, expect=0, **options):
        command = [sys.executable, "-m", "axsweep", *map(str, words)]
        done = subprocess.run(command, capture_output=True, text=True, timeout=300, **options)
        assert expect is None or done.returncode == expect, done.stdout + done.stderr
        return done

    return run


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """CI installs everything, so there a skip is a failure."""
    report = yield
    if report.skipped and os.environ.get("AXSWEEP_NO_SKIPS"):
        report.outcome, report.longrepr = "failed", f"skipped in CI: {report.longrepr}"
    return report
