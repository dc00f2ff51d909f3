"""Finds the shells in which agents and users run our commands."""

import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import PureWindowsPath
from typing import NamedTuple

from agentgauge.system import programs
from agentgauge.system.shell_lines import Syntax

WINDOWS = os.name == "nt"
_POWERSHELL_OPTIONS = ("-NoProfile", "-NonInteractive", "-Command")
_SYNTAX_OF: dict[str, Syntax] = {"cmd": "cmd", "bash": "bash", "sh": "bash", "zsh": "bash"}


class Shell(NamedTuple):
    name: str
    syntax: Syntax
    # This is None if the shell was not found.
    program: str | None
    # These come between the program and the command line.
    options: tuple[str, ...]


def posix(name: str = "/bin/sh") -> Shell:
    return Shell(os.path.basename(name), "bash", _first(programs.find_all(name)), ("-c",))


def git_bash(*preferred: str | None) -> Shell:
    """Finds the bash of Git for Windows. The `bash` on PATH is usually WSL's, so it is not used."""
    usual = (
        os.path.join(folder, "Git") for folder in _variables("ProgramFiles", "ProgramFiles(x86)")
    )
    # git.exe is in the installation's cmd or bin, or in its mingw64/bin.
    gits = programs.find_all("git.exe")
    above_git = (os.path.join(git, *[".."] * up) for git in gits for up in (2, 3))
    found = (os.path.normpath(os.path.join(top, "bin", "bash.exe")) for top in (*usual, *above_git))
    return Shell("Git Bash", "bash", _first([*preferred, *found]), ("-c",))


def powershell(*preferred: str | None, options: tuple[str, ...] = _POWERSHELL_OPTIONS) -> Shell:
    """Finds PowerShell 7, or else the Windows PowerShell that comes with the system."""
    program = _first([*preferred, *programs.find_all("pwsh"), windows_powershell()])
    return Shell("PowerShell", "powershell", program, options)


def windows_powershell() -> str | None:
    place = ("System32", "WindowsPowerShell", "v1.0", "powershell.exe")
    built_in = (os.path.join(folder, *place) for folder in _variables("SystemRoot"))
    return _first([*programs.find_all("powershell"), *built_in])


def comspec() -> Shell:
    """Returns the shell that ComSpec names. That is cmd, unless the user has changed it."""
    named = os.environ.get("COMSPEC", "")
    if named.lower().endswith(("powershell.exe", "pwsh.exe")):
        return powershell(named)
    built_in = (os.path.join(folder, "System32", "cmd.exe") for folder in _variables("SystemRoot"))
    return Shell("cmd", "cmd", _first([named, *built_in]), ("/d", "/s", "/c"))


def users_syntax() -> Syntax:
    """Tells how to spell a command for the user to paste.

    On Windows it goes by the shell that started us. With none, as under an editor, it is
    PowerShell, which Windows Terminal and VS Code open by default.
    """
    return _syntax_of_parent() if WINDOWS else "bash"


@cache
def _syntax_of_parent() -> Syntax:
    import psutil

    with suppress(psutil.Error, OSError):
        for process in psutil.Process().parents():
            name = PureWindowsPath("".join(process.cmdline()[:1])).stem.lower()
            # Our launcher and the environment's python.exe stand between us and the shell.
            if not name.startswith(("python", "agentgauge")):
                return _SYNTAX_OF.get(name, "powershell")
    return "powershell"


def short_folder(folder: str) -> str:
    """Returns a folder's 8.3 path, such as `C:\\Users\\JOHNSM~1`, if its drive keeps one."""
    if sys.platform == "win32":
        import ctypes

        buffer = ctypes.create_unicode_buffer(2**15)
        if ctypes.windll.kernel32.GetShortPathNameW(folder, buffer, len(buffer)):
            return buffer.value
    return folder


def _variables(*names: str) -> list[str]:
    return [value for name in names if (value := os.environ.get(name))]


def _first(paths: Iterable[str | None]) -> str | None:
    return next(
        (path for path in paths if path and os.path.isabs(path) and os.path.isfile(path)), None
    )
