"""Asks macOS whether a file is locked, and which process has it open."""

import ctypes
import os
import sys

from agentgauge.system import small_files

_LIBRARY = "/usr/lib/libproc.dylib"
_ALL_PROCESSES, _EXCLUDE_WATCHERS = 1, 2


def processes_with(path: str) -> set[int] | None:
    """Returns the process that has a locked file open, or None if it cannot be seen.

    libproc skips the processes that we may not look at, so only the lock can prove that there is
    none. Testing the lock first also spares a search of every process for a file that was left.
    """
    try:
        if not is_locked(path):
            return set()
        search = ctypes.CDLL(_LIBRARY).proc_listpidspath
    except (OSError, AttributeError):
        return None
    # With room for more than it finds, libproc would go on to read every process's memory map.
    pid = ctypes.c_int()
    filled = search(
        _ALL_PROCESSES,
        0,
        os.fsencode(path),
        _EXCLUDE_WATCHERS,
        ctypes.byref(pid),
        ctypes.sizeof(pid),
    )
    return {pid.value} if filled > 0 else None


def is_locked(path: str) -> bool:
    """Tests for a lock without taking it. Unlike Linux, macOS reports one from `flock` this way."""
    descriptor = small_files.opener(path, os.O_RDONLY)
    try:
        if sys.platform != "win32":
            os.lockf(descriptor, os.F_TEST, 0)
    except (BlockingIOError, PermissionError):
        return True
    finally:
        os.close(descriptor)
    return False
