"""`check`: the nightly gate."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import timedelta
from pathlib import Path
from typing import Any, Literal, TextIO

from axsweep.api.arguments import File, Names, Word, filter_words, metric_names, take_db, value_text
from axsweep.api.calls import public, say_unless
from axsweep.api.table import Table
from axsweep.errors import UserError
from axsweep.gate import check as gate
from axsweep.gate.verdicts import Findings, Limit, Options
from axsweep.records.ages import parse_age
from axsweep.report.gate_table import gate_table
from axsweep.report.junit import junit_xml
from axsweep.store import History, Location, open_history, parse_filters
from axsweep.store.pending import store_pending

Limits = Mapping[str, float] | Sequence[str]  # {"fps": 30}, or words such as "fps=30"


class _Verdicts(Table):
    """The gate's table, which has one more format."""

    def __init__(self, findings: Findings, everything: bool) -> None:
        super().__init__(lambda format: [gate_table(findings, format, everything=everything)], findings.exit_code)
        self._findings = findings

    def write(self, out: TextIO, format: str) -> list[str]:
        if format != "junit":
            return super().write(out, format)
        # Character references keep the XML valid whatever encoding `out` has.
        out.write(junit_xml(self._findings).decode().encode("ascii", "xmlcharrefreplace").decode())
        return []


@public
def check(
    *words: Word,
    confirm: bool = False,
    against: str | None = None,
    metrics: Names = (),
    min_change: float | str | None = None,
    min: Limits = (),
    max: Limits = (),
    max_age: timedelta | str = "48h",
    all: bool = False,
    junit: File | None = None,
    db: File | None = None,
    quiet: bool = False,
    **filters: Any,
) -> Table:
    """Judge each machine's newest sweep in one track, or the sweep named. Gives a row for each verdict.

    A regression is no error: look at `exit_code`. Only `confirm` measures anything. If a confirmation is refused, the
    UserError's `table` has the verdicts without it.
    """
    others, location = take_db(filter_words(words, filters), db)
    options = Options(
        parse_filters(word if "=" in word else f"sweep={word}" for word in others),
        against,
        metric_names(metrics),
        None if min_change is None else _min_change_pct(str(min_change)),
        [*_limits(min, "min"), *_limits(max, "max")],
        _max_age(max_age) if isinstance(max_age, str) else max_age,
    )
    say = say_unless(quiet)
    store_pending(location, say)
    with open_history(location) as history:
        refusals = _confirm(history, options, location, say) if confirm else []
        findings = gate.check(history, options)
    table = _Verdicts(findings, all)
    if junit is not None:
        try:
            Path(junit).parent.mkdir(parents=True, exist_ok=True)
            Path(junit).write_bytes(junit_xml(findings))
        except OSError as error:
            raise UserError(f"cannot write {junit}: {error.strerror}", table=table) from None
    if refusals:
        raise UserError("\n".join([*refusals, "The verdicts above are without that confirmation."]), table=table)
    return table


def _confirm(history: History, options: Options, location: Location, say: Callable[[str], None]) -> list[str]:
    """Measure the suspects again. Returns the reasons for which some could not be."""
    from axsweep.gate.confirm import suspect_rounds
    from axsweep.report.progress import Progress
    from axsweep.sweep.confirmation import confirm
    from axsweep.sweep.loop import RunLoop

    return confirm(suspect_rounds(history, options), RunLoop(location, Progress(say)))


def _limits(given: Limits, side: Literal["min", "max"]) -> Iterator[Limit]:
    if isinstance(given, Mapping):
        given = [f"{metric}={value_text(str(metric), value)}" for metric, value in given.items()]
    for text in [given] if isinstance(given, str) else map(str, given):
        metric, equals, value = text.partition("=")
        if not equals:
            raise UserError(f"--{side} takes METRIC=VALUE, such as --min fps=30, not {text}")
        yield Limit(metric.strip(), _number(value, f"--{side} {metric}"), side)


def _number(text: str, option: str) -> float:
    try:
        if math.isfinite(number := float(text)):
            return number
    except ValueError:
        pass
    raise UserError(f"{option} needs a number, not {text or 'nothing'}")


def _min_change_pct(text: str) -> float:
    if not 0 <= (number := _number(text.strip().removesuffix("%"), "--min-change")) < 100:
        raise UserError(f"--min-change is a percentage from 0 to under 100, not {text}")
    if 0 < number < 1 and "%" not in text:
        raise UserError(f"--min-change {text} could be {number:g}% or {100 * number:g}%; write the one you mean")
    return number


def _max_age(text: str) -> timedelta:
    if (age := parse_age(text)) is None:
        raise UserError(f"--max-age is a time such as 36h or 7d, not {text}")
    return age
