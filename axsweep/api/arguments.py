"""Turn Python arguments into the words of the command line, which the rest of axsweep reads."""

import math
import os
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date
from typing import TYPE_CHECKING, Any

from axsweep.errors import UserError
from axsweep.records.run import TAG_PREFIX
from axsweep.records.typed import build, flatten, plain

if TYPE_CHECKING:
    from axsweep.store import Location

File = str | os.PathLike[str]
Word = str | Mapping[str, Any]  # `key=value` or an id; a mapping stands for keywords, and can have dotted keys
Names = str | Sequence[str]


def without_db(words: Iterable[str], db: File | None) -> tuple[list[str], File | None]:
    """Separate a `db=...` word, which means the same as `db`, from the others."""
    others = []
    for word in words:
        if word.startswith("db="):
            db = word.removeprefix("db=")
        else:
            others.append(word)
    return others, db


def take_db(words: Iterable[str], db: File | None) -> tuple[list[str], "Location"]:
    """The other words, and where the history is."""
    others, db = without_db(words, db)
    return others, location_of(db)


def location_of(db: File | None, db_of_config: str | None = None) -> "Location":
    """Where the history is. `db`, which is `--db`, comes before a config's."""
    from axsweep.store import locate  # loads SQLAlchemy, which `plan` does without

    return locate(db_of_config if db is None else os.fspath(db))


def db_hint(location: "Location") -> str:
    """What to add to a command that is suggested to the user, so that it reads the same history."""
    return "" if location.shown == location_of(None).shown else f" --db {shlex.quote(location.shown)}"


def filter_words(words: Iterable[Word], keywords: Mapping[str, Any]) -> list[str]:
    """A keyword's value is taken literally, and a list means any of its values."""
    return [
        text for word in (*words, keywords) for text in ([word] if isinstance(word, str) else _keyword_filters(word))
    ]


def side_words(side: Word) -> list[str]:
    """One argument may hold several words. One with no `=` after a filter is part of its value: `video=my clip`."""
    if not isinstance(side, str):
        return filter_words([side], {})
    words: list[str] = []
    for word in side.split(" "):
        if words and "=" in words[-1] and "=" not in word:
            words[-1] += f" {word}"
        elif word:
            words.append(word)
    return [word.strip() for word in words]


def _keyword_filters(keywords: Mapping[str, Any]) -> Iterator[str]:
    for key, given in flatten(keywords).items():
        several = isinstance(given, Iterable) and not isinstance(given, str | bytes)
        texts = [value_text(key, value) for value in (given if several else [given])]
        if not texts:  # to drop the filter would choose every run
            raise UserError(f"the filter {key} is an empty list; give at least one value")
        for text in texts:
            quote = '"' if "'" in text else "'"
            needs_quotes = key != "db" and ("," in text or text != text.strip(" '\""))
            yield f"{key}={quote}{text}{quote}" if needs_quotes else f"{key}={text}"


def value_text(key: str, value: Any) -> str:
    """One Python value as it would be typed."""
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, str | os.PathLike):
        return str(os.fspath(value))
    if hasattr(value, "tolist"):
        value = plain(value)
    if value is None or isinstance(value, bool):
        return "null" if value is None else str(value).lower()
    if isinstance(value, float) and key.startswith(TAG_PREFIX):
        raise UserError(f"{key} must be text, not the number {value}; put it in quotes, since 1.10 would become 1.1")
    if isinstance(value, int | float):
        return str(value)
    if isinstance(value, list | tuple):
        return f"[{','.join(value_text(key, item) for item in value)}]"
    raise UserError(f"{key} must be text, a number, a date or None, not {type(value).__name__}")


def number_of(text: str, option: str) -> float:
    try:
        if math.isfinite(number := float(text)):
            return number
    except ValueError:
        pass
    raise UserError(f"{option} needs a number, not {text or 'nothing'}")


def min_change_pct(given: float | str | None) -> float | None:
    if given is None:
        return None
    text = str(given)
    if not 0 <= (number := number_of(text.strip().removesuffix("%"), "--min-change")) < 100:
        raise UserError(f"--min-change is a percentage from 0 to under 100, not {text}")
    if 0 < number < 1 and "%" not in text:
        raise UserError(f"--min-change {text} could be {number:g}% or {100 * number:g}%; write the one you mean")
    return number


def metric_names(metrics: Names) -> list[str]:
    """From one name or several, each of which may be a list with commas."""
    texts = build(list[str], plain(metrics), "metrics")
    return [name.strip() for text in texts for name in text.split(",")]
