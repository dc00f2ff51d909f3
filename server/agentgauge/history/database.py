"""history.db. It outlives the logs, so it is the user's data: nothing here ever replaces it."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from agentgauge.config import paths, places
from agentgauge.model.errors import UserError

_APPLICATION_ID = int.from_bytes(b"agau")
_BUSY_SECONDS = 30
_CACHE_KIB = 16_000

# Script n takes version n to n + 1. A released one is never edited.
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


def file() -> Path:
    return paths.home() / "history.db"


@contextmanager
def opened(create: bool = True) -> Iterator[sqlite3.Connection]:
    """At the current version. Without `create`, it waits for no other writer."""
    path = file()
    try:
        if create:
            places.make_folder()
            if not path.exists():
                path.touch(0o600)
        timeout = _BUSY_SECONDS if create else 0.05
        with closing(sqlite3.connect(path, timeout, isolation_level=None)) as database:
            if _version(database) < len(MIGRATIONS):
                _migrate(database)
            database.execute("PRAGMA synchronous = NORMAL")
            database.execute(f"PRAGMA cache_size = -{_CACHE_KIB}")
            yield database
    except sqlite3.DatabaseError as error:
        raise UserError(_explained(path, error)) from None
    except OSError as error:
        raise UserError(f"Cannot use {path}: {error.strerror}.") from None


def verify() -> int:
    """Checks every page, and counts the requests."""
    with opened() as database:
        if (verdict := database.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
            raise UserError(_damaged(file(), " ".join(verdict.split())))
        return int(database.execute("SELECT count(*) FROM requests").fetchone()[0])


@contextmanager
def transaction(database: sqlite3.Connection) -> Iterator[None]:
    database.execute("BEGIN IMMEDIATE")
    with database:
        yield


def _version(database: sqlite3.Connection) -> int:
    owner, version, tables = database.execute(
        "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)"
        " FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if tables and owner != _APPLICATION_ID:
        raise UserError(f"{file()} is some other program's database. Move it away.")
    if version > len(MIGRATIONS):
        raise UserError(
            f"{file()} has format {version}, and this release reads up to {len(MIGRATIONS)}."
            " It was left as it is: update agentgauge."
        )
    return int(version)


def _migrate(database: sqlite3.Connection) -> None:
    from agentgauge.config import storage

    # The switch to WAL ignores the busy timeout, so first openers take turns.
    with storage.lock(str(file()), _BUSY_SECONDS):
        database.execute("PRAGMA journal_mode = WAL")
        for version in range(_version(database), len(MIGRATIONS)):
            database.executescript(
                f"BEGIN IMMEDIATE; {MIGRATIONS[version]};"
                f" PRAGMA application_id = {_APPLICATION_ID};"
                f" PRAGMA user_version = {version + 1}; COMMIT"
            )


def _explained(path: Path, error: sqlite3.DatabaseError) -> str:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    if code not in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
        return f"Cannot use {path}: {error}."
    return _damaged(path, str(error))


def _damaged(path: Path, cause: str) -> str:
    return (
        f"{path} is damaged ({cause}), and was left as it is. Restore it from a backup, or save"
        " what is readable with `sqlite3 history.db .recover | sqlite3 new.db`, put that in its"
        " place and run `agentgauge usage --reindex`. If you move it away, a new one is built from"
        " the logs that still exist; keep the old one, since it alone has the rest."
    )
