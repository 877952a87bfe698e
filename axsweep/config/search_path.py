"""Find config files by name."""

from collections.abc import Sequence
from pathlib import Path

from axsweep.errors import UserError, suggestion
from axsweep.shipped import shipped_folder

ENDINGS = (".yaml", ".yml")


class Shelf:
    """The folders given, the user's ./conf, then the packaged one. The first config of a name wins."""

    def __init__(self, extra_folders: Sequence[Path] = ()) -> None:
        self.folders = [*extra_folders, Path("conf").absolute(), shipped_folder("conf")]

    def find(self, name: str) -> Path | None:
        stem = name.rsplit(".", 1)[0] if name.endswith(ENDINGS) else name
        for folder in self.folders:
            found = [path for ending in ENDINGS if is_file(path := Path(f"{folder}/{stem}{ending}"))]
            if len(found) > 1:
                raise UserError(f"both {found[0]} and {found[1]} exist; remove one")
            if found:
                return found[0]
        return None

    def has_group(self, group: str) -> bool:
        return any((folder / group).is_dir() for folder in self.folders)

    def options(self, group: str) -> list[str]:
        files = (path for folder in self.folders for path in (folder / group).glob("[!.]*"))
        return sorted({path.stem for path in files if path.suffix in ENDINGS})

    def require(self, group: str, option: str) -> Path:
        if path := self.find(f"{group}/{option}"):
            return path
        what = "no such file, and no config of that name" if group in ("model", "video") else "no such config"
        raise UserError(f"{group}={option}: {what}; {suggestion(option, self.options(group))}")


def is_file(path: Path) -> bool:
    """False, not an error, for text that cannot be a path."""
    try:
        return path.is_file()
    except (OSError, ValueError):
        return False
