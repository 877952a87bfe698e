"""What needs attention: the heading and the order of the gate's verdicts."""

from dataclasses import replace
from typing import NamedTuple

from axsweep.errors import Exit
from axsweep.gate.verdicts import EXITS, KINDS, Findings, Verdict
from axsweep.records.run import DEFAULT_TRACK
from axsweep.report.gate_table import outcome_of

_TONES = {
    Exit.REGRESSION: "regressed",
    Exit.RUN_FAILED: "broken",
    Exit.FINE: "improved",
    Exit.NOTHING_TO_JUDGE: "inconclusive",
}


class Heading(NamedTuple):
    words: str
    tone: str  # the kind of verdict whose colour it takes


def heading_of(findings: Findings, only: Verdict | None = None) -> Heading:
    """With `only`, the heading for when the page's filters leave no verdict that is more urgent."""
    findings = replace(findings, verdicts=[only]) if only else findings
    kinds, words = {verdict.kind for verdict in findings.verdicts}, outcome_of(findings)
    if findings.exit_code == Exit.FINE and "inconclusive" in kinds:
        return Heading("No clear regression", "inconclusive")
    if kinds == {"no baseline"}:
        return Heading("No baseline yet", "no baseline")
    return Heading("Broken runs" if words == "Broken" else words, _TONES[findings.exit_code])


def leads_the_page(findings: Findings) -> bool:
    """Verdicts come before results if something is wrong, or if a named track was compared with its past."""
    failing = any(verdict.kind in EXITS for verdict in findings.verdicts)
    return failing or (findings.track != DEFAULT_TRACK and findings.exit_code == Exit.FINE)


def news_first(findings: Findings) -> Findings:
    verdicts = sorted(findings.verdicts, key=lambda each: (KINDS.index(each.kind), not is_fresh(each, findings)))
    return replace(findings, verdicts=verdicts)


def is_fresh(verdict: Verdict, findings: Findings) -> bool:
    """Whether a change began with the sweep that was judged. Those come first, since the others aren't news."""
    return any(sweep.id == verdict.sweep and sweep.started_at <= (verdict.since or "") for sweep in findings.sweeps)
