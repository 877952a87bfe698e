"""Take a recipe's own metrics from its `evaluate`."""

import re
import reprlib
import sys
from collections.abc import Callable, Mapping
from typing import Any

from axsweep.errors import UserError
from axsweep.records.typed import build, plain
from axsweep.records.user_metrics import USER_PREFIX, UserMetric
from axsweep.worker.recipe import MODULE

MAX_METRICS = 200
_NAME = re.compile(r"[\w.@:/+-]{1,64}")
_EXAMPLE = '{"map": {"value": 41.2, "unit": "%", "better": "higher"}}'


def evaluated(pipeline: Any, video_path: str) -> dict[str, UserMetric]:
    """From the recipe that is loaded; nothing if it defines no `evaluate`."""
    evaluate = getattr(sys.modules[MODULE], "evaluate", None)
    return user_metrics(evaluate, pipeline, video_path) if callable(evaluate) else {}


def user_metrics(evaluate: Callable[[Any, str], Any], pipeline: Any, video_path: str) -> dict[str, UserMetric]:
    """By name, without `user.`. Raises UserError for a return value that is anything else."""
    returned = evaluate(pipeline, video_path)
    try:
        return _checked(returned)
    except UserError as error:
        raise UserError(f"the recipe's evaluate must return a dict such as {_EXAMPLE}, but {error}") from None


def _checked(returned: Any) -> dict[str, UserMetric]:
    if not isinstance(returned, Mapping):
        raise UserError(f"it returned {reprlib.repr(returned)}")
    if len(returned) > MAX_METRICS:
        raise UserError(f"it returned {len(returned):,} metrics, and the limit is {MAX_METRICS}")
    metrics = {}
    for name, given in returned.items():
        if not (isinstance(name, str) and _NAME.fullmatch(name)):
            raise UserError(f"the name {reprlib.repr(name)} isn't up to 64 letters, digits and signs among _.@:/+-")
        fields = plain(given)
        if isinstance(fields, dict) and "value" in fields and fields["value"] is None:  # which NaN has become
            raise UserError(f"{name}.value is {given['value']}, and must be a finite number")
        metrics[name.removeprefix(USER_PREFIX)] = build(UserMetric, fields, name)
    return metrics
