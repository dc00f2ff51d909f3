"""Asks Windows which processes have a file open.

The Restart Manager can tell that too, but it writes to the registry for each question, and Wine's
stub of it answers that nobody has the file. Wine refuses the call that is used here.
"""

import ctypes
import os
import sys
from ctypes import wintypes

_FILE_READ_ATTRIBUTES, _SHARE_EVERYTHING, _OPEN_EXISTING = 0x80, 7, 3
_FILE_PROCESS_IDS_USING_FILE_INFORMATION = 47
_INVALID_HANDLE = wintypes.HANDLE(-1).value
_MOST_PROCESSES = 1024


class ProcessIds(ctypes.Structure):
    _fields_ = (("count", ctypes.c_uint32), ("ids", ctypes.c_size_t * _MOST_PROCESSES))


def processes_with(path: str) -> set[int] | None:
    """Returns the other processes that have a file open, or None if Windows does not tell."""
    if sys.platform != "win32":
        return None
    kernel = ctypes.WinDLL("kernel32")
    kernel.CreateFileW.restype = wintypes.HANDLE
    # A handle that can only read attributes conflicts with no other, and with no lock.
    handle = kernel.CreateFileW(
        path, _FILE_READ_ATTRIBUTES, _SHARE_EVERYTHING, None, _OPEN_EXISTING, 0, None
    )
    if handle == _INVALID_HANDLE:
        return None
    found, outcome = ProcessIds(), (ctypes.c_size_t * 2)()
    try:
        status = ctypes.WinDLL("ntdll").NtQueryInformationFile(
            wintypes.HANDLE(handle),
            ctypes.byref(outcome),
            ctypes.byref(found),
            ctypes.sizeof(found),
            _FILE_PROCESS_IDS_USING_FILE_INFORMATION,
        )
    finally:
        kernel.CloseHandle(wintypes.HANDLE(handle))
    return set(found.ids[: found.count]) - {os.getpid()} if status == 0 else None
