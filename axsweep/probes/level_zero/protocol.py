"""What passes between a sweep and its collector's process.

The process reads pass marks on standard input, a line each, until FINISH. It writes lines of JSON: `{"answer": ...}`,
`{"error": ...}`, or `{}` to show that it is still at work.
"""

from dataclasses import dataclass, field

from axsweep.records.run import Counter

FINISH = b"."


@dataclass(frozen=True)
class Collected:
    """The fields of a RunRecord that the collector adds to."""

    counters: list[Counter] = field(default_factory=list)
    provenance: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
