"""Move what waits in a spool into its history."""

import contextlib
from collections.abc import Callable

from axsweep.errors import UserError
from axsweep.store import HistoryError, HistoryUnavailable, Location, open_history
from axsweep.store.spool import Spool

PATIENCE_S = 10.0


def drain(location: Location, say: Callable[[str], None], wait_s: float = PATIENCE_S, *, sweeps: bool = True) -> int:
    """Store each record, then remove its file; storing one twice is harmless. Returns how many were new.

    With `sweeps`, the history also learns of each planned sweep, so that one that dies early still shows as unfinished.
    """
    spool, stored = Spool(location.spool), 0
    with open_history(location, create=True, wait_s=wait_s) as history:
        for sweep in filter(None, map(spool.sweep, spool.sweep_ids() if sweeps else ())):
            history.add_sweep(sweep)
        for run_id in spool.run_ids():
            try:
                if record := spool.record(run_id):
                    stored += history.add_runs([record])
            except HistoryUnavailable:
                raise
            except UserError as error:
                say(f"Run {run_id} stays in {spool.folder}: {error}")
            else:
                with contextlib.suppress(OSError):
                    spool.drop_record(run_id)
    return stored


def store_pending(location: Location, say: Callable[[str], None]) -> None:
    """Store what earlier sweeps left behind. Raises HistoryError if runs are left out of the history."""
    spool = Spool(location.spool)
    if spool.run_ids() or spool.sweep_ids():
        try:
            if stored := drain(location, say):
                say(f"Stored {stored} run(s) that an earlier sweep had left in {spool.folder}")
        except HistoryError:
            if spool.run_ids():
                raise


class SpoolDrainer:
    """Stores a sweep's records as they come. A history that is locked or gone holds up the sweep only once."""

    def __init__(self, location: Location, say: Callable[[str], None]) -> None:
        self._location, self._say, self._failing = location, say, False

    def store(self, *, first: bool = False, last: bool = False) -> None:
        try:
            drain(self._location, self._say, PATIENCE_S if last or not self._failing else 0.1, sweeps=first)
        except HistoryError as error:
            if last or not self._failing:
                self._say(
                    f"{error}\nNothing is lost: runs wait in {self._location.spool}, and the next sweep, "
                    "`axsweep resume` or `axsweep check` stores them."
                )
            self._failing = True
        else:
            self._failing = False

    def open(self) -> None:
        """Refuses a history that can never be written, before anything is measured for it."""
        try:
            drain(self._location, self._say)
        except HistoryUnavailable as error:
            self._say(f"{error}\nMeasuring all the same: runs will wait in {self._location.spool}")
            self._failing = True
