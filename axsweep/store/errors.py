"""What can go wrong with a history."""

from axsweep.errors import UserError


class HistoryError(UserError):
    """The history can't be used as it stands: missing, newer, foreign, corrupt, read-only, or a wrong password."""


class HistoryUnavailable(HistoryError):
    """The same request may work later: the history is locked, its server is gone, or its disk is full."""


class HistoryReadOnly(HistoryError):
    """The request needs a write, which this user or this file system doesn't allow."""


class NotFound(UserError):
    """A word names no sweep or run, or more than one."""
