"""What the process that holds a thread's lock gives away."""

from typing import Literal

import psutil

# Runs the model's scripts and stays, so it is no command. Linux may cut its name short.
SCRIPT_HOST = "codex-code-mode"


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
