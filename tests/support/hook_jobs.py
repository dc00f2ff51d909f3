"""Waits for the work that the hook leaves to a background process."""

import os
import time
from contextlib import suppress

import psutil


def running(home=None):
    """Lists the jobs of one scratch home."""
    found = []
    for process in psutil.process_iter():
        # Under Wine, a process that is starting or ending gives an OSError.
        with suppress(psutil.Error, OSError):
            is_job = "agentgauge.hook.jobs" in process.cmdline()
            if is_job and process.environ().get("HOME") == str(home or os.environ["HOME"]):
                found.append(process)
    return found


def finish(home=None):
    # A process that has only just started may not show its arguments yet.
    time.sleep(0.05)
    while jobs := running(home):
        # Watching these costs far less than listing every process again.
        while any(map(_is_alive, jobs)):
            time.sleep(0.02)


def _is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
