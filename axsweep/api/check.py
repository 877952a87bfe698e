"""`check`: the nightly gate."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import timedelta
from typing import Any, Literal

from axsweep.api.arguments import (
    File,
    Names,
    Word,
    filter_words,
    metric_names,
    min_change_pct,
    number_of,
    take_db,
    value_text,
)
from axsweep.api.calls import public, say_unless
from axsweep.api.junit import JunitTable, junit_destination
from axsweep.api.table import Table
from axsweep.errors import UserError
from axsweep.gate import check as gate
from axsweep.gate.verdicts import Limit, Options
from axsweep.records.ages import parse_age
from axsweep.report.gate_table import gate_table
from axsweep.report.junit import junit_xml
from axsweep.store import History, Location, open_history, parse_filters
from axsweep.store.pending import store_pending

MetricLimits = Mapping[str, float] | Sequence[str]  # {"fps": 30}, or words such as "fps=30"


@public
def check(
    *words: Word,
    confirm: bool = False,
    against: str | None = None,
    metrics: Names = (),
    min_change: float | str | None = None,
    min: MetricLimits = (),
    max: MetricLimits = (),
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
        min_change_pct(min_change),
        [*_limits(min, "min"), *_limits(max, "max")],
        _max_age(max_age) if isinstance(max_age, str) else max_age,
    )
    say, junit_path = say_unless(quiet), junit_destination(junit, location)
    store_pending(location, say)
    with open_history(location) as history:
        refusals = _confirm(history, options, location, say) if confirm else []
        findings = gate.check(history, options)
    table = JunitTable(
        lambda format: [gate_table(findings, format, everything=all)], findings.exit_code, lambda: junit_xml(findings)
    )
    table.save_junit(junit_path)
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


def _limits(given: MetricLimits, side: Literal["min", "max"]) -> Iterator[Limit]:
    if isinstance(given, Mapping):
        given = [f"{metric}={value_text(str(metric), value)}" for metric, value in given.items()]
    for text in [given] if isinstance(given, str) else map(str, given):
        metric, equals, value = text.partition("=")
        if not equals:
            raise UserError(f"--{side} takes METRIC=VALUE, such as --min fps=30, not {text}")
        yield Limit(metric.strip(), number_of(value, f"--{side} {metric}"), side)


def _max_age(text: str) -> timedelta:
    if (age := parse_age(text)) is None:
        raise UserError(f"--max-age is a time such as 36h or 7d, not {text}")
    return age
