"""The nightly gate's commands: `check`, `accept` and `exclude`."""

import math
import re
import sys
from datetime import timedelta
from pathlib import Path

import click

from axsweep.cli.options import FORMATS, db_option, print_table, say, take_db
from axsweep.errors import Exit, UserError

reason_option = click.option("--reason", required=True, metavar="TEXT", help="Why; it is kept in the history.")
_AGE_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "": "hours", "d": "days", "w": "weeks"}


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
    if not (match := re.fullmatch(r"\s*([0-9]{1,7}(?:\.[0-9]+)?)\s*([smhdw]?)\s*", text.lower())):
        raise UserError(f"--max-age is a time such as 36h or 7d, not {text}")
    return timedelta(**{_AGE_UNITS[match[2]]: float(match[1])})


def _limit(text: str, side: str) -> tuple[str, float]:
    metric, equals, value = text.partition("=")
    if not equals:
        raise UserError(f"--{side} takes METRIC=VALUE, such as --min fps=30, not {text}")
    return metric.strip(), _number(value, f"--{side} {metric}")


@click.command()
@click.argument("words", nargs=-1, metavar="[SWEEP] [FILTERS]")
@click.option("--confirm", is_flag=True, help="Measure the suspects again before alerting, and store those runs.")
@click.option("--against", metavar="TRACK", help="Take the baseline from another track, as a pull request needs.")
@click.option("--metric", "metrics", multiple=True, metavar="NAME", help="Gate these. Default: fps,latency_p50_ms.")
@click.option("--min-change", default="3%", show_default=True, metavar="PCT", help="The least change that counts.")
@click.option("--min", "floors", multiple=True, metavar="METRIC=VALUE", help="An absolute limit; needs no baseline.")
@click.option("--max", "ceilings", multiple=True, metavar="METRIC=VALUE", help="An absolute limit; needs no baseline.")
@click.option("--max-age", default="48h", show_default=True, metavar="TIME", help="An older newest sweep is exit 4.")
@click.option("--all", "everything", is_flag=True, help="List and explain every verdict.")
@click.option("--format", "format_name", type=click.Choice([*FORMATS, "junit"]), default="table", show_default=True)
@click.option("--junit", type=click.Path(dir_okay=False, path_type=Path), help="Also write JUnit XML to this file.")
@db_option
def check(
    words: tuple[str, ...],
    confirm: bool,
    against: str | None,
    metrics: tuple[str, ...],
    min_change: str,
    floors: tuple[str, ...],
    ceilings: tuple[str, ...],
    max_age: str,
    everything: bool,
    format_name: str,
    junit: Path | None,
    db: str | None,
) -> Exit:
    """The nightly gate: did the newest sweep get slower?

    It judges each machine's newest sweep in one track (track=NAME; by default nightly if there is one), or the
    sweep named. Exit codes: 1 regression, 3 a broken run or unfinished sweep, 4 nothing to judge.
    """
    from axsweep.gate import check as gate
    from axsweep.gate.verdicts import Limit, Options
    from axsweep.report.gate_table import gate_table
    from axsweep.report.junit import junit_xml
    from axsweep.store import locate, open_history, parse_filters
    from axsweep.store.pending import store_pending

    others, db = take_db(words, db)
    options = Options(
        parse_filters(word if "=" in word else f"sweep={word}" for word in others),
        against,
        [name.strip() for text in metrics for name in text.split(",")] or Options.metrics,
        _min_change_pct(min_change),
        [
            *(Limit(*_limit(text, "min"), side="min") for text in floors),
            *(Limit(*_limit(text, "max"), side="max") for text in ceilings),
        ],
        _max_age(max_age),
    )
    location = locate(db)
    store_pending(location, say)
    refusals = []
    with open_history(location) as history:
        if confirm:
            from axsweep.gate.confirm import suspect_rounds
            from axsweep.report.progress import Progress
            from axsweep.sweep import confirmation
            from axsweep.sweep.loop import RunLoop

            refusals = confirmation.confirm(suspect_rounds(history, options), RunLoop(location, Progress(say)))
        findings = gate.check(history, options)
    if format_name == "junit":
        sys.stdout.buffer.write(junit_xml(findings))
    else:
        print_table(gate_table(findings, format_name, everything=everything), format_name)
    if junit:
        try:
            junit.parent.mkdir(parents=True, exist_ok=True)
            junit.write_bytes(junit_xml(findings))
        except OSError as error:
            raise UserError(f"cannot write {junit}: {error.strerror}") from None
    if refusals:
        raise UserError("\n".join([*refusals, "The verdicts above are without that confirmation."]))
    return findings.exit_code


@click.command()
@click.argument("words", nargs=-1, required=True, metavar="RUN|SWEEP [FILTERS]")
@reason_option
@db_option
def accept(words: tuple[str, ...], reason: str, db: str | None) -> None:
    """Make a new level the baseline.

    Given a run, that is its series' level in that sweep; given a sweep, the level of every series that matches.
    """
    from axsweep.analysis.labels import labels
    from axsweep.gate import marks
    from axsweep.report.cells import some
    from axsweep.store import locate, open_history

    others, db = take_db(words, db)
    with open_history(locate(db)) as history:
        accepted = marks.accept(history, others, reason)
    say(f"Accepted the level of {len(accepted)} series: {some(labels(accepted).values())}.")


@click.command()
@click.argument("words", nargs=-1, required=True, metavar="RUN|SWEEP|FILTERS")
@reason_option
@db_option
def exclude(words: tuple[str, ...], reason: str, db: str | None) -> None:
    """Take a bad night or a retired machine out of the gate's sight.

    The runs stay in the history. Runs that are stored later aren't excluded, even if they match.
    """
    from axsweep.gate import marks
    from axsweep.store import locate, open_history

    others, db = take_db(words, db)
    with open_history(locate(db)) as history:
        count = marks.exclude(history, others, reason)
    say(f"Excluded {count} {'run' if count == 1 else 'runs'}.")
