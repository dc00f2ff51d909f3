"""Starts one of our modules as a process that can outlive this one."""

import subprocess
import sys


def start(
    module: str,
    *arguments: str,
    stdin: int | None = subprocess.DEVNULL,
    stdout: int | None = subprocess.DEVNULL,
    folder: str | None = None,
) -> "subprocess.Popen[bytes]":
    """By default it gets none of our pipes, or whoever reads them would wait for it."""
    flags = 0
    if sys.platform == "win32":
        flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
    return subprocess.Popen(
        # Without -P, modules in the user's project would be imported in place of ours.
        [sys.executable, "-P", "-m", module, *arguments],
        stdin=stdin,
        stdout=stdout,
        stderr=subprocess.DEVNULL,
        cwd=folder,
        start_new_session=True,
        creationflags=flags,
    )
