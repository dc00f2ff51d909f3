"""Opens and migrates our databases. They are the user's data, so nothing here ever replaces one."""

import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from agentgauge.model.errors import UnavailableError
from agentgauge.system import plain_paths

RESTART = 'restart agentgauge (in VS Code, run "Developer: Reload Window")'
_BUSY_SECONDS = 30


class _Connection(sqlite3.Connection):
    # This raises once a newer release has migrated the file under the open connection.
    check_format: Callable[[], object]


class Database(NamedTuple):
    path: Path
    application_id: int
    # Script n takes version n to n + 1. Never edit a script that has been released.
    migrations: Sequence[str]
    # This tells the user what to do if the file is damaged.
    repair_advice: str

    @contextmanager
    def opened(self, create: bool = True) -> Iterator[sqlite3.Connection]:
        """Opens the database and migrates it to the current version.

        With `create=False` it does not make our folder, and waits only 50 ms for another writer.
        """
        try:
            if create:
                plain_paths.make_folder()
                if not self.path.exists():
                    self.path.touch(0o600)
            timeout = _BUSY_SECONDS if create else 0.05
            connection = sqlite3.connect(
                self.path, timeout, isolation_level=None, factory=_Connection
            )
            with closing(connection):
                if self._version(connection) < len(self.migrations):
                    self._migrate(connection)
                connection.check_format = lambda: self._version(connection)
                try:
                    yield connection
                except sqlite3.OperationalError:
                    # A migration may be why a table or a column is missing.
                    connection.check_format()
                    raise
        except sqlite3.DatabaseError as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                raise self.damaged(str(error)) from None
            if code == sqlite3.SQLITE_BUSY:
                raise UnavailableError(
                    f"Another program keeps {self.path} locked",
                    fix="If an agentgauge command is running, try again when it has finished."
                    " If you suspended one, resume or end it.",
                ) from None
            # On a full disk, SQLite reports only an I/O error when it cannot open its journal.
            hint = " The disk may be full." if code == sqlite3.SQLITE_IOERR else ""
            raise UnavailableError(f"Cannot use {self.path}: {error}.{hint}") from None
        except OSError as error:
            raise UnavailableError(
                f"Cannot use {error.filename or self.path}: {error.strerror}."
            ) from None

    def damaged(self, cause: str) -> UnavailableError:
        return UnavailableError(
            f"{self.path} is damaged ({cause}), and was left as it is", fix=self.repair_advice
        )

    def _version(self, connection: sqlite3.Connection) -> int:
        owner, version, tables = connection.execute(
            "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)"
            " FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if tables and owner != self.application_id:
            raise UnavailableError(
                f"{self.path} is some other program's database", fix="Move it away."
            )
        if version > len(self.migrations):
            raise UnavailableError(
                f"A newer agentgauge has changed {self.path} to format {version}, and this one"
                f" reads up to {len(self.migrations)}",
                fix=f"Nothing is lost. To use it, {RESTART}."
                " If this message comes again, update agentgauge.",
            )
        return int(version)

    def _migrate(self, connection: sqlite3.Connection) -> None:
        from agentgauge.system import file_locks

        with file_locks.lock(str(self.path), _BUSY_SECONDS):
            _switch_to_wal(connection)
            for version in range(self._version(connection), len(self.migrations)):
                connection.executescript(
                    f"BEGIN IMMEDIATE; {self.migrations[version]};"
                    f" PRAGMA application_id = {self.application_id};"
                    f" PRAGMA user_version = {version + 1}; COMMIT"
                )


def _switch_to_wal(connection: sqlite3.Connection) -> None:
    """Retries, since the switch can ignore the busy timeout if another process has the file."""
    deadline = time.monotonic() + _BUSY_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
        time.sleep(0.01)


def has_other_writer(connection: sqlite3.Connection) -> bool:
    """Tells, without waiting, whether a write would have to wait."""
    (milliseconds,) = connection.execute("PRAGMA busy_timeout").fetchone()
    connection.execute("PRAGMA busy_timeout = 0")
    try:
        with transaction(connection):
            return False
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY:
            raise
        return True
    finally:
        connection.execute(f"PRAGMA busy_timeout = {milliseconds:d}")


@contextmanager
def transaction(connection: sqlite3.Connection) -> Iterator[None]:
    """Runs the block in a transaction. A nested one joins the outer one."""
    if connection.in_transaction:
        yield
        return
    connection.execute("BEGIN IMMEDIATE")
    with connection:
        if isinstance(connection, _Connection):
            connection.check_format()
        yield
