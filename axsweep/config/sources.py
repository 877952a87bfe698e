"""Where the configs come from."""

from dataclasses import dataclass
from pathlib import Path

from axsweep.records.checkout import Checkout


@dataclass(frozen=True)
class ConfigSources:
    config_dirs: tuple[Path, ...] = ()  # --config-dir: folders that are searched first
    config_name: str | None = None  # --config-name: the primary config, in place of axsweep.yaml
    config_path: Path | None = None  # --config-path: the user's folder, in place of ./conf
    checkout: Checkout | None = None  # where the folders that lie in the repository are read
