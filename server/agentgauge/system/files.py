"""Lists and reads files in an agent's folder, any part of which may be missing or unreadable."""

import os
import stat
import sys
from collections.abc import Callable, Iterator
from pathlib import Path, PureWindowsPath
from typing import Generic, NamedTuple, TypeVar

from agentgauge.system import info_log

T = TypeVar("T")
_SIZE_LIMIT = 32 * 2**20


class Stamp(NamedTuple):
    """Identifies a version of a file, so that a change can be noticed without reading it.

    The modification time is not enough, because Windows can freeze it while the file is open.
    """

    modified: float
    size: int
    identity: int

    def __str__(self) -> str:
        return f"{self.modified} {self.size} {self.identity}"

    @classmethod
    def of(cls, path: str | Path) -> "Stamp | None":
        try:
            status = os.stat(path)
        except (OSError, ValueError):
            return None
        # Opening a pipe or a device could block for ever.
        if not (stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode)):
            return None
        return cls(status.st_mtime, status.st_size, status.st_ino)


def entries(folder: str | Path) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as listing:
            return list(listing)
    except OSError as error:
        if not isinstance(error, FileNotFoundError):
            info_log.info(__name__, "Cannot list %s: %s", folder, error.strerror)
        return []


def walk(folder: str | Path, depth: int, skip: str = "") -> Iterator[str]:
    """Yields the files down to `depth` folders below. The limit also ends a loop of symlinks."""
    for entry in entries(folder):
        try:
            is_folder = entry.is_dir()
        except OSError:
            continue
        if not is_folder:
            yield entry.path
        elif depth and entry.name != skip:
            yield from walk(entry.path, depth - 1, skip)


def system_folder(linux: str, macos: str, windows: str) -> Path:
    """Returns the folder of an agent's machine-wide settings on this system."""
    folder = Path({"darwin": macos, "win32": windows}.get(sys.platform, linux))
    root = os.environ.get("AGENTGAUGE_SYSTEM_ROOT")
    return Path(root, *folder.parts[1:]) if root else folder


def is_foreign(folder: str | None) -> bool:
    """Tells whether a path is a Windows one seen from WSL, or the reverse.

    The processes of a session in such a folder run on the other system too, so we cannot see them.
    """
    return bool(folder and PureWindowsPath(folder).drive) != (os.name == "nt") and bool(folder)


class SideFile(Generic[T]):
    """Caches a small file, and parses it again when it changes.

    `value` is None while the file is absent.
    """

    def __init__(self, path: str | Path, parse: Callable[[str], T]) -> None:
        self.value: T | None = None
        self._path = path
        self._parse = parse
        self._stamp: Stamp | None = None
        self.refresh()

    def refresh(self) -> bool:
        """Reads the file again if it has changed, and tells whether the value changed."""
        stamp, old = Stamp.of(self._path), self.value
        if stamp == self._stamp:
            return False
        self._stamp = stamp
        try:
            if stamp and stamp.size > _SIZE_LIMIT:
                raise ValueError("it is over the limit of 32 MiB")
            text = Path(self._path).read_text("utf-8-sig", "replace") if stamp else None
            self.value = None if text is None else self._parse(text)
        except (OSError, ValueError, RecursionError) as error:
            # The file may be half written, so the last good value is kept.
            info_log.info(__name__, "Cannot read %s: %s", self._path, error)
        return self.value != old
