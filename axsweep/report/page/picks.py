"""Which points the page may recommend, with and without its back-end filter."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime, timedelta
from operator import attrgetter
from typing import NamedTuple

from axsweep.analysis.tradeoff import Candidate, Choice, choose
from axsweep.groups import grouped
from axsweep.records.run import DEFAULT_TRACK
from axsweep.records.series import Series

NO_BACKEND = "(none)"
SAME_NIGHT = timedelta(hours=20)
place_of = attrgetter("track", "machine", "cpu_model", "cpu_count")  # of a series; only points that share it compete


class Picks(NamedTuple):
    """Among the points of one model and video, in one track on one machine."""

    candidates: list[Candidate]
    older: set[str]  # the series that were last measured well before the others
    outdated: set[str]  # those of them that are never recommended
    # By the value of the page's back-end filter, which is "" when it is not set. Its other filters hide all or nothing.
    by_backend: dict[str, Choice]

    @property
    def current(self) -> list[Candidate]:
        return self.by_backend[""].candidates


def picks_of(choice: Choice, changed_at: Mapping[str, str]) -> Picks:
    """`changed_at` says when each series' speed last changed. A point from before that may have changed unseen."""
    newest = max(choice.candidates, key=lambda each: each.started_at)
    last_change = min(newest.started_at, max(changed_at.get(each.series.id, "") for each in choice.candidates))
    earlier = [each for each in choice.candidates if _sweep(each) != _sweep(newest)]
    night_began = datetime.fromisoformat(newest.started_at) - SAME_NIGHT
    outdated = {each.series.id for each in earlier if each.started_at < last_change}
    older = outdated | {each.series.id for each in earlier if datetime.fromisoformat(each.started_at) < night_began}
    if newest.series.track != DEFAULT_TRACK:  # experiments build up over days, but a job measures all that it has
        outdated = older
    candidates = _one_count_of_cameras(choice.candidates, older)
    current = [each for each in candidates if each.series.id not in outdated]
    backends = {"": current, **grouped(current, lambda each: each.series.backend or NO_BACKEND)}
    return Picks(candidates, older, outdated, {name: choose(some) for name, some in backends.items()})


def without_cameras(series: Series) -> Series:
    """Without the settings of the live pass, which have no part in fps, its latency or its stages."""
    if "cameras" not in series.settings:
        return series
    live = {key for key in series.settings if key in ("cameras", "video.rate") or key.startswith("budget.live_")}
    return replace(series, settings={key: value for key, value in series.settings.items() if key not in live})


def _one_count_of_cameras(candidates: list[Candidate], older: set[str]) -> list[Candidate]:
    """Points that differ only in their cameras measure the same fps, so the count with the best pick stands for all."""
    if not any(each.cameras for each in candidates):
        return candidates
    kept: dict[tuple[str, bool], Candidate] = {}
    left = candidates
    while pick := choose(left).fastest:
        for each in left:
            if each.series.family_id == pick.series.family_id:
                kept.setdefault((without_cameras(each.series).id, each.series.id in older), each)
        left = [each for each in left if each.series.family_id != pick.series.family_id]
    return [each for each in candidates if each in kept.values()]


def _sweep(candidate: Candidate) -> str:
    return candidate.run.rpartition(".")[0] or candidate.run
