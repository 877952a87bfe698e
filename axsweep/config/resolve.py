"""Turn one point's assignments into a typed config."""

import contextlib
import json
import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from axsweep.config.compose import BLANK, Composed, Composer, resolve_interpolations
from axsweep.config.keys import DEFAULTS, Config, path_of
from axsweep.config.matrix import Assignment
from axsweep.config.overrides import DELETE, is_group
from axsweep.config.rules import faults_in
from axsweep.config.search_path import is_file
from axsweep.errors import Faults, UserError
from axsweep.records.typed import build, flatten

_FILE_FIELDS = {"model": ("path", "recipe"), "video": ("path",)}
_NAMED_GROUPS = ("model", "video", "backend", "budget")
_LOOKS_LIKE_A_FILE = re.compile(r"\.\w*[a-zA-Z]\w*(@[\d.]+)?$|[/*?]")


class Resolver:
    def __init__(self, composer: Composer) -> None:
        self._composer = composer
        self._groups: dict[str, bool] = {}
        self._file_fields: dict[tuple[str, str], str | None] = {}

    def config(self, assignment: Assignment, faults: list[str]) -> Config | None:
        """Adds what is wrong to `faults`. Where it can, it still gives the rest, so that its files get checked."""
        try:
            tree = self._tree(assignment)
        except UserError as error:
            faults.append(str(error))
            return None
        try:
            config = _with_absolute_paths(build(Config, tree))
        except Faults as error:
            faults += error.faults
            return _sound_part(tree)
        faults += faults_in(config)
        return config

    def _tree(self, assignment: Assignment) -> dict[str, Any]:
        choices, values = self._separate(assignment)
        composed = self._composer.compose(tuple(choices.items()))
        _refuse_unexpanded_matrix(composed, assignment)
        tree = dict(composed.tree)
        for group in _NAMED_GROUPS:
            option = composed.options[group]
            if option not in (BLANK, None) and isinstance(tree.get(group), dict) and not tree[group].get("name"):
                tree[group] = tree[group] | {"name": option}
        for key, value in values.items():
            _assign(tree, path_of(key)[0], value)
        if "${" in (text := repr(tree)) or "'???'" in text:
            tree = resolve_interpolations(_over_defaults(tree, DEFAULTS))
        return _tidy(tree)

    def _separate(self, assignment: Assignment) -> tuple[dict[str, str], Assignment]:
        """The group choices, and the plain values. A file stands for an empty config with its path set."""
        choices, files, values = dict[str, str](), Assignment(), Assignment()
        for key, value in assignment.items():
            if key not in self._groups:
                self._groups[key] = is_group(key, self._composer.shelf)
            if not self._groups[key]:
                values[key] = value
            elif value is DELETE or value is None:
                if key in _FILE_FIELDS or key == "budget":
                    choices[key] = BLANK
            elif isinstance(value, dict):
                choices[key] = BLANK
                files |= flatten(value, f"{key}.")
            elif file_field := self._file_field(key, str(value)):
                choices[key] = BLANK
                files[f"{key}.{file_field}"] = value
            else:
                choices[key] = str(value)
        # A user's file must not be filed under the demo's name, nor given its preprocessing.
        for group, names in _FILE_FIELDS.items():
            given = group not in choices and any(f"{group}.{name}" in values for name in names)
            if given and self._composer.compose(tuple(choices.items())).options[group] == "demo":
                choices[group] = BLANK
        return choices, files | values

    def _file_field(self, group: str, text: str) -> str | None:
        if (group, text) not in self._file_fields:
            is_config = group not in _FILE_FIELDS or self._composer.shelf.find(f"{group}/{text}")
            if not is_config and text.lower().endswith((".yaml", ".yml")):
                raise UserError(f"{group}={text}: give a config by its name, and keep its file in conf/{group}/")
            names_a_file = not is_config and (_LOOKS_LIKE_A_FILE.search(text) or is_file(Path(text)))
            recipe = group == "model" and text.lower().endswith(".py")
            self._file_fields[group, text] = None if not names_a_file else "recipe" if recipe else "path"
        return self._file_fields[group, text]


