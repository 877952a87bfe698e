"""Hydra composition of the packaged configs and the user's."""

import codecs
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from hydra import compose, initialize
from hydra.core.config_search_path import ConfigSearchPath
from hydra.core.config_store import ConfigStore
from hydra.core.hydra_config import HydraConfig
from hydra.core.object_type import ObjectType
from hydra.core.plugins import Plugins
from hydra.errors import HydraException
from hydra.plugins.config_source import ConfigResult, ConfigSource
from hydra.plugins.search_path_plugin import SearchPathPlugin
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from axsweep.config.keys import GROUPS
from axsweep.config.search_path import Shelf
from axsweep.config.yaml_file import read_yaml
from axsweep.errors import UserError
from axsweep.shipped import shipped_folder

PRIMARY = "axsweep"
BLANK = "_blank_"  # the option that a group takes when a file is given in place of a config
_HYDRA_PLUGIN_KEYS = {
    "hydra/launcher": "axsweep starts each run itself; use launcher=local or launcher=slurm",
    "hydra/sweeper": "axsweep expands the matrix itself; use key=a,b or sweep=NAME",
}

Choices = tuple[tuple[str, str], ...]


def hydra_refusal(key: str) -> UserError:
    reason = next(
        (why for known, why in _HYDRA_PLUGIN_KEYS.items() if known in key.replace(".", "/")),
        "axsweep writes no Hydra output folder; use db= for the history, -cd for configs, and env.NAME for variables",
    )
    return UserError(f"{key}: {reason}")


class _ShelfSource(ConfigSource):
    """Gives Hydra the shelf. Its own file source knows neither `.yml` nor a byte-order mark, and retypes scalars."""

    shelf: Shelf

    @staticmethod
    def scheme() -> str:
        return "axsweep"

    def load_config(self, config_path: str) -> ConfigResult:
        path = self.shelf.find(config_path)
        assert path
        content, header = _load(path)
        return ConfigResult(self.provider, str(path), OmegaConf.create(content), header)

    def is_group(self, config_path: str) -> bool:
        return self.shelf.has_group(config_path)

    def is_config(self, config_path: str) -> bool:
        return self.shelf.find(config_path) is not None

    def available(self) -> bool:
        return True

    def list(self, config_path: str, results_filter: ObjectType | None) -> list[str]:
        return [] if results_filter == ObjectType.GROUP else self.shelf.options(config_path)


class _ShelfPath(SearchPathPlugin):
    def manipulate_search_path(self, search_path: ConfigSearchPath) -> None:
        search_path.append("axsweep", "axsweep://")


def _load(path: Path) -> tuple[dict[str, Any], dict[str, str | None]]:
    content = json.loads(json.dumps(read_yaml(path), default=str))
    return content, ConfigSource._get_header_dict(codecs.decode(path.read_bytes(), "utf-8-sig", "replace"))


class Composed(NamedTuple):
    tree: dict[str, Any]  # interpolations still unresolved; shared, so never edited
    options: dict[str, str]  # the option that each group took
    sweeper_params: dict[str, Any]


class Composer:
    """Composes each set of group choices once."""

    def __init__(self, extra_folders: Sequence[Path] = ()) -> None:
        packaged = shipped_folder("conf")
        self.shelf = Shelf(extra_folders)
        primary = self.shelf.find(PRIMARY)
        self._stock_primary = primary is not None and primary.samefile(packaged / f"{PRIMARY}.yaml")
        self._composed: dict[Choices, Composed] = {}
        self._self_contained: dict[tuple[str, str], dict[str, Any] | None] = {}

    def compose(self, choices: Choices) -> Composed:
        if choices not in self._composed:
            self._composed[choices] = self._substitute(choices) or self.through_hydra(choices)
        return self._composed[choices]

    def _substitute(self, choices: Choices) -> Composed | None:
        """Hydra takes 40 ms a composition. Configs that fill only their own group need no more than a swap."""
        if not (choices and self._stock_primary and all(group in GROUPS for group, _ in choices)):
            return None
        sections = {group: self._section(group, option) for group, option in choices}
        base = self.compose(())
        if None in sections.values() or any(self._section(group, base.options[group]) is None for group in GROUPS):
            return None
        return Composed(base.tree | sections, base.options | dict(choices), {})

    def _section(self, group: str, option: str) -> dict[str, Any] | None:
        if (group, option) not in self._self_contained:
            content, header = ({}, {"package": None}) if option == BLANK else _load(self.shelf.require(group, option))
            self._self_contained[group, option] = None if header["package"] or "defaults" in content else content
        return self._self_contained[group, option]

    def through_hydra(self, choices: Choices) -> Composed:
        for group, option in choices:
            if option != BLANK:
                self.shelf.require(group, option)
        listed = self.compose(()).options if choices else {}
        overrides = [
            f"{'' if group in listed else '+'}{group}={json.dumps(option, ensure_ascii=False)}"
            for group, option in choices
        ]
        _ShelfSource.shelf = self.shelf
        for plugin_class in (_ShelfSource, _ShelfPath):
            Plugins.instance().register(plugin_class)
        for group in GROUPS:
            ConfigStore.instance().store(name=BLANK, group=group, node={})
        try:
            with initialize(config_path=None, version_base="1.3"):
                config = compose(PRIMARY, overrides, return_hydra_config=True)
        except (HydraException, OmegaConfBaseException, ValueError) as error:
            cause = " ".join(str(error).split("\n\n")[0].split()) or str(error.__cause__).splitlines()[0]
            plugin = next((key for key in _HYDRA_PLUGIN_KEYS if key in cause), None)
            raise hydra_refusal(plugin) if plugin else UserError(f"cannot compose the configs: {cause}") from None
        HydraConfig.instance().set_config(config)
        tree: Any = OmegaConf.to_container(config)
        return self._without_hydra(tree, tree.pop("hydra"))

    def _without_hydra(self, tree: dict[str, Any], hydra: dict[str, Any]) -> Composed:
        options = hydra["runtime"]["choices"]
        for plugin in _HYDRA_PLUGIN_KEYS:
            if options[plugin] != "basic":
                raise hydra_refusal(plugin)
        if missing := [group for group in GROUPS if group not in options]:
            raise UserError(
                f"{self.shelf.find(PRIMARY)}: its defaults list lacks {', '.join(missing)}; "
                f"start from a copy of {shipped_folder('conf') / PRIMARY}.yaml"
            )
        if hydra["job"]["env_set"]:
            tree["env"] = hydra["job"]["env_set"] | (tree.get("env") or {})
        return Composed(tree, options, hydra["sweeper"]["params"] or {})


def resolve_interpolations(tree: dict[str, Any]) -> dict[str, Any]:
    try:
        resolved: Any = OmegaConf.to_container(OmegaConf.create(tree), resolve=True, throw_on_missing=True)
    except OmegaConfBaseException as error:
        raise UserError(f"{error.full_key}: {str(error).splitlines()[0]}") from None
    return dict(resolved)
