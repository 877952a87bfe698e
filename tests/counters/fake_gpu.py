"""Build driver.c, and play the hardware behind it."""

import fcntl
import os
import re
import shutil
import subprocess
import termios
import time
from pathlib import Path

import psutil
import pytest

HEADERS = Path("/usr/include/level_zero")
SOURCE = Path(__file__).with_name("driver.c")
REPORT = {
    "GpuTime": 1000,
    "GpuCoreClocks": 100,
    "AvgGpuCoreFrequencyMHz": 1200,
    "GpuBusy": 50.0,
    "HitRatio": 0.5,
    "BytesRead": 64,
    "BeginTime": 7,
    "Awake": 1,
    "Overrun": 0,
    "Range": 3,
}


def gcc(*arguments):
    if not (shutil.which("gcc") and HEADERS.is_dir()):
        pytest.skip("needs gcc and the Level Zero loader with its headers (libze-dev)")
    done = subprocess.run(["gcc", "-Wall", "-Werror", *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def built_driver(folder):
    library, empty = folder / "libtest_driver.so", folder / "empty_tables.c"
    if not library.exists():
        declared = "".join(header.read_text() for header in HEADERS.glob("*_ddi.h"))
        wanted, filled = (set(re.findall(r"\bze[st]?Get\w+ProcAddrTable\b", t)) for t in (declared, SOURCE.read_text()))
        empty.write_text("".join(f"int {name}(int v, void *t) {{ return 0; }}\n" for name in wanted - filled))
        gcc("-shared", "-fPIC", "-o", library, SOURCE, empty)
    return library


def wait_until(holds):
    deadline = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline, "waited a minute in vain"
        time.sleep(0.002)


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def mark(collector, name):
    """Returns once the collector has acted on the mark, which it has when it takes a second one."""
    for _ in range(2):
        os.write(collector.marks_fd, f"{name}\n".encode())
        wait_until(lambda: not any(fcntl.ioctl(collector.marks_fd, termios.FIONREAD, bytes(4))))


class FakeGpu:
    """Makes the test driver the loader's only one, for every process that the test starts."""

    def __init__(self, tmp_path_factory, monkeypatch):
        self.folder = tmp_path_factory.mktemp("gpu")
        self._monkeypatch = monkeypatch
        monkeypatch.setenv("ZE_ENABLE_ALT_DRIVERS", str(built_driver(tmp_path_factory.getbasetemp())))
        monkeypatch.setenv("TEST_DRIVER_FOLDER", str(self.folder))
        self.behave()

    def behave(self, *words):
        self._monkeypatch.setenv("TEST_DRIVER", " ".join(words))

    def uninstall(self):
        self._monkeypatch.setenv("ZE_ENABLE_ALT_DRIVERS", str(self.folder / "no_such_driver.so"))

    def gather(self, *data_sets, device=0):
        """Set what the next read gives: for each data set, its reports, each given as what differs from REPORT."""
        values = [value for reports in data_sets for report in reports for value in (REPORT | report).values()]
        self.feed(" ".join(map(str, [len(data_sets), *map(len, data_sets), *values])), device)

    def feed(self, raw, device=0):
        (self.folder / "next").write_text(raw)
        (self.folder / "next").rename(self.folder / f"feed{device}")

    @property
    def calls(self):
        log = self.folder / "calls"
        return log.read_text().split() if log.exists() else []

    @property
    def pid(self):
        return int((self.folder / "pid").read_text())
