"""Opens an agent's database so that nothing in it changes and none of its secrets can be read."""

import errno
import os
import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

from agentgauge.system.files import Stamp

_BUSY_TIMEOUT_SECONDS = 0.1
_TEMPORARY_ERRORS = (
    "SQLITE_BUSY",
    "SQLITE_LOCKED",
    "SQLITE_PROTOCOL",
    "SQLITE_CANTOPEN",
    "SQLITE_IOERR",
)


@contextmanager
def connect(path: str, readable: Collection[str]) -> Iterator[sqlite3.Connection]:
    """Opens the database so that only the tables in `readable` can be read.

    Raises OSError, or BlockingIOError if a later try may succeed.
    """
    if Stamp.of(path) is None:
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT))
    # With no journal, the file is complete and can be opened as immutable. Otherwise even a
    # read-only connection would create two files beside it.
    at_rest = not any(os.path.exists(path + suffix) for suffix in ("-wal", "-journal"))
    address = f"{Path(path).as_uri()}?mode=ro{'&immutable=1' if at_rest else ''}"
    try:
        with closing(sqlite3.connect(address, _BUSY_TIMEOUT_SECONDS, uri=True)) as connection:
            connection.text_factory = lambda data: data.decode("utf-8", "replace")
            connection.set_authorizer(partial(_allow, readable))
            yield connection
    except (sqlite3.Error, UnicodeDecodeError) as error:
        is_temporary = getattr(error, "sqlite_errorname", "").startswith(_TEMPORARY_ERRORS)
        raise OSError(errno.EAGAIN if is_temporary else errno.EIO, str(error)) from error


def _allow(readable: Collection[str], action: int, table: str | None, *_: str | None) -> int:
    if action == sqlite3.SQLITE_READ:
        return sqlite3.SQLITE_OK if table in readable else sqlite3.SQLITE_DENY
    harmless = action in (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_FUNCTION)
    return sqlite3.SQLITE_OK if harmless else sqlite3.SQLITE_DENY
