"""Turn one point's assignments into a typed config."""

import contextlib
import json
import os
import re
from dataclasses import replace
from typing import Any

from axsweep.config.cameras import with_cameras
from axsweep.config.choices import Assignment
from axsweep.config.interpolation import Interpolator, needs_resolving
from axsweep.config.keys import DEFAULTS, BrokenConfigs, Config, ResolvedConfig, path_of
from axsweep.config.matrix import Matrix
from axsweep.config.model_section import with_typed_values
from axsweep.config.overrides import DELETE, as_typed
from axsweep.config.rules import faults_in, secret_faults
from axsweep.config.search_path import BLANK
from axsweep.config.yaml_file import listed
from axsweep.errors import Faults, UserError
from axsweep.records.model import NESTED_MODEL, Model
from axsweep.records.point import NAMED_SECTIONS, with_setting
from axsweep.records.redact import redactor
from axsweep.records.typed import build, flatten


class Resolver:
    def __init__(self, matrix: Matrix) -> None:
        self._matrix, self._interpolator, self._masks = matrix, Interpolator(), redactor()

    def resolved(self, assignment: Assignment, faults: list[str]) -> ResolvedConfig | None:
        """Adds what is wrong to `faults`. Where it can, it still gives the rest, so that its files get checked."""
        if not (config := self._config(assignment, own_faults := list[str]())):
            faults += own_faults
            return None
        reference = None if own_faults else self._reference(config, assignment, own_faults)
        faults += own_faults
        overridden = [key for key in assignment if "." in key]
        return ResolvedConfig(**vars(config), overridden=overridden, reference_model=reference)

    def _reference(self, config: Config, assignment: Assignment, faults: list[str]) -> Model | None:
        """A config stands as it is written. A model file takes the place of the point's own."""
        if (word := config.reference) in (None, "self"):
            return config.model if word else None
        assert word
        choice = {"model": as_typed(word)}
        others = {key: value for key, value in assignment.items() if key.partition(".")[0] != "model"}
        named = self._config(others | choice, its_faults := list[str]())
        faults += [f"reference={word}: {fault.removeprefix(f'model={word}: ')}" for fault in its_faults]
        if not named or named.model.recipe or not self._matrix.splitter.split(choice).file_choices:
            return named.model if named else None
        if not config.model.path:
            faults.append(f"reference={word} would take the place of model.path, which this recipe has none of; set it")
        return replace(config.model, name=None, path=named.model.path)

    def _config(self, assignment: Assignment, faults: list[str]) -> Config | None:
        try:
            tree = self._tree_with_nested_model(assignment)
        except BrokenConfigs:
            raise
        except UserError as error:
            faults.append(str(error))
            return None
        try:
            config = _with_absolute_paths(build(Config, tree))
        except Faults as error:
            faults += error.faults
            config = with_cameras(_valid_part(tree), [])
        else:
            config = with_cameras(config, faults)
            faults += faults_in(config)
        if secrets := list(secret_faults(config, self._masks)):
            faults += secrets
            return None  # or the table of the plan would show it
        return replace(config, tags=self._masks.data(config.tags, "tags"))

    def _tree_with_nested_model(self, assignment: Assignment) -> dict[str, Any]:
        """`model.for_each` may name a config or a file. That is read as `model=` would read it."""
        inner = {
            key.replace(NESTED_MODEL, "model", 1): assignment[key]
            for key in assignment
            if key.startswith(f"{NESTED_MODEL}.")
        }
        outer = {key: value for key, value in assignment.items() if not key.startswith(f"{NESTED_MODEL}.")}
        tree = self._tree(outer)
        if not (isinstance(tree.get("model"), dict) and isinstance(name := tree["model"].get("for_each"), str)):
            return self._tree(assignment) if inner else tree
        shared = {key: value for key, value in outer.items() if key.partition(".")[0] != "model"}
        try:
            nested = self._tree(shared | {"model": name} | inner)["model"]
        except UserError as error:
            raise type(error)(str(error).replace("model=", f"{NESTED_MODEL}=", 1)) from None
        if nested.get("recipe") or nested.get("for_each"):
            raise UserError(
                f"{NESTED_MODEL}={name} must be one model, not a recipe or a cascade; write the whole as a recipe"
            )
        return tree | {"model": tree["model"] | {"for_each": nested}}

    def _tree(self, assignment: Assignment) -> dict[str, Any]:
        overrides, values, file_choices = self._matrix.splitter.split(assignment)
        composed = self._matrix.composer.compose(overrides)
        tree, options = dict(composed.tree), composed.options
        for group in NAMED_SECTIONS:
            section = tree.get(group)
            if options.get(group) not in (BLANK, None) and isinstance(section, dict) and not section.get("name"):
                tree[group] = section | {"name": self._name_of(group, options[group], section)}
        for key, value in values.items():
            _assign(tree, path_of(key)[0], value)
        wanted = self._matrix.helpers.removed_from(tree)
        if needs_resolving(wanted):
            hydra = composed.hydra | {"runtime": composed.hydra["runtime"] | {"choices": options | file_choices}}
            wanted = self._interpolator.resolve(wanted, tree, hydra)
        return _tidy(wanted)

    def _name_of(self, group: str, option: Any, section: dict[str, Any]) -> Any:
        """None where another config has put its own file in the demo's place, so that the file names it."""
        if option == "demo":
            demo = self._matrix.composer.search_path.read(f"{group}/demo")
            if any(section.get(key) != demo.get(key) for key in ("path", "recipe")) and "defaults" not in demo:
                return None
        return option


