"""Metrics that a recipe's `evaluate` gives. Unlike ours, one name may have had several units."""

import re
from dataclasses import dataclass
from typing import Annotated, Literal

from axsweep.records.metrics import Metric
from axsweep.records.typed import Rule

USER_PREFIX = "user."
_NO_DIRECTION = "no direction"
_FULL_NAME = re.compile(rf"(user\..*?) \[(.*), (higher|lower|{_NO_DIRECTION})\]", re.DOTALL)
Unit = Annotated[str, Rule("up to 32 printable characters", lambda text: len(text) <= 32 and text.isprintable())]


@dataclass(frozen=True)
class UserMetric:
    value: float
    unit: Unit = ""
    better: Literal["higher", "lower"] | None = None


def full_name(name: str, unit: str | None, better: str | None) -> str:
    """Names one meaning of a user metric, as `user.map [%, higher]`. Only values under one full name are compared."""
    return f"{name} [{unit or ''}, {better or _NO_DIRECTION}]" if name.startswith(USER_PREFIX) else name


def short_name(name: str) -> str:
    """Any metric's name as users type it."""
    return found[1] if (found := _FULL_NAME.fullmatch(name)) else name


def is_full_name(name: str) -> bool:
    return short_name(name) != name


def user_metric_named(name: str) -> Metric:
    """A short name stands for every meaning, so it has no unit or direction."""
    found = _FULL_NAME.fullmatch(name)
    unit, better = found.group(2, 3) if found else ("", _NO_DIRECTION)
    direction: Literal["higher", "lower"] = "higher" if better == "higher" else "lower"
    return Metric(name, unit, None if better == _NO_DIRECTION else direction, "Given by a recipe's evaluate")
