"""Finds Claude Desktop's Cowork tasks, each of which has a Claude folder of its own.

The folder that holds them all counts as one agent folder, since there can be thousands.
"""

import os
import time
from collections.abc import Iterator
from pathlib import Path

from agentgauge.agents.base import folder_from
from agentgauge.agents.capabilities.presence import Presence
from agentgauge.model.digest import Digest
from agentgauge.system.files import entries

FOLDER = "local-agent-mode-sessions"
_TASK = "local_"
_PROJECTS = os.path.join(".claude", "projects")
# Nothing marks the end of a task, so one that has been silent for this long counts as ended.
_SILENCE = 30 * 60


def roots() -> list[Path]:
    """Returns the Cowork folders that exist, on macOS, Linux, or Windows with either installer."""
    packages = entries(folder_from("LOCALAPPDATA", "~/AppData/Local") / "Packages")
    places = [
        Path.home() / "Library/Application Support",
        folder_from("XDG_CONFIG_HOME", "~/.config"),
        folder_from("APPDATA", "~/AppData/Roaming"),
        *sorted(Path(one.path, "LocalCache/Roaming") for one in packages if "Claude_" in one.name),
    ]
    return [root for place in places if os.path.isdir(root := place / "Claude" / FOLDER)]


def project_folders(folder: str | Path, depth: int = 3) -> Iterator[str]:
    """Finds each task's `projects` folder without listing the files that the task made."""
    for entry in entries(folder):
        if entry.name.startswith(_TASK):
            if not entry.name.endswith(".json"):
                yield os.path.join(entry.path, _PROJECTS)
        elif depth and entry.name != "skills-plugin" and os.path.isdir(entry.path):
            yield from project_folders(entry.path, depth - 1)


def within_projects(root: Path, path: str) -> str | None:
    """Returns the part of a path below a task's `projects` folder, or None if it is elsewhere."""
    task, _, rest = path.partition(f"{os.sep}{_PROJECTS}{os.sep}")
    is_task = task.startswith(f"{root}{os.sep}") and os.path.basename(task).startswith(_TASK)
    return rest if is_task else None


def presence(digest: Digest) -> Presence:
    """Judges by the log alone, because a task's processes and paths are in a virtual machine."""
    is_over = time.time() - (digest.updated_at or 0) > _SILENCE
    return Presence(running=False if is_over else None, surface="panel", app="desktop")
