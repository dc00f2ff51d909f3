"""Reads where pi keeps its logs and when it compacts. No other setting is decoded."""

import os
from pathlib import Path

from msgspec import Struct, field

from agentgauge.agents.base import Scale
from agentgauge.agents.parsing.records import Count, decode_text
from agentgauge.model import path_spellings
from agentgauge.system.files import SideFile

_USUAL_RESERVE = 16_384


class Reserve(Struct, rename="camel"):
    reserve_tokens: Count | None = None


class Compacting(Reserve):
    enabled: bool | None = None
    # The keys have the form `provider/model`.
    model_overrides: dict[str, Reserve] = {}


class File(Struct, rename="camel"):
    session_dir: str | None = None
    compaction: Compacting = field(default_factory=Compacting)


class Settings:
    def __init__(self, root: Path) -> None:
        self._root = str(root)
        self._files: dict[str, SideFile[File]] = {}

    def sessions_folder(self) -> Path | None:
        """Leaves out a relative folder, which is another one in each project."""
        chosen = self._read(self._root).session_dir or ""
        folder = path_spellings.clean(os.path.expanduser(chosen))
        return Path(folder) if os.path.isabs(folder) and "\0" not in folder else None

    def scale(self, project: str | None, model: str | None, window: int) -> Scale:
        is_placed = project is not None and os.path.isabs(project)
        own = self._read(os.path.join(project or "", ".pi")) if is_placed else File()
        rules = [own.compaction, self._read(self._root).compaction]
        # pi ignores the settings of a project that the user has not trusted.
        is_certain = own.compaction == Compacting()
        if next((rule.enabled for rule in rules if rule.enabled is not None), True) is False:
            return Scale(window, None, exact=is_certain)
        reserves = [*(rule.model_overrides.get(model or "", Reserve()) for rule in rules), *rules]
        chosen = next((r.reserve_tokens for r in reserves if r.reserve_tokens is not None), None)
        point = window - (_USUAL_RESERVE if chosen is None else chosen)
        return Scale(window, point if point > 0 else None, exact=is_certain and chosen is not None)

    def _read(self, folder: str) -> File:
        if file := self._files.get(folder):
            file.refresh()
        else:
            path = os.path.join(folder, "settings.json")
            file = self._files[folder] = SideFile(path, lambda text: decode_text(text, File))
        return file.value or File()
