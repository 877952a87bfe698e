"""The gate's findings as JUnit XML: one test case a verdict, which fails exactly where the exit code does."""

from xml.etree import ElementTree

from axsweep.errors import Exit
from axsweep.gate.verdicts import EXITS, Findings
from axsweep.report.gate_table import headline, subject_of
from axsweep.report.table import printable

_SKIPPED = ("inconclusive", "no baseline")


def junit_xml(findings: Findings) -> bytes:
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(root, "testsuite", name=_text(f"axsweep check {findings.track}"))
    group = _text(f"axsweep.{findings.track}")
    for verdict in findings.verdicts:
        name = f"{subject_of(verdict)} {verdict.run}" if verdict.kind == "broken" else subject_of(verdict)
        case = ElementTree.SubElement(suite, "testcase", classname=group, name=_text(name))
        message = _text(": ".join([verdict.kind, *verdict.explanation[:1]]))
        if verdict.kind in EXITS:
            tag = "failure" if EXITS[verdict.kind] == Exit.REGRESSION else "error"
            ElementTree.SubElement(case, tag, message=message).text = _text("\n".join(verdict.explanation))
        elif verdict.kind in _SKIPPED:
            ElementTree.SubElement(case, "skipped", message=message)
    if findings.exit_code != Exit.FINE and not any(verdict.kind in EXITS for verdict in findings.verdicts):
        case = ElementTree.SubElement(suite, "testcase", classname=group, name="something to judge")
        ElementTree.SubElement(case, "error", message=_text(headline(findings)))
    suite.set("tests", str(len(suite)))
    for attribute, tag in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        suite.set(attribute, str(len(suite.findall(f"testcase/{tag}"))))
    ElementTree.SubElement(suite, "system-out").text = _text("\n".join([headline(findings), *findings.notes]))
    ElementTree.indent(root)
    xml: bytes = ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)
    return xml + b"\n"


def _text(text: str) -> str:
    """XML can't hold control characters, nor these two non-characters, even escaped."""
    return printable(text).replace("\ufffe", "\\ufffe").replace("\uffff", "\\uffff")
