"""Runs a command so that nothing it starts can outlive the process that asked for it.

A small guard process stands between the caller and the command. The guard holds a named lock, and
stops the command's whole process tree when the command ends or the pipe from the caller closes, as
it does on kill -9. It also records the tree on disk. If the caller and the guard both die, the next
holder of the lock stops what they left running.
"""

import ctypes
import gc
import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

import msgspec
import psutil
from msgspec import Struct

from agentgauge.model.errors import ConflictError
from agentgauge.system import atomic_files, json_files, named_locks, plain_paths, windows_streams

_RECORD_SECONDS, _GRACE_SECONDS, _LOCK_SECONDS = 1.0, 3.0, 30.0
_PR_SET_CHILD_SUBREAPER = 36
_CANNOT_START = 127


class GuardedCommand(Struct):
    """What the caller sends to the guard, as one line of JSON on its stdin."""

    name: str
    command: list[str]
    folder: str
    environment: dict[str, str]
    input: str


class ProcessRecord(Struct, kw_only=True):
    """The guard's record of its process tree. `started` maps each pid to its start time."""

    version: int = 1
    # The command starts in the guard's session, whose id is the guard's pid.
    session: int
    at: float
    started: dict[int, float]


@contextmanager
def guarded(
    name: str,
    command: Sequence[str],
    folder: Path,
    environment: Mapping[str, str],
    output: int | IO[bytes],
    errors: IO[bytes],
    text: str = "",
) -> Iterator[subprocess.Popen[bytes]]:
    """Starts the command under a guard, with `text` as its stdin, and yields the guard.

    Only one command runs under a name at a time. When the block ends, the command and everything
    that it started have stopped.
    """
    # Without -P, a package in the current folder could be imported in place of ours.
    guard = subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=output,
        stderr=errors,
        start_new_session=True,
    )
    assert guard.stdin
    request = {"name": name, "command": command, "folder": str(folder), "input": text}
    try:
        # Writing fails if the guard has died, and its exit code then tells.
        with suppress(OSError):
            guard.stdin.write(_line(request | {"environment": dict(environment)}))
            guard.stdin.flush()
        yield guard
    finally:
        with suppress(OSError):
            guard.stdin.close()
        guard.wait()
        stop_leftovers(name)


def stop_leftovers(name: str) -> None:
    """Returns once nothing runs under the name, stopping whatever a dead guard left behind."""
    with _exclusive(name):
        pass


def interrupt(name: str) -> None:
    """Stops the command that runs under the name, even if another process started it."""
    if record := json_files.load(_record_file(name), ProcessRecord):
        _stop(_leftovers(record))


def _record_file(name: str) -> Path:
    return Path(plain_paths.make_folder("locks"), f"{plain_paths.file_name(name)}.json")


@contextmanager
def _exclusive(name: str) -> Iterator[Path]:
    """Takes the name's lock, stops leftovers, and yields the path for the `ProcessRecord`."""
    # Every release must use this same lock name.
    with named_locks.try_lock(f"leash {name}", _LOCK_SECONDS) as got:
        if not got:
            raise ConflictError(f"Another worker is still running in {name}.")
        interrupt(name)
        file = _record_file(name)
        file.unlink(missing_ok=True)
        yield file
        file.unlink(missing_ok=True)


def _leftovers(record: ProcessRecord) -> Callable[[], list[psutil.Process]]:
    """Returns a function that lists the recorded processes that are still alive.

    Processes are matched by start time as well as pid, because pids are reused. Those that started
    in the guard's session just after the record was written count too.
    """
    found = set()
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            started = process.create_time()
            recorded = abs(started - record.started.get(process.pid, 0)) < 1.5
            unseen = -2 < started - record.at < 3 * _RECORD_SECONDS
            in_session = sys.platform != "win32" and os.getsid(process.pid) == record.session
            if recorded or (unseen and in_session and process.pid != os.getpid()):
                found.add(process)
    return lambda: _living_tree(found)


