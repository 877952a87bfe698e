"""`ab` and `bisect` on a real detector, beside a neighbour that takes every CPU in spells of a few seconds.

python -m benchmarks.ab MODEL VIDEO [--equal 40] [--slowed 20] [--whole-seconds 120] [--bisects 5]

Times are those of whole commands. A count of 0 leaves that part out. Exits 1 if a target is missed.
"""

import argparse
import contextlib
import json
import math
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

from axsweep.analysis.sequential import judge_losses
from axsweep.records.pairing import Question
from axsweep.records.schema import metrics_of
from axsweep.store import Filters, locate, open_history
from axsweep.studies.judging import comparisons_in, gated_metric
from benchmarks import ab_repository as repository
from benchmarks.commands import AXSWEEP
from benchmarks.neighbour import bursty_neighbour

LOSS_PCT, STEP_PCT, COMMITS = 5, 8, 32
# Whole runs at their quickest: about as many frames as a run in turns has, and hardly any device pass.
SHORT_RUNS = ["budget.iterations=75", "budget.frames=200", "budget.device_frames=1"]


class Answer(NamedTuple):
    exit_code: int
    seconds: float
    rows: list[dict[str, Any]]


def ask(*words: str) -> Answer:
    started = time.perf_counter()
    done = subprocess.run([*AXSWEEP, *words, "--format", "json"], capture_output=True, text=True)
    if done.returncode not in (0, 1, 4):
        sys.exit(f"axsweep {' '.join(words)} exited {done.returncode}:\n{done.stdout}{done.stderr}")
    return Answer(done.returncode, time.perf_counter() - started, json.loads(done.stdout))


def target(met: bool, words: str) -> bool:
    print(f"{'met' if met else 'MISSED'}: {words}", flush=True)
    return met


def comparisons(name: str, count: int, words: list[str]) -> list[Answer]:
    answers = []
    for number in range(1, count + 1):
        answers.append(answer := ask("ab", *words))
        first, changes = answer.rows[0], (f"{row['metric']} {row['change_pct']:+.1f}%" for row in answer.rows)
        took = f"exit {answer.exit_code} in {answer.seconds:.1f} s and {first['pairs']} pairs"
        print(f"{name} {number}/{count}: {took}; {', '.join(changes)}; stage {first['stage']}", flush=True)
    for metric in ("fps", "latency_p50_ms") if answers else ():
        changes = [row["change_pct"] for answer in answers for row in answer.rows if row["metric"] == metric]
        print(f"{name}: {metric} changed by {statistics.fmean(changes):+.1f}% on average")
    return answers


