"""Run this interpreter as a user who isn't root, even if it lies in a folder that only root may enter.

No permission is changed. In a private mount namespace, such a folder is covered by one with only what Python needs.
"""

import shlex
import stat
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import axsweep

USER, GROUP = "nobody", "nogroup"
PYTHON = sys.executable


def _closed(path):
    return path.is_dir() and not path.stat().st_mode & stat.S_IXOTH


def _needed_paths():
    named = (sys.base_prefix, sys.prefix, Path(axsweep.__file__).parents[1], *filter(None, sys.path))
    found = {Path(name).resolve() for name in named if Path(name).exists()}
    opened = {part for path in found for part in (path.iterdir() if _closed(path) else [path]) if part.is_dir()}
    return sorted(path for path in opened if not opened.intersection(path.parents))


def _mounts(stage):
    covered = set()
    yield ["mount", "-t", "tmpfs", "-o", "mode=755", "tmpfs", stage]
    for path in _needed_paths():
        if closed := [parent for parent in path.parents if _closed(parent)]:
            covered.add(closed[-1])
            yield ["mkdir", "-p", f"{stage}{path}"]
            yield ["mount", "--rbind", path, f"{stage}{path}"]
    for folder in covered:
        yield ["mount", "--rbind", f"{stage}{folder}", folder]


@contextmanager
def private_view(folder):
    """Gives the words that start a command in the namespace."""
    (stage := folder / "view").mkdir()
    steps = ["umask 022", *(shlex.join(map(str, words)) for words in _mounts(stage)), "echo ready", "exec cat"]
    command = ["unshare", "--mount", "--propagation=private", "sh", "-ec", "\n".join(steps)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline() == b"ready\n"
        yield ["nsenter", f"--target={holder.pid}", "--mount"]


def write_launcher(path, enter):
    """A script that stands in for the interpreter."""
    as_user = shlex.join([*enter, "setpriv", f"--reuid={USER}", f"--regid={GROUP}", "--clear-groups"])
    path.write_text(f'#!/bin/sh\nexec {as_user} env -C "$(pwd)" {shlex.quote(PYTHON)} "$@"\n')
    path.chmod(0o755)
