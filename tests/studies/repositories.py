"""Real git repositories whose recipes have a known speed and say which code they ran."""

import subprocess
from pathlib import Path

from tests.sweep.builders import write

# The output is a number that `helper` chooses, and `wait` sleeps, so that no neighbour can hide its time.
RECIPE = """\
import time

import helper
from axsweep.runtime import op


def wait(frame):
    time.sleep(helper.WAIT_MS / 1000)
    return helper.ANSWER


def build_pipeline(model_path):
    return op.seq(wait)


def evaluate(pipeline, video_path):
    return {"answer": {"value": helper.ANSWER, "better": "higher"}}
"""
STILL = b"P6 4 4 255\n" + bytes(range(48))
POINT = ["model=steps.py", "video=still.ppm", "cores=1", "budget.warmup=1"]


def git(*words, cwd="."):
    settings = [
        "user.name=Tester",
        "user.email=tester@example.com",
        "protocol.file.allow=always",
        "commit.gpgsign=false",
    ]
    command = ["git", *(word for setting in settings for word in ("-c", setting)), *map(str, words)]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=True).stdout.strip()


def helper(wait_ms=2, answer=1):
    return f"WAIT_MS, ANSWER = {wait_ms}, {answer}\n"


def commit(files, subject="A change", cwd="."):
    for name, text in files.items():
        write(Path(cwd, name), text)
    git("add", "--", *files, cwd=cwd) if files else None
    git("commit", "--allow-empty", "-m", subject, cwd=cwd)
    return git("rev-parse", "HEAD", cwd=cwd)


def start_repository(**files):
    git("init", "-b", "main")
    return commit({"steps.py": RECIPE, "helper.py": helper(), "still.ppm": STILL, ".gitignore": "results/\n"} | files)


def everything_here():
    """Each file's bytes and date, git's own too, apart from the history."""
    files = (path for path in Path().rglob("*") if path.is_file() and path.parts[0] != "results")
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}
