"""Energy against speed. Each set of sensors has its own card, since figures from two sets can't be compared."""

from collections.abc import Iterator, Sequence

from axsweep.analysis.tradeoff import NO_LIMITS, Candidate, choose, least_energy
from axsweep.formatting import shown
from axsweep.groups import grouped
from axsweep.report.best_table import energy_table
from axsweep.report.page.cards import Card, Dot, candidates_card, chart_of, names_within, recommendation, series_names
from axsweep.report.page.picks import Picks


def energy_cards(all_picks: Sequence[Picks]) -> Iterator[Card]:
    for picks in all_picks:
        measured = (each for each in picks.current if each.energy_j_per_frame)
        for candidates in grouped(measured, lambda each: each.energy_sensors).values():
            yield _card(candidates, names_within(picks))


def _card(candidates: list[Candidate], names: dict[str, str]) -> Card:
    (pick,) = least_energy(candidates)
    lines = series_names((each.series for each in candidates), cores=False)
    dots = [
        Dot(
            lines[each.series.id],
            each.fps.value,
            each.energy_j_per_frame or 0,
            [names[each.series.id], _figures(each), f"Run {each.run}"],
            allowed=not each.disagrees,
            label="least energy" if each is pick else None,
        )
        for each in candidates
    ]
    by_energy = sorted(candidates, key=lambda each: each.energy_j_per_frame or 0)
    words = f"{names[pick.series.id]} takes the least energy, by the sensors {pick.energy_sensors}: {_figures(pick)}."
    return candidates_card(
        ["energy", pick.series.model, pick.energy_sensors],
        candidates,
        recommendation(words, pick),
        energy_table([choose(candidates)], by_energy, NO_LIMITS, []),
        chart_of(dots, "throughput (fps)", "energy per frame (J)", joined=True),
    )


def _figures(candidate: Candidate) -> str:
    return f"{shown(candidate.energy_j_per_frame)} J a frame at {shown(candidate.fps.value)} fps"
