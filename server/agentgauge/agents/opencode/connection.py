"""Opens opencode's database so that none of its secrets can be read."""

import sqlite3
from contextlib import AbstractContextManager

from agentgauge.agents.parsing import databases

# The same file holds the user's credentials.
_READABLE = frozenset(
    (
        "sqlite_master",
        "session",
        "message",
        "part",
        "session_v2",
        "session_message",
        "event_sequence",
        "kv",
    )
)


def connect(path: str) -> AbstractContextManager[sqlite3.Connection]:
    return databases.connect(path, _READABLE)
