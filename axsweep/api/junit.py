"""A table of verdicts, which has one more format."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TextIO

from axsweep.api.arguments import File
from axsweep.api.output import check_destination
from axsweep.api.table import Part, Table
from axsweep.errors import Exit, UserError
from axsweep.store import Location


def junit_destination(junit: File | None, location: Location) -> Path | None:
    return None if junit is None else check_destination(junit, location, "junit.xml", "--junit")


class JunitTable(Table):
    def __init__(self, parts: Callable[[str], Sequence[Part]], exit_code: Exit, xml: Callable[[], bytes]) -> None:
        super().__init__(parts, exit_code)
        self._xml = xml

    def write(self, out: TextIO, format: str) -> list[str]:
        if format != "junit":
            return super().write(out, format)
        # Character references keep the XML valid whatever encoding `out` has.
        out.write(self._xml().decode().encode("ascii", "xmlcharrefreplace").decode())
        return []

    def save_junit(self, path: Path | None) -> None:
        """If it cannot be written, the UserError has this table."""
        if path is not None:
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(self._xml())
            except OSError as error:
                raise UserError(f"cannot write {path}: {error.strerror}", table=self) from None
