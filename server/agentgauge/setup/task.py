"""Decides when a project gets the monitor task, and records what happened to it."""

import os
from contextlib import suppress
from pathlib import Path

import msgspec

from agentgauge.config import settings
from agentgauge.model.errors import UserError
from agentgauge.setup import git, removals, task_file
from agentgauge.setup.editing import edits, temporary_files
from agentgauge.setup.editing.edits import Change
from agentgauge.setup.task_markers import Marker, Status, marker_file, status_of
from agentgauge.system import atomic_files, file_locks, json_files, paths, plain_paths

# Every run of the hook checks each watched file, so their number is limited.
_MOST_WATCHED = 10
_HOOKS_LOCK = "the monitor tasks"
_HOOKS_LOCK_SECONDS = 60


def file_of(root: Path) -> Path:
    return root / ".vscode/tasks.json"


def is_committed(root: Path) -> bool:
    """Tells whether the task is committed to the project's repository."""
    file = file_of(root)
    with edits.user_errors(file):
        return bool(task_file.programs(edits.read(file) or "")) and git.is_committed(file)


def wait_for_hooks() -> None:
    """Waits for any hook that is writing a project's first task, which has no marker yet."""
    if paths.home().is_dir():
        with file_locks.lock(_HOOKS_LOCK, _HOOKS_LOCK_SECONDS):
            pass


def provide(folder: str, agent: str, fired_at: float) -> None:
    """Adds the task on behalf of a hook. It does so once for each project, then only repairs it."""
    root = Path(folder)
    with file_locks.lock(_HOOKS_LOCK, _HOOKS_LOCK_SECONDS), file_locks.lock(f"the task of {root}"):
        if removals.happened_since(agent, fired_at):
            return
        temporary_files.remove_abandoned()
        marker = json_files.load(marker_file(root), Marker)
        # Hooks that fire close together each start a job, and the first one does the work.
        if marker and all(plain_paths.stamp(path) == was for path, was in marker.stamps.items()):
            return
        status = status_of(root) or "skipped"
        try:
            status = (
                _provide(root, status) if status != "declined" and _may_have_task(root) else status
            )
        finally:
            # This is recorded after an error too, so that not every later hook runs into the same
            # error.
            _record(root, status)


def add(root: Path) -> Change:
    if not root.is_dir():
        raise UserError(f"{root} is not a folder.")
    temporary_files.remove_abandoned()
    with file_locks.lock(f"the task of {root}"):
        change = _write_task(root)
        _record(root, "added")
    return change


def remove(root: Path, for_good: bool = True, dry_run: bool = False) -> Change:
    """Removes the task. Without `for_good`, a hook adds it again once hooks are reinstalled."""
    file = file_of(root)
    if dry_run:
        return edits.remove_from(file, task_file.strip, dry_run)
    temporary_files.remove_abandoned()
    with file_locks.lock(f"the task of {root}"):
        change = edits.remove_from(file, task_file.strip)
        git.set_excluded(file, False)
        if for_good or not change.changes_file:
            _record(root, "declined")
        else:
            marker_file(root).unlink(missing_ok=True)
    return change


def _may_have_task(root: Path) -> bool:
    home, ours = (Path(os.path.realpath(path)) for path in (Path.home(), paths.home()))
    wanted = settings.load()[0].task.enabled
    return (
        wanted and root.is_dir() and not home.is_relative_to(root) and not root.is_relative_to(ours)
    )


def _provide(root: Path, status: Status) -> Status:
    file = file_of(root)
    with edits.user_errors(file):
        text = edits.read(file) or ""
        present = bool(task_file.programs(text))
    # A tracked file may have come with a change of branch, so it does not show whether the user
    # wants our task.
    if git.is_tracked(file):
        git.set_excluded(file, False)
        return status
    if status != "skipped" and not present:
        git.set_excluded(file, False)
        return "declined"
    if status == "skipped" and present and not task_file.has_our_label(text):
        git.set_excluded(file, False)
        return status
    _write_task(root)
    return "provided" if status == "skipped" else status


def _write_task(root: Path) -> Change:
    file = file_of(root)
    # The file is excluded before it exists, so that `git add` can never pick it up.
    if not file.exists():
        git.set_excluded(file, True)
    try:
        return edits.add_to(file, task_file.add, task_file.strip)
    finally:
        git.set_excluded(file, edits.is_all_ours(file, task_file.add, task_file.strip))


def _record(root: Path, status: Status) -> None:
    file = file_of(root)
    watched = [] if status == "declined" else [str(file), str(paths.settings_file())]
    with suppress(UserError, ValueError):
        watched += task_file.programs(edits.read(file) or "")[:_MOST_WATCHED] if watched else []
    marker = Marker(
        root=str(root), status=status, stamps={p: plain_paths.stamp(p) for p in watched}
    )
    plain_paths.make_folder(plain_paths.TASKS)
    atomic_files.replace(marker_file(root), msgspec.json.encode(marker))
