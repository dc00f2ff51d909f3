"""Finds other programs on PATH.

Windows, and `shutil.which` there, prefer a program in the current folder, which any cloned
repository could supply. So every program that we start by name is found here.
"""

import errno
import os
from collections.abc import Iterable, Iterator

_ENDINGS = (".exe", ".cmd", ".bat", ".com") if os.name == "nt" else ("",)


def find(name: str, folders: Iterable[str] | None = None) -> str | None:
    """Finds a program in these folders, or on PATH, unless its name has a folder of its own."""
    return next(find_all(name, folders), None)


def find_all(name: str, folders: Iterable[str] | None = None) -> Iterator[str]:
    # It loads three compression libraries, and most commands look for no program.
    import shutil

    folders = filter(None, os.get_exec_path() if folders is None else folders)
    stems = [name] if os.path.dirname(name) else (os.path.join(one, name) for one in folders)
    endings = ("",) if name.lower().endswith(_ENDINGS) else _ENDINGS
    paths = (stem + ending for stem in stems for ending in endings)
    return filter(None, map(shutil.which, paths))


def to_start(name: str) -> str:
    """Returns what to give `subprocess` for a program. Like it, this raises FileNotFoundError."""
    if os.name != "nt":
        return name
    if path := find(name):
        return path
    raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), name)
