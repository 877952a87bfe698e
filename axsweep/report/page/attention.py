"""What needs attention: the gate's findings, with the news first."""

from dataclasses import replace

from axsweep.gate.verdicts import KINDS, Findings, Verdict


def news_first(findings: Findings) -> Findings:
    verdicts = sorted(findings.verdicts, key=lambda each: (KINDS.index(each.kind), not is_fresh(each, findings)))
    return replace(findings, verdicts=verdicts)


def is_fresh(verdict: Verdict, findings: Findings) -> bool:
    """Whether a change began with the sweep that was judged. Those come first, since the others aren't news."""
    return any(sweep.id == verdict.sweep and sweep.started_at <= (verdict.since or "") for sweep in findings.sweeps)
