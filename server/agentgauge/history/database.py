"""Defines and opens history.db, which outlives the logs and is therefore the user's data."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from agentgauge.system import paths
from agentgauge.system.sqlite import Database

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
    """
    -- This is a number for the log that the request belongs to. It is 0 once that log has gone.
    ALTER TABLE requests ADD COLUMN log INTEGER;
    -- This is the last run of the indexer that found these counts in a log read from its start.
    ALTER TABLE requests ADD COLUMN run INTEGER NOT NULL DEFAULT 0;
    -- Another log has the request too.
    ALTER TABLE requests ADD COLUMN shared INTEGER NOT NULL DEFAULT 0;
    -- The row is still as format 1 stored it, so its key may be one that is no longer made.
    ALTER TABLE requests ADD COLUMN format_1 INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE requests ADD COLUMN tier TEXT NOT NULL DEFAULT '';
    ALTER TABLE requests ADD COLUMN us_only INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE requests ADD COLUMN searches INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE requests ADD COLUMN unfinished INTEGER NOT NULL DEFAULT 0;
    -- Claude's compaction calls are in a log of their own, which can go before the transcript.
    UPDATE requests SET format_1 = 1, log = iif(key GLOB 'claude:req_*', 0, NULL);
    CREATE INDEX requests_of_format_1 ON requests (format_1) WHERE format_1;
    CREATE TABLE unlogged (
        key TEXT PRIMARY KEY,
        session TEXT NOT NULL,
        log INTEGER NOT NULL,
        at REAL NOT NULL,
        model TEXT NOT NULL,
        kind TEXT NOT NULL,
        count INTEGER NOT NULL,
        searches INTEGER NOT NULL
    );
    CREATE INDEX unlogged_by_session ON unlogged (session);
    -- Each row divides the requests of one log among their parts. It outlives the log.
    CREATE TABLE parts (
        session TEXT NOT NULL,
        path BLOB NOT NULL,
        -- The row is out of date where these differ from the log's row in `sources`.
        stamp TEXT NOT NULL,
        rules TEXT NOT NULL,
        -- A log that has moved is recognised by the key of its first request.
        first_request TEXT,
        first_at REAL,
        last_at REAL,
        -- These hold MessagePack, in the shapes that history/parts/records.py defines.
        window BLOB NOT NULL,
        opening BLOB NOT NULL,
        replay BLOB NOT NULL,
        days BLOB NOT NULL,
        steps BLOB NOT NULL,
        PRIMARY KEY (session, path)
    );
    -- These are sums of `requests`, which history/slots.py makes again when they are missing.
    CREATE TABLE slots (
        session TEXT NOT NULL,
        -- The requests had prompts above `band` of these sizes, at which some price rises.
        thresholds TEXT NOT NULL,
        band INTEGER NOT NULL,
        at INTEGER NOT NULL,
        model TEXT NOT NULL,
        tier TEXT NOT NULL,
        us_only INTEGER NOT NULL,
        largest INTEGER NOT NULL,
        requests INTEGER NOT NULL,
        input INTEGER NOT NULL,
        cache_read INTEGER NOT NULL,
        cache_write INTEGER NOT NULL,
        cache_write_long INTEGER NOT NULL,
        output INTEGER NOT NULL,
        reasoning INTEGER NOT NULL,
        searches INTEGER NOT NULL,
        unfinished INTEGER NOT NULL
    );
    CREATE INDEX slots_by_session ON slots (session, thresholds);
    CREATE TRIGGER request_added AFTER INSERT ON requests
        BEGIN DELETE FROM slots WHERE session = new.session; END;
    CREATE TRIGGER request_changed AFTER UPDATE ON requests
        BEGIN DELETE FROM slots WHERE session IN (old.session, new.session); END;
    CREATE TRIGGER request_removed AFTER DELETE ON requests
        BEGIN DELETE FROM slots WHERE session = old.session; END;
    -- These are the figures that providers reported for each account's rate limits.
    CREATE TABLE limit_readings (
        agent TEXT NOT NULL,
        folder TEXT NOT NULL,
        id TEXT NOT NULL,
        window_minutes INTEGER NOT NULL,
        at REAL NOT NULL,
        used REAL NOT NULL,
        resets_at REAL,
        session TEXT NOT NULL,
        name TEXT,
        PRIMARY KEY (agent, folder, id, window_minutes, at, used)
    ) WITHOUT ROWID;
    -- This is the branch that the agent logged, which stands in where `git_work` has nothing.
    ALTER TABLE requests ADD COLUMN branch TEXT;
    ALTER TABLE sessions ADD COLUMN branch TEXT;
    -- For a session in a worktree, this is the same folder in the repository's main checkout.
    ALTER TABLE sessions ADD COLUMN main_project TEXT;
    -- Each checkout that has been seen has the root of its repository's main checkout here.
    CREATE TABLE checkouts (root TEXT PRIMARY KEY, main TEXT NOT NULL);
    -- Each row has the branches, commits and pull requests of one log. It outlives the log.
    CREATE TABLE git_work (
        session TEXT NOT NULL,
        path BLOB NOT NULL,
        stamp TEXT NOT NULL,
        rules INTEGER NOT NULL,
        -- This holds MessagePack, in the shape that history/branches/records.py defines.
        work BLOB NOT NULL,
        PRIMARY KEY (session, path)
    );
    ALTER TABLE sources RENAME COLUMN release TO rules;
    UPDATE prices SET periods = '{"":' || CAST(periods AS TEXT) || '}' WHERE source != ''
    """,
    """
    -- This is what the agent's maker billed in its own credits, and 0 where the log does not say.
    ALTER TABLE requests ADD COLUMN credits REAL NOT NULL DEFAULT 0;
    ALTER TABLE slots ADD COLUMN credits REAL NOT NULL DEFAULT 0;
    -- opencode's keys no longer hold a model's name that may be a path, since exports have them.
    UPDATE OR IGNORE requests SET key = replace(key, '/' || model || '/', '//')
        WHERE key GLOB 'opencode:*' AND (instr(model, '/') OR instr(model, char(92)));
    -- The rest joins several machines' histories, as history/machines/__init__.py explains.
    -- Only this machine has a `place`, which tells when the file has been copied to another.
    CREATE TABLE machines (
        id TEXT PRIMARY KEY, name TEXT NOT NULL, revision INTEGER NOT NULL, place TEXT
    );
    -- An overruled row does not count, because another row stands for the same request.
    ALTER TABLE requests ADD COLUMN overruled INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE unlogged ADD COLUMN overruled INTEGER NOT NULL DEFAULT 0;
    -- This is empty for the sums of the table `requests`.
    ALTER TABLE slots ADD COLUMN machine TEXT NOT NULL DEFAULT '';
    CREATE TABLE imported_requests (
        key TEXT NOT NULL,
        machine TEXT NOT NULL,
        revision INTEGER NOT NULL,
        -- The machine has withdrawn the request. The row stays, so no older export restores it.
        removed INTEGER NOT NULL,
        overruled INTEGER NOT NULL DEFAULT 0,
        session TEXT NOT NULL,
        at REAL NOT NULL,
        model TEXT NOT NULL,
        input INTEGER NOT NULL,
        cache_read INTEGER NOT NULL,
        cache_write INTEGER NOT NULL,
        cache_write_long INTEGER NOT NULL,
        output INTEGER NOT NULL,
        reasoning INTEGER NOT NULL,
        searches INTEGER NOT NULL,
        credits REAL NOT NULL,
        tier TEXT NOT NULL,
        us_only INTEGER NOT NULL,
        unfinished INTEGER NOT NULL,
        copied INTEGER NOT NULL,
        branch TEXT NOT NULL,
        PRIMARY KEY (key, machine)
    );
    CREATE INDEX imported_requests_by_session ON imported_requests (session);
    CREATE TRIGGER imported_request_added AFTER INSERT ON imported_requests
        BEGIN DELETE FROM slots WHERE session = new.session; END;
    CREATE TRIGGER imported_request_changed AFTER UPDATE ON imported_requests
        BEGIN DELETE FROM slots WHERE session IN (old.session, new.session); END;
    CREATE TRIGGER imported_request_removed AFTER DELETE ON imported_requests
        BEGIN DELETE FROM slots WHERE session = old.session; END;
    CREATE TABLE imported_unlogged (
        key TEXT NOT NULL,
        machine TEXT NOT NULL,
        revision INTEGER NOT NULL,
        removed INTEGER NOT NULL,
        overruled INTEGER NOT NULL DEFAULT 0,
        session TEXT NOT NULL,
        at REAL NOT NULL,
        model TEXT NOT NULL,
        kind TEXT NOT NULL,
        count INTEGER NOT NULL,
        searches INTEGER NOT NULL,
        PRIMARY KEY (key, machine)
    );
    CREATE INDEX imported_unlogged_by_session ON imported_unlogged (session);
    CREATE TABLE imported_sessions (
        id TEXT NOT NULL,
        machine TEXT NOT NULL,
        revision INTEGER NOT NULL,
        parent TEXT NOT NULL,
        title TEXT NOT NULL,
        project TEXT NOT NULL,
        main_project TEXT NOT NULL,
        branch TEXT NOT NULL,
        PRIMARY KEY (id, machine)
    );
    CREATE TABLE imported_git_work (
        session TEXT NOT NULL,
        machine TEXT NOT NULL,
        revision INTEGER NOT NULL,
        work BLOB NOT NULL,
        PRIMARY KEY (session, machine)
    );
    -- A fork's request is a repeat if its parent made one with these counts before `until`. The
    -- parent may yet come from another machine.
    CREATE TABLE fork_origins (
        key TEXT PRIMARY KEY,
        parent TEXT NOT NULL,
        until REAL NOT NULL,
        total TEXT NOT NULL,
        input INTEGER NOT NULL,
        cache_read INTEGER NOT NULL,
        output INTEGER NOT NULL,
        is_checked INTEGER NOT NULL,
        is_repeat INTEGER NOT NULL
    );
    CREATE INDEX fork_origins_by_parent ON fork_origins (is_checked, parent, until);
    -- These keys of the table `kind` have changed since this machine got its id. The revision is
    -- that of the next export, and NULL until then.
    CREATE TABLE revisions (
        kind TEXT NOT NULL, key TEXT NOT NULL, revision INTEGER, PRIMARY KEY (kind, key)
    ) WITHOUT ROWID;
    CREATE INDEX revisions_in_order ON revisions (revision);
    -- These keys have changed in the current transaction, and `overruled` has yet to be set.
    CREATE TABLE undecided (
        kind TEXT NOT NULL, key TEXT NOT NULL, PRIMARY KEY (kind, key)
    ) WITHOUT ROWID;
    -- Each row is a file in the folder of exports, as it was last read or written.
    CREATE TABLE folder_files (
        path BLOB PRIMARY KEY, stamp TEXT NOT NULL, problem TEXT, revision INTEGER, options TEXT
    )
    """,
)
_REPAIR_ADVICE = (
    "Restore it from a backup, or save what is readable with"
    " `sqlite3 history.db .recover | sqlite3 new.db`, put that in its place and run"
    " `agentgauge usage --reindex`. If you move it away, a new one is built from the logs that"
    " still exist; keep the old one, since it alone has the rest."
)


def file() -> Path:
    return paths.home() / "history.db"


@contextmanager
def opened(create: bool = True) -> Iterator[sqlite3.Connection]:
    """Opens the history. Without `create`, it does not wait for another writer."""
    with _database().opened(create) as connection:
        connection.execute("PRAGMA synchronous = NORMAL")
        connection.execute(f"PRAGMA cache_size = -{_CACHE_KIB}")
        yield connection


def verify() -> int:
    """Checks every page, and counts the requests."""
    with opened() as connection:
        if (verdict := connection.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
            raise _database().damaged(" ".join(verdict.split()))
        return count_requests(connection)


def count_requests(connection: sqlite3.Connection) -> int:
    """Counts the requests of all machines, each once."""
    count = "(SELECT count(*) FROM {} WHERE NOT overruled)".format
    query = f"SELECT {count('requests')} + {count('imported_requests')}"
    return int(connection.execute(query).fetchone()[0])


def _database() -> Database:
    return Database(file(), int.from_bytes(b"agau"), MIGRATIONS, _REPAIR_ADVICE)
