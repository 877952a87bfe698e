"""`tune`'s winner, measured afresh: beside the default settings, the expert scripts, and the best of the whole grid.

python -m benchmarks.tuning --folder DIR 'model=a.onnx video=a.mp4 model.postprocess.kind=boxes' ...

Each step's result is kept in the folder, so the same command goes on where it stopped.

Every point of the grid is measured once, briefly, but for those whose answers `tune` found to differ, which cannot be
the best. The fastest few then take turns with the winner, the default settings and the scripts. The grid's time is what
a plain sweep over it would take: its number of points, times that of a run with the default budget and a reference.
"""

import argparse
import json
import shlex
import statistics
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any

import yaml

import axsweep
from axsweep.config.sources import ConfigSources
from axsweep.records.series import digest
from axsweep.studies.tune_space import Space
from benchmarks.commands import AXSWEEP, cost_of
from benchmarks.paired import Ratio, geometric_mean, interleave, ratio

Settings = dict[str, Any]
SEARCHED = ("backend", "backend.precision", "backend.threads", "backend.batch", "cores")
EXPERTS = ("onnxruntime", "openvino")


class Case:
    def __init__(self, words: str, options: argparse.Namespace) -> None:
        self.words, self.options = shlex.split(words), options
        self.config = yaml.safe_load(axsweep.show_config(*self.words))
        self.name = Path(self.config["model"]["path"]).stem
        self.folder = Path(options.folder, f"{self.name}-{digest(self.words)[:6]}")
        self.folder.mkdir(parents=True, exist_ok=True)
        self.db = self.folder / "history.db"

    def kept(self, name: str, make: Callable[[], Any]) -> Any:
        if not (file := self.folder / f"{name}.json").exists():
            print(f"{self.name}: {name}", flush=True)
            file.write_text(json.dumps(make()))
        return json.loads(file.read_text())

    def run(self, settings: Settings, seconds: float, **more: Any) -> dict[str, Any]:
        return dict(axsweep.run(*self.words, settings, budget(seconds), db=self.db, quiet=True, **more)[0])

    def tune(self) -> dict[str, Any]:
        """Through the command, so that its time includes the imports."""
        started, file = perf_counter(), self.folder / "winner.yaml"
        command = [*AXSWEEP, "tune", *self.words, "-o", file, "--db", self.db, "--format=json"]
        done = subprocess.run(command, stdout=subprocess.PIPE, stderr=(self.folder / "tune.log").open("w"), check=True)
        seconds, winner = perf_counter() - started, yaml.safe_load(file.read_text())
        return {"seconds": seconds, "winner": searched(winner), "rows": json.loads(done.stdout)}

    def grid(self) -> list[Settings]:
        """The points that this host can run. A batch that would do nothing makes no point."""
        points = [searched(option.assignment) for option in Space(self.words, ConfigSources()).options]
        families = {json.dumps(family(point)) for point in points}
        runnable = [each for each in map(json.loads, families) if self._runs(each)]
        takes_batches = self._runs({"backend.batch": 2})
        return [each for each in points if family(each) in runnable and (takes_batches or "backend.batch" not in each)]

    def _runs(self, settings: Settings) -> bool:
        try:
            run = axsweep.show(self.run(settings, 0.01)["run"], db=self.db)[0]
        except axsweep.UserError:
            return False
        return "backend.batch" not in settings or run["provenance"].get("engine.batch") == "2"

    def screen(self, points: list[Settings], part: int) -> list[float]:
        file = self.folder / f"grid-{part}.yaml"
        entries = [{"cores": None} | point for point in points]  # an empty entry would be no point
        file.write_text(yaml.safe_dump({"include": entries, "track": "default"}))
        table = axsweep.run(*self.words, budget(self.options.grid_seconds), sweep=file, db=self.db, quiet=True)
        assert len(table) == len(points)
        return [row["fps"] or 0.0 for row in table]

    def plain_run_seconds(self, settings: Settings) -> float:
        """What one more point adds to a sweep: the command's time, less that of planning it."""
        words = [*self.words, *(f"{key}={value}" for key, value in settings.items()), "reference=self", "--db", self.db]
        runs = [cost_of(*AXSWEEP, *words, f"repeats={repeats}").seconds for repeats in (1, 2)]
        return runs[1] - runs[0]

    def expert(self, engine: str) -> float:
        files = self.config["model"]["path"], self.config["video"]["path"]
        command = [sys.executable, "-m", "benchmarks.expert_script", engine, *files, str(self.options.seconds)]
        return float(subprocess.check_output(command))

    def final_round(self, points: dict[str, Settings], number: int) -> dict[str, float]:
        contenders = {name: partial(self.fps, settings) for name, settings in points.items()}
        contenders |= {f"expert {engine}": partial(self.expert, engine) for engine in EXPERTS}
        order = list(contenders)[number % len(contenders) :] + list(contenders)[: number % len(contenders)]
        return {name: fps for name, (fps,) in interleave({name: contenders[name] for name in order}, 1).items()}

    def fps(self, settings: Settings) -> float:
        return float(self.run(settings, self.options.seconds)["fps"])


