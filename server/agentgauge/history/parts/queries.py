"""Reads the table `parts`."""

import json
import sqlite3
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import NamedTuple, TypeVar

import msgspec

from agentgauge.history.parts.records import DaySums, PartSize, Replay, Step
from agentgauge.history.parts.replays import replay_of
from agentgauge.model import path_spellings

_T = TypeVar("_T")

_days = msgspec.msgpack.Decoder(list[DaySums])
_steps = msgspec.msgpack.Decoder(list[Step])
_sizes = msgspec.msgpack.Decoder(list[PartSize])
_replay = msgspec.msgpack.Decoder(Replay)

_ROWS_IN_ORDER = """
    SELECT rowid FROM parts
    WHERE session IN (SELECT value FROM json_each(?)) AND last_at IS NOT NULL ORDER BY last_at
"""


class Conversation(NamedTuple):
    """Holds one log's requests within a period, and the fixed prefix that the log began with."""

    session: str
    opening: list[PartSize]
    replay: Replay


def day_sums(database: sqlite3.Connection, session: str) -> Iterator[DaySums]:
    for (days,) in database.execute("SELECT days FROM parts WHERE session = ?", [session]):
        yield from decoded(database, session, _days, days) or ()


def decoded(
    database: sqlite3.Connection,
    session: str,
    decoder: msgspec.msgpack.Decoder[_T],
    stored: bytes,
) -> _T | None:
    """Returns None for a damaged value, and has the next update read its logs again."""
    try:
        return decoder.decode(stored)
    except (ValueError, TypeError):
        with suppress(sqlite3.OperationalError):
            database.execute("UPDATE parts SET stamp = '' WHERE session = ?", [session])
        return None


def conversations(
    database: sqlite3.Connection, sessions: Collection[str], since: float, until: float
) -> Iterator[Conversation]:
    """Yields them one at a time, so that a long history needs little memory."""
    # The ids are sorted on their own, because sorting whole rows would copy all their blobs.
    for row in database.execute(_ROWS_IN_ORDER, [json.dumps(list(sessions))]).fetchall():
        query = "SELECT session, opening, replay FROM parts WHERE rowid = ?"
        for session, stored_opening, stored_replay in database.execute(query, row).fetchall():
            opening = decoded(database, session, _sizes, stored_opening) or []
            for part in opening:
                # An earlier release stored a file's path as it was logged.
                part.name = path_spellings.clean(part.name)
            replay = decoded(database, session, _replay, stored_replay)
            # The stored replay is of the whole log, so a period that cuts the log needs its own.
            if replay and (replay.earliest < since or replay.latest >= until):
                replay = replay_of(_steps_in(database, session, row), opening, since, until)
            if replay:
                yield Conversation(session, opening, replay)


def _steps_in(database: sqlite3.Connection, session: str, row: tuple[int]) -> list[Step]:
    found = database.execute("SELECT steps FROM parts WHERE rowid = ?", row).fetchone()
    # Another process may have replaced the row meanwhile.
    return (found and decoded(database, session, _steps, found[0])) or []
