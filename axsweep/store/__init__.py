"""The history: every run, in SQLite or PostgreSQL. Callers give and get frozen records."""

from axsweep.store.errors import HistoryError, HistoryUnavailable, NotFound
from axsweep.store.filters import Filters, parse_filters
from axsweep.store.history import History, open_history
from axsweep.store.location import Location, locate

__all__ = [
    "Filters",
    "History",
    "HistoryError",
    "HistoryUnavailable",
    "Location",
    "NotFound",
    "locate",
    "open_history",
    "parse_filters",
]
