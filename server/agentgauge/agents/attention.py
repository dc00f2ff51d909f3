"""Tells which terminal the user is typing in, from what the editor windows have announced."""

from pathlib import Path

from msgspec import Struct

from agentgauge.system import json_files, paths, pids, plain_paths
from agentgauge.system.files import entries


class _Window(Struct, rename="camel"):
    """Holds the fields of `live.windows.Window` that are needed here."""

    pid: int
    focused: bool
    active_pid: int | None = None


def active_terminals() -> set[int | None]:
    """Returns the process of the active terminal in each window that has the focus."""
    files = entries(paths.home() / plain_paths.WINDOWS)
    windows = filter(None, (json_files.load(Path(file.path), _Window) for file in files))
    return {w.active_pid for w in windows if w.focused and pids.is_alive(w.pid, None)}
