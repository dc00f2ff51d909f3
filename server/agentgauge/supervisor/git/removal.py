"""Finds and removes all of a project's branches and worktrees, whatever work they hold."""

import os
import shutil
import stat
from pathlib import Path

from agentgauge.model.errors import ConflictError
from agentgauge.supervisor.git import generated_files, locations, squashes, worktrees
from agentgauge.supervisor.git.repository import Git
from agentgauge.supervisor.store.records import Project
from agentgauge.system.checkouts import checkout_of

_OWN_BRANCHES = (f"--exclude={locations.branch_prefix('????????')}*", "--branches")


def repository_of(project: Project) -> Git | None:
    """Returns the project's repository, or None if that has gone.

    A repository can outlive the project's folder, if that was a subfolder or a worktree of it.
    """
    for place in (project.folder, *worktrees_of(project)):
        if checkout := checkout_of(str(place)):
            root, shared = checkout
            # One of our worktrees cannot stand for the repository, as it is about to be removed.
            git = Git(root if place == project.folder else shared)
            if git.tries("rev-parse", "--git-dir") and (
                os.path.isdir(project.folder) or branches_of(git, project)
            ):
                return git
    return None


def worktrees_of(project: Project) -> list[Path]:
    folder = locations.worktrees_folder(project.id)
    return sorted(folder.iterdir()) if folder.is_dir() else []


def branches_of(git: Git, project: Project) -> list[str]:
    pattern = f"refs/heads/{locations.branch_prefix(project.id)}"
    return git("for-each-ref", "--format=%(refname:lstrip=2)", pattern).splitlines()


def remote_branches_of(git: Git, project: Project, remote: str) -> dict[str, str]:
    """Returns the commit of each of the project's branches on the remote."""
    lines = git("ls-remote", remote, f"refs/heads/{locations.branch_prefix(project.id)}*")
    pairs = (line.split("\t") for line in lines.splitlines())
    return {name.removeprefix("refs/heads/"): commit for commit, name in pairs}


def squashed_work(git: Git, project: Project) -> list[str]:
    """Returns the integration branch's commit, if one of the user's branches has its squash."""
    tip = git.commit_of(f"refs/heads/{project.branch}")
    own = git("rev-parse", *_OWN_BRANCHES).split()
    return [tip] if tip and own and squashes.is_squashed(git.folder, tip, *own) else []


def unmerged_commits(git: Git, revision: str, squashed: list[str]) -> int:
    """Counts the commits that are in none of the user's own branches, nor in `squashed`."""
    return int(git("rev-list", "--count", revision, "--not", *squashed, *_OWN_BRANCHES, "--"))


def checked_out_by_user(git: Git, project: Project) -> dict[str, Path]:
    """Returns the branches that are checked out outside the project's worktrees, and where."""
    ours = locations.worktrees_folder(project.id)
    return {branch: path for path, branch in _checkouts(git) if branch and path.parent != ours}


def files_at_risk(project: Project, path: Path) -> list[str] | None:
    """Lists the worker's files that are in no commit. Returns None if git cannot tell."""
    try:
        tree = worktrees.verified(Git(project.folder), path)
        options = "--porcelain", "-z", "--no-renames", "--untracked-files=all"
        changed = tree("--no-optional-locks", "status", *options)
        found = [one[3:] for one in changed.split("\0")[:-1]] + worktrees.uncommittable_files(tree)
        generated = {*generated_files.listed(tree), *worktrees.mount_points(tree)}
        return [name for name in found if name.rstrip("/") not in generated]
    except ConflictError:
        return None


def has_commits_on_no_branch(path: Path) -> bool:
    return not Git(path).tries("for-each-ref", "--count=1", "--contains=HEAD", "refs/heads")


def remove_worktrees(git: Git | None, project: Project) -> None:
    folder = locations.worktrees_folder(project.id)
    try:
        if folder.exists():
            _make_writable(folder)
            shutil.rmtree(folder)
    except OSError as error:
        raise ConflictError(
            f"Cannot remove {error.filename or folder}: {error.strerror}."
        ) from None
    if git:
        # `git worktree prune` would also drop the user's worktrees that are on an unmounted disk.
        for path, _ in _checkouts(git):
            if path.parent == folder:
                # git finds a folder that has gone only by its own spelling, with forward slashes.
                git("worktree", "remove", "--force", "--force", path.as_posix())


def _checkouts(git: Git) -> list[tuple[Path, str | None]]:
    """Lists the checkouts that git knows, each with its branch, even if the folder has gone."""
    found: list[tuple[Path, str | None]] = []
    for line in git("worktree", "list", "--porcelain").splitlines():
        key, _, value = line.partition(" ")
        if key == "worktree":
            found.append((Path(value), None))
        elif key == "branch":
            found[-1] = found[-1][0], value.removeprefix("refs/heads/")
    return found


def _make_writable(top: Path) -> None:
    """Some tools leave read-only folders, and Windows does not delete a read-only file."""
    for parent, folders, files in os.walk(top):
        for name in folders + (files if os.name == "nt" else []):
            path = os.path.join(parent, name)
            if not os.path.islink(path) and not os.access(path, os.R_OK | os.W_OK):
                os.chmod(path, stat.S_IRWXU)
