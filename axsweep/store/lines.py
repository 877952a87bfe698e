"""A run as one line of an export, and back."""

import reprlib
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from axsweep.errors import Faults, UserError, suggestion
from axsweep.records.run import TAG_PREFIX, Mark, Refusal, RunRecord, SweepRecord, timestamp
from axsweep.records.schema import schema_of
from axsweep.records.series import digest, series_of
from axsweep.records.typed import Name, PositiveFloat, build, flatten, hints, plain
from axsweep.store.filters import NULL, REFUSAL_KEYS, Filters
from axsweep.store.history import History

MAX_ID_CHARACTERS = 200
UNNAMED = "?"  # stands for the sweep of a run whose line names none, until it is grouped
MADE_UP = "import-"  # starts the ids that an import makes
REFUSALS = "refusals"
_REQUIRED = ("started_at", "machine", "model", "video", "cores")
_WORD_KEYS = (
    *_REQUIRED,
    *("schema_version", "id", "sweep", "track", "producer", "backend", "budget", "repeat"),
    *("cpu_model", "cpu_count", "pool"),
)
_NAMES = ("track", "machine", "model", "video", "backend", "sweep")
_NUMBER_TYPES = {int, float, type(None)}
_NOT_A_NUMBER = ("nan", "inf", "infinity")
_SECTIONS = {"latency", "throughput", "device_throughput", "host_device", "per_operator", "occupancy"}
_ONLY_FROM_AXSWEEP = {"throughput.loaded_p99_ms", "throughput.fps_interval_pct", "latency.p50_interval_pct"}


@dataclass(frozen=True)
class _SweepFields:
    """What a line says of sweeps, beyond its run's own fields."""

    sweep_elapsed_s: float = 0.0  # not the sweep's start, which would be left behind if the run's time were edited
    sweep_machine: Name | None = None  # these two only where they aren't the run's
    sweep_track: Name | None = None
    sweep_clock_behind_s: PositiveFloat | None = None
    sweeps_without_runs: list[SweepRecord] = field(default_factory=list)  # the first line carries these


class Line(NamedTuple):
    run: RunRecord
    sweeps: list[SweepRecord]


def lines_of(history: History, filters: Filters) -> Iterator[dict[str, Any]]:
    """Each matching run, oldest first, as plain data from which `read_line` rebuilds it and its sweep.

    The first line also lists the refused sweeps. If no run matches, they get a line of their own.
    """
    only_refusal_keys = all(term.key in REFUSAL_KEYS for term in filters.terms)
    refusals = plain(history.refusals(filters)) if only_refusal_keys else []
    sweeps = {sweep.id: sweep for sweep in history.sweeps(filters)}
    without_runs = [_sweep_fields(sweep) for sweep in sweeps.values() if not sweep.stored]
    for run in history.records(filters):
        sweep = sweeps.get(run.sweep) or history.sweep(run.sweep)
        elapsed = datetime.fromisoformat(run.started_at) - datetime.fromisoformat(sweep.started_at)
        about = {
            "sweep_planned": sweep.planned,
            "sweep_elapsed_s": elapsed.total_seconds(),
            "sweep_machine": sweep.machine if sweep.machine != run.machine else None,
            "sweep_track": sweep.track if sweep.track != run.track else None,
            "sweep_clock_behind_s": sweep.clock_behind_s or None,
            "sweeps_without_runs": without_runs or None,
            REFUSALS: refusals or None,
        }
        marks = {key: [_stated(vars(mark)) for mark in getattr(run, key)] for key in ("marks", "undone_marks")}
        parts = {key: plain(part) for key in ("counters", "user_metrics", "layers") if (part := getattr(run, key))}
        yield vars(run) | parts | marks | _stated(about)
        without_runs, refusals = [], []
    if refusals:
        yield {REFUSALS: refusals}


