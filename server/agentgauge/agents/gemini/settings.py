"""The `settings.json` of Gemini CLI and its forks: the user's, and over it the project's."""

import json
import os
from collections.abc import Mapping
from pathlib import Path

from agentgauge.agents.files import SideFile
from agentgauge.config import jsonc


class Numbers:
    """Keeps only the settings that it is told of, since others may be keys."""

    def __init__(self, root: Path, project_folder: str, ranges: Mapping[str, tuple[float, float]]):
        self._root, self._project_folder, self._ranges = root, project_folder, ranges
        self._files: dict[str, SideFile[dict[str, float]]] = {}

    def get(self, name: str, project: str | None) -> float | None:
        """The agent reads its settings only as it starts, so there is no need to watch them."""
        folders = [str(self._root)]
        if project and os.path.isabs(project):
            folders.insert(0, os.path.join(project, self._project_folder))
        for folder in folders:
            if folder in self._files:
                self._files[folder].refresh()
            else:
                self._files[folder] = SideFile(os.path.join(folder, "settings.json"), self._parse)
            if name in (found := self._files[folder].value or {}):
                return found[name]
        return None

    def _parse(self, text: str) -> dict[str, float]:
        settings, found = json.loads(jsonc.strict(jsonc.uncommented(text))), {}
        for name, (least, most) in self._ranges.items():
            value = settings
            for key in name.split("."):
                value = value.get(key) if isinstance(value, dict) else None
            if isinstance(value, int | float) and least <= value <= most:
                found[name] = value
        return found
