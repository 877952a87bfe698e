"""Expand the command line and a sweep file into one set of assignments for each point."""

import contextlib
import itertools
import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, get_origin

from axsweep.config.choices import Assignment, Splitter
from axsweep.config.compose import Composer
from axsweep.config.interpolation import HelperKeys
from axsweep.config.keys import DEFAULTS, FILE_KEYS, MAX_POINTS, UNSWEPT, is_known, path_of, unknown_key
from axsweep.config.overrides import DELETE, expand, is_group, own_key, parse_values, split_word, too_many
from axsweep.config.search_path import ENDINGS, ConfigSearchPath
from axsweep.config.sources import ConfigSources
from axsweep.config.yaml_file import Quoted, listed, read_yaml
from axsweep.errors import Faults, UserError, suggestion
from axsweep.records.checkout import Checkout
from axsweep.records.point import built_in_defaults
from axsweep.records.typed import flatten, plain

Axes = dict[str, list[Any]]
Words = Sequence[str | Mapping[str, Any]]  # key=value words, or mappings that are read as a sweep file is
_SECTIONS = ("matrix", "include", "exclude", "defaults", "hydra")


@dataclass
class _SweepFile:
    fixed: Axes = field(default_factory=dict)
    matrix: Axes = field(default_factory=dict)
    include: list[Axes] = field(default_factory=list)
    exclude: list[Axes] = field(default_factory=list)


class Matrix:
    """Reads axes from each place where they can be written. A bad key is added to `faults` and left out."""

    def __init__(self, words: Words, sources: ConfigSources, faults: list[str]) -> None:
        self._words, self._sources, self._faults, self._where = words, sources, faults, ""
        self._typed = self._split_words(words)
        self.typed_axes: Axes = {}  # those of the words, once the matrix is expanded
        if isinstance(searchpath := self._typed.pop("hydra.searchpath", None), str):
            searchpath = parse_values("hydra.searchpath", searchpath, ConfigSearchPath([]))[0]
        self.composer = Composer(sources, None if searchpath is None else listed(searchpath))
        self._search_path, self.splitter = self.composer.search_path, Splitter(self.composer)
        self.helpers = HelperKeys(self._search_path, [repr(words)])

    def in_checkout(self, checkout: Checkout) -> "Matrix":
        """To resolve this one's assignments with another revision's configs. This one composes no more afterwards."""
        other = Matrix(self._words, replace(self._sources, checkout=checkout), [])
        other.helpers.texts = self.helpers.texts
        return other

    def expand(self) -> list[Assignment]:
        try:
            file = self._sweep_file(self._axis("sweep", self._typed.pop("sweep", None)).get("sweep", [None])[0])
            typed = self.typed_axes = self._axes(self._typed)
            base = self.composer.compose(self._first_choices(file.fixed | file.matrix | typed))
        except UserError as error:
            raise Faults([*self._faults, str(error)]) from None
        shared = self._sweeper_params(base.hydra["sweeper"]["params"]) | file.fixed | file.matrix
        # Entries that name no key of the matrix are one more axis of it; otherwise they stand beside it.
        paired = file.include and not any(file.matrix.keys() & entry.keys() for entry in file.include)
        entries: list[Axes] = file.include if paired else [{}, *file.include]
        count = sum(math.prod(map(len, (shared | entry | typed).values())) for entry in entries)
        if count > MAX_POINTS:
            raise too_many(count)
        defaults = flatten(DEFAULTS) | built_in_defaults() | base.options if file.exclude else {}
        assignments = []
        for entry in entries:
            rules = [_spelt(rule) for rule in file.exclude if not rule.keys() <= entry.keys()]
            axes = shared | entry | typed
            points = (dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values()))
            assignments += [point for point in points if not any(_excludes(rule, point, defaults) for rule in rules)]
        if not assignments and not self._faults:
            self._faults.append("the matrix has no points: exclude drops them all")
        return assignments

    def _first_choices(self, axes: Axes) -> tuple[str, ...]:
        """The first point's, so that its composition serves twice. A bad choice is reported with its point."""
        overrides: tuple[str, ...] = ()
        for key in [key for key in axes if is_group(key, self._search_path)]:
            with contextlib.suppress(UserError):
                overrides += self.splitter.split({key: axes[key][0]}).overrides
        return overrides

    def _split_words(self, words: Words) -> dict[str, Any]:
        typed: dict[str, Any] = {}
        for word in words:
            try:
                typed |= dict([split_word(word)]) if isinstance(word, str) else flatten(plain(word))
            except UserError as error:
                self._faults.append(str(error))
        return typed

    def _sweeper_params(self, params: Any) -> Axes:
        return self._axes({key: str(text) for key, text in flatten(self._mapping("params", params)).items()})

    def _sweep_file(self, name: Any) -> _SweepFile:
        if name is None or name is DELETE:
            return _SweepFile()
        if not (path := sweep_file_path(str(name), self._search_path)):
            raise self._search_path.no_such_config("sweep", str(name))
        if not (content := read_yaml(path)):
            raise UserError(f"{os.path.relpath(path)} is empty; a sweep file needs a matrix")
        self.helpers.texts.append(repr(content))
        self._where = f"{os.path.relpath(path)}: "
        sections = {key: content.pop(key, None) for key in _SECTIONS}
        for key in [key for key in content if isinstance(content[key], dict | list)]:
            if "." not in str(key) and not self._is_key(str(key)):
                self._faults.append(f"{self._where}unknown key {key}; {suggestion(str(key), [*_SECTIONS, *DEFAULTS])}")
                del content[key]
        hydra = self._mapping("hydra", sections["hydra"])
        params = self._mapping("hydra.sweeper", hydra.get("sweeper")).pop("params", None)
        file = _SweepFile(
            {"track": [path.stem]} | self._axes(self._defaults(sections["defaults"]) | {"hydra": hydra} | content),
            self._sweeper_params(params) | self._axes(self._mapping("matrix", sections["matrix"])),
            self._entries("include", sections["include"]),
            self._entries("exclude", sections["exclude"]),
        )
        self._where = ""
        return file

    def _is_key(self, key: str) -> bool:
        return is_group(key, self._search_path) or is_known(key) or key in self.helpers

    def _mapping(self, section: str, value: Any) -> dict[str, Any]:
        if isinstance(value, dict):
            return value
        if value is not None:
            self._faults.append(f"{self._where}{section} must hold `key: value` lines, not {value!r}")
        return {}

    def _defaults(self, entries: Any) -> dict[str, Any]:
        """A Hydra defaults list, such as `- override /budget: standard`, as plain choices."""
        choices = [entry for entry in listed(entries) if entry != "_self_"]
        pairs = (pair for entry in choices for pair in self._mapping("each of defaults", entry).items())
        return {str(key).removeprefix("override").strip(" /"): value for key, value in pairs}

    def _entries(self, section: str, entries: Any) -> list[Axes]:
        found = []
        for entry in listed(entries):
            before = len(self._faults)
            axes = self._axes(self._mapping(f"each of {section}", entry))
            if axes and len(self._faults) == before:
                found.append(axes)
        return found

    def _axes(self, mapping: dict[str, Any]) -> Axes:
        axes: Axes = {}
        for key, value in flatten(mapping).items():
            axes |= self._axis(key.lstrip("+"), value)
        return axes

    def _axis(self, typed_key: str, value: Any) -> Axes:
        try:
            key = own_key(typed_key, value)
            if key is not None and not self._is_key(key):
                raise unknown_key(key)
            return {} if key is None else {key: self._values(key, value)}
        except UserError as error:
            self._faults.append(f"{self._where}{error}")
            return {}

    def _values(self, key: str, value: Any) -> list[Any]:
        if key == "sweep" and self._where:
            raise UserError("a sweep file cannot name another")
        if isinstance(value, str) and not isinstance(value, Quoted):
            values = parse_values(key, value, self._search_path)
        elif isinstance(value, list) and not _is_one_list(key, value):
            values = [found for item in value for found in expand(key, item)]
        else:
            values = expand(key, value)
        if not values:
            raise UserError(f"{key} has no values")
        if len(values) > 1 and key.partition(".")[0] in UNSWEPT:
            raise UserError(f"{key} takes one value, not {len(values)}: it cannot be swept")
        return values


