"""Series that were retired, or linked to another. Either holds until the series is measured again."""

from collections.abc import Collection

from sqlalchemy import Connection, Row, case, exists, select

from axsweep.store.tables import MARK, RUN, SERIES


def shown_under(links: dict[int, int], chosen: Collection[int] | None) -> dict[int, int]:
    """By a linked series' key, the last of the `chosen` series that continue it. None chooses all."""
    found = {}
    for first in links:
        chain = [first]
        while chain[-1] in links and links[chain[-1]] not in chain:
            chain.append(links[chain[-1]])
        # Two histories that linked opposite ways make a circle when they are merged. Its series stay apart.
        if chain[-1] not in links and (later := [key for key in chain[1:] if chosen is None or key in chosen]):
            found[first] = later[-1]
    return found


def endings(connection: Connection) -> list[Row[int, str, str | None, int | None]]:
    """The mark made last on each series that has ended, with the key of the series that continues it, if one does."""
    later, successor = RUN.alias(), SERIES.alias()
    ended_at = case((RUN.c.started_at < MARK.c.at, RUN.c.started_at), else_=MARK.c.at)  # a run's date may be wrong
    measured_again = exists().where(
        later.c.series_key == RUN.c.series_key, later.c.started_at > ended_at, later.c.sweep_key != RUN.c.sweep_key
    )
    query = (
        select(SERIES.c.key, SERIES.c.id, MARK.c.continues_as, successor.c.key.label("successor"))
        .select_from(MARK)
        .join(RUN, RUN.c.key == MARK.c.run_key)
        .join(SERIES, SERIES.c.key == RUN.c.series_key)
        .outerjoin(successor, successor.c.id == MARK.c.continues_as)
        .where(MARK.c.kind.in_(("retire", "link")), ~measured_again)
        .order_by(MARK.c.at)
    )
    return list({row.key: row for row in connection.execute(query)}.values())
