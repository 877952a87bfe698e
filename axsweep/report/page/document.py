"""Lay the sections out as one document."""

import base64
import hashlib
from collections.abc import Iterable, Iterator
from importlib.resources import files
from operator import attrgetter
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from markupsafe import Markup

from axsweep import __version__
from axsweep.analysis.labels import labels
from axsweep.analysis.timeline import Past
from axsweep.analysis.tradeoff import NEAR_PEAK, CameraChoice, Choice
from axsweep.analysis.units import meanings, metric_named
from axsweep.formatting import minute, shown
from axsweep.gate.verdicts import EXITS, Findings, Verdict
from axsweep.groups import grouped
from axsweep.records.metrics import CATALOGUE
from axsweep.records.run import RunRecord, SweepRecord, timestamp
from axsweep.records.series import Series
from axsweep.report.cells import percent
from axsweep.report.page.agreement_cards import agreement_cards
from axsweep.report.page.attention import heading_of, is_fresh, leads_the_page, news_first
from axsweep.report.page.camera_cards import camera_cards
from axsweep.report.page.cards import Card
from axsweep.report.page.embedding import sendable
from axsweep.report.page.energy_cards import energy_cards
from axsweep.report.page.over_time import METRICS, Entry, Stories, entry_of
from axsweep.report.page.picks import NO_BACKEND, picks_of, place_of
from axsweep.report.page.scaling import scaling_cards
from axsweep.report.page.side_by_side import contenders, overall, setups_of
from axsweep.report.page.stages import stages_cards
from axsweep.report.table import cells_for_people

FACETS = ("model", "video", "backend", "machine")
_SCRIPTS = ("charts.js", "cards.js", "results.js", "history.js", "page.js", "address.js", "printing.js")


class Swept(NamedTuple):
    """What the sweeps outside the studies give."""

    sweeps: list[SweepRecord]
    findings: list[Findings]
    pasts: Iterable[Past]
    chosen: list[Choice]
    runs: Iterable[list[RunRecord]]  # those behind each choice
    cameras: list[CameraChoice]
    references: dict[str, str]  # by run, the name of the model that its answers were compared with


class Studies(NamedTuple):
    sweeps: list[SweepRecord]  # those that have a card
    cards: dict[str, list[Card]]  # by section, the newest first
    older: int  # how many have no card


def render_page(filters: str, swept: Swept, studies: Studies) -> Iterator[str]:
    """The document in parts. The iterables of `swept` are used up before this returns."""
    findings, stories = list(map(news_first, swept.findings)), Stories()
    entries = sorted((entry_of(past, stories) for past in swept.pasts), key=lambda entry: series_order(entry.series))
    series = [entry.series for entry in entries]
    verdicts = [verdict for each in findings for verdict in each.verdicts]  # the most urgent first
    changed_at = _changes(entries, verdicts)
    picks = [picks_of(choice, changed_at) for choice in swept.chosen]
    setups = setups_of(picks)
    by_place = grouped(picks, lambda each: place_of(each.candidates[0].series))
    swept_cards = {
        "agreement": agreement_cards(picks, swept.references),
        "cameras": camera_cards(swept.cameras, picks),
        "changes": (),
        "energy": energy_cards(picks),
    }
    results = {name: both for name, own in swept_cards.items() if (both := [*studies.cards.get(name, ()), *own])}
    studied = [each for cards in studies.cards.values() for card in cards for each in card.series]
    leading = list(filter(leads_the_page, findings))
    judged = {each.track for each in findings}
    own = files(__package__) / "assets"
    scripts = [
        (files("plotly") / "package_data/plotly.min.js").read_text("utf-8"),
        "".join((own / name).read_text("utf-8") for name in _SCRIPTS),
    ]
    return _template().generate(
        filters=filters,
        sweeps=sorted([*swept.sweeps, *studies.sweeps], key=attrgetter("started_at")),
        facets=_facets([*series, *studied]),
        sections=_sections(
            list(results), verdicts_first=bool(leading) or not (picks or results), has_series=bool(entries)
        ),
        leading=leading,
        results=results,
        older_studies=studies.older,
        findings=findings,
        unjudged={sweep.track: sweep for sweep in swept.sweeps if sweep.track not in judged},
        several_tracks=len({each.track for each in series}) > 1,
        setups=setups,
        summaries=[(each[0].candidates[0].series, overall(each, setups)) for each in by_place.values()],
        scaling=scaling_cards(picks, setups),
        stages=list(stages_cards(picks, swept.runs)),
        entries=entries,
        names=labels(series),
        standing={series.id: verdict for verdict in reversed(verdicts) for series in verdict.series},
        noise_pct={verdict.series[0].id: verdict.noise_pct for verdict in verdicts if verdict.metric == "fps"},
        stories=stories.packed(),
        metrics=[[metric_named(name) for name in meanings(metric)] for metric in METRICS],
        style=Markup((own / "page.css").read_text("utf-8")),
        scripts=list(map(Markup, scripts)),
        policy=_policy(scripts),
    )


def series_order(series: Series) -> tuple[Any, ...]:
    return series.model, series.video, series.machine, series.track, series.backend or "", series.cores or 0


def _sections(results: list[str], *, verdicts_first: bool, has_series: bool) -> list[str]:
    if not has_series:
        return [*results, "history"]  # the script needs the history's section, even if it is hidden
    middle = ["scaling", "stages", *results]
    return ["attention", *middle, "history"] if verdicts_first else [*middle, "attention", "history"]


def _changes(entries: list[Entry], verdicts: list[Verdict]) -> dict[str, str]:
    """By series id, when its speed last changed. The gate sees a change sooner than the history's charts do."""
    seen = [(entry.changed_at, entry.series.id) for entry in entries if entry.changed_at]
    moved = (verdict for verdict in verdicts if verdict.kind in ("regressed", "improved"))
    seen += [(verdict.since, series.id) for verdict in moved for series in verdict.series if verdict.since]
    return {series: moment for moment, series in sorted(seen)}


def _facets(series: list[Series]) -> dict[str, dict[str, list[str]]]:
    """For each filter of the page, the ids of the series with each value."""
    facets: dict[str, dict[str, list[str]]] = {facet: {} for facet in FACETS}
    for each in series:
        for facet, values in facets.items():
            values.setdefault(getattr(each, facet) or NO_BACKEND, []).append(each.id)
    return facets


def _policy(scripts: list[str]) -> str:
    """Only these scripts run, and nothing is fetched. The charting library styles what it draws inline."""
    hashes = (base64.b64encode(hashlib.sha256(script.encode()).digest()).decode() for script in scripts)
    allowed = " ".join(f"'sha256-{each}'" for each in hashes)
    return (
        f"default-src 'none'; script-src {allowed}; style-src 'unsafe-inline'; img-src data:; "
        "base-uri 'none'; form-action 'none'"
    )


def _template() -> Template:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: sendable(value) if type(value) is str else value,
    )
    environment.filters |= {"shown": shown, "percent": percent, "minute": minute, "ids": _ids}
    environment.globals |= {
        "catalogue": CATALOGUE,
        "cells_for_people": cells_for_people,
        "contenders": contenders,
        "failing_kinds": list(EXITS),
        "metric_named": metric_named,
        "heading_of": heading_of,
        "is_fresh": is_fresh,
        "near_peak": f"{NEAR_PEAK:.0%}",
        "version": __version__,
        "written_at": timestamp(),
    }
    return environment.get_template("page.html")


def _ids(series: Iterable[Series]) -> str:
    return " ".join(each.id for each in series)
