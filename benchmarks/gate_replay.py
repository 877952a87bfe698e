"""Replay the gate over many nights of many series whose noise is drawn from real benchmark histories.

    python -m benchmarks.gate_replay SERIES.jsonl [--nights 1000] [--series 300] [--history 100]

SERIES.jsonl has a {"name", "values"} a line; those named quiet/... are times, in calm stretches. Each series of the
replay draws its fps from one of them, and a confirmation is a new draw. After `--history` judged nights everything
starts afresh, so young baselines get their share. Each night, copies of a few series are also judged 10% slower.
"""

import argparse
import json
import random
from collections import Counter
from dataclasses import replace
from pathlib import Path

from axsweep.analysis.nights import nights_of
from axsweep.gate.baseline import FEWEST_SWEEPS
from axsweep.gate.decide import decide
from axsweep.gate.shift import SweepNoise, case_of
from axsweep.records.series import Sample

MIN_CHANGE = 0.03
STEP = 0.9
STEPS_A_NIGHT = 10
PATIENCE = 4  # nights


def measure(times, rng, night, confirmation=0, factor=1.0):
    return Sample("", str(night), "", "ok", 2, confirmation, False, False, (factor / rng.choice(times),))


def settle(gate, case, times, rng, confirm, factor=1.0):
    """The verdict as `check` reaches it, and the night with any confirmations."""
    while (verdict := decide(case, gate)).measure_again and confirm:
        samples = case.recent[-1].samples
        samples = [*samples, measure(times, rng, samples[0].sweep, len(samples), factor)]
        case = replace(case, recent=[*case.recent[:-1], *nights_of([samples], 0)])
    return verdict.kind, case.recent[-1]


def replay(sources, nights, rng, confirm, tally):
    histories = [nights_of([[measure(times, rng, n)] for n in range(FEWEST_SWEEPS)], 0) for times in sources]
    for night in range(FEWEST_SWEEPS, FEWEST_SWEEPS + nights):
        cases = [
            case_of(past, *nights_of([[measure(times, rng, night)]], 0), -1, MIN_CHANGE)
            for times, past in zip(sources, histories, strict=True)
        ]
        gate, kinds = SweepNoise(cases, MIN_CHANGE), Counter()
        for case, times, past in zip(cases, sources, histories, strict=True):
            kind, tonight = settle(gate, case, times, rng, confirm)
            past.append(tonight)
            kinds[kind] += 1
            tally["again"] += len(tonight.draws) - 1
        tally.update(nights=1, alarms=kinds["regressed"] > 0, verdicts=len(cases), unsure=kinds["inconclusive"])
        for index in rng.sample(range(len(cases)), min(STEPS_A_NIGHT, len(cases))):
            kinds = step(gate, histories[index][:-1], sources[index], rng, confirm)
            tally.update(steps=1, caught=kinds[0] == "regressed", flagged=kinds[0] in ("regressed", "inconclusive"))
            tally["caught soon"] += kinds[-1] == "regressed"


def step(gate, past, times, rng, confirm):
    """The verdicts on a series that has become slower, until the first red one."""
    kinds = []
    while len(kinds) < PATIENCE and "regressed" not in kinds:
        case = case_of(past, *nights_of([[measure(times, rng, len(past), factor=STEP)]], 0), -1, MIN_CHANGE)
        kind, tonight = settle(gate, case, times, rng, confirm, STEP)
        kinds.append(kind)
        past.append(tonight)
    return kinds


def figures(quiet, *, nights, series, history, confirm, seed):
    rng, tally = random.Random(seed), Counter()
    for done in range(0, nights, history):
        replay(rng.choices(quiet, k=series), min(history, nights - done), rng, confirm, tally)
    return {
        "confirm": confirm,
        "nights_with_a_false_alarm_pct": round(100 * tally["alarms"] / tally["nights"], 1),
        "inconclusive_pct": round(100 * tally["unsure"] / tally["verdicts"], 1),
        "steps_caught_pct": round(100 * tally["caught"] / tally["steps"], 1),
        "steps_caught_or_inconclusive_pct": round(100 * tally["flagged"] / tally["steps"], 1),
        f"steps_caught_within_{PATIENCE}_nights_pct": round(100 * tally["caught soon"] / tally["steps"], 1),
        "extra_runs_pct": round(100 * tally["again"] / tally["verdicts"], 1),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", type=Path)
    for name, default in {"nights": 1000, "series": 300, "history": 100, "seed": 0}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = vars(parser.parse_args())
    rows = map(json.loads, options.pop("file").read_text().splitlines())
    quiet = [row["values"] for row in rows if row["name"].startswith("quiet/")]
    for confirm in (True, False):
        print(json.dumps(figures(quiet, confirm=confirm, **options)), flush=True)


if __name__ == "__main__":
    main()