def budget(seconds: float) -> Settings:
    return {"budget": {"seconds": seconds, "iterations": 1, "device_frames": 1, "settle_pct": 0.01}}


def searched(keys: Settings) -> Settings:
    return {key: keys[key] for key in SEARCHED if keys.get(key) is not None}


def family(keys: Settings) -> Settings:
    return {key: keys[key] for key in SEARCHED[:2] if keys.get(key) not in (None, "onnxruntime")}


def measure(case: Case) -> tuple[Ratio, Ratio, list[str]]:
    """The winner against the default settings and against the better script, and the targets that it missed."""
    tuned, grid = case.kept("tune", case.tune), case.kept("grid", case.grid)
    winner, wrong = tuned["winner"], [family(row) for row in tuned["rows"] if "answers" in row["verdict"]]
    agreement = case.kept("agreement", lambda: case.run(winner, 0.01, reference="self")["agreement_pct"])
    right = [point for point in grid if family(point) not in wrong]
    parts = [right[start : start + 15] for start in range(0, len(right), 15)]
    screened = [
        fps for n, part in enumerate(parts) for fps in case.kept(f"grid {n + 1}", partial(case.screen, part, n))
    ]
    ranked = [point for _, point in sorted(zip(screened, right, strict=True), key=lambda pair: -pair[0])]
    rivals = [point for point in ranked if point != winner][: case.options.finalists]
    points = {"winner": winner, "default": {}} | {json.dumps(point): point for point in rivals}
    rounds = [case.kept(f"round {n + 1}", partial(case.final_round, points, n)) for n in range(case.options.rounds)]
    fps = {name: [each[name] for each in rounds] for name in rounds[0]}
    grid_s = len(grid) * case.kept("plain run", partial(case.plain_run_seconds, winner))

    def against_the_fastest(names: list[str]) -> tuple[str, Ratio]:
        name = max(names, key=lambda name: statistics.median(fps[name]))
        return name, ratio(fps["winner"], fps[name])

    speedup = ratio(fps["winner"], fps["default"])
    expert, to_expert = against_the_fastest([f"expert {engine}" for engine in EXPERTS])
    rival, to_rival = against_the_fastest(list(map(json.dumps, rivals)))
    print(
        f"{case.name}: winner {winner or 'the default'}, {statistics.median(fps['winner']):.0f} fps, agreement "
        f"{agreement}%",
        f"{speedup} of the default; {to_expert} of the {expert} script",
        f"{to_rival} of the grid's best other point, {rival}",
        f"{tuned['seconds']:.0f} s: {tuned['seconds'] / grid_s:.2f} of the {grid_s:.0f} s for all {len(grid)} points",
        sep="\n  ",
        flush=True,
    )
    targets = {
        "agreement of 95%": (agreement or 0) >= 95,
        "within 5% of the grid's best": to_rival.value >= 0.95,
        "a fifth of the grid's time": tuned["seconds"] <= grid_s / 5,
        "90 s": tuned["seconds"] <= 90,
    }
    return speedup, to_expert, [f"{case.name}: {target}" for target, is_met in targets.items() if not is_met]


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    arguments.add_argument("cases", nargs="+", metavar="OVERRIDES")
    arguments.add_argument("--folder", required=True)
    arguments.add_argument("--rounds", type=int, default=5)
    arguments.add_argument("--seconds", type=float, default=1.5, help="of each contender in each round")
    arguments.add_argument("--grid-seconds", type=float, default=0.7, help="of each point of the grid")
    arguments.add_argument("--finalists", type=int, default=3, help="how many of the grid's points join the rounds")
    options = arguments.parse_args()
    speedups, to_experts, misses = zip(*(measure(Case(words, options)) for words in options.cases), strict=True)
    means = {"the default": (geometric_mean(speedups), 2), "the better script": (geometric_mean(to_experts), 1.3)}
    missed = [miss for of_case in misses for miss in of_case]
    for name, (mean, target) in means.items():
        print(f"Geometric mean: {mean:.2f} of {name} (target {target})")
        missed += [f"{target} times {name}"] if mean < target else []
    sys.exit(f"Missed: {'; '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main()
