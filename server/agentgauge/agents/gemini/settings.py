"""Merges the `settings.json` files that Gemini CLI and its forks read."""

import json
import os
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any, NamedTuple

from agentgauge.model import path_spellings
from agentgauge.system.files import SideFile, system_folder

_TRUST = "security.folderTrust.enabled"


class Places(NamedTuple):
    """Says where one client keeps its settings."""

    project_folder: str
    # The prefix of the environment variables that override the paths of its files.
    variables: str
    system_name: str
    macos_folder: str
    checks_trust: bool

    def system_files(self) -> tuple[str, str]:
        """Returns the paths of the administrator's two files: the overrides and the defaults."""
        folder = system_folder(
            linux=f"/etc/{self.system_name}",
            macos=f"/Library/Application Support/{self.macos_folder}",
            windows=f"C:\\ProgramData\\{self.system_name}",
        )
        overrides = self.file("SYSTEM_SETTINGS", os.path.join(folder, "settings.json"))
        defaults = os.path.join(os.path.dirname(overrides), "system-defaults.json")
        return overrides, self.file("SYSTEM_DEFAULTS", defaults)

    def file(self, name: str, usual: str) -> str:
        return os.environ.get(f"{self.variables}_{name}_PATH") or usual


class Settings:
    """Keeps only the named settings, since others may hold API keys."""

    def __init__(self, root: Path, places: Places, names: Collection[str]) -> None:
        self._places, self._names = places, (*names, _TRUST)
        self._user = str(root / "settings.json")
        self._overrides, self._defaults = places.system_files()
        self._trusted = places.file("TRUSTED_FOLDERS", str(root / "trustedFolders.json"))
        self._files: dict[str, SideFile[dict[str, Any]]] = {}

    def of(self, project: str | None) -> dict[str, Any]:
        """Returns the settings that apply to a project.

        The agent reads its settings only at start-up, so there is no need to watch the files.
        """
        below = self._read(self._defaults, self._parse) | self._read(self._user, self._parse)
        above = self._read(self._overrides, self._parse)
        if project and os.path.isabs(project):
            path = os.path.join(project, self._places.project_folder, "settings.json")
            own = self._read(path, self._parse)
            checks_trust = (below | above).get(_TRUST, self._places.checks_trust)
            if own and not (checks_trust and self._is_distrusted(project)):
                below |= own
        return below | above

    def _is_distrusted(self, project: str) -> bool:
        """Tells whether a rule distrusts the project.

        A folder with no rule counts as trusted, since an editor can trust it without our seeing
        that.
        """
        if os.environ.get(f"{self._places.variables}_TRUST_WORKSPACE") == "true":
            return False
        rules, real = self._read(self._trusted, _object_in), os.path.realpath(project)
        for path in sorted(rules, key=len, reverse=True):
            folder = os.path.dirname(path) if rules[path] == "TRUST_PARENT" else path
            if "\0" not in folder and path_spellings.lies_in(real, os.path.realpath(folder)):
                return bool(rules[path] == "DO_NOT_TRUST")
        return False

    def _read(self, path: str, parse: Callable[[str], dict[str, Any]]) -> dict[str, Any]:
        if path in self._files:
            self._files[path].refresh()
        else:
            self._files[path] = SideFile(path, parse)
        return self._files[path].value or {}

    def _parse(self, text: str) -> dict[str, Any]:
        settings, found = _object_in(text), {}
        for name in self._names:
            value: object = settings
            for key in name.split("."):
                value = value.get(key) if isinstance(value, dict) else None
            if isinstance(value, int | float):
                found[name] = value
        return found


def instruction_file_setting(*folders: Path) -> object:
    """Returns `context.fileName` from the last of these folders whose settings have it."""
    for folder in reversed(folders):
        context = (SideFile(folder / "settings.json", _object_in).value or {}).get("context")
        if isinstance(context, dict) and "fileName" in context:
            return context["fileName"]
    return None


def within(value: float | None, least: float, most: float) -> float | None:
    return value if value is not None and least <= value <= most else None


def _object_in(text: str) -> dict[str, Any]:
    from agentgauge.config import jsonc

    document = json.loads(jsonc.strict(jsonc.uncommented(text)))
    return document if isinstance(document, dict) else {}
