"""Find and read configs by name."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

from axsweep.config.sources import ConfigSources
from axsweep.config.yaml_file import read_yaml
from axsweep.errors import UserError, suggestion
from axsweep.records.point import Backend
from axsweep.records.spec import Launcher
from axsweep.shipped import shipped_folder

ENDINGS = (".yaml", ".yml")
BLANK = "_blank_"  # the empty config that a group takes when a file is given in place of a config
_PLUG_IN_KINDS = {"backend": Backend.kinds, "launcher": Launcher.kinds}


class ConfigSearchPath:
    """Folders of configs. The first config of a name wins, and an installed back end or launcher needs no file."""

    def __init__(self, folders: Sequence[Path]) -> None:
        self.folders = [folder.absolute() for folder in folders]

    @classmethod
    def of(cls, sources: ConfigSources, more: Sequence[Path] = ()) -> Self:
        folders = [*sources.config_dirs, sources.config_path or Path("conf"), *more]
        if checkout := sources.checkout:
            folders = [Path(checkout.place_of(os.path.abspath(folder))) for folder in folders]
        return cls([*folders, shipped_folder("conf")])

    def find(self, name: str) -> Path | None:
        stem = name.rsplit(".", 1)[0] if name.endswith(ENDINGS) else name
        for folder in self.folders:
            found = [Path(path) for ending in ENDINGS if os.path.isfile(path := f"{folder}/{stem}{ending}")]
            if len(found) > 1:
                raise UserError(f"both {found[0]} and {found[1]} exist; remove one")
            if found:
                return found[0]
        return None

    def has_config(self, name: str) -> bool:
        group, _, option = name.rpartition("/")
        return option == BLANK or self.find(name) is not None or option in _PLUG_IN_KINDS.get(group, list)()

    def read(self, name: str) -> dict[str, Any]:
        if path := self.find(name):
            return read_yaml(path)
        option = name.rpartition("/")[2]
        return {} if option == BLANK else {"kind": option}

    def has_group(self, group: str) -> bool:
        return bool(re.fullmatch(r"[^./](.*[^./])?", group)) and any(
            os.path.isdir(folder / group) for folder in self.folders
        )

    def options(self, group: str) -> list[str]:
        files = (path for folder in self.folders for path in (folder / group).glob("[!.]*"))
        return sorted({*(path.stem for path in files if path.suffix in ENDINGS), *_PLUG_IN_KINDS.get(group, list)()})

    def no_such_config(self, group: str, option: str) -> UserError:
        what = "no such file, and no config of that name" if group in ("model", "video") else "no such config"
        return UserError(f"{group or '--config-name'}={option}: {what}; {suggestion(option, self.options(group))}")
