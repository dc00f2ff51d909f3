"""Runs `alerts.command` under its time limit, and keeps its last failure for `doctor`."""

import asyncio
import hashlib
import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import IO

import msgspec
from msgspec import Struct

from agentgauge.config.settings import Alerts
from agentgauge.live.alert_report import AlertReport
from agentgauge.model import json_output
from agentgauge.model.text import headline
from agentgauge.system import atomic_files, json_files, paths, plain_paths, programs
from agentgauge.system.short_commands import kill_with_descendants

_POLL_SECONDS = 0.1
_LAST_BYTES = 4096


class Failure(Struct, kw_only=True):
    version: int = 1
    # This is a hash, because the command's words can hold a token.
    command: str
    at: float
    cause: str


def words_of(wanted: Alerts) -> list[str]:
    """Returns the command. No shell sees it, so `~/` is expanded here."""
    return [os.path.expanduser(word) if word.startswith("~/") else word for word in wanted.command]


def program_of(wanted: Alerts) -> str:
    """Returns the command's program. A relative path starts at our own folder, where it runs."""
    name = words_of(wanted)[0]
    return os.path.join(plain_paths.home(), name) if os.path.dirname(name) else name


async def run(wanted: Alerts, report: AlertReport) -> str | None:
    """Runs the command. If it fails, returns words that complete "alerts.command ..."."""
    words = words_of(wanted)
    try:
        with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as errors:
            given.write(json_output.encode(report, indented=False) + b"\n")
            given.seek(0)
            # It starts in our own folder, so that a relative name never finds a project's file.
            child = subprocess.Popen(
                [programs.to_start(program_of(wanted)), *words[1:]],
                stdin=given,
                stdout=subprocess.DEVNULL,
                stderr=errors,
                cwd=plain_paths.make_folder(),
                start_new_session=True,
            )
            code = await _wait(child, wanted.command_seconds)
            if code is None:
                return f"was stopped at its time limit of {wanted.command_seconds:g} s"
            return f"ended with code {code}{_last_line(errors)}" if code else None
    except (OSError, ValueError) as error:
        return f"cannot start {headline(words[0])}: {getattr(error, 'strerror', error)}"


def record(wanted: Alerts, cause: str | None) -> bool:
    """Keeps the outcome of a run, and tells whether it is the first failure since a success."""
    is_first = cause is not None and last_failure(wanted) is None
    with suppress(OSError):
        if cause is None:
            _file().unlink()
        else:
            plain_paths.make_folder("run")
            failure = Failure(command=_hash(wanted), at=time.time(), cause=cause)
            atomic_files.replace(_file(), msgspec.json.encode(failure), durable=False)
    return is_first


def last_failure(wanted: Alerts) -> Failure | None:
    failure = json_files.load(_file(), Failure)
    return failure if failure and failure.command == _hash(wanted) else None


async def _wait(child: subprocess.Popen[bytes], seconds: float) -> int | None:
    """Returns the exit code, or None at the time limit.

    What the command leaves in the background, such as a sound, may go on until the limit.
    """
    deadline = time.monotonic() + seconds
    try:
        while _is_running(child) and time.monotonic() < deadline:
            await asyncio.sleep(_POLL_SECONDS)
        return child.poll()
    finally:
        if _is_running(child):
            _kill(child)


def _is_running(child: subprocess.Popen[bytes]) -> bool:
    """Tells whether the command or anything in its process group is left."""
    if child.poll() is None:
        return True
    if sys.platform != "win32":
        with suppress(OSError):
            os.killpg(child.pid, 0)
            return True
    return False


def _kill(child: subprocess.Popen[bytes]) -> None:
    # A descendant can have left the process group, and Windows has no groups.
    kill_with_descendants(child)
    if sys.platform != "win32":
        with suppress(OSError):
            os.killpg(child.pid, signal.SIGKILL)
    child.wait()


def _last_line(errors: IO[bytes]) -> str:
    errors.seek(max(0, errors.seek(0, os.SEEK_END) - _LAST_BYTES))
    line = headline(errors.read().decode(errors="replace").strip().rpartition("\n")[2])
    return f": {line.removesuffix('.')}" if line else ""


def _hash(wanted: Alerts) -> str:
    return hashlib.sha256(msgspec.json.encode(wanted.command)).hexdigest()


def _file() -> Path:
    return paths.home() / "run" / "alert-command.json"