def _living_tree(known: set[psutil.Process]) -> list[psutil.Process]:
    """Adds descendants to `known`, drops dead processes, and returns all but this process."""
    seen: set[psutil.Process] = set()
    for process in sorted(known, key=lambda one: one.pid != os.getpid()):
        if process not in seen:
            with suppress(psutil.Error):
                seen |= {process, *process.children(recursive=True)}
    known.clear()
    for process in seen:
        with suppress(psutil.Error):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                known.add(process)
    return [process for process in known if process.pid != os.getpid()]


def _stop(living: Callable[[], list[psutil.Process]]) -> None:
    """Sends ever stronger signals until every process has ended.

    SIGINT comes first, because an agent that is interrupted finishes writing its log.
    """
    ways: list[Callable[[psutil.Process], None]] = [psutil.Process.terminate]
    if sys.platform != "win32":
        ways.insert(0, lambda process: process.send_signal(signal.SIGINT))
    for way in (*ways, psutil.Process.kill):
        if way is psutil.Process.kill:
            _suspend_all(living)
        signalled: set[psutil.Process] = set()
        deadline = time.monotonic() + _GRACE_SECONDS
        while (processes := living()) and time.monotonic() < deadline:
            for process in set(processes) - signalled:
                with suppress(psutil.Error):
                    way(process)
            signalled.update(processes)
            time.sleep(0.05)


def _suspend_all(living: Callable[[], list[psutil.Process]]) -> None:
    """Keeps a process from starting a child just before it is killed, which nobody would find."""
    suspended: set[psutil.Process] = set()
    deadline = time.monotonic() + _GRACE_SECONDS
    while (new := set(living()) - suspended) and time.monotonic() < deadline:
        for process in new:
            with suppress(psutil.Error):
                process.suspend()
        suspended |= new


def _line(request: Mapping[str, object]) -> bytes:
    # Unlike msgspec, json carries the bytes of an environment that is not UTF-8.
    return json.dumps(request).encode() + b"\n"


def _run_command(request: GuardedCommand, file: Path, stop: threading.Event) -> int:
    known = {psutil.Process()}

    def write_record() -> None:
        started = {}
        for process in _living_tree(known):
            with suppress(psutil.Error):
                started[process.pid] = process.create_time()
        record = ProcessRecord(session=os.getpid(), at=time.time(), started=started)
        atomic_files.replace(file, msgspec.json.encode(record), durable=False)

    write_record()
    with tempfile.TemporaryFile() as given:
        given.write(request.input.encode())
        given.seek(0)
        child = subprocess.Popen(
            request.command, stdin=given, cwd=request.folder, env=request.environment
        )
    try:
        recorded_at = 0.0
        while child.poll() is None and not stop.wait(0.05):
            if time.monotonic() - recorded_at > _RECORD_SECONDS:
                recorded_at = time.monotonic()
                write_record()
    finally:
        _stop(lambda: _living_tree(known))
    code = child.wait()
    return code if code >= 0 else 128 - code


def main() -> int:
    if sys.platform == "win32":
        windows_streams.prepare()
    request, stop = GuardedCommand(**json.loads(sys.stdin.buffer.readline())), threading.Event()

    def wait_for_closed_pipe() -> None:
        os.read(0, 1)
        stop.set()

    threading.Thread(target=wait_for_closed_pipe, daemon=True).start()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    if sys.platform == "linux":
        # A process that detaches itself or loses its parent then stays our descendant.
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    try:
        with _exclusive(request.name) as file:
            return _CANNOT_START if stop.is_set() else _run_command(request, file, stop)
    except (OSError, ConflictError) as error:
        print(f"Cannot run {request.command[0]}: {error}", file=sys.stderr)
        return _CANNOT_START
    finally:
        # Spares the interpreter a last search for garbage, which is a fifth of a short run.
        gc.freeze()


if __name__ == "__main__":
    sys.exit(main())
