"""history.db. It outlives the logs, so it is the user's data."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from agentgauge.config import paths
from agentgauge.config.sqlite import Database

_CACHE_KIB = 16_000

MIGRATIONS = (
    """
    CREATE TABLE requests (
        key TEXT PRIMARY KEY,
        session TEXT NOT NULL,
        copied INTEGER NOT NULL,
        at REAL NOT NULL,
        model TEXT NOT NULL,
        input INTEGER NOT NULL,
        cache_read INTEGER NOT NULL,
        cache_write INTEGER NOT NULL,
        cache_write_long INTEGER NOT NULL,
        output INTEGER NOT NULL,
        reasoning INTEGER NOT NULL
    );
    CREATE INDEX requests_by_session ON requests (session);
    CREATE TABLE sessions (id TEXT PRIMARY KEY, parent TEXT, project TEXT, title TEXT);
    CREATE INDEX sessions_by_parent ON sessions (parent) WHERE parent IS NOT NULL;
    -- How far each log has been read.
    CREATE TABLE sources (
        session TEXT NOT NULL,
        path BLOB NOT NULL,
        stamp TEXT NOT NULL,
        release TEXT NOT NULL,
        cursor BLOB,
        PRIMARY KEY (session, path)
    );
    -- A row for each model in `requests`, with its list prices once they have been looked up.
    CREATE TABLE prices (model TEXT PRIMARY KEY, source TEXT NOT NULL, periods BLOB NOT NULL);
    """,
)
_MEND = (
    "Restore it from a backup, or save what is readable with"
    " `sqlite3 history.db .recover | sqlite3 new.db`, put that in its place and run"
    " `agentgauge usage --reindex`. If you move it away, a new one is built from the logs that"
    " still exist; keep the old one, since it alone has the rest."
)


def file() -> Path:
    return paths.home() / "history.db"


@contextmanager
def opened(create: bool = True) -> Iterator[sqlite3.Connection]:
    """Without `create`, it waits for no other writer."""
    with _database().opened(create) as connection:
        connection.execute("PRAGMA synchronous = NORMAL")
        connection.execute(f"PRAGMA cache_size = -{_CACHE_KIB}")
        yield connection


def verify() -> int:
    """Checks every page, and counts the requests."""
    with opened() as connection:
        if (verdict := connection.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
            raise _database().damaged(" ".join(verdict.split()))
        return int(connection.execute("SELECT count(*) FROM requests").fetchone()[0])


def _database() -> Database:
    return Database(file(), int.from_bytes(b"agau"), MIGRATIONS, _MEND)
