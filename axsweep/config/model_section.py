"""Read the values in a model's section that have no type of their own: `inputs` and `params`."""

import contextlib
import json
import math
from typing import Any


def with_typed_values(model: dict[str, Any]) -> dict[str, Any]:
    model = dict(model)
    if isinstance(inputs := model.get("inputs"), dict):
        model["inputs"] = {name: _numbers(value) for name, value in inputs.items()}
    if isinstance(params := model.get("params"), dict):
        model["params"] = {}
        for key, value in params.items():  # `tracker.age` on the command line is `age` under `tracker`
            *above, name = key.split(".")
            section = model["params"]
            for each in above:
                if not isinstance(section.get(each), dict):
                    section[each] = {}
                section = section[each]
            section[name] = _if_spelt_plainly(value)
    return model


def _numbers(value: Any) -> Any:
    if isinstance(value, list):
        return [_numbers(item) for item in value]
    for parse in (int, float, json.loads) if isinstance(value, str) else ():
        with contextlib.suppress(ValueError):
            return parse(value)
    return value


def _if_spelt_plainly(value: Any) -> Any:
    """A number or a switch, unless that would lose its spelling: only the recipe can say what `1.10` is."""
    if isinstance(value, list):
        return [_if_spelt_plainly(item) for item in value]
    if isinstance(value, dict):
        return {key: _if_spelt_plainly(item) for key, item in value.items()}
    with contextlib.suppress(ValueError, TypeError, OverflowError):
        if math.isfinite(parsed := json.loads(value)) and json.dumps(parsed) == value:
            return parsed
    return value
