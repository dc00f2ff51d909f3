"""Stores which client opened a thread, since the evidence for that is gone within seconds.

Other windows, a window that was reloaded, and `status` all read these files. They can be deleted.
"""

import os
import time
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from agentgauge.system import atomic_files, info_log, json_files, paths, pids, plain_paths
from agentgauge.system.files import entries

_FOLDER = os.path.join("run", "codex-clients")
_KEPT_SECONDS = 30 * 86_400


class Owner(Struct, frozen=True, rename="camel"):
    pid: int
    started_at: float
    folder: str
    # When the client opened the thread. The record is valid only for that opening.
    opened_at: float
    # The client opened the thread at start-up, and not on a command such as /clear.
    is_first: bool
    # Other clients were possible, and the diagnostics have not been asked yet.
    is_guess: bool = False
    version: int = 1

    def lives(self) -> bool:
        return pids.is_alive(self.pid, self.started_at) is not False


def load(thread: str) -> Owner | None:
    return json_files.load(_file(thread), Owner)


def save(thread: str, owner: Owner) -> None:
    try:
        for entry in entries(plain_paths.make_folder(_FOLDER)):
            with suppress(FileNotFoundError):
                if time.time() - entry.stat().st_mtime > _KEPT_SECONDS:
                    os.unlink(entry.path)
        atomic_files.replace(_file(thread), msgspec.json.encode(owner), durable=False)
    except (OSError, ValueError) as error:
        info_log.info(__name__, "Cannot note the client of %s: %s", thread, error)


def _file(thread: str) -> Path:
    return paths.home() / _FOLDER / f"{plain_paths.file_name(thread)}.json"
