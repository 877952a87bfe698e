"""Turn filters into SQL conditions on the table of runs, and a word into the one sweep or run that it names."""

import json
import re
from collections.abc import Collection, Iterable
from pathlib import PurePath
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, TableClause, and_, case, exists, or_, select

from axsweep.errors import UserError, suggestion
from axsweep.records.run import TAG_PREFIX
from axsweep.records.typed import flatten
from axsweep.store.errors import NotFound
from axsweep.store.filters import INTEGER_KEYS, NULL, RUN_KEYS, SERIES_KEYS, Filters, Term
from axsweep.store.tables import FACT, MARK, RUN, RUN_FACT, SERIES, SWEEP, fact_key, one_of, storable

Condition = ColumnElement[bool]
_FREE_SETTINGS = ("env.", "backend.options.", "backend.keys.", "model.inputs.")
# With one of these, few runs are left to check for a fact. Without, it is quicker to start from the fact.
_NARROW_KEYS = {"run", "sweep", "series", "model"}
_LAST = re.compile(r"last(?:~([0-9]{1,9}))?")
_WHOLE_RUN_ID = re.compile(r".*\.[0-9]+")
_SHOWN_CHOICES = 3


def conditions(connection: Connection, filters: Filters) -> list[Condition]:
    """Refuses a dotted key that is neither a setting nor provenance, so that a misspelling isn't taken for no runs."""
    return conditions_and_links(connection, filters)[0]


def conditions_and_links(connection: Connection, filters: Filters) -> tuple[list[Condition], dict[int, int]]:
    """The conditions, and by the key of each series that is chosen through a link, the series to show it under."""
    of_series, of_runs = _of_series_and_runs(connection, filters)
    links = {row.key: row.successor for row in endings(connection) if row.successor} if filters.follow_links else {}
    chosen = select(SERIES.c.key).where(*of_series)
    links = shown_under(links, set(connection.scalars(chosen)) if links and of_series else None)
    if of_series:
        if links:
            chosen = select(SERIES.c.key).where(or_(and_(*of_series), one_of(SERIES.c.key, links)))
        of_runs.append(RUN.c.series_key.in_(chosen.correlate(None)))
    return of_runs, links


def _of_series_and_runs(connection: Connection, filters: Filters) -> tuple[list[Condition], list[Condition]]:
    narrow = any(term.key in _NARROW_KEYS for term in filters.terms)
    of_series, of_runs = [], []
    for term in filters.terms:
        if term.key in SERIES_KEYS or (term.key == "machine" and not _names_a_pools_node(connection, term)):
            of_series.append(_of_series(connection, term))
        elif term.key in RUN_KEYS:
            of_runs.append(_of_run(connection, term))
        elif (keys := _series_with_setting(connection, term)) is not None:
            of_series.append(one_of(SERIES.c.key, keys))
        else:
            links = RUN_FACT.alias()
            holds = one_of(links.c.fact_key, _facts(connection, term))
            of_runs.append(
                exists().where(links.c.run_key == RUN.c.key, holds)
                if narrow
                else RUN.c.key.in_(select(links.c.run_key).where(holds))
            )
    return of_series, of_runs


def matches(subject: ColumnElement[Any], term: Term) -> Condition:
    if term.key in ("since", "until") and term.values:
        return subject >= min(term.values) if term.key == "since" else subject <= max(term.values)
    if term.key in INTEGER_KEYS:
        found = one_of(subject, [int(value) for value in term.values if value != NULL])
    else:
        found = one_of(subject, _texts(term))
    return or_(found, subject.is_(None)) if NULL in term.values else found


def sweep_keys(connection: Connection, term: Term) -> list[int]:
    return [key for word in _texts(term) if (key := sweep_key(connection, word)) is not None]


def _texts(term: Term) -> list[str]:
    return list(dict.fromkeys((*term.values, *term.unsplit)))


def _names_a_pools_node(connection: Connection, term: Term) -> bool:
    """Any other name of a machine is in its series, from which an index leads to the runs."""
    return bool(connection.scalar(select(exists().where(RUN.c.pool.is_not(None), one_of(RUN.c.machine, _texts(term))))))


def _of_series(connection: Connection, term: Term) -> Condition:
    if term.key == "series":
        starts = [SERIES.c.id.startswith(storable(start), autoescape=True) for start in term.values if len(start) < 16]
        return or_(one_of(SERIES.c.id, term.values), *starts)
    subject = SERIES.c[term.key]
    if term.key in ("model", "video") and term.unsplit:
        # People type the file as they did for the sweep, which named it without its ending.
        unknown = set(_texts(term)) - set(connection.scalars(select(subject).where(matches(subject, term))))
        names = [PurePath(text).as_posix().removesuffix(PurePath(text).suffix) for text in unknown]
        named = [name for name, text in zip(names, unknown, strict=True) if text[len(name) + 1 :][:1].isalpha()]
        term = term._replace(values=(*term.values, *named))
    return matches(subject, term)


def _of_run(connection: Connection, term: Term) -> Condition:
    match term.key:
        case "run":
            return matches(RUN.c.id, term)
        case "sweep":
            return one_of(RUN.c.sweep_key, sweep_keys(connection, term))
        case "machine":
            return or_(one_of(RUN.c.machine, _texts(term)), one_of(RUN.c.pool, _texts(term)))
        case "since" | "until":
            return matches(RUN.c.started_at, term)
    return matches(RUN.c[term.key], term)


