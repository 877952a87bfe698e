"""Hydra composes the packaged configs and the user's."""

import importlib
import json
import posixpath
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

from hydra import initialize
from hydra.core.config_loader import ConfigLoader
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.core.object_type import ObjectType
from hydra.core.plugins import Plugins
from hydra.errors import HydraException
from hydra.plugins.config_source import ConfigResult, ConfigSource
from hydra.types import RunMode
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from axsweep.config.keys import HYDRA_PLUG_INS, BrokenConfigs, hydra_refusal
from axsweep.config.search_path import ConfigSearchPath
from axsweep.config.sources import ConfigSources
from axsweep.config.yaml_file import listed, package_header
from axsweep.errors import UserError

MAX_INCLUDED = 200
_PRIMARY = "_axsweep_primary_"  # the primary config's name in Hydra's config store
_UNUSED = [f"~hydra/{group}" for group in ("job_logging", "hydra_logging", "help", "hydra_help", "output")]


class _LiteralSource(ConfigSource):
    """Our search path, for Hydra. Its own file source does not know `.yml`, and reads `1.10` as 1.1."""

    def __init__(self, provider: str, path: str) -> None:
        super().__init__(provider, path)
        self._search_path = ConfigSearchPath([Path(unquote(folder)) for folder in self.path.split(",")])

    @staticmethod
    def scheme() -> str:
        return "axsweep"

    def load_config(self, config_path: str) -> ConfigResult:
        content, path = _content(self._search_path, config_path), self._search_path.find(config_path)
        header = {"package": package_header(path) if path else None}
        return ConfigResult(self.provider, str(path), OmegaConf.create(content), header)

    def is_group(self, config_path: str) -> bool:
        return self._search_path.has_group(config_path)

    def is_config(self, config_path: str) -> bool:
        return self._search_path.has_config(config_path)

    def available(self) -> bool:
        return True

    def list(self, config_path: str, results_filter: ObjectType | None) -> list[str]:
        return [] if results_filter == ObjectType.GROUP else self._search_path.options(config_path)


def _content(search_path: ConfigSearchPath, name: str) -> Any:
    """A config in the types that OmegaConf takes. Hydra would follow a cycle of defaults lists, so we count first."""
    read, names = cache(search_path.read), [name]
    for parent in names:
        for entry in listed(read(parent).get("defaults")):
            for group, options in entry.items() if isinstance(entry, dict) else [("", entry)]:
                folder = posixpath.join(posixpath.dirname(parent), str(group).split(" ")[-1].partition("@")[0])
                paths = (posixpath.join(folder, str(option).partition("@")[0]) for option in listed(options))
                names += [] if str(group).startswith("override ") else filter(search_path.find, paths)
        if len(names) > MAX_INCLUDED:
            raise BrokenConfigs(
                f"{name}: its defaults lists bring in over {MAX_INCLUDED} configs; does {parent} include itself?"
            )
    return json.loads(json.dumps(read(name), default=str))


def _config_loader() -> ConfigLoader:
    """Leaves in place the Hydra of a program that calls us."""
    Plugins.instance().register(_LiteralSource)
    callers_hydra = GlobalHydra.instance().hydra
    GlobalHydra.instance().clear()
    with initialize(config_path=None, job_name="axsweep", version_base="1.3"):
        loader = GlobalHydra.instance().config_loader()
    GlobalHydra.instance().hydra = callers_hydra
    return loader


def _folder(entry: str) -> Path:
    if entry.startswith("pkg://"):
        package, *below = entry.removeprefix("pkg://").replace("/", ".").split(".")
        return Path(importlib.import_module(package).__path__[0], *below)
    return Path(entry.removeprefix("file://"))


class Composed(NamedTuple):
    tree: dict[str, Any]  # interpolations still unresolved; shared, so never edited
    hydra: dict[str, Any]  # Hydra's own node
    overrides: list[str]  # as Hydra took them

    @property
    def options(self) -> dict[str, Any]:
        """The option that each group took."""
        return dict(self.hydra["runtime"]["choices"])


