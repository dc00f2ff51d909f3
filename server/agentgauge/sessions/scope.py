"""Decides which sessions belong to a set of folders."""

import os
import re
from collections.abc import Container, Iterable
from pathlib import Path
from typing import NamedTuple

from agentgauge.model.errors import UserError
from agentgauge.model.path_spellings import clean, lies_in
from agentgauge.model.session import Session
from agentgauge.system import checkouts

_DRIVE = re.compile(r"([A-Za-z]):[\\/]")


class Checkout(NamedTuple):
    root: Path
    # This is the git folder that all worktrees of one repository share.
    repository: Path


def checkout_of(folder: Path) -> Checkout | None:
    found = checkouts.checkout_of(str(folder))
    return Checkout(*map(Path, found)) if found else None


def project_of(folder: Path) -> Path:
    return Path(checkouts.project_of(str(folder)))


def current_project() -> Path:
    try:
        return project_of(Path.cwd())
    except FileNotFoundError:
        raise UserError(
            "The current folder no longer exists. Change folder, or use --all."
        ) from None


class Scope:
    """A set of folders that includes their subfolders, links to them and their git worktrees."""

    def __init__(self, folders: Iterable[Path]) -> None:
        self._paths = [path for one in folders for path in checkouts.comparable_paths(str(one))]
        self._answers: dict[str | None, bool] = {}
        self._touched: dict[str, bool] = {}

    def holds(self, project: str | None) -> bool:
        if (verdict := self._answers.get(project)) is None:
            verdict = self._answers[project] = any(
                lies_in(path, ours) for path in places_of(project) for ours in self._paths
            )
        return verdict

    def touches(self, folder: str) -> bool:
        """Tells whether the folder is in scope, or has one of our folders inside it."""
        if (verdict := self._touched.get(folder)) is None:
            verdict = self._touched[folder] = self.holds(folder) or any(
                lies_in(ours, path) for path in places_of(folder) for ours in self._paths
            )
        return verdict

    def select(
        self, sessions: Iterable[Session], also: Container[str | None] = ()
    ) -> list[Session]:
        """Returns the sessions in scope. A subagent is included with its parent, wherever it works.

        Each parent must come before its subagents.
        """
        chosen: dict[str, Session] = {}
        for session in sessions:
            if session.id in also or session.parent in chosen or self.holds(session.project):
                chosen[session.id] = session
        return list(chosen.values())


def places_of(project: str | None) -> list[str]:
    """Returns the paths by which a session's folder is compared with other folders."""
    project = clean(project or "")
    if os.name != "nt" and (drive := _DRIVE.match(project)):
        # The agent ran on Windows, so its folder is translated to where WSL mounts it.
        project = f"/mnt/{drive[1].lower()}/" + project[drive.end() :].replace("\\", "/")
    if not project or not os.path.isabs(project) or "\0" in project:
        return []
    return checkouts.comparable_paths(project)


def same_in_every_worktree(folder: Path) -> Path:
    """Returns a path that identifies a folder in all worktrees of its repository."""
    return Path(checkouts.comparable_paths(str(folder))[-1])
