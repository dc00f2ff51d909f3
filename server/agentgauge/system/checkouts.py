"""Finds the git checkout that holds a folder. It takes strings, as `line` has no time for pathlib.

It reads git's `.git` and `commondir` files, since starting git for each session would be slow.
"""

import os

from agentgauge.model import path_spellings
from agentgauge.system.plain_paths import is_checkout


def real_path(path: str) -> str:
    """Follows links. Unlike `os.path.realpath`, it leaves no prefix for long paths on Windows."""
    return path_spellings.clean(os.path.realpath(path))


def identity(folder: str | os.PathLike[str]) -> str:
    """Returns a text that a folder has in every spelling, and through every link."""
    return path_spellings.key(os.path.realpath(folder))


def checkout_of(folder: str) -> tuple[str, str] | None:
    """Returns the checkout's root, and the git folder that all its repository's worktrees share."""
    for root in filter(is_checkout, _with_parents(folder)):
        marker = os.path.join(root, ".git")
        if os.path.isdir(marker):
            return root, real_path(marker)
        try:
            own = os.path.join(root, _text_of(marker).removeprefix("gitdir:").strip())
        except (OSError, ValueError):
            continue
        try:
            shared = os.path.join(own, _text_of(os.path.join(own, "commondir")).strip())
            return root, real_path(shared)
        except (OSError, ValueError):
            return root, real_path(own)
    return None


def project_of(folder: str) -> str:
    """Returns the root of a folder's repository, or the folder itself if it is in none.

    A repository at the home folder does not count as a project.
    """
    folder = real_path(folder)
    checkout = checkout_of(folder)
    if checkout and not is_home(checkout[0]):
        return checkout[0]
    return folder


def is_home(folder: str) -> bool:
    return identity(folder) == identity(os.path.expanduser("~"))


def comparable_paths(folder: str) -> list[str]:
    """Returns a folder's real path, and a second path that is the same in every worktree."""
    real = real_path(folder)
    if (checkout := checkout_of(real)) is None:
        return [real]
    root, repository = checkout
    return [real, os.path.normpath(os.path.join(repository, os.path.relpath(real, root)))]


def _with_parents(folder: str) -> list[str]:
    folders = [folder]
    while (parent := os.path.dirname(folders[-1])) != folders[-1]:
        folders.append(parent)
    return folders


def _text_of(path: str) -> str:
    with open(path, encoding="utf-8") as file:
        return file.read()
