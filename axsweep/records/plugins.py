"""Settings whose `kind` picks their class: one of ours, or one that another package adds by an entry point."""

import pkgutil
from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar

from axsweep.errors import UserError, suggestion


@dataclass(frozen=True)
class PlugIn:
    """An interface's own class stands for all its kinds: `Backend("openvino")` is an instance of `OpenVino`."""

    kind: str = ""  # an interface's default is its default kind

    KEY: ClassVar[str]  # where it stands in a config
    BUILT_IN: ClassVar[dict[str, str]]  # kind -> "module:Class"
    ENTRY_POINTS: ClassVar[str | None] = None  # the group through which other packages add kinds

    def __new__(cls, kind: str | None = None, *values: Any, **named: Any) -> Any:
        return super().__new__(cls.class_of(kind or cls.kind) if "BUILT_IN" in vars(cls) else cls)

    @classmethod
    def kinds(cls) -> list[str]:
        return list(cls.BUILT_IN | _installed(cls.ENTRY_POINTS))

    @classmethod
    def class_of(cls, kind: str) -> Any:
        """Imports only that kind's module. Raises UserError."""
        place = cls.BUILT_IN.get(kind) or _installed(cls.ENTRY_POINTS).get(kind)
        if place is None:
            raise UserError(f"unknown {cls.KEY}.kind {kind}; {suggestion(kind, cls.kinds())}")
        try:
            return pkgutil.resolve_name(place)
        except (ImportError, AttributeError) as error:
            raise UserError(f"{cls.KEY}={kind} is installed as {place}, which cannot be imported: {error}") from None


@cache
def _installed(group: str | None) -> dict[str, str]:
    from importlib.metadata import entry_points  # slow to import, and no built-in kind needs it

    return {entry.name.lower(): entry.value for entry in entry_points(group=group)} if group else {}
