"""Lets one process index at a time, so that the others find the work done.

The lock only saves work: two indexers at once still write a correct history.
"""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from agentgauge.system import plain_paths
from agentgauge.system.files import Stamp

POLL_SECONDS = 0.1
_HEARTBEAT_SECONDS = 1.0
# The system frees a killed holder's lock. A holder that is silent for this long is suspended.
_SUSPENDED_SECONDS = 15.0


class IndexLock:
    """Takes the lock without ever blocking, so that an event loop can poll for it too."""

    def __init__(self) -> None:
        from filelock import FileLock

        self._lock = FileLock(_file("index"))
        self._created = time.monotonic()

    def try_acquire(self) -> bool:
        """Tells whether the caller may index now."""
        from filelock import Timeout

        try:
            self._lock.acquire(blocking=False)
        except Timeout:
            # A new holder needs a moment for its first heartbeat.
            has_waited = time.monotonic() - self._created > 2 * _HEARTBEAT_SECONDS
            return has_waited and seconds_since_heartbeat() > _SUSPENDED_SECONDS
        _beat()
        return True

    def release(self) -> None:
        self._lock.release()


@contextmanager
def held(waiting: Callable[[], object]) -> Iterator[bool]:
    """Keeps other indexers waiting until the block ends. Yields whether it had to wait for one."""
    index_lock, has_waited = IndexLock(), False
    while not index_lock.try_acquire():
        has_waited = True
        waiting()
        time.sleep(POLL_SECONDS)
    try:
        with heartbeat():
            yield has_waited
    finally:
        index_lock.release()


@contextmanager
def heartbeat() -> Iterator[None]:
    """Shows the waiting processes that this one is still indexing."""
    done = threading.Event()

    def beat_until_done() -> None:
        while not done.wait(_HEARTBEAT_SECONDS):
            _beat()

    threading.Thread(target=beat_until_done, daemon=True).start()
    try:
        yield
    finally:
        done.set()


@contextmanager
def try_backlog_lock() -> Iterator[bool]:
    """Yields whether this process may divide old logs into parts now. It never blocks."""
    from filelock import FileLock, Timeout

    backlog_lock = FileLock(_file("backlog"))
    try:
        backlog_lock.acquire(blocking=False)
    except Timeout:
        yield False
        return
    try:
        yield True
    finally:
        backlog_lock.release()


def seconds_since_heartbeat() -> float:
    stamp = Stamp.of(_file("index-heartbeat"))
    return abs(time.time() - (stamp.modified if stamp else 0))


def _beat() -> None:
    # On a full disk the index itself fails, with a better message.
    with suppress(OSError):
        _file("index-heartbeat").touch()


def _file(name: str) -> Path:
    return Path(plain_paths.make_folder("run", "locks"), name)
