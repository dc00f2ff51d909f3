"""Writes requests, and decides between what a log says now and what the history holds.

A request has one row, which belongs to the first log that had it as its own. Each function here
runs inside the caller's transaction.
"""

import json
import sqlite3
from collections import Counter
from collections.abc import Sequence
from functools import cache, partial
from math import inf

from msgspec import Struct

from agentgauge.agents.base import ReaderRules
from agentgauge.history.sources import Key
from agentgauge.model.events import Request, Unlogged

# A row has this in place of a log's number once that log has gone. A row from format 1, which
# did not record the log, has NULL.
_GONE = 0


def log_number(key: Key) -> int:
    # It loads OpenSSL, which a report with nothing to index can do without.
    import hashlib

    digest = hashlib.blake2b(key[0].encode() + key[1], digest_size=6).digest()
    return int.from_bytes(digest) + 1


class LogRead(Struct):
    """Describes one pass of the indexer over one log."""

    agent: str
    session: str
    log: int
    modified: float
    # This is the number of the indexer's run if the log is read from its start, and else 0.
    run: int = 0
    # These are the earliest and the latest time of the events that this pass has read.
    first: float = inf
    last: float = -inf


LoggedRequest = tuple[LogRead, Request]

_IS_OWNER = f"""(
    log IS excluded.log OR excluded.copied < copied
    OR (session = excluded.session AND ifnull(log, {_GONE}) = {_GONE})
)"""
# The copy with the most output gives the counts, unless the owner's log is being read again from
# its start.
_WINS = f"(excluded.output >= output OR (excluded.run NOT IN (0, run) AND {_IS_OWNER}))"
_FIGURES = (
    *("input", "cache_read", "cache_write", "cache_write_long", "output", "reasoning"),
    *("tier", "us_only", "searches", "unfinished", "credits"),
)
_ADD = f"""
    INSERT INTO requests (key, session, log, run, copied, at, model, branch, {", ".join(_FIGURES)})
    VALUES ({", ".join("?" * (8 + len(_FIGURES)))}) ON CONFLICT (key) DO UPDATE SET
        session = iif(excluded.copied < copied, excluded.session, session),
        log = iif({_IS_OWNER}, excluded.log, log),
        run = iif({_WINS} AND excluded.run, excluded.run, run),
        shared = shared
            OR (log IS NOT excluded.log AND (excluded.copied < copied OR NOT {_IS_OWNER})),
        format_1 = 0,
        branch = iif(branch != '', branch, excluded.branch),
        copied = min(copied, excluded.copied),
        at = iif(excluded.run NOT IN (0, run) AND {_IS_OWNER}, excluded.at, at),
        model = iif(model = '' OR ({_WINS} AND excluded.model != ''), excluded.model, model),
        {", ".join(f"{name} = iif({_WINS}, excluded.{name}, {name})" for name in _FIGURES)}
"""


def add(database: sqlite3.Connection, found: Sequence[LoggedRequest]) -> None:
    if database.execute("SELECT 1 FROM requests WHERE format_1 LIMIT 1").fetchone():
        _rename_former_keys(database, found)
    database.executemany(_ADD, (_row(read, r) for read, r in found if not r.origin))
    # A fork's parent may be among the rows above.
    originals = cache(partial(_originals, database))
    for read, r in found:
        if origin := r.origin:
            known = originals(f"{read.agent}:{origin.session}", origin.until)
            if (origin.key_ending, r.input, r.cache_read, r.output) not in known:
                database.execute(_ADD, _row(read, r))
                database.execute(
                    "INSERT OR IGNORE INTO fork_origins VALUES (?, ?, ?, ?, ?, ?, ?, 0, 0)",
                    (
                        *(f"{read.agent}:{r.key}", f"{read.agent}:{origin.session}", origin.until),
                        *(origin.key_ending, r.input, r.cache_read, r.output),
                    ),
                )
    _add_models(database, {request.model for _, request in found})


def add_unlogged(database: sqlite3.Connection, found: Sequence[tuple[LogRead, Unlogged]]) -> None:
    database.executemany(
        "INSERT OR IGNORE INTO unlogged VALUES (?, ?, ?, ?, ?, ?, ?, ?, 0)",
        (
            (
                *(f"{read.agent}:{u.kind}:{u.key}", read.session, read.log),
                *(u.at or read.modified, u.model or "", u.kind, u.count, u.searches),
            )
            for read, u in found
        ),
    )
    _add_models(database, {u.model for _, u in found if u.searches})


def forget_unlogged(database: sqlite3.Connection, read: LogRead) -> None:
    query = "DELETE FROM unlogged WHERE session = ? AND log = ?"
    database.execute(query, (read.session, read.log))


