"""Runs a command for its output, within a time limit that holds on every system.

At its limit, `subprocess.run` kills only the first process, and on Windows it then waits until the
pipes close. There a shell, an npm launcher and git.exe all leave their work to a child.
"""

import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress


def run(
    command: str | Sequence[str],
    seconds: float,
    given: bytes = b"",
    folder: str | None = None,
    environment: Mapping[str, str] | None = None,
    creation_flags: int = 0,
    new_session: bool = False,
) -> subprocess.CompletedProcess[bytes]:
    """At the limit, this ends the command and its descendants, and raises TimeoutExpired."""
    child = subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        cwd=folder,
        env=environment,
        creationflags=creation_flags,
        start_new_session=new_session,
    )
    try:
        output, errors = child.communicate(given, seconds)
    except BaseException:
        _end(child)
        raise
    return subprocess.CompletedProcess(command, child.returncode, output, errors)


def kill_with_descendants(child: subprocess.Popen[bytes]) -> None:
    # psutil is slow to import, and nearly every command ends by itself.
    import psutil

    descendants = []
    with suppress(psutil.Error, OSError):
        descendants = psutil.Process(child.pid).children(recursive=True)
    child.kill()
    for process in descendants:
        with suppress(psutil.Error, OSError):
            process.kill()


def _end(child: subprocess.Popen[bytes]) -> None:
    kill_with_descendants(child)
    child.wait()
    # On Windows a thread reads each pipe and closes it, and closing it here would wait for that.
    if sys.platform != "win32":
        for pipe in filter(None, (child.stdin, child.stdout, child.stderr)):
            with suppress(OSError):
                pipe.close()
