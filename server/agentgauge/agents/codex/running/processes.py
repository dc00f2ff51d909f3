"""Inspects Codex's running processes."""

import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from agentgauge.model import path_spellings
from agentgauge.system import pids

# This helper runs the model's scripts and stays alive, so it does not count as a command. Linux may
# truncate its name.
SCRIPT_HOST = "codex-code-mode"


class Client(NamedTuple):
    """Describes a Codex process that runs in a terminal."""

    pid: int
    started_at: float
    folder: str
    arguments: list[str]
    ancestors: frozenset[int] = frozenset()


def clients(root: Path) -> list[Client]:
    """Lists the terminal clients that use this Codex folder.

    Open files tell such a client from its npm launcher, and from the clients of other folders. This
    is slow.
    """
    import psutil

    found = []
    for pid in _users_of(root):
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            if not pids.name_of(process).startswith(SCRIPT_HOST) and role(pid) == "terminal":
                arguments, ancestors = process.cmdline(), frozenset(pids.lineage(pid))
                folder = working_folder(process.cwd(), arguments)
                found.append(Client(pid, pids.start_of(process), folder, arguments, ancestors))
    return found


def _users_of(root: Path) -> list[int]:
    """Returns Codex's processes that have a file in this folder open."""
    import psutil

    from agentgauge.system.holders import lookup

    found: set[int] = set()
    if sys.platform == "win32":
        # Listing a process's open files can deadlock there. Each client opens these databases.
        for database in root.glob("*.sqlite"):
            found |= lookup.holders_of(str(database), "codex") or set()
    else:
        inside = os.path.realpath(root)
        for pid in psutil.pids():
            with suppress(psutil.Error, OSError):
                opened = psutil.Process(pid).open_files() if lookup.is_named(pid, "codex") else []
                found |= {pid for file in opened if path_spellings.lies_in(file.path, inside)}
    return sorted(found)


def working_folder(started_in: str, arguments: list[str]) -> str:
    """Applies `--cd`, which moves the session and leaves the process where it started."""
    for word, following in zip(arguments, [*arguments[1:], ""], strict=True):
        if word in ("-C", "--cd") or word.startswith("--cd="):
            return os.path.normpath(os.path.join(started_in, word.partition("=")[2] or following))
    return started_in


def role(pid: int) -> Literal["server", "exec", "terminal"] | None:
    """Tells what kind of Codex process this is.

    A server runs the threads of every terminal or panel, so its pid identifies none of them.
    """
    import psutil

    try:
        process = psutil.Process(pid)
        words = process.cmdline()
        if "app-server" in words:
            return "server"
        if "codex" in pids.name_of(process):
            return "exec" if {"exec", "e", "review"} & set(words[1:]) else "terminal"
    except (psutil.Error, OSError, ValueError):
        return "server"
    return None