def mark_gone(database: sqlite3.Connection, keys: Sequence[Key]) -> None:
    """Detaches deleted logs' requests, so that a new log at the same path cannot remove them."""
    for table in ("requests", "unlogged"):
        database.executemany(
            f"UPDATE {table} SET log = {_GONE} WHERE session = ? AND log = ?",
            ((key[0], log_number(key)) for key in keys),
        )


def remove_disproved(
    database: sqlite3.Connection, read: LogRead, rules: ReaderRules, whole: bool
) -> None:
    """Removes the stored requests that a log no longer had when it was read from its start.

    Only the time that the log covers is checked, so a truncated log loses nothing. With `whole`,
    all time is checked.
    """
    missing = database.execute(
        "SELECT key, at, log IS NULL, shared FROM requests"
        " WHERE session = ? AND (log = ? OR log IS NULL) AND run < ?",
        (read.session, read.log, read.run),
    ).fetchall()
    if not missing:
        return
    present = database.execute(
        "SELECT key, at FROM requests WHERE session = ? AND log = ? AND run >= ?",
        (read.session, read.log, read.run),
    ).fetchall()
    times = {at for _, at in present}
    ids = Counter(key.partition("#")[0] for key, _ in present if "#" in key)
    repeated = {key.partition("@")[0] for key, _ in present if "@" in key}
    for key, at, is_unassigned, is_shared in missing:
        if is_unassigned and (ids[key] > 1 or key in repeated):
            # Format 1 had one row for all requests with this id, and its counts are another log's.
            database.execute(f"UPDATE requests SET log = {_GONE} WHERE key = ?", [key])
            continue
        # A row from format 1 may be from another of the session's logs, which has gone.
        has_other_logs = is_unassigned and rules.has_several_logs
        is_covered = read.first <= at <= read.last or (whole and not has_other_logs)
        is_disproved = ids[key.partition("#")[0]] == 1 or (
            is_covered and not rules.removes_requests
        )
        # A request that the log has at the very same time is this one, under a new key.
        if at in times or (is_disproved and not is_shared):
            database.execute("DELETE FROM requests WHERE key = ?", [key])


def _rename_former_keys(database: sqlite3.Connection, found: Sequence[LoggedRequest]) -> None:
    """Gives the rows of format 1 the keys that their requests have now.

    A renamed row keeps its session, which matters when only a fork's log is left.
    """
    former_keys = {f"{read.agent}:{r.former_key}" for read, r in found if r.former_key}
    rows = database.execute(
        "SELECT key, input, cache_read, cache_write FROM requests"
        " WHERE key IN (SELECT value FROM json_each(?)) AND format_1",
        [json.dumps(list(former_keys))],
    )
    stored = set(rows)
    uses = Counter(former for former, _ in {(r.former_key, r.key) for _, r in found})
    for read, r in found:
        former = f"{read.agent}:{r.former_key}"
        if (former, r.input, r.cache_read, r.cache_write) not in stored:
            continue
        # The row of an id that was repeated mixes one request's session with another's counts.
        if uses[r.former_key] == 1 and "@" not in r.key:
            query = "UPDATE OR IGNORE requests SET key = ? WHERE key = ?"
            database.execute(query, (f"{read.agent}:{r.key}", former))
        database.execute("DELETE FROM requests WHERE key = ?", [former])


def _originals(database: sqlite3.Connection, session: str, until: float) -> set[tuple[object, ...]]:
    query = "SELECT key, input, cache_read, output FROM requests WHERE session = ? AND at <= ?"
    rows = database.execute(query, (session, until))
    return {(running_total_in(key), *counts) for key, *counts in rows}


def running_total_in(key: str) -> str:
    """A Codex key ends in `/total`, or in `#total.input.output` if it is from a usage record."""
    return key.rpartition("/")[2].rpartition("#")[2].partition(".")[0]


def _add_models(database: sqlite3.Connection, models: set[str | None]) -> None:
    rows = [(model or "",) for model in models]
    database.executemany("INSERT OR IGNORE INTO prices VALUES (?, '', '')", rows)


def _row(read: LogRead, r: Request) -> tuple[object, ...]:
    # The sqlite3 module binds an int several times as fast as a bool.
    return (
        f"{read.agent}:{r.key}",
        read.session,
        read.log,
        read.run,
        int(r.copied),
        r.at or read.modified,
        r.model or "",
        r.branch or "",
        r.input,
        r.cache_read,
        r.cache_write,
        min(r.cache_write, r.cache_write_long),
        r.output,
        r.reasoning,
        r.tier,
        int(r.us_only),
        r.searches,
        int(r.unfinished),
        r.credits,
    )
