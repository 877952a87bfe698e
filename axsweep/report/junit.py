"""Verdicts as JUnit XML: one test case each, which fails exactly where the exit code does."""

from collections.abc import Sequence
from typing import NamedTuple
from xml.etree import ElementTree

from axsweep.analysis.paired import PairedComparison
from axsweep.errors import Exit
from axsweep.gate.verdicts import EXITS, Findings
from axsweep.report.ab_table import ab_headline, explanation, progress_line
from axsweep.report.gate_table import headline, subject_of
from axsweep.report.table import printable

_SKIPPED = ("inconclusive", "no baseline")


class _Case(NamedTuple):
    name: str
    exit_code: Exit  # that it would give by itself
    message: str
    details: str = ""
    skipped: bool = False


def junit_xml(findings: Findings) -> bytes:
    cases = [
        _Case(
            f"{subject_of(verdict)} {verdict.run}" if verdict.kind == "broken" else subject_of(verdict),
            EXITS.get(verdict.kind, Exit.FINE),
            ": ".join([verdict.kind, *verdict.explanation[:1]]),
            "\n".join(verdict.explanation),
            verdict.kind in _SKIPPED,
        )
        for verdict in findings.verdicts
    ]
    if findings.exit_code != Exit.FINE and not any(case.exit_code for case in cases):
        cases.append(_Case("something to judge", findings.exit_code, headline(findings)))
    output = [headline(findings), *findings.notes]
    return _document(f"axsweep check {findings.track}", f"axsweep.{findings.track}", cases, output)


def ab_junit_xml(comparisons: Sequence[PairedComparison]) -> bytes:
    """One test case a point."""
    cases = [
        _Case(each.question.point or "both sides", each.exit_code, progress_line(each), "\n".join(explanation(each)))
        for each in comparisons
    ]
    return _document("axsweep ab", "axsweep.ab", cases, [ab_headline(comparisons)])


def _document(name: str, group: str, cases: Sequence[_Case], output: Sequence[str]) -> bytes:
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(root, "testsuite", name=_text(name))
    for case in cases:
        element = ElementTree.SubElement(suite, "testcase", classname=_text(group), name=_text(case.name))
        if case.exit_code != Exit.FINE:
            tag = "failure" if case.exit_code == Exit.REGRESSION else "error"
            ElementTree.SubElement(element, tag, message=_text(case.message)).text = _text(case.details)
        elif case.skipped:
            ElementTree.SubElement(element, "skipped", message=_text(case.message))
    suite.set("tests", str(len(suite)))
    for attribute, tag in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        suite.set(attribute, str(len(suite.findall(f"testcase/{tag}"))))
    ElementTree.SubElement(suite, "system-out").text = _text("\n".join(output))
    ElementTree.indent(root)
    xml: bytes = ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)
    return xml + b"\n"


def _text(text: str) -> str:
    """XML can't hold control characters, nor these two non-characters, even escaped."""
    return printable(text).replace("\ufffe", "\\ufffe").replace("\uffff", "\\uffff")
