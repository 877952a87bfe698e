"""docs/tutorial.md, followed from top to bottom in a shell, on a generated model and clip."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
from onnx import helper

from tests.runtime.builders import quadrants, tensor_info, write_graph, write_video
from tests.sweep.builders import write

PAGE = (Path(__file__).parents[1] / "docs/tutorial.md").read_text()
BUDGET = "{warmup: 1, iterations: 5, latency_seconds: 1, seconds: 10, frames: 4, device_seconds: 1, device_frames: 2}"
RUN_ID, COMMIT = r"\d{8}-\d{6}-\w{6}\.\d+", "[0-9a-f]{12}"

# The page's axsweep commands in turn. Each has the words that the test adds, so that it is brief and a busy host
# changes no verdict, and the output that both the page and the command must show.
COMMANDS = [
    ("preview", "", r"frame +class +score +x1 +y1 +x2 +y2\n.*\n +1 +0 +0\.9"),
    ("-m", "budget.frames=120", r"cores +fps +serial p50 ms +loaded p99 ms .*bottleneck.*\n.*\n +1 .*\n +4 .*\n +16 "),
    ("best", "--max-p99-ms 60000", r"yolox on bikes cores=\d+"),
    ("show", "", r"Bottleneck: (?s:.*)\n +inference +device "),
    ("tune", "backend=onnxruntime backend.threads=1 cores=4 budget=quick", r"100\.0 .* winner, default"),
    (
        "capacity",
        "video.rate=100 budget.live_seconds=1 --max-p99-ms 5000 --max-dropped-pct 25",
        r"cores +cameras +at fps .* runs out first\n.*\n *\w+ +[1-9]",
    ),
    ("sweep=nightly", "", ""),
    ("check", "", r"Nothing to judge(?s:.*)A baseline needs 5 earlier sweeps in track nightly; it has 0"),
    ("sweep=nightly", "confirm=false", ""),
    ("check", "--metric peak_mem_mb --min-change 99", r"No regression: \d unchanged"),
    ("sweep=nightly", "", ""),
    ("check", "", r"Regressed: yolox_nano on bikes (?s:.*) Stages that moved.* check_camera is new"),
    ("bisect", "--whole-runs --min-change 99", r"Warn when the camera is covered (?s:.*) check_camera is new"),
    ("ab", "--whole-runs --metric latency_p50_ms", r"git=\. is worse than git=main(?s:.*)check_camera is new"),
    ("report", "", ""),
]


def write_detector(path):
    """A 416x416 model that always finds one person, and takes almost no time."""
    rows = np.zeros((1, 300, 6), np.float32)
    rows[0, 0] = [100, 150, 200, 250, 0.9, 0]
    node = helper.make_node("Identity", ["rows"], ["y"])
    write_graph(path, [node], [tensor_info("x", [1, 3, 416, 416])], [tensor_info("y", rows.shape)], {"rows": rows})


def named_file(block):
    return re.match(r" ?# (\S+)\n", block)[1]


def apply_diff(block):
    path = Path(named_file(block))
    for hunk in block.partition("\n")[2].split(" ...\n"):
        lines = hunk.splitlines(keepends=True)
        before, after = ("".join(line[1:] for line in lines if line[0] != sign) for sign in "+-")
        assert path.read_text().count(before) == 1
        path.write_text(path.read_text().replace(before, after))


def commands_in(block):
    """Each command, the output that the page shows, and its exit code: 0 unless `echo $?` follows."""
    pattern = r"^\$ (.*)\n((?:(?!\$ ).*\n)*)(?:\$ echo \$\?\n(\d+)\n)?"
    return [(command, shown, int(code or 0)) for command, shown, code in re.findall(pattern, block, re.MULTILINE)]


def with_own_ids(command, printed):
    """As a reader does, copy the run's id or the commits from what the last command printed."""
    if command.startswith("axsweep show"):
        return re.sub(RUN_ID, re.search(RUN_ID, printed)[0], command)
    if command.startswith("axsweep bisect"):
        alert, option, metric = command.partition(" --metric ")
        return re.search(re.sub(COMMIT, COMMIT, re.escape(alert)), printed)[0] + option + metric
    return command


def shell(command, added=""):
    script = f'axsweep() {{ {shlex.quote(sys.executable)} -m axsweep "$@" {added}; }}; set -e; {command}'
    identity = write(Path.cwd().parent / "gitconfig", "[user]\nname = Reader\nemail = reader@example.com\n")
    env = os.environ | {"GIT_CONFIG_GLOBAL": str(identity)}
    return subprocess.run(["bash", "-c", script], env=env, capture_output=True, text=True, timeout=300)


def test_every_command_gives_the_exit_code_and_the_key_output_that_the_page_shows():
    write_detector("yolox_nano.onnx")
    write_video("bikes.mp4", [quadrants(1920, 1080)] * 8, options={"preset": "ultrafast"})  # large, so the loss is too
    write("conf/budget/quick.yaml", BUDGET)
    expected, printed = iter(COMMANDS), ""
    for language, block in re.findall(r"```(\w+)\n(.*?)```", PAGE.partition("## Describe the model")[2], re.DOTALL):
        if language == "diff":
            apply_diff(block)
        elif language != "console":
            Path(named_file(block)).write_text(block)
        for command, shown, exit_code in commands_in(block):
            name, added, key_output = next(expected) if "axsweep " in command else ("", "", "")
            assert not name or f"axsweep {name}" in command
            done = shell(with_own_ids(command, printed), added)
            printed = done.stdout
            assert done.returncode == exit_code, command + printed + done.stderr
            assert re.search(key_output, shown), command
            assert re.search(key_output, printed), printed
    assert list(expected) == []
    assert "yolox_nano" in Path("report.html").read_text()
