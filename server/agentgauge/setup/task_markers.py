"""Reads the markers that record what has happened to each project's monitor task."""

from pathlib import Path
from typing import Literal

from msgspec import Struct

from agentgauge.system import json_files, paths, plain_paths

# A task is `provided` by a hook, `added` by our command, or `declined` when the user deletes it. It
# is `skipped` for now if, for example, the user has written a monitor task of their own.
Status = Literal["provided", "added", "declined", "skipped"]


class Marker(Struct, kw_only=True):
    """Records the status of one project's monitor task."""

    version: int = 1
    root: str
    status: Status
    # The status depends on these files. The hook does nothing until one of them changes.
    stamps: dict[str, list[int] | None]


def marker_file(root: Path) -> Path:
    return paths.home() / plain_paths.TASKS / f"{plain_paths.file_name(str(root))}.json"


def status_of(root: Path) -> Status | None:
    marker = json_files.load(marker_file(root), Marker)
    return marker.status if marker else None


def projects() -> list[Path]:
    """Lists the projects that we have added a task to."""
    markers = (
        json_files.load(file, Marker) for file in (paths.home() / plain_paths.TASKS).glob("*.json")
    )
    return sorted(Path(m.root) for m in markers if m and m.status in ("provided", "added"))
