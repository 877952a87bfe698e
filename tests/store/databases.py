"""What another program, or another user, can do to a history."""

import ctypes
import os
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager

from axsweep.store import locate, open_history
from benchmarks import postgresql

PR_CAPBSET_DROP, CAP_DAC_OVERRIDE, CAP_DAC_READ_SEARCH = 24, 1, 2


def store(db, *runs):
    with open_history(locate(str(db)), create=True) as history:
        return history.add_runs(runs)


def stored(db):
    with open_history(locate(str(db))) as history:
        return list(history.records())


def execute(db, statement):
    if "://" in str(db):
        postgresql.execute(db, statement)
    else:
        with closing(sqlite3.connect(db)) as connection:
            connection.executescript(statement)


@contextmanager
def locked(db):
    """As a SQL browser with an open transaction holds it."""
    if "://" in db:
        import psycopg

        connection, lock = psycopg.connect(db), "LOCK TABLE ax_run"
    else:
        connection, lock = sqlite3.connect(db, check_same_thread=False), "BEGIN EXCLUSIVE"
    with closing(connection):
        connection.execute(lock)
        yield connection


def leave_hot_journal(path):
    """Kill a writer whose transaction has already spoilt pages of the file."""
    script = """if True:
        import os, sqlite3, sys
        connection = sqlite3.connect(sys.argv[1])
        connection.execute("PRAGMA cache_size = 1")
        connection.execute("UPDATE ax_run SET fps = 0")
        connection.execute("UPDATE ax_record SET fields = zeroblob(200000)")
        os.kill(os.getpid(), 9)"""
    subprocess.run([sys.executable, "-c", script, path], check=False)
    assert os.path.getsize(f"{path}-journal") > 0


def obey_permissions():
    """For `preexec_fn`: file modes then bind a child of root too."""
    for right in (CAP_DAC_OVERRIDE, CAP_DAC_READ_SEARCH):
        if os.geteuid() == 0 and ctypes.CDLL(None).prctl(PR_CAPBSET_DROP, right, 0, 0, 0):
            raise OSError("root can't give up its right to ignore file modes")


@contextmanager
def read_only(folder):
    modes = {path: path.stat().st_mode for path in (folder, *folder.iterdir())}
    for path, mode in modes.items():
        path.chmod(mode & ~0o222)
    try:
        yield
    finally:
        for path, mode in modes.items():
            path.chmod(mode)
