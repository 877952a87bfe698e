"""Replay the gate over many nights of many series whose noise is drawn from real benchmark histories.

    python -m benchmarks.gate_replay SERIES.jsonl [--half reporting] [--nights 1000] [--series 300] [--history 100]

SERIES.jsonl has a {"name", "values"} a line; those named quiet/... are times, in calm stretches. In the file's order
they go to the tuning half and the reporting half in turn. Each series of the replay draws its fps from one of them, and
a confirmation is a new draw. The suspects and the verdicts come from the code that a sweep and `check` use. After
`--history` judged nights everything starts afresh, so young baselines get their share.

Each night, copies of a few series are also made 10% slower, and a copy of one is made 25% slower for many nights. The
runs have no stages, so these steps get no help from them. With `--slow-spells`, the host also has two speeds.
"""

import argparse
import json
import random
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

from axsweep.analysis.nights import nights_of
from axsweep.analysis.units import metric_named
from axsweep.errors import Exit
from axsweep.gate import baseline
from axsweep.gate.confirm import suspect_cases
from axsweep.gate.evidence import decide_all
from axsweep.gate.gated import gated
from axsweep.gate.shift import SweepNoise, case_of
from axsweep.gate.verdicts import EXITS, Options
from axsweep.records.run import RunRecord
from axsweep.records.series import Sample

FPS = gated(metric_named("fps"), Options())
HALVES = ("tuning", "reporting")
STEP, STEPS_A_NIGHT = 0.9, 10
LARGE_STEP, LARGE_STEP_NIGHTS = 0.75, 12
HANDOFF_US = {False: 4.0, True: 11.0}  # by whether the host is slow
SLOW_HOST, SLOW_SHARE, SPELL_GOES_ON = 0.88, 0.25, 0.7
RECORDS = {
    str(slow): RunRecord(str(slow), "", "", "", "", "", None, readings={"handoff_us": time_us})
    for slow, time_us in HANDOFF_US.items()
}


@dataclass
class Lab:
    """Makes the runs. A run's id is only the state of the host, which is all that its record holds."""

    rng: random.Random
    confirm: bool
    slow: bool = False

    def measure(self, times, night, confirmation=0, factor=1.0):
        fps = factor * (SLOW_HOST if self.slow else 1) / self.rng.choice(times)
        sample = dict.fromkeys(Sample._fields, False) | {"run": str(self.slow), "sweep": str(night), "status": "ok"}
        return Sample(**sample | {"started_at": f"{night:06}", "confirmation": confirmation, "values": (fps,)})

    def night(self, pasts, sources, noise=None, factor=1.0):
        """Sweep, confirm and check. Adds a night to each past, and gives the verdicts and the sweep's noise."""
        cases = [
            case_of(past, *nights_of([[self.measure(times, len(past), 0, factor)]], 0), FPS)
            for past, times in zip(pasts, sources, strict=True)
        ]
        noise, waiting = noise or SweepNoise(cases), range(len(cases) * self.confirm)
        while suspects := set(map(id, suspect_cases([cases[index] for index in waiting], noise, read_records))):
            waiting = [index for index in waiting if id(cases[index]) in suspects]
            for index in waiting:
                samples = cases[index].tonight.samples
                again = self.measure(sources[index], len(pasts[index]), len(samples), factor)
                cases[index] = replace(cases[index], tonight=nights_of([[*samples, again]], 0)[0])
        for past, case in zip(pasts, cases, strict=True):
            past.append(case.tonight)
        return [each.verdict for each in decide_all(cases, noise, read_records)], noise


def read_records(runs):
    return RECORDS


def exit_of(verdicts):
    return min((EXITS[verdict.kind] for verdict in verdicts if verdict.kind in EXITS), default=Exit.FINE)


def replay(sources, nights, lab, slow_spells, tally):
    pasts, rng = [[] for _ in sources], lab.rng
    for night in range(baseline.FEWEST_SWEEPS + nights):
        begins = SLOW_SHARE * (1 - SPELL_GOES_ON) / (1 - SLOW_SHARE)
        lab.slow = slow_spells and rng.random() < (SPELL_GOES_ON if lab.slow else begins)
        verdicts, noise = lab.night(pasts, sources)
        tally.update(runs=len(verdicts), again=sum(verdict.confirmations for verdict in verdicts))
        if night < baseline.FEWEST_SWEEPS:
            continue
        tally.update(nights=1, red=exit_of(verdicts) == Exit.REGRESSION, not_green=exit_of(verdicts) != Exit.FINE)
        chosen = rng.sample(range(len(sources)), min(STEPS_A_NIGHT, len(sources)))
        verdicts, _ = lab.night([pasts[n][:-1] for n in chosen], [sources[n] for n in chosen], noise, STEP)
        tally.update(steps=len(chosen), caught=sum(verdict.kind == "regressed" for verdict in verdicts))
        past, times = pasts[chosen[0]][:-1], sources[chosen[0]]
        exits = [exit_of(lab.night([past], [times], noise, LARGE_STEP)[0]) for _ in range(LARGE_STEP_NIGHTS)]
        tally["large_green"] += Exit.FINE in exits


def figures(quiet, *, nights, series, history, seed, confirm=True, slow_spells=False):
    tally = Counter()
    for number, done in enumerate(range(0, nights, history)):
        lab = Lab(random.Random(seed + number), confirm)
        replay(lab.rng.choices(quiet, k=series), min(history, nights - done), lab, slow_spells, tally)
    return {
        "unchanged_nights_red_pct": round(100 * tally["red"] / tally["nights"], 2),
        "unchanged_nights_not_green_pct": round(100 * tally["not_green"] / tally["nights"], 2),
        "steps_red_that_night_pct": round(100 * tally["caught"] / tally["steps"], 1),
        "large_steps_ever_green": tally["large_green"],
        "extra_runs_pct": round(100 * tally["again"] / tally["runs"], 1),
    }


def half_of(file, half):
    rows = map(json.loads, file.read_text().splitlines())
    return [row["values"] for row in rows if row["name"].startswith("quiet/")][HALVES.index(half) :: 2]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", type=Path)
    parser.add_argument("--half", choices=HALVES, default="reporting")
    parser.add_argument("--no-confirm", dest="confirm", action="store_false", help="as with confirm=false")
    parser.add_argument("--slow-spells", action="store_true", help="a quarter of the nights are 12%% slower")
    for name, default in {"nights": 1000, "series": 300, "history": 100, "seed": 0}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = vars(parser.parse_args())
    print(json.dumps(figures(half_of(options.pop("file"), options.pop("half")), **options)))


if __name__ == "__main__":
    main()
