"""Where a history is: a SQLite file or a PostgreSQL database."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote, unquote

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from axsweep.records.series import digest
from axsweep.store.errors import HistoryError

DEFAULT_PATH = "results/axsweep.db"
_FORMS = "give a file's path, or postgresql://USER:PASSWORD@HOST:PORT/DATABASE"
# Taken for a path, any of these would become a file, perhaps with a password in its name.
_NOT_A_PATH = re.compile(r"://|^(postgres(ql)?|sqlite)(\+\w+)?:|(^|\s)(password|dbname)\s*=|^:memory:$", re.IGNORECASE)
# People leave @ and / in a password unescaped, so it reaches to the last @, unless that is in a query after a port.
_PASSWORD = re.compile(r"^([\w+]+://[^/:\[]*:)(?!\d+(?:,[^/@]*)?/[^?@]*\?)(.*)(?=@)", re.DOTALL)
_SEVERAL_HOSTS = re.compile(r"(postgres[\w+]*://(?:[^/?]*@)?)([^/?@]*,[^/?@]*)([/?].*|)", re.IGNORECASE)
_HOST = re.compile(r"(?:\[(.+)\]|([^:]+))(?::(\d+))?")
_SECRET_OPTIONS = ("password", "sslpassword")


@dataclass(frozen=True)
class Location:
    shown: str  # has no password
    spool: Path  # belongs to this one database, whatever the working directory
    target: Path | URL = field(repr=False)


def locate(db: str | None = None) -> Location:
    """The history that `db` names, else $AXSWEEP_DB, else the default file. Creates and opens nothing."""
    text = (os.environ.get("AXSWEEP_DB") or DEFAULT_PATH) if db is None else db
    if not is_url(text):
        return _file(text)
    try:
        url = _parse(_PASSWORD.sub(lambda match: match[1] + quote(match[2], safe="%"), text.strip()))
    except (ArgumentError, ValueError):
        # The text is left out, since there is no telling which part of it is the password.
        raise HistoryError(f"the history is named by neither a path nor a valid URL; {_FORMS}") from None
    kind = url.get_backend_name().lower()
    if kind == "sqlite" and url.database not in (None, "", ":memory:") and not url.host:
        return _file(str(url.database))
    if kind in ("postgresql", "postgres"):
        return _server(url)
    raise HistoryError(f"a history can't be kept at this {kind}:// URL; {_FORMS}")


def is_url(text: str) -> bool:
    return _NOT_A_PATH.search(text) is not None


def _parse(text: str) -> URL:
    """SQLAlchemy takes libpq's `h1:5432,h2:5432` only as the options `host` and `port`."""
    if not (several := _SEVERAL_HOSTS.fullmatch(text)):
        return make_url(text)
    hosts, ports = [], []
    for word in several[2].split(","):
        if not (found := _HOST.fullmatch(word)):
            raise ValueError("not a host")
        hosts.append(unquote(found[1] or found[2]))
        ports.append(found[3] or os.environ.get("PGPORT") or "5432")
    return make_url(several[1] + several[3]).update_query_dict({"host": ",".join(hosts), "port": ",".join(ports)})


def _file(text: str) -> Location:
    if not text.strip():
        raise HistoryError(f"the history's name is empty; {_FORMS}")
    path = Path(os.path.realpath(os.path.expanduser(text)))
    return Location(str(path), path.parent / f"{path.name}.spool", path)


def _server(url: URL) -> Location:
    public = URL.create("postgresql", url.username, None, url.host, url.port, url.database, url.query)
    public = public.difference_update_query(_SECRET_OPTIONS)

    def setting(option: str, in_url: object, variable: str, default: str = "") -> str:
        return str(url.query.get(option) or in_url or os.environ.get(variable) or default)

    identity = [
        setting("host", url.host, "PGHOST"),
        setting("port", url.port, "PGPORT", "5432"),
        setting("dbname", url.database, "PGDATABASE") or setting("user", url.username, "PGUSER"),
        setting("service", None, "PGSERVICE"),
        setting("options", None, "PGOPTIONS"),  # can choose another schema
    ]
    state = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state")
    spool = state.absolute() / "axsweep" / f"postgresql-{digest(identity)}.spool"
    return Location(public.render_as_string().replace("%2C", ","), spool, url.set(drivername="postgresql+psycopg"))
