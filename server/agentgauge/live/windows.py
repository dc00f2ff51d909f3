"""Records each editor window in a file, which the hook and the other front ends read."""

import logging
import os
import time
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from agentgauge.live.alerts import Kind
from agentgauge.system import atomic_files, json_files, paths, plain_paths
from agentgauge.system.files import entries

_RENEW_SECONDS, _STALE_SECONDS = 30, 90

logger = logging.getLogger(__name__)


class Window(Struct, frozen=True, kw_only=True, rename="camel"):
    version: int = 1
    pid: int
    folders: tuple[str, ...]
    runs_tasks: bool
    focused: bool
    focused_at: float
    active_pid: int | None = None
    # A client that never mentions its focus counts as focused, but only among editors.
    reports_focus: bool = True
    # These are the kinds of alert that the window can show. An older release does not list them.
    kinds: tuple[str, ...] = ("waiting", "finished", "failed", "critical")


class Announcer:
    def __init__(self) -> None:
        self._path = paths.home() / plain_paths.WINDOWS / f"{os.getpid()}.json"
        self._window: Window | None = None
        self._renewed = 0.0

    def announce(self, window: Window) -> None:
        if window == self._window and time.monotonic() - self._renewed < _RENEW_SECONDS:
            return
        self._window, self._renewed = window, time.monotonic()
        try:
            plain_paths.make_folder(plain_paths.WINDOWS)
            atomic_files.replace(self._path, msgspec.json.encode(window), durable=False)
        except (OSError, ValueError) as error:
            logger.info("Cannot announce this window: %s", error)

    def withdraw(self) -> None:
        with suppress(OSError):
            self._path.unlink()

    def is_in_front(self, kind: Kind) -> bool:
        """Tells whether this window has the focus or, when none has, had it last."""
        others = [w for w in open_windows() if w.pid != os.getpid() and kind in w.kinds]
        windows = [*others, *filter(None, [self._window])]
        front = max(windows, key=lambda w: (w.focused, w.focused_at, w.pid), default=None)
        return front is self._window


def open_windows() -> list[Window]:
    """Returns the windows that could show an alert now, which a suspended one cannot."""
    # The first gauge does not wait for this import.
    import psutil

    windows = []
    for entry in entries(paths.home() / plain_paths.WINDOWS):
        if (window := json_files.load(path := Path(entry.path), Window)) is None:
            continue
        with suppress(OSError, ValueError, psutil.Error):
            if not psutil.pid_exists(window.pid):
                path.unlink()
            elif time.time() - path.stat().st_mtime < _STALE_SECONDS:
                status = psutil.Process(window.pid).status()
                if status not in (psutil.STATUS_STOPPED, psutil.STATUS_ZOMBIE):
                    windows.append(window)
    return windows
