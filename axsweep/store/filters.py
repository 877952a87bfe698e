"""Filters: `key=value` words that choose runs."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from typing import Any, NamedTuple, get_args

from axsweep.errors import UserError, suggestion
from axsweep.records.ages import parse_age
from axsweep.records.outcome import Status
from axsweep.records.run import timestamp

SERIES_KEYS = ("series", "track", "model", "video", "backend", "cores", "producer")
RUN_KEYS = ("run", "sweep", "machine", "budget", "status", "schema_version", "since", "until")
REFUSAL_KEYS = ("track", "machine", "since", "until")  # a refusal has no point, so no other filter can apply to it
INTEGER_KEYS = ("cores", "schema_version")
NULL = "null"
_UNDOTTED = ("cpus", "cameras", "config", "git", "build")
_ALIASES = {f"{key}.name": key for key in ("model", "video", "backend", "budget")} | {"counters": "counters.kind"}
_ALTERNATIVE = re.compile(r"""\s*(?:'([^']*)'|"([^"]*)"|((?:\[[^\[\]]*\]|[^,])*))\s*(?:,|$)""")


class Term(NamedTuple):
    """Holds for a run whose `key` has any of the values."""

    key: str
    values: tuple[str, ...]
    unsplit: tuple[str, ...] = ()  # what was typed, since a name may itself hold a comma or quotes


@dataclass(frozen=True)
class Filters:
    """Chooses the runs for which every term holds; with no term, all of them."""

    terms: tuple[Term, ...] = ()
    follow_links: bool = True  # whether a series includes those that it continues

    def where(self, **conditions: Any) -> "Filters":
        """A narrower filter. Each condition is a value, or a collection of values of which any will do."""
        added = []
        for key, given in conditions.items():
            values = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
            added.append(_term(key, [NULL if value is None else str(value) for value in values]))
        return Filters((*self.terms, *added), self.follow_links)

    def get(self, key: str) -> tuple[str, ...]:
        """The values that `key` may have, as text; none if it isn't filtered."""
        allowed = [term.values for term in self.terms if term.key == key]
        return tuple(value for value in allowed[0] if all(value in other for other in allowed[1:])) if allowed else ()

    def __bool__(self) -> bool:
        return bool(self.terms)

    def __str__(self) -> str:
        return " ".join(f"{term.key}={','.join(term.values)}" for term in self.terms)


def parse_filters(words: Iterable[str]) -> Filters:
    """`key=a,b` and `key=a key=b` both mean either value. A dotted key is checked later, against the history."""
    typed: dict[str, list[str]] = {}
    for word in words:
        key, equals, value = word.partition("=")
        if not (key and equals):
            raise UserError(f"{word} is not a filter; write key=value, such as model=yunet")
        if not value.strip(", ") and "." not in key:
            raise UserError(f"the filter {key}= has no value")
        typed.setdefault(_ALIASES.get(key, key), []).append(value)
    return Filters(
        tuple(
            _term(key, [value for text in texts for value in _split(text)])._replace(unsplit=tuple(texts))
            for key, texts in typed.items()
        )
    )


def _split(text: str) -> list[str]:
    """At the commas outside quotes and brackets."""
    values = [single or double or bare.strip() for single, double, bare in _ALTERNATIVE.findall(text)]
    return [value for value in values if value] or [""]


def _term(key: str, values: list[str]) -> Term:
    if "." not in key and key not in (known := (*SERIES_KEYS, *RUN_KEYS, *_UNDOTTED)):
        raise UserError(f"unknown filter {key}; {suggestion(key, known)} (a tag is tags.{key})")
    return Term(key, tuple(dict.fromkeys(_checked(key, value) for value in values)))


def _checked(key: str, value: str) -> str:
    if key in ("since", "until"):
        return _bound(key, value)
    if key == "status" and value not in get_args(Status):
        raise UserError(f"unknown status {value}; {suggestion(value, get_args(Status))}")
    if key in INTEGER_KEYS and value != NULL:
        if not re.fullmatch(r"[0-9]{1,18}", value):
            raise UserError(f"{key} must be a whole number or null, not {value}")
        return str(int(value))
    return value


def _bound(key: str, text: str) -> str:
    """The first or last moment that is let in. As everywhere in the history, a time with no zone is UTC."""
    try:
        # Not every unit: 20260301 is a date, and whoever types since=3m may mean months.
        if text.endswith(("h", "d", "w")) and (age := parse_age(text)) is not None:
            return timestamp(datetime.now(UTC) - age)
        if len(text) <= len("2026-03-01"):
            return timestamp(datetime.combine(date.fromisoformat(text), time.min if key == "since" else time.max, UTC))
        moment = datetime.fromisoformat(text)
        return timestamp(moment if moment.tzinfo else moment.replace(tzinfo=UTC))
    except (ValueError, OverflowError):
        wanted = "a date (2026-03-01), a time (2026-03-01T02:00Z) or an age (12h, 7d, 4w)"
        raise UserError(f"{key} must be {wanted}, not {text}") from None
