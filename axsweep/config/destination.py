"""Tell which track, machine and history a sweep was meant for, even if its configs can't be read."""

import contextlib
import re
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from axsweep.config.matrix import Words, sweep_file_path
from axsweep.config.overrides import split_word
from axsweep.config.search_path import ConfigSearchPath
from axsweep.config.sources import ConfigSources
from axsweep.config.yaml_file import MAX_BYTES, read_yaml
from axsweep.errors import UserError
from axsweep.records.typed import plain

_OWN_LINE = re.compile(r"^\ufeff?(?:track|machine|db) *:.*$", re.MULTILINE)


class Destination(NamedTuple):
    track: str | None
    machine: str | None
    db: str | None


def destination_of(words: Words, sources: ConfigSources) -> Destination:
    """From the command line, then the sweep file, then the primary config.

    Raises UserError if the track or the history rests on an interpolation that needs the rest of the configs.
    """
    typed: dict[str, Any] = {}
    for word in words:
        with contextlib.suppress(UserError):
            typed |= dict([split_word(word)]) if isinstance(word, str) else plain(word)
    search_path, found = ConfigSearchPath.of(sources), dict[str, Any]()
    with contextlib.suppress(UserError):
        found |= _top_keys(search_path.find(sources.config_name or "axsweep"))
    if isinstance(name := typed.get("sweep"), str) and name not in ("", "null"):
        found["track"] = Path(name).name.removesuffix(".yaml").removesuffix(".yml")
        with contextlib.suppress(UserError):
            found |= _top_keys(sweep_file_path(name, search_path))
    found |= typed
    machine = None
    with contextlib.suppress(UserError):
        machine = _resolved(found, "machine")
    return Destination(_resolved(found, "track"), machine, _resolved(found, "db"))


def _top_keys(path: Path | None) -> dict[str, Any]:
    """Of a file that isn't valid YAML, the lines that set a key of the destination are read one by one."""
    if path is None:
        return {}
    with contextlib.suppress(UserError):
        return read_yaml(path)
    found = {}
    with contextlib.suppress(OSError), open(path, errors="replace") as file:
        for line in _OWN_LINE.findall(file.read(MAX_BYTES)):
            with contextlib.suppress(yaml.YAMLError, TypeError, ValueError, RecursionError):
                found.update(yaml.load(line, yaml.BaseLoader))
    return found


def _resolved(keys: dict[str, Any], key: str) -> str | None:
    value = keys.get(key)
    if isinstance(value, str) and "${" in value:
        try:
            value = OmegaConf.create({key: str(value)})[key]
        except (OmegaConfBaseException, RecursionError):
            raise UserError(f"{key} is an interpolation that cannot be resolved") from None
    return str(value) if isinstance(value, str | int) and str(value).strip() else None
