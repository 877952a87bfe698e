"""The keys, config names and files that could finish a half-typed override."""

import glob
import os
from collections.abc import Sequence
from pathlib import Path

from axsweep.config.keys import FILE_KEYS, known_keys
from axsweep.config.search_path import ConfigSearchPath
from axsweep.config.sources import ConfigSources


def completions(typed: str, config_dirs: Sequence[str], config_path: str | None) -> list[str]:
    key, equals, values = typed.partition("=")
    if not equals:
        keys = (name.removesuffix("NAME") if name.endswith(".NAME") else f"{name}=" for name in known_keys())
        return [name for name in keys if name.startswith(typed) and ("." in typed or "." not in name[:-1])]
    last = values.rpartition(",")[2]
    sources = ConfigSources(tuple(map(Path, config_dirs)), config_path=Path(config_path) if config_path else None)
    found = [name for name in ConfigSearchPath.of(sources).options(key) if name.startswith(last)]
    if key in FILE_KEYS:
        found += [path + "/" * os.path.isdir(path) for path in sorted(glob.glob(glob.escape(last) + "*"))]
    return [typed.removesuffix(last) + name for name in found]
