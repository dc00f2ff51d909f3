"""Groups sessions by the checkout that they work in, and orders and words those groups."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from agentgauge.model.path_spellings import Spellings, lies_in
from agentgauge.model.session import Session
from agentgauge.model.text import folder_name, plural, printable
from agentgauge.model.tree import TreeRow
from agentgauge.sessions.scope import Scope, checkout_of, project_of
from agentgauge.system.files import is_foreign


class Project(NamedTuple):
    # This is the root of a checkout, a folder that is in none, or empty if the log names no folder.
    folder: str
    # This is the repository's name, if the checkout is a linked worktree.
    worktree_of: str = ""


class Projects:
    def __init__(self, folders: Collection[Path]) -> None:
        """Takes the window's folders."""
        self._folders = [str(folder) for folder in folders]
        self._scope = Scope(folders)
        self._found: dict[str | None, Project] = {}
        # Only Windows corrects the case of a folder, and only of one that exists.
        self._spellings = Spellings(self._folders)

    def group(self, sessions: Iterable[Session]) -> Iterator[tuple[TreeRow, list[Session]]]:
        """Yields each project's row with its sessions."""
        groups: dict[Project, list[Session]] = defaultdict(list)
        for session in sessions:
            if session.project not in self._found:
                found = _find(session.project)
                folder = self._spellings.of(found.folder)
                self._found[session.project] = found._replace(folder=folder)
            groups[self._found[session.project]].append(session)
        for project in sorted(groups, key=lambda one: self._position(one, groups[one])):
            yield _row(project, _distinct_name(project, groups), groups[project]), groups[project]

    def _position(self, project: Project, sessions: list[Session]) -> tuple[bool | str, ...]:
        """Orders by name in the end, since an order by activity would move with every turn."""
        is_open = any(lies_in(folder, project.folder) for folder in self._folders)
        in_scope = any(self._scope.holds(session.project) for session in sessions)
        return (
            not any(session.state == "waiting" for session in sessions),
            not in_scope,
            not (in_scope and is_open),
            not project.folder,
            (project.worktree_of or folder_name(project.folder)).casefold(),
            bool(project.worktree_of),
            project.folder,
        )


def _find(folder: str | None) -> Project:
    # A log from another system names a folder that cannot be looked up here.
    if not folder or is_foreign(folder) or not os.path.isabs(folder) or "\0" in folder:
        return Project(folder or "")
    root = project_of(Path(folder))
    checkout = checkout_of(root)
    # A submodule's `.git` is a file too, but its repository lists no worktrees.
    if not (
        checkout
        and os.path.isfile(root / ".git")
        and os.path.isdir(checkout.repository / "worktrees")
    ):
        return Project(str(root))
    repository = checkout.repository
    name = repository.parent.name if repository.name.startswith(".") else repository.name
    return Project(str(root), printable(name.removesuffix(".git")))


def _distinct_name(project: Project, projects: Iterable[Project]) -> str:
    """Returns the folder's name, with the nearest folders above it that a namesake lacks."""
    if not project.folder:
        return "No folder"
    name, *above = _names_upwards(project.folder)
    others = (_names_upwards(other.folder) for other in projects if other != project)
    namesakes = [other[1:] for other in others if other[0] == name]
    telling = []
    for depth, part in enumerate(above):
        alike = [other for other in namesakes if other[depth : depth + 1] == [part]]
        if len(alike) < len(namesakes):
            telling.append(part)
        namesakes = alike
    return printable(f"{name} ({'/'.join(reversed(telling))})" if telling else name)


def _names_upwards(folder: str) -> list[str]:
    names = [name for name in folder.replace("\\", "/").split("/") if name]
    return names[::-1] or [folder]


def _row(project: Project, name: str, sessions: list[Session]) -> TreeRow:
    waiting = sum(session.state == "waiting" for session in sessions)
    latest = max(sessions, key=lambda session: (session.last_prompt_at or "", session.id))
    branch = printable(latest.branch or "")
    worktree = project.worktree_of and f"worktree of {project.worktree_of}"
    facts = [fact for fact in (waiting and f"{waiting} waiting", worktree, branch) if fact]
    return TreeRow(
        id=f"project {printable(project.folder)}",
        parent=None,
        kind="project",
        label=name,
        description=" · ".join(facts),
        tooltip="\n".join(filter(None, [printable(project.folder) or name, " · ".join(facts)])),
        spoken=", ".join([f"Project {name}", plural(len(sessions), "session"), *facts]),
        expanded=True,
    )