def _sound_part(tree: dict[str, Any]) -> Config:
    sound = {}
    for key, value in tree.items():
        with contextlib.suppress(Faults):
            build(Config, {key: value})
            sound[key] = value
    if "backend" not in sound:  # without which there is no telling how the model should load
        sound.pop("model", None)
    return _with_absolute_paths(build(Config, sound))


def _refuse_unexpanded_matrix(composed: Composed, assignment: Assignment) -> None:
    if any(key.lstrip("+") not in assignment for key in flatten(composed.sweeper_params)):
        raise UserError("hydra.sweeper.params stands in a config that is itself swept; move it to a sweep file")


def _assign(tree: dict[str, Any], path: tuple[str, ...], value: Any) -> None:
    """Copies each mapping on the way down, since the composed tree is shared between points."""
    name, inner = path[0], tree.get(path[0])
    if len(path) > 1 or isinstance(value, dict):
        tree[name] = dict(inner) if isinstance(inner, dict) else {}
        for below, item in [(path[1:], value)] if len(path) > 1 else [((key,), item) for key, item in value.items()]:
            _assign(tree[name], below, item)
    elif value is DELETE:
        tree.pop(name, None)
    else:
        tree[name] = value


def _over_defaults(tree: dict[str, Any], defaults: dict[str, Any]) -> dict[str, Any]:
    nested = {key for key, value in tree.items() if isinstance(value, dict) and isinstance(defaults.get(key), dict)}
    return defaults | tree | {key: _over_defaults(tree[key], defaults[key]) for key in nested}


def _tidy(tree: dict[str, Any]) -> dict[str, Any]:
    """Read the spellings that the types alone don't: `cpus=0-3`, an unset variable, an input's numbers."""
    tree = _without_empty_sections(tree, DEFAULTS)
    for key in ("env", "tags"):
        if isinstance(tree.get(key), dict):
            entries = flatten(tree[key]).items()
            tree[key] = {k: v if isinstance(v, str) else json.dumps(v) for k, v in entries if v is not None}
    if (cpus := tree.get("cpus")) is not None:
        parts = [part for item in (cpus if isinstance(cpus, list) else [cpus]) for part in str(item).split(",")]
        tree["cpus"] = [cpu for part in parts for cpu in _cpu_range(part)]
    if isinstance(tree.get("model"), dict) and isinstance(inputs := tree["model"].get("inputs"), dict):
        tree["model"]["inputs"] = {name: _numbers(value) for name, value in inputs.items()}
    return tree


def _without_empty_sections(tree: dict[str, Any], defaults: dict[str, Any]) -> dict[str, Any]:
    """A heading with nothing under it, such as `preprocess:`, is null in YAML."""
    sections = {key for key, default in defaults.items() if isinstance(default, dict)}
    return {
        key: _without_empty_sections(value, defaults[key]) if key in sections and isinstance(value, dict) else value
        for key, value in tree.items()
        if value is not None or key not in sections
    }


def _cpu_range(text: str) -> list[Any]:
    span = re.fullmatch(r"(\d{1,4})-(\d{1,4})", text.strip())
    return (span and list(range(int(span[1]), int(span[2]) + 1))) or [text]


def _numbers(value: Any) -> Any:
    if isinstance(value, list):
        return [_numbers(item) for item in value]
    for parse in (int, float, json.loads) if isinstance(value, str) else ():
        with contextlib.suppress(ValueError):
            return parse(value)
    return value


def _absolute(path: str | None) -> str | None:
    # Links are not followed: a virtual environment's python is one, and so is `latest.onnx`.
    return path if path is None or "://" in path else os.path.abspath(os.path.expanduser(path))


def _with_absolute_paths(config: Config) -> Config:
    python = config.backend.python
    return replace(
        config,
        model=replace(config.model, path=_absolute(config.model.path), recipe=_absolute(config.model.recipe)),
        video=replace(config.video, path=_absolute(config.video.path)),
        backend=replace(config.backend, python=_absolute(python) if python and "/" in python else python),
        cpus=sorted(set(config.cpus)) if config.cpus is not None else None,
    )