class Composer:
    """Composes each set of group choices once. `searchpath` stands in for the primary config's `hydra.searchpath`."""

    def __init__(self, sources: ConfigSources, searchpath: list[str] | None = None) -> None:
        self._name, self._loader = sources.config_name or "axsweep", _config_loader()
        self._composed: dict[tuple[str, ...], Composed] = {}
        if not (first := ConfigSearchPath.of(sources)).find(self._name):
            raise first.no_such_config("", self._name)
        try:
            primary = OmegaConf.create(_content(first, self._name))
            if searchpath is not None:
                OmegaConf.update(primary, "hydra.searchpath", searchpath)
            more = [_folder(str(entry)) for entry in OmegaConf.select(primary, "hydra.searchpath") or ()]
        except (OmegaConfBaseException, ImportError, AttributeError, TypeError, ValueError) as error:
            raise UserError(f"cannot read {self._name} or its hydra.searchpath: {str(error).splitlines()[0]}") from None
        if missing := [folder for folder in more if not folder.is_dir()]:
            raise UserError(
                f"hydra.searchpath: {missing[0]} is not a folder; write a list such as [file://shared/conf]"
            )
        self.search_path = ConfigSearchPath.of(sources, more)
        folders = ",".join(quote(str(folder)) for folder in self.search_path.folders)
        OmegaConf.update(primary, "hydra.searchpath", [f"axsweep://{folders}"])
        ConfigStore.instance().store(_PRIMARY, primary)

    def compose(self, overrides: tuple[str, ...]) -> Composed:
        """Each override is `group=option`, with or without a place in the defaults list, or `~group`."""
        if overrides not in self._composed:
            composed = self._compose([*overrides, *_UNUSED])
            if composed.hydra["sweeper"] != next(iter(self._composed.values()), composed).hydra["sweeper"]:
                raise UserError("hydra.sweeper.params stands in a config that is itself swept; move it to a sweep file")
            self._composed[overrides] = composed
        return self._composed[overrides]

    def _compose(self, overrides: list[str]) -> Composed:
        try:
            tree: Any = OmegaConf.to_container(self._loader.load_configuration(_PRIMARY, overrides, RunMode.RUN))
        except (HydraException, OmegaConfBaseException, ValueError, RecursionError) as error:
            message = (str(error) or str(error.__cause__)).replace(_PRIMARY, self._name)
            # No group needs a +, and one that is absent needs no ~.
            retry = [f"+{word}" if f"use +{word.partition('=')[0]}=" in message else word for word in overrides]
            retry = [word for word in retry if not message.startswith(f"Could not delete '{word[1:]}'")]
            if retry != overrides:
                return self._compose(retry)
            cause = " ".join(message.split("\n\n")[0].split())
            plug_in = next((key for key in HYDRA_PLUG_INS if key in cause), None)
            raise BrokenConfigs(hydra_refusal(plug_in) if plug_in else f"cannot compose the configs: {cause}") from None
        hydra = tree.pop("hydra")
        hydra["job"]["config_name"] = self._name
        for plug_in in HYDRA_PLUG_INS:
            if hydra["runtime"]["choices"][plug_in] != "basic":
                raise BrokenConfigs(hydra_refusal(plug_in))
        if hydra["job"]["env_set"]:
            tree["env"] = hydra["job"]["env_set"] | (tree.get("env") or {})
        return Composed(tree, hydra, overrides)

    def defaults_list(self, overrides: tuple[str, ...]) -> list[list[str]]:
        """Each config in the order of merging: its path, its package, whether it is a `_self_`, and its parent."""
        found = self._loader.compute_defaults_list(_PRIMARY, self.compose(overrides).overrides, RunMode.RUN).defaults
        rows = ([item.config_path, item.package, str(item.is_self), item.parent] for item in found)
        return [[(cell or "").replace(_PRIMARY, self._name) for cell in row] for row in rows]
