"""Gives each file one path, however an agent spelled it."""

import os
import sys
from pathlib import Path
from unicodedata import normalize

from agentgauge.edits.family import Edits
from agentgauge.edits.file_edit import FileEdit
from agentgauge.model.path_spellings import lies_in
from agentgauge.sessions.scope import project_of
from agentgauge.system import checkouts
from agentgauge.system.files import entries, is_foreign


class RealPaths:
    """Resolves the paths of one session, and leaves out those that are no part of its work."""

    def __init__(self, agent_folder: Path, project: str | None) -> None:
        self._agent_folder, self._project = agent_folder, project
        self._resolved: dict[str, str | None] = {}

    def merged(self, spelled: list[tuple[str, list[FileEdit]]]) -> Edits:
        files: Edits = {}
        for path, edits in spelled:
            if path not in self._resolved:
                # A path of WSL means nothing on Windows, and the reverse.
                real = None if is_foreign(path) else real_path(path)
                self._resolved[path] = real if real and self._is_work(real) else None
            if known := self._resolved[path]:
                files.setdefault(known, []).extend(edits)
        return {path: sorted(edits, key=lambda edit: edit.at) for path, edits in files.items()}

    def spellings(self, real: str) -> set[str]:
        return {path for path, known in self._resolved.copy().items() if known == real}

    def _is_work(self, path: str) -> bool:
        """Plans and memories are the agent's own. But its folder can also hold a worktree."""
        if ".git" in Path(path).parts or not path.isprintable():
            return False
        own = real_path(str(self._agent_folder))
        if not lies_in(path, own):
            return True
        tree = str(project_of(Path(self._project))) if self._project else ""
        return lies_in(tree, own) and lies_in(path, tree)


def real_path(path: str) -> str:
    real = checkouts.real_path(path)
    # macOS ignores case as Windows does, but there `realpath` does not correct it.
    return in_stored_case(real) if sys.platform == "darwin" else real


def in_stored_case(path: str) -> str:
    found, *parts = Path(path).parts
    for part in parts:
        names = [entry.name for entry in entries(found)]
        same = (name for name in names if _folded(name) == _folded(part))
        found = os.path.join(found, part if part in names else next(same, part))
    return found


def _folded(name: str) -> str:
    return normalize("NFC", name).casefold()