def sweep_file_path(name: str, search_path: ConfigSearchPath) -> Path | None:
    own = Path(os.path.expanduser(name))
    return own if own.suffix.lower() in ENDINGS and os.path.isfile(own) else search_path.find(f"sweep/{name}")


def _spelling(key: str, value: Any) -> str:
    if isinstance(value, list):
        return ",".join(map(str, value))
    return os.path.abspath(os.path.expanduser(value)) if key in FILE_KEYS and isinstance(value, str) else str(value)


def _spelt(rule: Axes) -> dict[str, set[str]]:
    return {key: {_spelling(key, value) for value in values} for key, values in rule.items()}


def _excludes(rule: dict[str, set[str]], assignment: Assignment, defaults: dict[str, Any]) -> bool:
    return all(_spelling(key, assignment.get(key, defaults.get(key))) in values for key, values in rule.items())


def _is_one_list(key: str, items: list[Any]) -> bool:
    """Whether `key: [a, b]` is one value, as a shape is, and not two to sweep over."""
    if not items or any(isinstance(item, list) or item is None for item in items):
        return False
    if key not in ("cpus", "backend.devices"):
        return get_origin(path_of(key)[1]) is list or key.startswith("model.inputs.")
    if len(items) > 1 and all(str(item).isdigit() for item in items):
        shown = ", ".join(map(str, items))
        raise UserError(
            f"{key}: [{shown}] could be one set or several; write [[{shown}]] or [[{shown.replace(', ', '], [')}]]"
        )
    return False