def _valid_part(tree: dict[str, Any]) -> Config:
    """The config without its faulty sections, so that the files of the others can still be checked."""
    valid = {}
    for key, value in tree.items():
        with contextlib.suppress(Faults):
            build(Config, {key: value})
            valid[key] = value
    if "backend" not in valid:  # without which there is no telling how the model should load
        valid.pop("model", None)
    return _with_absolute_paths(build(Config, valid))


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


def _tidy(tree: dict[str, Any]) -> dict[str, Any]:
    """Read the spellings that the types alone don't: `cpus=0-3`, an unset variable, an input's numbers."""
    tree = _without_empty_sections(tree, DEFAULTS)
    for key in ("env", "tags"):
        if isinstance(tree.get(key), dict):
            entries = flatten(tree[key]).items()
            tree[key] = {k: v if isinstance(v, str) else json.dumps(v) for k, v in entries if v is not None}
    if (cpus := tree.get("cpus")) is not None:
        parts = [part for item in listed(cpus) for part in str(item).split(",")]
        tree["cpus"] = [cpu for part in parts for cpu in _cpu_range(part)]
    if isinstance(tree.get("model"), dict):
        tree["model"] = with_typed_values(tree["model"])
        if isinstance(nested := tree["model"].get("for_each"), dict):
            tree["model"]["for_each"] = with_typed_values(_without_empty_sections(nested, DEFAULTS["model"]))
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


def _absolute(path: str | None) -> str | None:
    # Links are not followed: a virtual environment's python is one, and so is `latest.onnx`.
    return path if path is None or "://" in path else os.path.abspath(os.path.expanduser(path))


def _with_absolute_paths(config: Config) -> Config:
    python = config.backend.python
    if nested := config.model.for_each:
        config = with_setting(config, f"{NESTED_MODEL}.path", _absolute(nested.path))
    return replace(
        config,
        model=replace(config.model, path=_absolute(config.model.path), recipe=_absolute(config.model.recipe)),
        video=replace(config.video, path=_absolute(config.video.path)),
        backend=replace(config.backend, python=_absolute(python) if python and "/" in python else python),
        cpus=sorted(set(config.cpus)) if config.cpus is not None else None,
    )
