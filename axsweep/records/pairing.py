"""A run's place in a comparison of two sides. Its spec keeps this, so the history alone gives the same answer later."""

from dataclasses import dataclass, field
from typing import Literal

# How a pair is made: each side briefly by itself, both in short turns, or each on the point's own budget.
Method = Literal["trial", "turns", "whole"]
Side = Literal["a", "b"]
Purpose = Literal["ends", "search", "step"]
# In the `latency` of a result in turns: its samples as the worker gives them, and what is stored in their place.
LATENCY_SAMPLES, LATENCY_RATIO = "samples_ms", "ratio_to_partner"


@dataclass(frozen=True)
class Question:
    a: str = "A"  # the sides' names; a bisect gives commits
    b: str = "B"
    point: str = ""  # the name of what they share
    metrics: list[str] = field(default_factory=list)  # as `check` takes them
    min_change_pct: float | None = None
    points: int = 1  # how many comparisons share the budget of false alarms
    # The rest is a bisect's.
    purpose: Purpose | None = None
    commits: int = 0  # after A, up to and including B
    subject: str = ""  # of B
    skipped: list[str] = field(default_factory=list)  # those of the commits that don't run


@dataclass(frozen=True)
class Pairing:
    comparison: str  # unique within its sweep
    question: Question
    pair: int  # from 1
    side: Side
    method: Method
    why_whole_runs: str | None = None