def take_refusals(document: dict[str, Any]) -> list[Refusal]:
    """Remove from a line the refused sweeps that it lists. Raises UserError."""
    refusals = build(list[Refusal], document.pop(REFUSALS, None) or [], REFUSALS)
    for refusal in refusals:
        _check_id(refusal.id)
    return [replace(refusal, at=_utc(refusal.at, f"{REFUSALS}.at")) for refusal in refusals]


def parse_words(words: Iterable[str]) -> dict[str, Any]:
    """`key=value` words as the fields of a line, with tags under their dotted names."""
    given: dict[str, Any] = {}
    for key, _, value in (word.partition("=") for word in words):
        if key not in _WORD_KEYS and not key.startswith(TAG_PREFIX):
            raise UserError(f"unknown key {key}; {suggestion(key, [*_WORD_KEYS, f'{TAG_PREFIX}NAME'])}")
        typed: Any = None if (key, value) == ("cores", NULL) else value
        typed = _utc(typed, key) if key == "started_at" else build(hints(RunRecord).get(key, str), typed, key)
        if given.setdefault(key, typed) != typed:
            raise UserError(f"{key} is given twice")
    return given


def read_line(document: dict[str, Any], given: dict[str, Any]) -> Line:
    """From a line or a bare result, with what it lacks taken from `given`. Raises UserError."""
    fields: dict[str, Any] = {"result": document} if is_bare(document) else document
    fields = _stated(plain(fields)) | ({"cores": None} if fields.get("cores", 0) is None else {})
    if isinstance(result := fields.get("result"), dict) and "schema_version" in result:
        fields.setdefault("schema_version", result["schema_version"])
    _fill_in(fields, given)
    if isinstance(result, dict) and "producer" not in fields:
        fields["producer"] = _producer_of(result, bare=is_bare(document))
    if "settings" not in fields:  # axsweep didn't write this line, so what can't be seen must not split a series
        names = {key: name for key in _NAMES if isinstance(name := fields.get(key), str)}
        fields |= {key: " ".join(unicodedata.normalize("NFC", name).split()) for key, name in names.items()}
    about = build(_SweepFields, {key: fields.pop(key) for key in hints(_SweepFields) if key in fields})
    run = _run(fields)
    if run.sweep == UNNAMED:
        return Line(replace(run, sweep_planned=None), [])
    try:
        began = timestamp(datetime.fromisoformat(run.started_at) - timedelta(seconds=about.sweep_elapsed_s))
    except OverflowError:
        raise UserError(f"sweep_elapsed_s is out of range: {about.sweep_elapsed_s}") from None
    track, machine = about.sweep_track or run.track, about.sweep_machine or run.machine
    sweeps = [SweepRecord(run.sweep, track, machine, began, run.sweep_planned, 0, about.sweep_clock_behind_s)]
    sweeps += [replace(sweep, started_at=_utc(sweep.started_at, "started_at")) for sweep in about.sweeps_without_runs]
    for name in (run.id, *(sweep.id for sweep in sweeps)):
        _check_id(name)
    return Line(run, sweeps)


def is_bare(document: dict[str, Any]) -> bool:
    """Whether it is a BenchmarkResult with no run around it."""
    return "result" not in document and not _SECTIONS.isdisjoint(document)


def _producer_of(result: dict[str, Any], *, bare: bool) -> str:
    """The producer that the result proves. Raises UserError where there is none, as one is never guessed.

    A line's default is axsweep, which holds if its result has nothing that the producers mean differently.
    """
    found = flatten(result)
    if result.get("producer") in ("axsweep", "voyager"):
        return str(result["producer"])
    if not _ONLY_FROM_AXSWEEP.isdisjoint(found):
        return "axsweep"
    if any(key.endswith(".operator_class") and value == "AxRuntimeModel" for key, value in found.items()):
        return "voyager"
    if bare or "occupancy.device_pct" in found:
        raise UserError("the result doesn't show who made it; give producer=axsweep or producer=voyager")
    return "axsweep"


