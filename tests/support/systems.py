"""What the tests do differently on Windows."""

import ctypes
import os
import sys

import pytest

from tests.support import lock_holders

WINDOWS = os.name == "nt"
WINE = WINDOWS and hasattr(ctypes.WinDLL("ntdll"), "wine_get_version")

# The Python of a virtual environment is only a launcher on Windows, with the real one as its child.
BASE_PYTHON = sys._base_executable if WINDOWS else sys.executable
SLEEP = (BASE_PYTHON, "-S", "-c", "import time; time.sleep(600)") if WINDOWS else ("sleep", "600")
# A session's processes can be seen only if its folder is one of this system's, and not of WSL's.
REPO = "C:\\repo" if WINDOWS else "/repo"


def not_on_windows(reason):
    """Marks a test of something that cannot exist on Windows."""
    return pytest.mark.skipif(WINDOWS, reason=reason)


def not_under_wine(reason):
    """Marks a test of something that Windows has, and that Wine lacks or gets wrong."""
    return pytest.mark.skipif(WINE, reason=reason)


# Wine is too slow for every case of a test that does the same thing with many inputs.
sampled_under_wine = pytest.mark.sampled_under_wine


def is_private(path):
    """Windows has no modes. There a file takes the permissions of the user's folder."""
    return WINDOWS or path.stat().st_mode & 0o077 == 0


def has_mode(path, mode):
    """Like `is_private`, this holds on Windows for any file."""
    return WINDOWS or path.stat().st_mode & 0o777 == mode


def set_home(monkeypatch, folder):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(folder))
    return folder


def lock(file):
    """Locks an open file as Codex does, until it is closed."""
    lock_holders.locked_files.append(file)
    if WINDOWS:
        import msvcrt

        msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
    else:
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX)
