"""Metrics as users name and read them, and the units changes that lie between two of them."""

import re
from collections.abc import Sequence
from functools import cache

from axsweep.errors import UserError, suggestion
from axsweep.records.metrics import CATALOGUE, Metric
from axsweep.records.schema import HEADLINE_METRICS, UNITS_CHANGES, UnitsChange
from axsweep.records.user_metrics import USER_PREFIX, short_name, user_metric_named

_UNMAPPED = re.compile(r"\w+\.v\d+\..+")


def metric_named(name: str) -> Metric:
    """From the catalogue or a recipe, or a number that no schema maps, which has no unit or good direction."""
    if name in CATALOGUE:
        return CATALOGUE[name]
    if name.startswith(USER_PREFIX):
        return user_metric_named(name)
    if _UNMAPPED.fullmatch(name):
        return Metric(name, "", None, "A number of the result that no schema version maps")
    # By spelling alone, `latency` is nearer to latency_count than to latency_p50_ms.
    usual = [metric for metric in HEADLINE_METRICS if metric.startswith(f"{name}_")]
    hint = f"did you mean {' or '.join(usual)}?" if usual else suggestion(name, CATALOGUE)
    raise UserError(f"unknown metric {name}; {hint}")


def meanings(name: str, user_metrics: Sequence[str] = ()) -> list[str]:
    """The metric, then the others that its key of a result has stood for. For a user metric, its full names."""
    if name.startswith(USER_PREFIX):
        if found := [each for each in user_metrics if short_name(each) == name]:
            return found
        raise UserError(f"no run has the metric {name}; {suggestion(name, set(map(short_name, user_metrics)))}")
    return list(_meanings_of_key(name))


@cache
def _meanings_of_key(name: str) -> tuple[str, ...]:
    keys = {(change.producer, change.key) for change in UNITS_CHANGES if name in (change.old_metric, change.new_metric)}
    related = [change for change in UNITS_CHANGES if (change.producer, change.key) in keys]
    others = (each for change in related for each in (change.old_metric, change.new_metric))
    return tuple(dict.fromkeys([name, *others]))


def changes_between(producer: str, one: int | None, other: int | None) -> list[UnitsChange]:
    """The units changes that separate two schema versions."""
    if one is None or other is None:
        return []
    crossed = range(min(one, other) + 1, max(one, other) + 1)
    return [change for change in UNITS_CHANGES if change.producer == producer and change.schema_version in crossed]


def reason_between(one: str, other: str) -> str:
    """Why two meanings of one key can't be compared."""
    if one.startswith(USER_PREFIX):
        return f"The recipe's evaluate gave {one}, then {other}. Values in different units are never compared."
    touching = (change for change in UNITS_CHANGES if change.new_metric in (one, other))
    return " ".join(dict.fromkeys(change.reason for change in touching if change.old_metric in meanings(one)))
