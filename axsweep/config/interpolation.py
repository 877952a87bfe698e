"""Resolve `${...}`, and tell a helper key, which one of them refers to, from a misspelt key."""

import os
import re
from functools import cached_property
from typing import Any

from omegaconf import OmegaConf
from omegaconf.errors import InterpolationResolutionError, OmegaConfBaseException

from axsweep.config.keys import DEFAULTS, BrokenConfigs, is_known
from axsweep.config.search_path import ConfigSearchPath
from axsweep.errors import UserError
from axsweep.records.typed import with_leaves

MAX_STEPS = 1000
MAX_CHARACTERS = 1_000_000
_REFERENCE = re.compile(r"\$\{\s*(?:oc\.(?:select|dict\.\w+):[\s'\"]*)?(\.*[\w-]+(?:\.[\w-]+)*)(?![\w.-]*:)")
_INNERMOST = re.compile(r"(?<!\\)((?:\\\\)*)(\$\{[^{}]*\})")
_HYDRA_VALUES = {"runtime": ("choices", "cwd", "version"), "job": ("name", "config_name")}


class HelperKeys:
    """Keys that are not ours, and that an interpolation in `texts` or in a config on the search path refers to."""

    def __init__(self, search_path: ConfigSearchPath, texts: list[str]) -> None:
        self._search_path, self.texts = search_path, texts

    @cached_property
    def _references(self) -> set[str]:
        patterns = ("*.y*ml", "*/*.y*ml", "*/*/*.y*ml")
        paths = [path for folder in self._search_path.folders for glob in patterns for path in folder.glob(glob)]
        readable = [path for path in paths if path.is_file() and os.access(path, os.R_OK)]
        return set(_REFERENCE.findall("\n".join([*self.texts, *(path.read_text("latin-1") for path in readable)])))

    def __contains__(self, key: str) -> bool:
        return not is_known(key) and any(_refers(reference, key) for reference in self._references)

    def removed_from(self, tree: dict[str, Any], prefix: str = "") -> dict[str, Any]:
        return {
            key: self.removed_from(value, f"{prefix}{key}.") if isinstance(value, dict) else value
            for key, value in tree.items()
            if prefix + key not in self
        }


def _refers(reference: str, key: str) -> bool:
    if reference.startswith("."):  # relative to a place that only composition settles
        return reference.lstrip(".").partition(".")[0] in key.split(".")
    return f"{reference}.".startswith(f"{key}.") or (key.startswith(f"{reference}.") and not is_known(reference))


class Interpolator:
    def __init__(self) -> None:
        self._previous = OmegaConf.create()  # its cache gives every point of a sweep the same ${now:...}
        self._steps = self._characters = 0
        OmegaConf.register_new_resolver("axsweep.count", self._count, replace=True)

    def resolve(self, wanted: dict[str, Any], tree: dict[str, Any], hydra: dict[str, Any]) -> dict[str, Any]:
        """`wanted` is the part of `tree` to resolve. As in Hydra, the rest is read only where it is referred to."""
        self._steps = self._characters = 0
        if "hydra" in repr(tree):  # each node costs OmegaConf time, at every point
            tree = tree | {
                "hydra": {name: {key: hydra[name][key] for key in keys} for name, keys in _HYDRA_VALUES.items()}
            }
        try:
            config = OmegaConf.create(with_leaves(_over_defaults(tree, DEFAULTS), _counted))
            OmegaConf.copy_cache(self._previous, config)
            self._previous = config
            return dict(_values(wanted, config))
        except OmegaConfBaseException as error:
            message = f"{error.full_key}: {str(error).splitlines()[0]}"
            if "key 'hydra." in message:
                keys = (f"{section}.{key}" for section, keys in _HYDRA_VALUES.items() for key in keys)
                message += f"; axsweep runs no Hydra job, so ${{hydra:...}} has only {', '.join(keys)}"
            raise (BrokenConfigs if self._is_over_limit() else UserError)(message) from None

    def _count(self, value: Any) -> Any:
        self._steps += 1
        self._characters += len(str(value))
        if self._is_over_limit():
            raise InterpolationResolutionError(
                f"a point may use {MAX_STEPS:,} interpolations that give {MAX_CHARACTERS:,} characters in all, "
                "and this one uses more; write some of the values out"
            )
        return value

    def _is_over_limit(self) -> bool:
        return self._steps > MAX_STEPS or self._characters > MAX_CHARACTERS


def needs_resolving(value: Any) -> bool:
    return "${" in (text := repr(value)) or "'???'" in text


def _counted(value: Any) -> Any:
    """Passes each interpolation through `_count`, and points `${hydra:...}` at this point's own `hydra` node."""
    if isinstance(value, str):
        return _INNERMOST.sub(r"\1${axsweep.count:\2}", re.sub(r"(?<!\\)\$\{hydra:\s*", "${hydra.", value))
    return value


def _values(wanted: Any, node: Any) -> Any:
    if isinstance(wanted, dict):
        return {key: _values(item, node[key]) if needs_resolving(item) else item for key, item in wanted.items()}
    return OmegaConf.to_container(node, resolve=True, throw_on_missing=True) if OmegaConf.is_config(node) else node


def _over_defaults(tree: dict[str, Any], defaults: dict[str, Any]) -> dict[str, Any]:
    nested = {key for key, value in tree.items() if isinstance(value, dict) and isinstance(defaults.get(key), dict)}
    return defaults | tree | {key: _over_defaults(tree[key], defaults[key]) for key in nested}
