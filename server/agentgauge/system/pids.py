"""Observes an agent's process from outside.

psutil is slow to import, and a command needs it only while an agent is running.
"""

import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import PurePath
from typing import TYPE_CHECKING

from agentgauge.model import path_spellings
from agentgauge.system.checkouts import real_path

if TYPE_CHECKING:
    import psutil

# Where case is ignored, only its ending tells `GEMINI.md` in an editor from the agent's script.
_CODE_ENDINGS = ("", ".exe", ".cmd", ".ps1", ".js", ".mjs", ".cjs", ".ts", ".py", ".sh")
# Clocks get adjusted, so a process may seem to have started this many seconds after its pid was
# recorded.
CLOCK_SLACK = 60
# An agent's own helper processes, such as git, end sooner than this.
_LASTING_SECONDS = 1.5


def is_alive(pid: int, noted_at: float | None) -> bool | None:
    """Tells whether a process is running, or returns None if we may not look.

    A process that started after `noted_at` is a different one that has reused the pid.
    """
    import psutil

    try:
        process = psutil.Process(pid)
        reused = noted_at is not None and process.create_time() > noted_at + CLOCK_SLACK
        # Windows has no zombies, and psutil would list every process there to give a status.
        return not reused and (sys.platform == "win32" or process.status() != psutil.STATUS_ZOMBIE)
    except (PermissionError, psutil.AccessDenied):
        return None
    except (OSError, ValueError, OverflowError, psutil.NoSuchProcess):
        return False


def lineage(pid: int) -> set[int]:
    """Returns the pids of a process and its ancestors, or none if it is gone.

    On Windows, each step lists every process.
    """
    import psutil

    try:
        return {pid, *(parent.pid for parent in psutil.Process(pid).parents())}
    except (psutil.Error, OSError, ValueError):
        return set()


def environment_of(pid: int) -> dict[str, str]:
    """Returns the variables that a process started with, or none if we may not look."""
    import psutil

    try:
        return psutil.Process(pid).environ()
    except (psutil.Error, OSError, ValueError):
        return {}


def arguments_of(pid: int) -> list[str]:
    """Returns a process's command line, or none if we may not look."""
    import psutil

    try:
        return psutil.Process(pid).cmdline()
    except (psutil.Error, OSError, ValueError):
        return []


def running_in(program: str, project: str) -> list[int]:
    """Finds the processes that run a program in a folder, for an agent that records no pid.

    This looks at every process, so it is slow.
    """
    import psutil

    found, folder = [], real_path(project)
    for process in every_process():
        with suppress(psutil.Error, OSError, ValueError):
            # An interpreter's own options can come before the program.
            words = [word for word in process.cmdline() if not word.startswith("-")]
            if runs(words, program) and works_in(process, folder):
                found.append(process.pid)
    return found


def has_started_a_command(
    pid: int, since: float, project: str, helpers: tuple[str, ...] = ()
) -> bool:
    """Tells whether the agent has started a command in the project after `since`.

    No hook or log line records that the user approved a command, but it shows as a new child
    process. Finding the children looks at every process, so this is slow.
    """
    import psutil

    folder = real_path(project)
    with suppress(psutil.Error, OSError, ValueError):
        for child in psutil.Process(pid).children():
            with suppress(psutil.Error, OSError):
                if (
                    since < start_of(child) < time.time() - _LASTING_SECONDS
                    and not name_of(child).startswith(helpers)
                    and path_spellings.lies_in(real_path(child.cwd()), folder)
                ):
                    return True
    return False


def every_process() -> Iterator["psutil.Process"]:
    """Unlike `psutil.process_iter`, this shares no objects between threads and keeps none."""
    import psutil

    for pid in psutil.pids():
        with suppress(psutil.Error, OSError):
            yield psutil.Process(pid)


def name_of(process: "psutil.Process") -> str:
    try:
        return process.name()
    except OSError:
        # psutil passes on the errors of Windows that it does not know, and Wine has no such call.
        return PurePath(next(iter(process.cmdline()), "")).name


def runs(arguments: list[str], program: str) -> bool:
    """Tells whether a command line runs a program, directly or by an interpreter."""
    files = (file for file in map(PurePath, arguments[:2]) if file.suffix.lower() in _CODE_ENDINGS)
    return any(path_spellings.same(file.stem, program) for file in files)


def works_in(process: "psutil.Process", real_folder: str) -> bool:
    # Windows gives a process's folder as it was typed, with its short names and links.
    return path_spellings.same(real_path(process.cwd()), real_folder)


def start_of(process: "psutil.Process") -> float:
    import psutil

    start = process.create_time()
    if sys.platform == "linux":
        # psutil counts from a boot time in whole seconds, which can put a command that was
        # approved at once before its own request.
        start += time.time() - time.clock_gettime(time.CLOCK_BOOTTIME) - psutil.boot_time()
    return start
