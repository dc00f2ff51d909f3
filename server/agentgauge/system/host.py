"""Tells this computer's name, and the id that its operating system gave it."""

import platform
import sys
from contextlib import suppress
from pathlib import Path


def name() -> str:
    """Leaves out the domain, which changes with the network."""
    return platform.node().partition(".")[0]


def system_id() -> str:
    """Returns "" where there is none, as in many containers."""
    with suppress(OSError):
        if sys.platform == "win32":
            import winreg

            place = winreg.HKEY_LOCAL_MACHINE, r"SOFTWARE\Microsoft\Cryptography"
            with winreg.OpenKey(*place, access=winreg.KEY_READ | winreg.KEY_WOW64_64KEY) as key:
                return str(winreg.QueryValueEx(key, "MachineGuid")[0])
        elif sys.platform == "darwin":
            import ctypes

            found, timeout = ctypes.create_string_buffer(16), (ctypes.c_long * 2)(5, 0)
            if ctypes.CDLL(None).gethostuuid(found, timeout) == 0:
                return found.raw.hex()
        else:
            return Path("/etc/machine-id").read_text("ascii", "replace").strip()
    return ""
