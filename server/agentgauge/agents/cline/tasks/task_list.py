"""Looks tasks up in `state/taskHistory.json`, which has each one's folder and model."""

from pathlib import Path

import msgspec
from msgspec import Raw, Struct

from agentgauge.agents.parsing.records import decode_line, decode_text
from agentgauge.system.files import SideFile


class Listed(Struct, rename="camel"):
    id: str = ""
    cwd_on_task_initialization: str | None = None
    model_id: str | None = None


_listed = msgspec.json.Decoder(Listed)


class TaskList:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._file: SideFile[dict[str, Listed]] | None = None

    def entry(self, task: str) -> Listed:
        """Rereads the list only for a task that it lacks, since every request changes it."""
        self._file = self._file or SideFile(self._path, _by_id)
        if task not in (self._file.value or ()):
            self._file.refresh()
        return (self._file.value or {}).get(task) or Listed()


def _by_id(text: str) -> dict[str, Listed]:
    raws = decode_text(text, list[Raw])
    return {one.id: one for raw in raws for one in decode_line(_listed, bytes(raw))}
