"""Turn `model.params` into the keyword arguments of a recipe's `build_pipeline`."""

import inspect
import json
import re
from collections.abc import Callable, Mapping
from typing import Any

from axsweep.errors import Faults, UserError
from axsweep.records.model import unknown_params

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_SWITCHES = {"true": True, "false": False}
_BY_NAME = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)


def keyword_arguments(build_pipeline: Callable[..., Any], params: Mapping[str, Any]) -> dict[str, Any]:
    """Raises UserError for one that it doesn't take, or needs and doesn't get."""
    parameters = list(inspect.signature(build_pipeline, follow_wrapped=False).parameters.values())
    named = {each.name: each for each in parameters[1:] if each.kind in _BY_NAME}
    takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters)
    if not takes_any and (faults := list(unknown_params(params, named))):
        raise Faults(faults)
    for name, each in named.items():
        if name not in params and each.default is each.empty:
            raise UserError(f"build_pipeline needs {name}; give model.params.{name}=")
    return {name: _text(value) if _is_text(named.get(name)) else _parsed(value) for name, value in params.items()}


def _is_text(parameter: inspect.Parameter | None) -> bool:
    if parameter is None:
        return False
    return isinstance(parameter.default, str) or parameter.annotation in (str, str | None, "str", "str | None")


def _text(value: Any) -> Any:
    return json.dumps(value) if isinstance(value, int | float) else value


def _parsed(value: Any) -> Any:
    if isinstance(value, list):
        return [_parsed(item) for item in value]
    if isinstance(value, dict):
        return {key: _parsed(item) for key, item in value.items()}
    if not isinstance(value, str):
        return value
    if _NUMBER.fullmatch(value):
        return int(value) if value.lstrip("+-").isdecimal() else float(value)
    return _SWITCHES.get(value.lower(), value)
