"""What the process that holds a thread's lock gives away."""

import os
import time
from contextlib import suppress
from typing import Literal

import psutil

# Codex's own helpers, such as git, come and go faster than this.
_LASTING_SECONDS = 1.5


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
                lasting = since < child.create_time() < time.time() - _LASTING_SECONDS
                if lasting and os.path.join(child.cwd(), "").startswith(folder):
                    return True
    return False
