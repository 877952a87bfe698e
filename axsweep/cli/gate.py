"""The nightly gate's command, `check`, and those for people's decisions, which it follows."""

from typing import Any

import click

import axsweep
from axsweep.cli.options import answer, command, junit_options, threshold_options
from axsweep.errors import Exit

reason_option = click.option("--reason", required=True, metavar="TEXT", help="Why; it is kept in the history.")


@command("[SWEEP] [FILTERS]")
@click.option("--confirm", is_flag=True, help="Measure the suspects again before alerting, and store those runs.")
@click.option("--against", metavar="TRACK", help="Take the baseline from another track, as a pull request needs.")
@threshold_options
@click.option("--min", multiple=True, metavar="METRIC=VALUE", help="An absolute limit; needs no baseline.")
@click.option("--max", multiple=True, metavar="METRIC=VALUE", help="An absolute limit; needs no baseline.")
@click.option("--max-age", metavar="TIME", help="An older newest sweep is exit 4. Default: 48h.")
@click.option("--all", is_flag=True, help="List and explain every verdict.")
@junit_options
def check(words: tuple[str, ...], **options: Any) -> Exit:
    """The nightly gate: did the newest sweep get slower?

    It judges each machine's newest sweep in one track (track=NAME; by default nightly if there is one), or the
    sweep named. Exit codes: 1 regression, 3 a refused, broken or unfinished sweep, 4 it cannot vouch for the track.
    """
    return answer(axsweep.check, words, **options)


@command("RUN|SWEEP [FILTERS]", required=True)
@reason_option
def accept(words: tuple[str, ...], **options: Any) -> None:
    """Make a new level the baseline.

    Given a run, that is its series' level in that sweep; given a sweep, the level of every series that matches.
    """
    axsweep.accept(*words, **options)


@command("RUN|SWEEP|FILTERS", required=True)
@reason_option
def exclude(words: tuple[str, ...], **options: Any) -> None:
    """Take bad runs out of every statistic.

    The runs stay in the history. Runs that are stored later aren't excluded, even if they match.
    """
    axsweep.exclude(*words, **options)


@command("FILTERS", required=True)
@reason_option
def retire(words: tuple[str, ...], **options: Any) -> None:
    """Tell the gate that a model or machine is gone for good.

    The matching series are no longer expected, until they are measured again. Their history stays visible.
    """
    axsweep.retire(*words, **options)


@command("[FILTERS]")
@click.argument("old")
@click.argument("new")
@reason_option
def link(old: str, new: str, words: tuple[str, ...], **options: Any) -> None:
    """Continue a series under a new name, after a rename or an import.

    OLD and NEW are filters, in quotes if a side has several. FILTERS hold for both sides.

    \b
      axsweep link model=a model=b --reason renamed
      axsweep link track=default track=nightly model=yunet --reason "the old table"
    """
    axsweep.link(old, new, *words, **options)


@command("[MARK]")
def undo(words: tuple[str, ...], **options: Any) -> None:
    """Take back the last accept, exclude, retire or link.

    Or the one named, by a name that `axsweep marks` lists.
    """
    axsweep.undo(*words, **options)


@command("[RUN|SWEEP] [FILTERS]", table=True)
def marks(words: tuple[str, ...], **options: Any) -> Exit:
    """List each accept, exclude, retire and link."""
    return answer(axsweep.marks, words, **options)
