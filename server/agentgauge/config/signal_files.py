"""Appends signals: one file for each session and one write for each line, so none needs a lock."""

import json
import os

from agentgauge.config import places

VERSION = 1
_KEPT_SECONDS = 14 * 86_400
_REPEAT_SECONDS = 60


def file_of(session: str) -> str:
    return os.path.join(places.home(), places.SIGNALS, places.file_name(session) + ".jsonl")


def append(agent: str, signal: dict[str, object], at: float, unless_repeated: bool) -> None:
    path = file_of(f"{agent}:{signal['session_id']}")
    fields = json.dumps({"agent": agent, **signal}, separators=(",", ":"))[1:]
    stamp = places.stamp(path)
    if stamp is None:
        _prune(places.make_folder(places.SIGNALS), at)
    elif unless_repeated and at - stamp[0] / 1e9 < _REPEAT_SECONDS and _ends_with(path, fields):
        return
    append_line(path, f'{{"version":{VERSION},"at":{at:.3f},{fields}')


def append_line(path: str, line: str) -> None:
    descriptor = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
    try:
        os.write(descriptor, line.encode() + b"\n")
    finally:
        os.close(descriptor)


def _ends_with(path: str, text: str) -> bool:
    with open(path, "rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - len(text) - 2))
        return file.read().rstrip().endswith(text.encode())


def _prune(folder: str, now: float) -> None:
    for entry in list(os.scandir(folder)):
        try:
            if entry.name.endswith(".jsonl") and now - entry.stat().st_mtime > _KEPT_SECONDS:
                os.unlink(entry.path)
        except OSError:
            # Another hook got there first.
            continue
