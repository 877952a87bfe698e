"""Write one point's keys as a sweep file."""

import json
import re
from typing import Any

from axsweep.config.choices import Assignment
from axsweep.config.overrides import DELETE

_NEEDS_NO_QUOTES = re.compile(r"(?!null$)[\w./][\w./-]*", re.IGNORECASE)


def sweep_file_text(assignment: Assignment, comment: str) -> str:
    """The history is left out, since its URL may hold a password."""
    keys = {key: value for key, value in assignment.items() if key != "db"} or {"cores": None}  # none may be empty
    return "".join([f"# {comment}\n", *(f"{_spelt(key)}: {_spelt(value)}\n" for key, value in keys.items())])


def _spelt(value: Any) -> str:
    if isinstance(value, str) and _NEEDS_NO_QUOTES.fullmatch(value):
        return value
    # A list by itself would be swept.
    one_value = None if value is DELETE else [value] if isinstance(value, list) else value
    return json.dumps(one_value, ensure_ascii=False)
