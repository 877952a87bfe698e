"""`export` and `import`: runs out of a history, and into one."""

import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from axsweep.api.arguments import File, Word, filter_words, take_db, value_text
from axsweep.api.calls import public, say, say_unless
from axsweep.api.output import STANDARD_OUTPUT, check_destination, write_file
from axsweep.errors import UserError
from axsweep.formatting import counted
from axsweep.records.typed import flatten
from axsweep.store import open_history, parse_filters
from axsweep.store.lines import lines_of, parse_words
from axsweep.store.writing import compact_json


@public
def export(*words: Word, output: File, db: File | None = None, quiet: bool = False, **filters: Any) -> int:
    """Write the matching runs as JSON Lines, to a file or to "-", standard output. Returns the number of runs."""
    others, location = take_db(filter_words(words, filters), db)
    asked, count = parse_filters(others), 0

    def lines() -> Iterator[str]:
        nonlocal count
        with open_history(location) as history:
            for line in lines_of(history, asked):
                count += "id" in line
                yield compact_json(line) + "\n"

    if output == STANDARD_OUTPUT:
        sys.stdout.writelines(lines())
    else:
        write_file(check_destination(output, location, "runs.jsonl"), lines())
    say_unless(quiet)(f"Exported {counted(count, 'run')}.")
    return count


@public
def import_(
    *words: File,
    columns: Mapping[str, str | None] | None = None,
    date_order: str | None = None,
    decimal: str | None = None,
    timezone: str | None = None,
    db: File | None = None,
    quiet: bool = False,
    **fields: Any,
) -> int:
    """Add the runs of files, folders, other histories or "-", standard input: all or none. Returns how many are new.

    Keywords and `key=value` words fill in what a line lacks, such as `machine` or `schema_version`. `columns` says what
    a table's headings are, as in `{"Date": "started_at", "Notes": None}`. `date_order` (dmy, mdy or ymd), `decimal`
    ("." or ",") and `timezone` settle what the input leaves open.
    """
    from axsweep.store.dates import ORDERS, zone_named
    from axsweep.store.importing import import_runs
    from axsweep.store.spreadsheet import DECIMAL_MARKS
    from axsweep.store.table_rows import Spelling

    for option, value, choices in (
        ("the date order", date_order, ORDERS),
        ("the decimal mark", decimal, DECIMAL_MARKS),
    ):
        if value not in (None, *choices):
            raise UserError(f"{option} must be {' or '.join(map(repr, choices))}, not {value!r}")
    names = {str(heading): str(name or "") for heading, name in (columns or {}).items()}
    spelling = Spelling(names, date_order, decimal, zone_named(timezone) if timezone else None)
    others, location = take_db([os.fspath(word) for word in words], db)
    sources = sources_among(others)
    typed = [word for word in others if word not in sources]
    if not sources:
        raise UserError("name a file to import, or - for standard input")
    typed += [f"{key}={value_text(key, value)}" for key, value in flatten(fields).items()]
    done = import_runs(location, sources, parse_words(typed), spelling, say)
    skipped = f"; it already had {counted(done.already_there, 'run')}" if done.already_there else ""
    say_unless(quiet)(f"Imported {counted(done.added, 'run')} into {location.shown}{skipped}.")
    return done.added


def sources_among(words: Iterable[str]) -> list[str]:
    """The words that name something to import. A file's name may look like `key=value`."""
    return [word for word in dict.fromkeys(words) if not re.match(r"(\w+|tags\.[^=]+)=", word) or os.path.exists(word)]
