"""Pair each series of `link OLD NEW` with the one that continues it."""

from collections.abc import Collection, Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

from axsweep.analysis.labels import fields_of
from axsweep.errors import UserError
from axsweep.records.run import DEFAULT_TRACK
from axsweep.records.series import Sample, Series

Side = Sequence[tuple[Series, list[Sample]]]
# What else changes with a name, beside the settings that are under it, as `model.recipe` is under `model`.
_CHANGES_WITH = {"machine": ("cpu_model", "cpu_count"), "backend": ("producer",)}
_BY_ID = {"series", "run"}  # these name series outright, so anything may differ


class Link(NamedTuple):
    old: Series
    new: Series
    last_run: str  # of the old series


def links_between(
    old_side: Side, new_side: Side, named: Collection[str], ended: Mapping[str, str | None]
) -> tuple[list[Link], list[Series]]:
    """The links, and the old series that have no partner. Raises UserError where a pair would be a guess.

    Partners agree in all but the filter keys that are `named`, and what the old one doesn't state.
    """
    olds, news = _apart(old_side, new_side, ended)
    runs = {series.id: samples for series, samples in (*old_side, *new_side)}
    links = [Link(old, new, runs[old.id][-1].run) for old in olds if (new := _partner(old, news, named))]
    if not links:
        old, new = min(product(olds, news), key=lambda pair: len(_blocking(pair[0], pair[1], named)))
        keys = [f"{key} ({fields_of(old).get(key)}, {fields_of(new).get(key)})" for key in _blocking(old, new, named)]
        raise UserError(
            f"no series of OLD has a partner in NEW: the nearest two also differ in {', '.join(keys)}. "
            "Name each of those on a side, as in: link 'model=a cores=1' 'model=b cores=2'; or name two series=ID"
        )
    links = [link for link in links if not _outdone(link, links, runs)]
    for link in links:
        _check(link, runs, ended)
    return links, [old for old in olds if all(link.old is not old for link in links)]


def _apart(old_side: Side, new_side: Side, ended: Mapping[str, str | None]) -> tuple[list[Series], list[Series]]:
    """A series that both sides match belongs to the narrower side."""
    old_ids, new_ids = ({series.id for series, _ in side} for side in (old_side, new_side))
    if old_ids == new_ids:
        raise UserError("OLD and NEW match the same series; tell them apart, such as by track=, backend= or series=")
    old_ids = old_ids - new_ids or old_ids
    if not (olds := [series for series, _ in old_side if series.id in old_ids and not ended.get(series.id)]):
        raise UserError("every series of OLD is already linked; `axsweep marks` lists the link, for `axsweep undo`")
    return olds, [series for series, _ in new_side if series.id not in old_ids]


def _partner(old: Series, news: Sequence[Series], named: Collection[str]) -> Series | None:
    fitting = [new for new in news if not _blocking(old, new, named)]
    least = min((_distance(old, new) for new in fitting), default=0)
    nearest = [new for new in fitting if _distance(old, new) == least]
    if len(nearest) > 1:
        raise UserError(
            f"{_described(old)} could continue as {len(nearest)} series, which differ in "
            f"{', '.join(_differing(*map(fields_of, nearest[:2])))}; name one in NEW, such as series={nearest[0].id}"
        )
    return nearest[0] if nearest else None


def _outdone(link: Link, links: Sequence[Link], runs: Mapping[str, list[Sample]]) -> bool:
    """Series that were measured side by side are different things, so only the nearest may become the new one."""
    rivals = [each.old for each in links if each.new is link.new and each is not link]
    rivals = [rival for rival in rivals if _shared_sweep(runs[rival.id], runs[link.old.id])]
    nearest = min(rivals, key=lambda rival: _distance(rival, link.new), default=None)
    if nearest and _distance(nearest, link.new) == _distance(link.old, link.new):
        keys = ", ".join(_differing(fields_of(link.old), fields_of(nearest)))
        raise UserError(
            f"two series that differ in {keys} would both continue as {_described(link.new)}; "
            f"name one in OLD, such as series={link.old.id}"
        )
    return nearest is not None and _distance(nearest, link.new) < _distance(link.old, link.new)


def _check(link: Link, runs: Mapping[str, list[Sample]], ended: Mapping[str, str | None]) -> None:
    old_runs, new_runs = runs[link.old.id], runs[link.new.id]
    pair = f"{_described(link.old)} and {_described(link.new)}"
    if sweep := _shared_sweep(old_runs, new_runs):
        raise UserError(f"sweep {sweep} measured both {pair}, so they are two series; to drop the first, retire it")
    chain = [link.new.id]
    while (following := ended.get(chain[-1])) and following not in chain:
        chain.append(following)
    if link.old.id in chain:
        raise UserError(f"{pair} are already linked the other way; undo that link first (`axsweep marks` lists it)")
    if len(chain) == 1 and old_runs[0].started_at > new_runs[-1].started_at:
        raise UserError(f"of {pair}, the first is the newer; the series that goes on comes second: link OLD NEW")


def _shared_sweep(ones: list[Sample], others: list[Sample]) -> str | None:
    shared = {run.sweep for run in ones if not run.excluded} & {run.sweep for run in others if not run.excluded}
    return max(shared, default=None)


def _differing(one: dict[str, Any], other: dict[str, Any]) -> list[str]:
    return [key for key in one | other if one.get(key) != other.get(key)]


def _stated_differences(old: Series, new: Series) -> list[str]:
    """A series that axsweep didn't measure has no CPU, and what else it lacks is unknown rather than a default."""
    fields = fields_of(old)
    keys = _differing(fields, fields_of(new))
    if old.cpu_model is not None:
        return keys
    stated = [key for key in keys if fields.get(key) is not None and key != "imported.series"]
    return [key for key in stated if (key, fields[key]) != ("track", DEFAULT_TRACK)]


def _blocking(old: Series, new: Series, named: Collection[str]) -> list[str]:
    """The differences that the filters don't account for."""
    if _BY_ID.intersection(named):
        return []
    free = {*named, *(key for name in named for key in _CHANGES_WITH.get(name, ()))}
    return [key for key in _stated_differences(old, new) if key not in free and key.partition(".")[0] not in free]


def _distance(old: Series, new: Series) -> int:
    """An import that names no track is nearer to a named track than to the experiments, since those have a gate."""
    return 2 * len(_stated_differences(old, new)) + (new.track == DEFAULT_TRACK)


def _described(series: Series) -> str:
    where = f"cores={series.cores or 'auto'} machine={series.machine} track={series.track}"
    return f"{series.model} on {series.video} ({where})"
