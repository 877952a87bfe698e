"""Where the data folders that ship with the package are."""

from pathlib import Path


def shipped_folder(name: str) -> Path:
    """`conf` or `migrations`: inside an installed package, or beside the package in a checkout."""
    package = Path(__file__).parent
    return package / name if (package / name).is_dir() else package.parent / name
