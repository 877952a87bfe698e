"""Put imported runs that name no sweep into sweeps, as they were most likely measured."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta

from sqlalchemy import Connection, select

from axsweep.records.run import RunRecord, timestamp
from axsweep.records.series import digest, series_of
from axsweep.store import reading
from axsweep.store.lines import MADE_UP
from axsweep.store.tables import RUN, SWEEP, storable

LONGEST_SWEEP = timedelta(hours=12)
LONGEST_PAUSE = timedelta(hours=6)
# A series that comes round again sooner than this, under the same tags, is a repeat; any later, a new sweep.
LONGEST_PAUSE_BEFORE_REPEAT = timedelta(minutes=15)


@dataclass
class _Group:
    id: str
    first: datetime
    last: datetime
    tags_by_series: dict[str, dict[str, str]] = field(default_factory=dict)

    def distance(self, moment: datetime) -> timedelta:
        return max(self.first - moment, moment - self.last, timedelta())

    def takes(self, moment: datetime, series: str, tags: dict[str, str]) -> bool:
        if max(self.last, moment) - min(self.first, moment) >= LONGEST_SWEEP:
            return False
        if series not in self.tags_by_series:
            return self.distance(moment) < LONGEST_PAUSE
        return self.distance(moment) < LONGEST_PAUSE_BEFORE_REPEAT and tags == self.tags_by_series[series]

    def add(self, moment: datetime, series: str, tags: dict[str, str]) -> None:
        self.first, self.last = min(self.first, moment), max(self.last, moment)
        self.tags_by_series[series] = tags


class Grouper:
    """Takes runs oldest first. One may join a sweep that an earlier import made, as when files come one by one."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._open: dict[tuple[str, str], _Group] = {}
        self._earlier_sweeps = connection.scalar(select(SWEEP.c.key).order_by(SWEEP.c.key.desc()).limit(1))

    def sweep_for(self, run: RunRecord) -> str:
        place = (run.track, run.machine)
        facts = (moment := datetime.fromisoformat(run.started_at)), series_of(run).id, run.tags
        group = self._open.get(place)
        if group is None or not group.takes(*facts):
            stored = self._nearest_stored(run, moment)
            if stored and (group is None or stored.id != group.id) and stored.takes(*facts):
                group = stored
            else:
                group = _Group(f"{MADE_UP}{moment:%Y%m%d-%H%M%S}-{digest(run.id)[:6]}", moment, moment)
            self._open[place] = group
        group.add(*facts)
        return group.id

    def _nearest_stored(self, run: RunRecord, moment: datetime) -> _Group | None:
        if self._earlier_sweeps is None:
            return None
        start = SWEEP.c.started_at
        made_up = select(SWEEP.c.key, SWEEP.c.id).where(
            SWEEP.c.key <= self._earlier_sweeps,
            start.between(timestamp(moment - LONGEST_SWEEP), timestamp(moment + LONGEST_PAUSE)),
            SWEEP.c.id.startswith(MADE_UP),
            SWEEP.c.track == storable(run.track),
            SWEEP.c.machine == storable(run.machine),
        )
        before = made_up.where(start <= run.started_at).order_by(start.desc())
        after = made_up.where(start > run.started_at).order_by(start)
        groups = [self._stored(*row) for query in (before, after) for row in self._connection.execute(query.limit(1))]
        return min(filter(None, groups), key=lambda group: group.distance(moment), default=None)

    def _stored(self, key: int, name: str) -> _Group | None:
        group = None
        for run in reading.records(self._connection, RUN.c.sweep_key == key).values():
            moment = datetime.fromisoformat(run.started_at)
            group = group or _Group(name, moment, moment)
            group.add(moment, series_of(run).id, run.tags)
        return group
