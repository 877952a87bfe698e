"""Move what waits in a spool into its history."""

import contextlib
from collections.abc import Callable, Sequence

from axsweep.errors import UserError
from axsweep.formatting import counted
from axsweep.records.run import Refusal, RunRecord
from axsweep.store import Filters, History, HistoryError, HistoryUnavailable, Location, open_history
from axsweep.store.spool import CorruptRecord, Spool

PATIENCE_S = 10.0
REFUSAL_PATIENCE_S = 2.0  # someone is waiting for the error message


def drain(location: Location, say: Callable[[str], None], wait_s: float = PATIENCE_S, *, sweeps: bool = True) -> int:
    """Store each record, then remove its file; storing one twice is harmless. Returns how many were new.

    With `sweeps`, the history also learns of each planned sweep, so that one that dies early still shows as unfinished.
    """
    spool, stored, moved = Spool(location.spool), 0, set()
    with open_history(location, create=True, wait_s=wait_s) as history:
        for sweep in filter(None, map(spool.sweep, spool.sweep_ids() if sweeps else ())):
            history.add_sweep(sweep)
        for refusal in spool.refusals() if sweeps else ():
            history.add_refusals([refusal])
            with contextlib.suppress(OSError):
                spool.drop_refusal(refusal)
        for run_id in spool.run_ids():
            try:
                if record := spool.record(run_id):
                    stored += history.add_runs([record])
                    moved.add(record.sweep)
            except HistoryUnavailable:
                raise
            except UserError as error:
                sweep_id = run_id.rpartition(".")[0]
                if isinstance(error, CorruptRecord) and sweep_id in spool.sweep_ids():
                    with contextlib.suppress(OSError):
                        spool.set_aside(run_id)
                    say(f"{error}\nIt is set aside, and `axsweep resume {sweep_id}` makes that run again.")
                else:
                    say(f"Run {run_id} stays in {spool.folder}: {error}")
            else:
                with contextlib.suppress(OSError):
                    spool.drop_record(run_id)
        _drop_finished_plans(spool, history, moved)
    return stored


def _drop_finished_plans(spool: Spool, history: History, sweep_ids: set[str]) -> None:
    """Those of sweeps that ended while their runs had to wait in the spool."""
    for sweep in map(history.sweep, sweep_ids.intersection(spool.sweep_ids())):
        if sweep.stored >= (sweep.planned or 0):
            with contextlib.suppress(UserError, OSError), spool.lock_plan(sweep.id):
                spool.drop_plan(sweep.id)


def store_refusal(location: Location, refusal: Refusal) -> None:
    """It waits in the spool if the history is locked or out of reach. Raises UserError if it can be kept in neither."""
    try:
        with open_history(location, create=True, wait_s=REFUSAL_PATIENCE_S) as history:
            history.add_refusals([refusal])
    except HistoryUnavailable:
        Spool(location.spool).put_refusal(refusal)


def store_pending(location: Location, say: Callable[[str], None]) -> None:
    """Store what earlier sweeps left behind. Raises HistoryError if runs are left out of the history."""
    spool = Spool(location.spool)
    if spool.run_ids() or spool.sweep_ids() or spool.refusals():
        try:
            if stored := drain(location, say):
                say(f"Stored {stored} run(s) that an earlier sweep had left in {spool.folder}")
        except HistoryError:
            if spool.run_ids() or spool.refusals():
                raise


def stored_runs(location: Location, filters: Filters, wait_s: float = 30.0) -> list[RunRecord]:
    """None are found in a history that can't be read."""
    with contextlib.suppress(HistoryError), open_history(location, wait_s=wait_s) as history:
        return list(history.records(filters))
    return []


class SpoolDrainer:
    """Stores a sweep's records as they come. A history that is locked or gone holds up the sweep only once."""

    def __init__(self, location: Location, say: Callable[[str], None]) -> None:
        self._location, self._say, self._failing = location, say, False
        self._copies: dict[str, RunRecord] = {}

    @property
    def _wait_s(self) -> float:
        return 0.1 if self._failing else PATIENCE_S

    def store(self, *, first: bool = False, last: bool = False) -> None:
        """`first` also tells the history of the planned sweeps. `last` waits for it even if it has been failing."""
        try:
            drain(self._location, self._say, PATIENCE_S if last else self._wait_s, sweeps=first)
        except HistoryError as error:
            if last or not self._failing:
                self._say(
                    f"{error}\nNothing is lost: runs wait in {self._location.spool}, and the next sweep, "
                    "`axsweep resume` or `axsweep check` stores them."
                )
            self._failing = True
        else:
            self._failing = False

    def keep_copies(self, sweep_ids: set[str]) -> None:
        """Read the runs that these sweeps have already stored, for `store_again`."""
        unread = Filters().where(sweep=sweep_ids - {record.sweep for record in self._copies.values()})
        self._copies |= {record.id: record for record in stored_runs(self._location, unread, self._wait_s)}

    def store_again(self, records: Sequence[RunRecord]) -> None:
        """Of these records and the earlier ones, store those that are lost, as when the history was deleted."""
        self._copies |= {record.id: record for record in records}
        spool = Spool(self._location.spool)
        # The spool first: a record moves only from there to the history, so none can be missed in both.
        kept = set(spool.run_ids())
        try:
            with open_history(self._location, wait_s=self._wait_s) as history:
                kept |= history.run_ids(Filters().where(sweep={record.sweep for record in self._copies.values()}))
        except HistoryUnavailable:  # it is still there, with what it held
            return
        except HistoryError:
            pass
        if lost := [record for record in self._copies.values() if record.id not in kept]:
            self._say(f"{self._location.shown} has lost {counted(len(lost), 'run')} of this sweep; storing again.")
            for record in lost:
                spool.put_record(record)
            self.store(last=True)

    def open(self) -> None:
        """Refuses a history that can never be written, before anything is measured for it."""
        try:
            drain(self._location, self._say)
        except HistoryUnavailable as error:
            self._say(f"{error}\nMeasuring all the same: runs will wait in {self._location.spool}")
            self._failing = True
