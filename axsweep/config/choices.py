"""Split a point's assignments into the group choices that Hydra composes and the values that are set afterwards."""

import json
import os
import re
from functools import cache
from typing import Any, NamedTuple

from axsweep.config.compose import Composer
from axsweep.config.overrides import DELETE, is_group
from axsweep.config.search_path import BLANK, ENDINGS
from axsweep.config.yaml_file import listed
from axsweep.errors import UserError
from axsweep.records.point import split_rate
from axsweep.records.typed import flatten

Assignment = dict[str, Any]
_FILE_FIELDS = {"model": ("path", "recipe"), "video": ("path",)}
_LOOKS_LIKE_A_FILE = re.compile(r"\.\w*[a-zA-Z]\w*(@[\d.]+)?$|[/*?]")


class Split(NamedTuple):
    overrides: tuple[str, ...]  # for Hydra
    values: Assignment
    file_choices: dict[str, str]  # for a group that was given a file, what ${hydra:runtime.choices.GROUP} is


class Splitter:
    def __init__(self, composer: Composer) -> None:
        self._composer, self._search_path = composer, composer.search_path
        self._is_group = cache(lambda key: is_group(key, self._search_path))
        self._has_config = cache(self._search_path.has_config)

    def split(self, assignment: Assignment) -> Split:
        """A file stands for an empty config with its path set, so a thousand files need one composition."""
        choices, files, values = Assignment(), Assignment(), Assignment()
        for key, value in assignment.items():
            if not self._is_group(key):
                values[key] = value
            elif value is DELETE or value is None:
                choices[key] = None
            elif fields := self._fields(key, value):
                choices[key] = BLANK
                files |= flatten(fields, f"{key}.")
            else:
                choices[key] = list(map(str, value)) if isinstance(value, list) else str(value)
        values, file_choices = files | values, {}
        for group, names in _FILE_FIELDS.items():
            if path := next((values[key] for name in names if (key := f"{group}.{name}") in values), None):
                # A user's file must not be filed under the demo's name, nor given its preprocessing.
                if group not in choices and self._composer.compose(_overrides(choices)).options.get(group) == "demo":
                    choices[group] = BLANK
                if choices.get(group) == BLANK:
                    file_choices[group] = os.path.splitext(str(path))[0]
        return Split(_overrides(choices), values, file_choices)

    def _fields(self, key: str, value: Any) -> dict[str, Any] | None:
        """What a mapping or a file sets in its group. None for the name of a config."""
        group, text = key.partition("@")[0], str(value)
        if isinstance(value, dict):
            return value
        unknown = [str(option) for option in listed(value) if not self._has_config(f"{group}/{option}")]
        if not unknown:
            return None
        if text.lower().endswith(ENDINGS):
            raise UserError(f"{key}={text}: give a config by its name, and keep its file in conf/{group}/")
        if key in _FILE_FIELDS and (_LOOKS_LIKE_A_FILE.search(text) or os.path.exists(split_rate(text)[0] or "")):
            return {"recipe" if key == "model" and text.lower().endswith(".py") else "path": value}
        raise self._search_path.no_such_config(group, unknown[0])


def _overrides(choices: Assignment) -> tuple[str, ...]:
    return tuple(
        f"~{group}" if option is None else f"{group}={json.dumps(option, ensure_ascii=False)}"
        for group, option in choices.items()
    )
