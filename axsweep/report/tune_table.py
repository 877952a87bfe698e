"""What `tune` found, as a table: the winner, then the other points that it measured."""

from collections.abc import Iterator
from typing import Any

from axsweep.analysis.intervals import Interval
from axsweep.analysis.labels import differing_keys, label
from axsweep.analysis.tradeoff import PickLimits
from axsweep.analysis.tuning import Trial, Tuned, shows_gain
from axsweep.records.agreement import AGREEMENT, REFERENCE_ANSWERS, REFERENCE_NAME
from axsweep.records.run import RunRecord
from axsweep.report.best_table import limit_words
from axsweep.report.cells import interval_cells, p99_columns
from axsweep.report.sweep_table import point_cells, point_columns
from axsweep.report.table import Column, Table


def tune_table(tuned: Tuned, limits: PickLimits) -> Table:
    """Its first note is the answer."""
    if not (default_run := tuned.default_run):
        return Table([], [], notes=[f"The default settings couldn't be measured: {tuned.default.cannot_run}"])
    max_p99_ms = limits.max_p99_ms
    trials = sorted(
        (trial for trial in tuned.trials if trial.fps_of_runs),
        key=lambda trial: (trial is not tuned.winner, not trial.meets(max_p99_ms), -trial.fps),
    )
    naming, shared = point_columns([_fields(trial) for trial in trials], ())
    rows = [
        {
            **point_cells(_fields(trial), naming),
            **interval_cells("speedup", _speedup(trial, tuned)),
            **{key: getattr(trial, key) for key in ("fps", "agreement_pct", "loaded_p99_ms", "run", "disturbed")},
            "p99_too_few_frames": trial.p99_too_few_frames,
            "runs": len(trial.fps_of_runs),
            "verdict": _verdict(trial, tuned, max_p99_ms),
        }
        for trial in trials
    ]
    columns = [
        *naming,
        Column("fps"),
        Column("speedup", show=_speedup_text),
        *(Column(key, for_people=False) for key in ("speedup_low", "speedup_high")),
        Column("agreement_pct", "agreement %"),
        *p99_columns(rows),
        Column("runs"),
        Column("verdict"),
        *(Column(key, for_people=False) for key in ("run", "disturbed")),
    ]
    notes = [_headline(tuned, limits), *_doubts(tuned, default_run, rows), *_skipped(tuned)]
    return Table(columns, rows, f"Sweep {default_run.sweep} on {default_run.machine}: {shared}", notes)


def _fields(trial: Trial) -> dict[str, Any]:
    """Without the budget, which is each run's own."""
    return {key: value for key, value in trial.fields.items() if not key.startswith("budget.")} | {"budget": None}


def _speedup(trial: Trial, tuned: Tuned) -> Interval:
    changes = tuned.confirmation.changes if tuned.confirmation and trial is tuned.fastest else ()
    if changes and changes[0].change_pct:
        value, low, high = changes[0].change_pct
        return Interval(1 + value / 100, *(None if end is None else 1 + end / 100 for end in (low, high)))
    return Interval(trial.fps / tuned.default.fps)


def _speedup_text(row: dict[str, Any]) -> str:
    ends = "" if row["speedup_low"] is None else f" ({row['speedup_low']:.2f} to {row['speedup_high']:.2f})"
    return f"{row['speedup']:.2f}{ends}"


def _verdict(trial: Trial, tuned: Tuned, max_p99_ms: float | None) -> str:
    words = {
        "winner": trial is tuned.winner,
        "default": trial is tuned.default,
        "not confirmed": trial is tuned.fastest and trial is not tuned.winner,
        "answers differ": trial.answers_differ and trial.agreement_pct is not None,
        "answers unchecked": trial.answers_differ and trial.agreement_pct is None,
        "broke": bool(trial.cannot_run),
        "over the p99 limit": trial.is_sound and not trial.meets(max_p99_ms),
    }
    return ", ".join(word for word, holds in words.items() if holds)


def trial_name(trial: Trial, default: Trial) -> str:
    """By what sets it apart from the default settings."""
    keys = [key for key in differing_keys([default.fields, trial.fields]) if key != "backend.kind"]
    keys += ["cores"] if trial.fields["cores"] != default.fields["cores"] else []
    return label(trial.fields, keys) or "the default settings"


def _headline(tuned: Tuned, limits: PickLimits) -> str:
    if not tuned.winner:
        return f"No point was found{limit_words(limits)}."
    if tuned.winner is tuned.default:
        return "Nothing was shown to beat the default settings."
    winner = f"Winner: {trial_name(tuned.winner, tuned.default)}."
    if not shows_gain(tuned.confirmation):
        return f"{winner} It was not shown to beat the default settings, which are outside your lists or limits."
    speedup = _speedup(tuned.winner, tuned).value
    return f"{winner} Measured afresh, it is {speedup:.2f} times as fast as the default settings."


def _doubts(tuned: Tuned, default_run: RunRecord, rows: list[dict[str, Any]]) -> Iterator[str]:
    if tuned.confirmation and (broken := tuned.confirmation.broken):
        yield f"The confirmation broke off: run {broken.id} ended as {broken.status}: {broken.error}"
    if REFERENCE_NAME in (facts := default_run.provenance):
        compared = f"{facts[REFERENCE_NAME]} ({facts[REFERENCE_ANSWERS]})"
        yield f"Agreement is with {compared}. It is measured once for each engine and precision, and for the winner."
    yield from (f"There is {note}." for note in default_run.notes if note.startswith(f"no {AGREEMENT}"))
    if any(row["verdict"] == "answers unchecked" for row in rows):
        yield "With no agreement to go by, only points with the default settings' precision and output could win."
    if disturbed := sum(row["disturbed"] for row in rows):
        yield f"A busy host disturbed {disturbed} of these points, so the winner may be wrong; tune on a quiet host."
    if any(row["p99_too_few_frames"] for row in rows):
        yield "* This p99 is from too few frames to rely on."


def _skipped(tuned: Tuned) -> Iterator[str]:
    yield from (f"Skipped: {reason.strip()}" for reason in tuned.skipped)
    first_with = {trial.cannot_run: trial for trial in reversed(tuned.trials) if trial.cannot_run}
    yield from (f"Skipped {trial_name(trial, tuned.default)} ({why})." for why, trial in reversed(first_with.items()))
