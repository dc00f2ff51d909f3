"""Makes the paths in a call absolute, by the rules of the system that wrote the log."""

import ntpath
import os
import posixpath

from agentgauge.model import path_spellings


def absolute(name: str, folder: str) -> str:
    """Returns an empty text where the path cannot be known.

    A `..` stays, since it can follow a link.
    """
    if name.startswith(("~/", "~\\")):
        return path_spellings.clean(os.path.expanduser(name))
    name = path_spellings.from_git_bash(name, folder)
    if path_spellings.is_of_windows(name):
        return path_spellings.clean(name)
    if path_spellings.is_of_windows(folder):
        # Git Bash has its own places for such folders as `/tmp`.
        return "" if name.startswith("/") else path_spellings.clean(ntpath.join(folder, name))
    path = posixpath.join(folder, name)
    return path if path.startswith("/") else ""
