"""Finds which threads a Codex process has open, without touching their locks.

Codex tries each writer lock only once, so taking one to test it could make a resume fail.
"""

import os
import sys
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from agentgauge.agents.codex.running.lock_holders import LockHolders

_KERNEL_LOCKS = Path("/proc/locks")
_CONFIRMATIONS = 3


class WriterLocks:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.exists = False
        # Maps each lock file's thread to the process that holds the lock. A killed process leaves
        # its file with no holder.
        self.holders: dict[str, int | None] = {}
        # These threads have a lock file, and the system has not told whether it is held.
        self.in_doubt: set[str] = set()
        self._asked = LockHolders()

    def refresh(self) -> bool | set[str]:
        """Returns True if the folder came or went, else the threads whose lock has changed."""
        existed, before, doubted = self.exists, self.holders, self.in_doubt
        try:
            with os.scandir(self.folder) as listing:
                files, self.exists = list(filter(_is_of_a_thread, listing)), True
        except OSError:
            files, self.exists = [], False
        self.holders = self._holders_of(files)
        self.in_doubt = set(map(_thread, files)) - self.holders.keys()
        changed = {thread for thread, _ in before.items() ^ self.holders.items()}
        return self.exists != existed or changed | (doubted ^ self.in_doubt)

    def note_use(self, thread: str, at: float) -> None:
        """Takes a sign that a thread whose lock had no holder may have one again."""
        self._asked.doubt(str(self.file_of(thread)), at)

    def unheld(self) -> set[str]:
        """Returns the threads that have a lock file and no known holder."""
        return self.in_doubt | (self.holders.keys() - self.held())

    def held(self) -> set[str]:
        return {thread for thread, pid in self.holders.items() if pid is not None}

    def file_of(self, thread: str) -> Path:
        return self.folder / f"{thread}.lock"

    def _holders_of(self, files: list[os.DirEntry[str]]) -> dict[str, int | None]:
        with suppress(OSError):
            if files and sys.platform == "linux":
                return self._from_kernels_list(files)
        found = self._asked.of([file.path for file in files])
        return {_thread(file): found[file.path] for file in files if file.path in found}

    def _from_kernels_list(self, files: list[os.DirEntry[str]]) -> dict[str, int | None]:
        held = _holders_by_kernel(files)
        # The kernel's list can skip an entry while other locks come and go, so a loss is confirmed.
        for _ in range(_CONFIRMATIONS):
            lost = [f for f in files if f.name not in held and self.holders.get(_thread(f), True)]
            held |= _holders_by_kernel(lost) if lost else {}
        return {_thread(file): held.get(file.name) for file in files}


def _is_of_a_thread(file: os.DirEntry[str]) -> bool:
    # Codex keeps `.coordination.lock` there for good, to guard the folder itself.
    return file.name.endswith(".lock") and not file.name.startswith(".")


def _thread(file: os.DirEntry[str]) -> str:
    return file.name.removesuffix(".lock")


def _holders_by_kernel(files: Collection[os.DirEntry[str]]) -> dict[str, int]:
    """Matches /proc/locks by inode alone.

    On btrfs and overlays, the device there differs from the one that `stat` gives.
    """
    pids = {}
    for line in _KERNEL_LOCKS.read_text().splitlines():
        match line.split():
            case [_, "FLOCK" | "OFDLCK" | "POSIX", _, "WRITE", pid, place, *_]:
                pids[int(place.rpartition(":")[2])] = int(pid)
    held = {}
    for file in files:
        with suppress(OSError, KeyError):
            held[file.name] = pids[file.stat().st_ino]
    return held