def _sweep_fields(sweep: SweepRecord) -> dict[str, Any]:
    return {key: value for key, value in plain(sweep).items() if key != "clock_behind_s" or value}


def _stated(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value is not None}


def _fill_in(fields: dict[str, Any], given: dict[str, Any]) -> None:
    if "started_at" in fields:
        fields["started_at"] = _utc(fields["started_at"], "started_at")
    for key, value in given.items():
        tag = key.startswith(TAG_PREFIX)
        target = fields.setdefault("tags", {}) if tag else fields
        stated = target.setdefault(key.removeprefix(TAG_PREFIX), value) if isinstance(target, dict) else value
        # A history may hold old lines with no version beside new ones that state theirs.
        if str(stated) != str(value) and key != "schema_version":
            raise UserError(f"it says {key} is {stated}, not {value}; key=value words only fill in what is missing")


def _run(fields: dict[str, Any]) -> RunRecord:
    try:
        run = build(RunRecord, {"id": UNNAMED, "sweep": UNNAMED, **fields})
    except Faults as error:
        hinted = {f"{key} is missing": f"{key} is missing; give it as a word, {key}=..." for key in _REQUIRED}
        raise Faults(hinted.get(fault, fault) for fault in error.faults) from None
    if run.result is not None:
        _check_result(run, run.result)
    elif run.status == "ok":
        raise UserError("result is missing, and only a run whose status isn't ok can do without one")
    if run.marks or run.undone_marks:
        marks = [_mark(mark, undone=False) for mark in run.marks]
        run = replace(run, marks=marks, undone_marks=[_mark(mark, undone=True) for mark in run.undone_marks])
    if run.id != UNNAMED:
        _check_id(run.id)
        return run
    # Labels such as tags stay out, so that the same measurement under other labels is noticed, not counted twice.
    identity = [series_of(run).id, run.sweep, run.started_at, run.repeat, run.status, run.result]
    return replace(run, id=MADE_UP + digest(identity))


def _mark(mark: Mark, *, undone: bool) -> Mark:
    if (mark.kind == "link") != bool(mark.continues_as):
        raise UserError(f"only a link has continues_as, and each must; this mark's kind is {mark.kind}")
    if undone != bool(mark.undone_at):
        raise UserError("each of undone_marks needs undone_at, and none of marks may have it")
    undone_at = _utc(mark.undone_at, "undone_marks.undone_at") if undone else None
    return replace(mark, at=_utc(mark.at, "marks.at"), undone_at=undone_at)


def _check_result(run: RunRecord, result: dict[str, Any]) -> None:
    keys = schema_of(run.producer, run.schema_version).metrics
    if run.producer != "axsweep":  # another producer's result is kept as it came, whatever it holds
        return
    for key, value in flatten(result).items():
        if type(value) not in _NUMBER_TYPES and key in keys and str(value).lower().lstrip("+-") not in _NOT_A_NUMBER:
            raise UserError(f"result.{key} must be a number without quotes, or null, not {reprlib.repr(value)}")


def _check_id(name: str) -> None:
    if len(name) > MAX_ID_CHARACTERS or not name.isprintable():
        raise UserError(f"an id must be up to {MAX_ID_CHARACTERS} printable characters, not {reprlib.repr(name)}")


def _utc(text: Any, key: str) -> str:
    try:
        moment = datetime.fromisoformat(text.strip().upper().removesuffix(" UTC") + "Z" * text.endswith(" UTC"))
        if moment.tzinfo is not None:
            return timestamp(moment)
    except (AttributeError, ValueError, OverflowError):
        raise UserError(f"{key} must be a time such as 2026-03-01T02:00:00Z, not {reprlib.repr(text)}") from None
    spelt = moment.isoformat()
    raise UserError(f"{key} {text} has no time zone, and none is guessed; write {spelt}Z for UTC, or {spelt}+01:00")
