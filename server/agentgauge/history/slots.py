"""Sums requests by session, model and quarter of an hour, and stores the sums for later reports.

The stored sums only save work. Triggers drop a session's sums when any of its requests changes, and
what is not stored is summed from the requests.
"""

import json
import math
import sqlite3
from collections.abc import Sequence
from typing import TYPE_CHECKING

from agentgauge.system.sqlite import transaction

if TYPE_CHECKING:
    from agentgauge.history.totals import Selection

# Every time zone's offset is a multiple of these seconds, so no slot spans a midnight.
_SECONDS = 900
START = f"CAST(at / {_SECONDS} AS INTEGER) * {_SECONDS}"
_PROMPT = "input + cache_read + cache_write"
_SUMS = (
    *("input", "cache_write", "cache_read", "output", "reasoning"),
    *("credits", "cache_write_long", "searches", "unfinished"),
)
_COLUMNS = (
    f"at, band, model, session, tier, us_only, largest, requests, {', '.join(_SUMS)}, machine"
)
_ORDER = "ORDER BY 1, 2, 3, 4, 5, 6, machine"
# This jumps through an index from one session to the next, where DISTINCT would read all of it.
_NOT_STORED_OF_TABLE = """
    SELECT session FROM (
        WITH RECURSIVE known (session) AS (
            SELECT min(session) FROM {table}
            UNION ALL SELECT (SELECT min(session) FROM {table} WHERE session > known.session)
            FROM known WHERE session IS NOT NULL
        )
        SELECT session FROM known WHERE session IS NOT NULL AND NOT EXISTS (
            SELECT 1 FROM slots WHERE session = known.session AND thresholds = :thresholds
        )
    )
"""
_NOT_STORED = "UNION".join(
    _NOT_STORED_OF_TABLE.format(table=table) for table in ("requests", "imported_requests")
)


def condition(wanted: "Selection") -> tuple[str, dict[str, object]]:
    """Returns the SQL that selects rows by their `at` and `session`, and its values."""
    where = "at >= :since AND at < :until"
    values: dict[str, object] = {"since": wanted.since, "until": wanted.until}
    if wanted.agent is not None:
        where += " AND substr(session, 1, length(:agent)) = :agent"
        values["agent"] = f"{wanted.agent}:"
    if wanted.sessions is not None:
        where += " AND session IN (SELECT value FROM json_each(:sessions))"
        values["sessions"] = json.dumps(list(wanted.sessions))
    return where, values


def sums(
    database: sqlite3.Connection, wanted: "Selection", thresholds: Sequence[int], start: str = START
) -> sqlite3.Cursor:
    """Returns rows with the `_COLUMNS`, oldest first.

    A long prompt can have higher prices, so a slot is split at the `thresholds` where they rise.
    `start` is the SQL for the time at which a request's slot begins.
    """
    where, values = condition(wanted)
    if wanted.sessions is not None or start != START:
        # The index finds a few sessions' requests sooner than the stored sums can be checked.
        return database.execute(f"{_summing(where, thresholds, start)} {_ORDER}", values)
    # A period can begin or end inside a slot, whose stored sums then cover too much.
    first = -(-max(0, wanted.since) // _SECONDS) * _SECONDS
    end = wanted.until // _SECONDS * _SECONDS if wanted.until < math.inf else math.inf
    values |= {"first": first, "end": end, "thresholds": str(thresholds)}
    whole = "at >= :first AND at < :end"
    sources = [
        f"SELECT {_COLUMNS} FROM slots WHERE {where} AND {whole} AND thresholds = :thresholds",
        _summing(f"{where} AND {whole} AND session IN not_stored", thresholds),
    ]
    # This takes a look at every request, since no index has their times.
    if (first, end) != (wanted.since, wanted.until):
        sources.append(_summing(f"{where} AND NOT ({whole})", thresholds))
    query = f"WITH not_stored AS ({_NOT_STORED}) {' UNION ALL '.join(sources)} {_ORDER}"
    return database.execute(query, values)


def store(database: sqlite3.Connection, thresholds: Sequence[int]) -> None:
    """Stores the sums of each session that has none for these thresholds."""
    values = {"thresholds": str(thresholds)}
    # A time before 1970 is rounded up, and would be counted in the first slot after it.
    summing = _summing("at >= 0 AND session = :session", thresholds)
    with transaction(database):
        database.execute("DELETE FROM slots WHERE thresholds != :thresholds", values)
        sessions = database.execute(_NOT_STORED, values).fetchall()
        # Sorting one session's requests at a time needs little memory.
        database.executemany(
            f"INSERT INTO slots ({_COLUMNS}, thresholds) SELECT *, :thresholds FROM ({summing})",
            (values | {"session": session} for (session,) in sessions),
        )


def _summing(where: str, thresholds: Sequence[int], start: str = START) -> str:
    band = " + ".join(f"({_PROMPT} > {above:d})" for above in thresholds) or "0"
    return " UNION ALL ".join(
        f"SELECT {start}, {band}, model, session, tier, us_only, max({_PROMPT}),"
        f" count(*), {', '.join(f'sum({name})' for name in _SUMS)}, {machine} AS machine"
        f" FROM {table} WHERE {where} AND NOT overruled GROUP BY 1, 2, 3, 4, 5, 6{more}"
        for table, machine, more in (
            ("requests", "''", ""),
            ("imported_requests", "machine", ", machine"),
        )
    )
