"""The options and the output that commands share."""

import sys
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import TYPE_CHECKING, Any

import click

from axsweep.errors import Exit, UserError

if TYPE_CHECKING:
    from axsweep.api.table import Table

FORMATS = ("table", "json", "csv", "markdown")

db_option = click.option("--db", metavar="PATH|URL", help="The history. Default: $AXSWEEP_DB, else results/axsweep.db.")
format_option = click.option("--format", type=click.Choice(FORMATS), default="table", show_default=True)


def command(usage: str, *, table: bool = False, required: bool = False, **settings: Any) -> Callable[[Any], Any]:
    """Makes a command on the history: it takes the `words` that `usage` shows, --db, and for a table --format."""

    def decorate(function: Callable[..., Any]) -> Any:
        made = click.command(**settings)(function)
        made = click.argument("words", nargs=-1, required=required, metavar=usage)(made)
        return db_option(format_option(made) if table else made)

    return decorate


def stacked(*options: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """One decorator that stands for several, which are listed from the top."""
    return lambda function: reduce(lambda made, option: option(made), reversed(options), function)


junit_options = stacked(
    click.option("--format", type=click.Choice([*FORMATS, "junit"]), default="table", show_default=True),
    click.option("--junit", type=click.Path(dir_okay=False), help="Also write JUnit XML to this file."),
)
threshold_options = stacked(
    click.option("--metric", "metrics", multiple=True, metavar="NAME", help="Judge only these; `output` is one."),
    click.option("--min-change", metavar="PCT", help="The least change that counts. Default: 3% of speed."),
)
max_p99_option = click.option(
    "--max-p99-ms", type=float, metavar="N", help="The limit on the 99th percentile of latency under load."
)


def given(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that were typed. Each is a keyword of the API, which holds its default and its checks."""
    return {name: value for name, value in options.items() if value not in (None, ())}


def say(*messages: str) -> None:
    from axsweep.api import calls

    for message in messages:
        calls.say(message)


def print_table(table: "Table", format: str) -> Exit:
    """Data goes to standard output, and the rest to standard error. Returns the table's exit code."""
    say(*table.write(sys.stdout, format))
    return table.exit_code


def answer(function: Callable[..., "Table"], words: Sequence[str], format: str, **options: Any) -> Exit:
    """Call the API and print its table, even one that comes with an error."""
    try:
        return print_table(function(*words, **given(options)), format)
    except KeyboardInterrupt:  # click would add a blank line after the command that resumes a sweep
        return Exit.INTERRUPTED
    except UserError as error:
        if error.table is not None:
            print_table(error.table, format)
        raise
