"""Bring a database to the newest Alembic revision. Alembic itself, which is slow to import, loads only to do that."""

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from axsweep.shipped import shipped_folder
from axsweep.store.database import Database
from axsweep.store.errors import HistoryError, HistoryReadOnly, HistoryUnavailable
from axsweep.store.writing import publish_catalogue

# Public, and so there in every later release: they tell a newer history from another program's Alembic database.
_OUR_NAMES = {"alembic_version", "runs", "units_changes"}


def revisions() -> list[str]:
    """Oldest first. A revision's file is named for it."""
    files = (shipped_folder("migrations") / "versions").glob("[0-9]*.py")
    return sorted(file.name.partition("_")[0] for file in files)


def migrate(database: Database, *, create: bool) -> None:
    """Refuses a newer or foreign database, and an empty one unless `create`. A failure changes nothing."""
    known = revisions()
    with database.transaction("read") as connection:
        found = _revision(database, connection, known)
    if found == known[-1]:
        return
    if found is None and not create:
        raise HistoryError(f"there is no history in {database.shown}; run a sweep, or name one with --db")

    from alembic import command
    from alembic.config import Config

    try:
        with database.transaction("migrate") as connection:
            found = _revision(database, connection, known)
            if found == known[-1]:  # another process got there first
                return
            if found is not None:
                # Fails for a user who may not write, before a backup is made for nothing.
                connection.exec_driver_sql("UPDATE alembic_version SET version_num = version_num")
                database.back_up(connection, found)
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", str(shipped_folder("migrations")).replace("%", "%%"))
            command.upgrade(config, "head")
            publish_catalogue(database, connection)
    except (HistoryReadOnly, HistoryUnavailable):
        raise
    except (HistoryError, DBAPIError, OSError) as error:
        cause = getattr(error, "orig", error)
        raise HistoryError(f"upgrading {database.shown} failed ({cause}); it is left as it was") from None


def _revision(database: Database, connection: Connection, known: list[str]) -> str | None:
    names = database.names(connection)
    if not names:
        return None
    if not names >= _OUR_NAMES:
        held = ", ".join(sorted(names)[:5])
        raise HistoryError(f"{database.shown} is not an axsweep history (it holds {held}); name another with --db")
    found: str | None = connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
    if found not in known:
        raise HistoryError(
            f"{database.shown} was written by a newer axsweep (revision {found}; this one reads up to {known[-1]}); "
            "upgrade axsweep"
        )
    return found
