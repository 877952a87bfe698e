"""Small histories that end today, so that the gate finds them fresh."""

import random
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from axsweep.records.pairing import Pairing, Question
from axsweep.records.run import timestamp
from axsweep.records.typed import plain
from axsweep.store import locate, open_history
from axsweep.studies.tune_runs import Purpose
from tests.store.builders import make_run, night

LAST_NIGHT = datetime.now(UTC) - timedelta(hours=2)


def commit_of(night):
    return f"c{night:03}".ljust(40, "e")


def nightly(levels, days_ago=0, **fields):
    """One series in the track `nightly`, one night for each level: its fps, or None for a failed run."""
    noise = random.Random(repr(sorted(fields)))
    runs = []
    for number, fps in enumerate(levels):
        began = LAST_NIGHT - timedelta(days=days_ago + len(levels) - 1 - number)
        outcome = {"status": "failed"} if fps is None else {"fps": fps * noise.gauss(1, 0.003)}
        own = {"sweep": f"{began:%Y%m%d-%H%M%S}-7f3a9c", "started_at": timestamp(began), "track": "nightly"}
        run = make_run(**own | outcome | fields)
        runs.append(replace(run, provenance=run.provenance | {"git.commit": commit_of(number)}))
    return runs


def store(*series):
    """Put lists of runs into the default history, numbered in the order given."""
    runs = [replace(run, id=f"{run.sweep}.{number}") for number, each in enumerate(series) for run in each]
    with open_history(locate(None), create=True) as history:
        history.add_runs(runs)
    return runs


def across_schemas():
    """Six nights of schema 1, then six of schema 2, in which `host_ms` doubles and nothing gets slower."""
    old, new = nightly([250] * 12, schema_version=1, host_ms=27.34), nightly([250] * 12, host_ms=54.19)
    return old[:6] + new[6:]


def with_agreement(run, agreement_pct, reference="yunet"):
    facts = {"reference.name": reference, "reference.answers": "30 boxes"}
    run = replace(run, readings=run.readings | {"agreement_pct": agreement_pct}, provenance=run.provenance | facts)
    return replace(run, spec=run.spec | {"reference": run.spec["point"]})


def with_energy(run, joules, sensors):
    readings = {"energy_j_per_frame": joules, "power_w": 250 * joules}
    return replace(run, readings=run.readings | readings, provenance=run.provenance | {"energy.sensors": sensors})


def compared(b_fps, *, day, track="study-ab", **asked):
    """The sweep of a comparison in eight pairs, in which A gives 100 fps."""
    question, sweep, runs = Question(point="yunet", metrics=["fps"], **asked), f"ab{day}", []
    for pair in range(1, 9):
        for side, fps in (("a", 100), ("b", b_fps * (1 + (-1) ** pair / 500))):
            run = make_run(
                id=f"{sweep}.{pair}{side}", sweep=sweep, track=track, fps=fps, started_at=night(day, 9 + pair)
            )
            pairing = Pairing("one", question, pair, side, "whole", "that was asked for")
            runs.append(replace(run, spec=run.spec | {"pairing": plain(pairing)}))
    return runs


def tuned(*, day, confirmed_fps=150, max_p99_ms=None):
    """The sweep of a `tune`: the default settings, a faster engine, a wrong one, a last check, the confirmation."""
    searched = [("onnxruntime", 100, 100.0), ("openvino", 150, 99.0), ("wrong", 400, 60.0), ("openvino", 150, 99.0)]
    shared, runs = {"sweep": f"ab{day}", "track": "study-tune"}, []
    for number, (backend, fps, agreement_pct) in enumerate(searched):
        facts = Purpose(max_p99_ms, 95.0, default_may_win=True, is_last_check=number == 3).as_provenance()
        own = {"id": f"ab{day}.{number}", "started_at": night(day, number), "backend": backend, "provenance": facts}
        runs.append(with_agreement(make_run(fps=fps, **shared, **own), agreement_pct))
    return runs + compared(confirmed_fps, day=day, track="study-tune")
