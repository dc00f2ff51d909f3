"""What the process that holds a thread's lock gives away."""

import os
import sys
import time
from contextlib import suppress
from typing import Literal

import psutil

# Codex's own helpers, such as git, come and go faster than this.
_LASTING_SECONDS = 1.5
# But for this one, which runs the model's scripts and stays. Linux may cut its name short.
_SCRIPT_HOST = "codex-code-mode"


def role(pid: int) -> Literal["server", "exec", "terminal"] | None:
    """A server runs the threads of every terminal or panel, so it identifies none."""
    try:
        process = psutil.Process(pid)
        words = process.cmdline()
        if "app-server" in words:
            return "server"
        if "codex" in process.name():
            return "exec" if {"exec", "e", "review"} & set(words[1:]) else "terminal"
    except (psutil.Error, ValueError):
        return "server"
    return None


def has_started_a_command(pid: int, since: float, project: str) -> bool:
    """No hook or line marks the answer to an approval, but an approved command is a new child."""
    folder = os.path.join(os.path.realpath(project), "")
    with suppress(psutil.Error, ValueError):
        for child in psutil.Process(pid).children():
            with suppress(psutil.Error):
                if (
                    since < _start_of(child) < time.time() - _LASTING_SECONDS
                    and not child.name().startswith(_SCRIPT_HOST)
                    and os.path.join(child.cwd(), "").startswith(folder)
                ):
                    return True
    return False


def _start_of(process: psutil.Process) -> float:
    start = process.create_time()
    if sys.platform == "linux":
        # psutil counts from a boot time in whole seconds, which can put a command that was
        # approved at once before its own request.
        start += time.time() - time.clock_gettime(time.CLOCK_BOOTTIME) - psutil.boot_time()
    return start
