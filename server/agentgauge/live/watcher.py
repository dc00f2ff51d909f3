"""Watches folders that may appear and disappear.

File events make updates fast, but some are missed, so the follower also polls.
"""

import logging
import os
import queue
import sys
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from pathlib import Path

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import ObservedWatch

from agentgauge.system.files import Stamp

# Without a filter, our own reads would come back as events.
_EVENT_KINDS: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent,
    events.FileModifiedEvent,
    events.FileMovedEvent,
    events.FileDeletedEvent,
    events.DirCreatedEvent,
    events.DirDeletedEvent,
]

# On Windows, watchdog holds each event back for as long as it sleeps when idle.
_WAIT_SECONDS = 0.2 if sys.platform == "win32" else 1
# This is a folder's inode, and on Windows the time at which it became empty.
_Identity = tuple[int, float | None]

logger = logging.getLogger(__name__)


class Watcher(events.FileSystemEventHandler):
    def __init__(self, changed: Callable[[str], object]) -> None:
        """`changed` is called from another thread."""
        self._changed = changed
        self._observer = Observer(timeout=_WAIT_SECONDS)
        self._observer.start()
        # This holds each folder's identity when we tried to watch it, and the watch if that worked.
        self._watches: dict[Path, tuple[_Identity, ObservedWatch | None]] = {}

    @property
    def has_failed_watch(self) -> bool:
        """Tells whether the system refused a watch, as when inotify's limit is reached."""
        return any(watch is None for _, watch in self._watches.values())

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        if not event.is_directory:
            for path in filter(None, (event.src_path, event.dest_path)):
                self._changed(os.fsdecode(path))

    def watch_only(self, folders: Iterable[Path], flat: Collection[Path] = ()) -> bool:
        """Watches the folders that exist, and tells whether any has appeared or disappeared.

        The folders in `flat` are watched without their subfolders.
        """
        present = {folder: found for folder in (*folders, *flat) if (found := _identity(folder))}
        # A folder that is deleted and made again can get the same inode, but its watch has died.
        living = {emitter.watch for emitter in self._observer.emitters if emitter.is_alive()}
        stale = [
            folder
            for folder, (identity, watch) in self._watches.items()
            if present.get(folder) != identity or (watch and watch not in living)
        ]
        for folder in stale:
            if watch := self._watches.pop(folder)[1]:
                with suppress(KeyError, OSError):
                    self._observer.unschedule(watch)
            if not Stamp.of(folder):
                present.pop(folder, None)
        new = present.keys() - self._watches.keys()
        for folder in new:
            self._watches[folder] = (present[folder], self._watch(folder, folder not in flat))
        return bool(stale or new)

    def close(self) -> None:
        self._observer.stop()
        self._observer.join()

    def _watch(self, folder: Path, recursive: bool) -> ObservedWatch | None:
        try:
            return self._observer.schedule(
                self, str(folder), recursive=recursive, event_filter=_EVENT_KINDS
            )
        # On Windows, watchdog opens the folder in a thread, and only notices that it got no answer.
        except (OSError, queue.Empty) as error:
            logger.warning("Cannot watch %s, so it is polled: %s", folder, error)
            return None


def _identity(folder: Path) -> _Identity | None:
    """Returns what changes when a folder needs a new watch, or None if the folder is missing.

    On Windows a deleted folder can stay until its watch ends, and its parent cannot be deleted
    meanwhile. It then looks like any empty folder, so each folder that becomes empty is let go.
    """
    if (stamp := Stamp.of(folder)) is None:
        return None
    if sys.platform == "win32":
        with suppress(OSError), os.scandir(folder) as entries:
            if not any(entries):
                return stamp.identity, stamp.modified
    return stamp.identity, None