def _is(value: Any, texts: Iterable[str]) -> bool:
    """Whether any of the texts spells the value, so that `2` finds 2.0 and `[0, 1]` a list."""
    for text in texts:
        try:
            if value == (text if isinstance(value, str) else json.loads(text)):
                return True
        except (ValueError, RecursionError):
            continue
    return False


def _series_with_setting(connection: Connection, term: Term) -> list[int] | None:
    """None if no series has this setting. A series that we measured leaves out a setting at its default."""
    if term.key.startswith(TAG_PREFIX):
        return None
    rows = connection.execute(select(SERIES.c.key, SERIES.c.backend, SERIES.c.settings))
    series = [(key, backend, json.loads(settings)) for key, backend, settings in rows]
    if not any(term.key in settings for *_, settings in series):
        return None
    default = _defaults().get(term.key)
    return [
        key
        for key, backend, settings in series
        if _is(settings.get(term.key, default if backend else None), _texts(term))
    ]


def _facts(connection: Connection, term: Term) -> list[int]:
    keys = [fact_key(term.key, text) for text in _texts(term)]
    if term.key.startswith(TAG_PREFIX) or connection.scalar(select(exists().where(one_of(FACT.c.key, keys)))):
        return keys
    names = set(connection.scalars(select(FACT.c.name).distinct()))
    if term.key in names or term.key == "config":
        return keys
    if term.key not in _defaults() and not term.key.startswith(_FREE_SETTINGS):
        raise UserError(f"unknown filter {term.key}; {suggestion(term.key, {*names, *_defaults()})}")
    # A place, such as model.path, or a setting that no series has changed: only the config has it.
    configs = connection.execute(select(FACT.c.key, FACT.c.value).where(FACT.c.name == "config"))
    return [key for key, config in configs if _is(_setting(config, term.key), _texts(term))]


def _defaults() -> dict[str, Any]:
    from axsweep.records.point import built_in_defaults  # slow to import, and few filters need it

    return built_in_defaults()


def _setting(config: str, key: str) -> Any:
    try:
        point = json.loads(config)
    except (ValueError, RecursionError):  # an imported run's `config` can be any text
        return None
    return flatten(point).get(key, _defaults().get(key)) if isinstance(point, dict) else None


def sweep_key(connection: Connection, word: str) -> int | None:
    """By its id, the start of its id, or `last`, `last~1` and so on. Refuses a start that several share."""
    if (key := _by_id(connection, SWEEP, word)) is not None:
        return key
    if last := _LAST.fullmatch(word):
        newest_first = select(SWEEP.c.key).order_by(SWEEP.c.started_at.desc(), SWEEP.c.id.desc())
        return connection.scalars(newest_first.offset(int(last[1] or 0)).limit(1)).first()
    return _by_prefix(connection, SWEEP, "sweep", word)


def run_key(connection: Connection, word: str) -> int | None:
    """By its id or the start of it. `SWEEP.1` is a whole id, so it never stands for `SWEEP.12`."""
    if (key := _by_id(connection, RUN, word)) is not None or _WHOLE_RUN_ID.fullmatch(word):
        return key
    return _by_prefix(connection, RUN, "run", word)


def _by_id(connection: Connection, table: TableClause, word: str) -> int | None:
    return connection.scalars(select(table.c.key).where(table.c.id == storable(word))).first()


def _by_prefix(connection: Connection, table: TableClause, noun: str, word: str) -> int | None:
    start = storable(word)
    query = select(table.c.key, table.c.id).where(table.c.id.between(start, start + "\U0010ffff")).order_by(table.c.id)
    found = connection.execute(query.limit(_SHOWN_CHOICES)).all() if word else []
    if len(found) > 1:
        raise NotFound(f"{word} is the start of several {noun}s, such as {', '.join(row.id for row in found)}")
    return found[0].key if found else None


def shown_under(links: dict[int, int], chosen: Collection[int] | None) -> dict[int, int]:
    """By a linked series' key, the last of the `chosen` series that continue it. None chooses all."""
    found = {}
    for first in links:
        chain = [first]
        while chain[-1] in links and links[chain[-1]] not in chain:
            chain.append(links[chain[-1]])
        # Two histories that linked opposite ways make a circle when they are merged. Its series stay apart.
        if chain[-1] not in links and (later := [key for key in chain[1:] if chosen is None or key in chosen]):
            found[first] = later[-1]
    return found


def endings(connection: Connection) -> list[Row[int, str, str | None, int | None]]:
    """The last mark on each series that was retired or linked and not measured since, with its successor's key."""
    ends = MARK.c.kind.in_(("retire", "link"))
    if not connection.scalar(select(exists().where(ends))):  # as in most histories, and every filter asks
        return []
    later, successor = RUN.alias(), SERIES.alias()
    ended_at = case((RUN.c.started_at < MARK.c.at, RUN.c.started_at), else_=MARK.c.at)  # a run's date may be wrong
    measured_again = exists().where(
        later.c.series_key == RUN.c.series_key, later.c.started_at > ended_at, later.c.sweep_key != RUN.c.sweep_key
    )
    query = (
        select(SERIES.c.key, SERIES.c.id, MARK.c.continues_as, successor.c.key.label("successor"))
        .select_from(MARK)
        .join(RUN, RUN.c.key == MARK.c.run_key)
        .join(SERIES, SERIES.c.key == RUN.c.series_key)
        .outerjoin(successor, successor.c.id == MARK.c.continues_as)
        .where(ends, ~measured_again)
        .order_by(MARK.c.at)
    )
    return list({row.key: row for row in connection.execute(query)}.values())
