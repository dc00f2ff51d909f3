"""Finds which process of a program holds a file, in the way that this system offers.

Each way can be slow, so these functions are for `slow_calls`.
"""

import os
import sys
from contextlib import suppress

import psutil

from agentgauge.system import pids


def holders_of(path: str, program: str) -> set[int] | None:
    """Returns the program's processes that hold a file, or None if that cannot be told.

    On macOS it must be a file that its holder locks. If only other programs have it open, as a
    virus scanner may, nothing is certain: one of them could be the program under another name.
    """
    if not (found := _processes_with(path, program)):
        return found
    return {pid for pid in found if is_named(pid, program)} or None


def is_named(pid: int, program: str) -> bool:
    try:
        return program in pids.name_of(psutil.Process(pid)).lower()
    except (psutil.Error, OSError, ValueError):
        return False


def _processes_with(path: str, program: str) -> set[int] | None:
    if sys.platform == "win32":
        from agentgauge.system.holders import windows

        return windows.processes_with(path)
    if sys.platform == "darwin":
        from agentgauge.system.holders import macos

        return macos.processes_with(path)
    return _by_open_files(path, program)


def _by_open_files(path: str, program: str) -> set[int] | None:
    """This must never run on Windows, where listing a process's open files can deadlock."""
    real, found, is_complete = os.path.realpath(path), set(), True
    for pid in psutil.pids():
        with suppress(psutil.NoSuchProcess):
            try:
                opened = psutil.Process(pid).open_files() if is_named(pid, program) else []
            except psutil.AccessDenied:
                is_complete = False
            else:
                found |= {pid for file in opened if file.path == real}
    return found if found or is_complete else None
