"""Back ends, thread counts and other settings side by side, each at its fastest window."""

from collections.abc import Sequence
from statistics import geometric_mean
from typing import NamedTuple

from axsweep.analysis.labels import fields_of, keys_to_show, label
from axsweep.analysis.tradeoff import Candidate, choose
from axsweep.groups import grouped
from axsweep.report.page.picks import Picks, without_cameras


class Contender(NamedTuple):
    setup: str  # such as `backend=openvino backend.threads=2`
    candidate: Candidate
    difference_pct: float | None  # from the fps of the fastest point; None for that point


class Overall(NamedTuple):
    setup: str
    fastest_in: int
    measured_in: int
    share_pct: float | None  # of the fastest point's fps, where every setup was measured: a geometric mean


def setups_of(all_picks: Sequence[Picks]) -> dict[str, str]:
    """By series id, the settings other than the window that tell points apart. A setup has one name in every model."""
    fields = [
        {each.series.id: fields_of(without_cameras(each.series)) for each in picks.candidates} for picks in all_picks
    ]
    keys = dict.fromkeys(key for points in fields for key in keys_to_show(list(points.values())))
    return {series: label(point, keys) for points in fields for series, point in points.items()}


def contenders(candidates: Sequence[Candidate], setups: dict[str, str]) -> list[Contender]:
    """The fastest first, or none if there is only one setup."""
    groups, fastest = grouped(candidates, lambda each: setups[each.series.id]), choose(candidates).fastest
    if len(groups) < 2 or not fastest or not fastest.fps.value:
        return []
    found = [
        Contender(setup, best, None if best is fastest else 100 * (best.fps.value / fastest.fps.value - 1))
        for setup, group in groups.items()
        if (best := choose(group).fastest)
    ]
    return sorted(found, key=lambda each: -each.candidate.fps.value)


def overall(all_picks: Sequence[Picks], setups: dict[str, str]) -> list[Overall]:
    """Across the models and videos that have several setups. A setup that gives other answers is not counted."""
    races = [contenders([each for each in picks.current if not each.disagrees], setups) for picks in all_picks]
    races = [race for race in races if race]
    by_setup = grouped((each for race in races for each in race), lambda each: each.setup)
    complete = [each for race in races if len(race) == len(by_setup) for each in race]
    rows = []
    for setup, own in by_setup.items() if len(races) > 1 else ():
        shares = [100 + (each.difference_pct or 0) for each in complete if each.setup == setup]
        share_pct = geometric_mean(shares) if shares and all(shares) else None
        rows.append(Overall(setup, sum(each.difference_pct is None for each in own), len(own), share_pct))
    return sorted(rows, key=lambda row: (-(row.share_pct or 0), -row.fastest_in))
