"""Creates, finds, starts and stops projects."""

import os
import secrets
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from agentgauge.model.errors import ConflictError, NotFoundError, UserError
from agentgauge.model.text import folder_name, headline, printable
from agentgauge.sessions.scope import Scope
from agentgauge.supervisor.git import locations
from agentgauge.supervisor.git.repository import Git
from agentgauge.supervisor.runner import programs
from agentgauge.supervisor.service import tasks
from agentgauge.supervisor.service.task_list import Draft
from agentgauge.supervisor.store.database import Store, now
from agentgauge.supervisor.store.records import Message, Project, Review

MOST_WORKERS = 32


class NewProject(Struct, frozen=True, kw_only=True, rename="camel", forbid_unknown_fields=True):
    folder: Annotated[str, Meta(min_length=1, max_length=4000)]
    description: Annotated[str, Meta(min_length=1)]
    name: str | None = None
    tasks: list[Draft] | None = None
    plan: Annotated[bool, Meta(description="With no tasks, a worker proposes them.")] = False
    review: Review = "manual"
    agent: str | None = None
    max_workers: Annotated[int, Meta(ge=1, le=MOST_WORKERS)] | None = None
    test_command: str | None = None
    no_tests: bool = False
    setup_command: str | None = None


def create(store: Store, new: NewProject, running: bool = False) -> Project:
    if not new.description.strip():
        raise UserError("The description is blank.")
    _check_commands(new.test_command, new.no_tests, new.setup_command)
    if printable(new.folder) != new.folder:
        raise UserError(f"{headline(new.folder)!r} is not a folder's path.")
    folder = os.path.realpath(os.path.expanduser(new.folder))
    Git(folder).require()
    project = Project(
        id=secrets.token_hex(4),
        name=headline(new.name or "") or folder_name(folder),
        description=new.description.strip(),
        folder=folder,
        review=new.review,
        agent=programs.require_known(new.agent) if new.agent else None,
        max_workers=new.max_workers or store.settings.supervisor.workers,
        test_command=new.test_command,
        no_tests=new.no_tests,
        setup_command=new.setup_command,
        plans=new.plan,
        running=running,
        created_at=now(),
    )
    with store.transaction():
        store.move(store.move(store.add(project), "initializing"), "planning")
        store.add_message(project, "created", f"Created {project.name} in {folder}.")
        if new.tasks is not None:
            tasks.add(store, project.id, new.tasks)
        elif new.plan and running:
            store.add_message(project, "planning", "Planning waits for a worker on this machine.")
        return store.get(Project, project.id)


def amend(
    store: Store,
    key: str,
    review: Review | None,
    test_command: str | None,
    no_tests: bool,
    setup_command: str | None = None,
) -> None:
    """Changes how a project is reviewed and tested. A setting that is not given stays as it is."""
    _check_commands(test_command, no_tests, setup_command)
    with store.transaction():
        project = store.get(Project, key)
        store.set(
            project,
            review=review or project.review,
            setup_command=setup_command or project.setup_command,
        )
        if test_command or no_tests:
            store.set(project, test_command=test_command, no_tests=no_tests)


def _check_commands(test: str | None, no_tests: bool, setup: str | None) -> None:
    if test is not None and no_tests:
        raise UserError("Give a test command or say that there are no tests, but not both.")
    for name, command in (("test", test), ("set-up", setup)):
        if command is not None and (not command.strip() or "\0" in command):
            raise UserError(f"The {name} command is blank, or is not text.")


def needs_plan(project: Project) -> bool:
    return project.plans and project.state == "planning"


def listed(store: Store, archived: bool = True) -> list[Project]:
    return store.find(Project, "? OR state != 'archived' ORDER BY rowid DESC", archived)


def in_this_folder(store: Store) -> list[Project]:
    """Returns the projects in, above and below the current folder, newest first."""
    here = Scope([Path.cwd()])
    found = [project for project in listed(store, archived=False) if here.touches(project.folder)]
    if not found:
        raise NotFoundError("There is no project in this folder. Start one, or name one by its id.")
    return found


def named(store: Store, name: str | None) -> Project:
    """Finds a project by its name or the start of its id.

    Without a name, it returns the latest project in the current folder.
    """
    if name is None:
        return in_this_folder(store)[0]
    wanted = name.strip()
    found = [one for one in listed(store) if one.id.startswith(wanted) or one.name == wanted]
    if not found or not wanted:
        raise NotFoundError(f"There is no project {headline(name)!r}.")
    if len(found) > 1:
        lines = (f"  {one.id}  {one.state}: {headline(one.description)}" for one in found[:10])
        raise UserError(
            "\n".join([f"{wanted!r} could be any of these. Name one by its id:", *lines])
        )
    return found[0]


def with_branch(store: Store, key: str) -> Project:
    """Creates the integration branch at the folder's current commit, if it does not exist yet."""
    with store.transaction():
        project = store.get(Project, key)
        git, branch = Git(project.folder), locations.integration_branch(project.id)
        if project.branch:
            # Once a project was complete, the user may have merged the branch and deleted it.
            was_complete = store.first(Message, "project = ? AND kind = 'completed'", key)
            if not was_complete or git.commit_of(f"refs/heads/{branch}"):
                return project
        if not (start := git.commit_of("HEAD")):
            raise ConflictError(f"{project.folder} has no commit for workers to start from.")
        if not git.commit_of(f"refs/heads/{branch}"):
            git("branch", branch, start)
        text = f"Approved work goes to {branch}."
        if git.is_dirty():
            text += " It lacks the changes that are not committed."
        if git.top.submodules(start):
            text += " Submodules are empty in worktrees."
        store.add_message(project, "branch", text)
        return store.set(project, branch=branch)


def set_running(store: Store, key: str, running: bool) -> Project:
    with store.transaction():
        project = store.get(Project, key)
        if running and project.state in ("completed", "archived"):
            raise ConflictError(f"Project {project.id} is {project.state}.")
        if project.running != running:
            store.add_message(
                project, *(("started", "Started.") if running else ("stopped", "Stopped."))
            )
        return store.set(project, running=running)