def seconds_in_whole_runs(words: list[str], pool_seconds: float) -> float:
    """The median time to pass equal sides. That is too long to wait for, so the test is replayed on a pool of pairs."""
    answer = ask("ab", *words, "--whole-runs", "--min-change", "0", "--max-seconds", str(pool_seconds))
    with open_history(locate(None)) as history:
        (found,) = comparisons_in(history.records(Filters().where(sweep=answer.rows[0]["sweep"])))
    metrics = [gated_metric(change.name, Question()) for change in found.changes]
    pool = [[math.log(metrics_of(b)[each.name] / metrics_of(a)[each.name]) for each in metrics] for a, b in found.pairs]
    dice, needed = random.Random(0), []
    for _ in range(101):
        drawn, passed = [], False
        while not passed and len(drawn) < 5000:
            for _ in range(1 + len(drawn) // 20):
                sign = dice.choice((1, -1))  # the sides are equal, so either could have been B
                drawn.append([sign * loss for loss in dice.choice(pool)])
            least = (each.size_of(each.min_change) for each in metrics)
            looks = (judge_losses(losses, size, size, len(metrics)) for losses, size in zip(zip(*drawn), least))  # noqa: B905
            passed = all(look.verdict in ("no worse", "better") for look in looks)
        needed.append(len(drawn))
    spread_pct, pair_s = 100 * math.sqrt(statistics.fmean(pair[0] ** 2 for pair in pool)), answer.seconds / len(pool)
    pairs = statistics.median(needed)
    print(f"whole runs: {len(pool)} pairs of {pair_s:.1f} s differ by {spread_pct:.0f}% in fps, so it takes {pairs}")
    return pairs * pair_s


def bisect(number: int, first: str, extra_bytes: int, point: list[str]) -> bool:
    """The commit that doesn't run is the first that a search would try, unless that would hide the culprit."""
    culprit = random.Random(number).randrange(COMMITS)
    broken = next(place for place in (COMMITS // 2 - 1, 3 * COMMITS // 4 - 1) if place not in (culprit, culprit - 1))
    repository.git("checkout", "--detach", first)
    commits = [
        repository.commit(f"Change {place}", extra_bytes * (place >= culprit), runs=place != broken)
        for place in range(COMMITS)
    ]
    answer = ask("bisect", first, "HEAD", *point)
    found = [(row.get("commit"), row.get("commits"), row["stage"]) for row in answer.rows]
    right = found == [(commits[culprit], 1, repository.SLOWED_STAGE)]
    outcome = f"found, {answer.rows[0]['metric']} {answer.rows[0]['change_pct']:+.1f}%" if right else f"wrong: {found}"
    print(f"bisect {number}: commit {culprit + 1} of {COMMITS}: {outcome}, in {answer.seconds:.0f} s", flush=True)
    return right and answer.seconds <= 240


def measure(options: argparse.Namespace, first: str, one_percent: float) -> list[bool]:
    point, met = [*repository.POINT, f"cores={options.cores}"], []
    equal_sides = [f"git={first},{repository.commit('Change nothing')}", *point]
    slowed_sides = [f"git={first},{repository.commit('Slow it', round(LOSS_PCT * one_percent))}", *point]
    if equal := comparisons("equal", options.equal, equal_sides):
        red, green = (sum(answer.exit_code == code for answer in equal) for code in (1, 0))
        met.append(
            target(not red and green >= 0.9 * len(equal), f"of {len(equal)} equal, {red} exit 1, {green} exit 0")
        )
    if slowed := comparisons("slowed", options.slowed, slowed_sides):
        caught = sum(each.exit_code == 1 and each.rows[0]["stage"] == repository.SLOWED_STAGE for each in slowed)
        met.append(target(caught >= 0.9 * len(slowed), f"of {len(slowed)} slowed, {caught} exit 1 and name the stage"))
    if equal or slowed:
        median_s = statistics.median(answer.seconds for answer in (*equal, *slowed))
        met.append(target(median_s <= 30, f"the median decision takes {median_s:.1f} s"))
    if equal and options.whole_seconds:
        turns_s = statistics.median(answer.seconds for answer in equal)
        whole_s = seconds_in_whole_runs([*equal_sides, *SHORT_RUNS], options.whole_seconds)
        met.append(
            target(5 * turns_s <= whole_s, f"equal sides take {turns_s:.1f} s, and in whole runs {whole_s:.0f} s")
        )
    numbers = range(options.seed + 1, options.seed + options.bisects + 1)
    if right := [bisect(number, first, round(STEP_PCT * one_percent), point) for number in numbers]:
        met.append(target(all(right), f"{sum(right)} of {len(right)} bisects are right within 4 minutes"))
    return met


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("model", "video"):
        parser.add_argument(name, type=lambda text: Path(text).resolve())
    parser.add_argument("--size", default="320x320", help="of the model's input")
    for name, default in {"cores": 4, "equal": 40, "slowed": 20, "whole-seconds": 120, "bisects": 5, "seed": 0}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--no-neighbour", action="store_true")
    parser.add_argument("--db", type=Path, help="keep the runs in this history")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["AXSWEEP_DB"] = str(options.db.resolve() if options.db else Path(folder, "axsweep.db"))
        Path(folder, "project").mkdir()
        with contextlib.chdir(Path(folder, "project")):
            first = repository.start(options.model, options.video, options.size)
            one_percent = repository.bytes_for_one_percent()
            with contextlib.nullcontext() if options.no_neighbour else bursty_neighbour(options.seed):
                sys.exit(not all(measure(options, first, one_percent)))


if __name__ == "__main__":
    main()
