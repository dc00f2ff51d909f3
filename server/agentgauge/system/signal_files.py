"""Appends the hook's signals to a file for each session.

Each line is a single write, so that a reader needs no lock.
"""

import os
import sys
import time

from agentgauge.system import plain_paths, quick_json, small_files

VERSION = 1
_KEPT_SECONDS = 14 * 86_400
_REPEAT_SECONDS = 60
# The agent may be waiting for the hook, so pruning stops after this time. The next new session
# prunes the rest.
_PRUNING_SECONDS = 0.1


def file_of(session: str) -> str:
    return os.path.join(
        plain_paths.home(), plain_paths.SIGNALS, plain_paths.file_name(session) + ".jsonl"
    )


def append(agent: str, signal: dict[str, object], at: float, unless_repeated: bool) -> None:
    path = file_of(f"{agent}:{signal['session_id']}")
    fields = quick_json.dumps({"agent": agent, **signal})[1:]
    stamp = plain_paths.stamp(path)
    if stamp is None:
        plain_paths.make_folder(plain_paths.SIGNALS)
    elif unless_repeated and at - stamp[0] / 1e9 < _REPEAT_SECONDS and _ends_with(path, fields):
        return
    append_line(path, f'{{"version":{VERSION},"at":{at:.3f},{fields}')
    if stamp is None:
        _prune(os.path.dirname(path), at)


def append_line(path: str, line: str) -> None:
    descriptor = small_files.opener(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
    try:
        _write_at_end(descriptor, line.encode() + b"\n")
    finally:
        os.close(descriptor)


if sys.platform == "win32":
    import msvcrt

    # A lock keeps readers out of its bytes, so it is on one that no file reaches.
    _LOCKED_BYTE = 2**40
    _LOCKING_SECONDS = 0.5

    def _write_at_end(descriptor: int, data: bytes) -> None:
        """Windows appends by seeking and then writing, so two writers must take turns."""
        until = time.monotonic() + _LOCKING_SECONDS
        while not (is_locked := _lock(descriptor, msvcrt.LK_NBLCK)) and time.monotonic() < until:
            time.sleep(0.001)
        try:
            os.write(descriptor, data)
        finally:
            if is_locked:
                _lock(descriptor, msvcrt.LK_UNLCK)

    def _lock(descriptor: int, how: int) -> bool:
        os.lseek(descriptor, _LOCKED_BYTE, os.SEEK_SET)
        try:
            msvcrt.locking(descriptor, how, 1)
        except OSError:
            return False
        return True

else:
    _write_at_end = os.write


def _ends_with(path: str, text: str) -> bool:
    with open(path, "rb", opener=small_files.opener) as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - len(text) - 2))
        return file.read().rstrip().endswith(text.encode())


def _prune(folder: str, now: float) -> None:
    until = time.monotonic() + _PRUNING_SECONDS
    with os.scandir(folder) as entries:
        for entry in entries:
            try:
                if entry.name.endswith(".jsonl") and now - entry.stat().st_mtime > _KEPT_SECONDS:
                    os.unlink(entry.path)
            except OSError:
                # Another hook has just deleted it.
                continue
            if time.monotonic() > until:
                return
