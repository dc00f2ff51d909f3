"""Tells which repository a folder belongs to, also after a worktree has been removed."""

import os
import sqlite3
from contextlib import suppress
from typing import NamedTuple

from agentgauge.history import database as history_file
from agentgauge.model.errors import UserError
from agentgauge.model.path_spellings import below, clean, key
from agentgauge.model.secrets import masked
from agentgauge.model.text import NESTED_WORKTREE
from agentgauge.system.checkouts import checkout_of, is_home, real_path
from agentgauge.system.sqlite import transaction


class Location(NamedTuple):
    # This is the root of the checkout that has the folder.
    root: str
    # This is the root of the repository's main checkout, or the folder of a bare repository.
    main: str


class Repositories:
    def __init__(self, database: sqlite3.Connection | None) -> None:
        rows = database.execute("SELECT root, main FROM checkouts") if database else ()
        self._stored = {key(root): Location(clean(root), clean(main)) for root, main in rows}
        self._new: dict[str, str] = {}
        self._found: dict[str, Location | None] = {}

    def locate(self, folder: str) -> Location | None:
        if folder not in self._found:
            seen = on_disk(folder)
            if seen:
                self.note(*seen)
            self._found[folder] = seen or self._remembered(folder)
        return self._found[folder]

    def repository(self, folder: str) -> str:
        """Returns the main checkout's root. A folder that is not known stands for itself."""
        found = self.locate(folder)
        return found.main if found else folder

    def in_main_checkout(self, folder: str) -> str | None:
        """Returns the folder that a worktree's folder stands for. Any other stands for itself."""
        found = self.locate(folder)
        if found is None:
            return None
        if found.root == found.main:
            return folder
        inside = below(folder, found.root)
        if inside is None:
            inside = below(real_path(folder), found.root)
        return _storable(clean(f"{found.main}/{inside}") if inside else found.main)

    def note(self, root: str, main: str) -> None:
        if self._stored.get(key(root)) != (root, main):
            self._stored[key(root)], self._new[root] = Location(root, main), main

    def save(self, database: sqlite3.Connection) -> None:
        rows = [(_storable(root), _storable(main)) for root, main in self._new.items()]
        database.executemany("REPLACE INTO checkouts VALUES (?, ?)", rows)
        self._new.clear()

    def _remembered(self, folder: str) -> Location | None:
        if nested := NESTED_WORKTREE.match(folder):
            return Location(nested[0], self.repository(nested[1]))
        root = folder
        while key(root) not in self._stored:
            if root == (root := os.path.dirname(root)):
                return None
        return self._stored[key(root)]


def remember(folder: str) -> None:
    """Records a checkout that may be gone before the next index, if the history can be written."""
    with suppress(UserError, OSError), history_file.opened() as database, transaction(database):
        repositories = Repositories(database)
        repositories.locate(folder)
        repositories.save(database)


def recorded() -> Repositories:
    """Serves a feature that does not otherwise open the history, and must work without it."""
    with suppress(UserError, OSError), history_file.opened() as database:
        return Repositories(database)
    return Repositories(None)


def on_disk(folder: str) -> Location | None:
    """A repository at the home folder does not count, since it would hold every project."""
    if not os.path.isabs(folder) or not os.path.isdir(folder):
        return None
    found = checkout_of(real_path(folder))
    if found is None or is_home(found[0]):
        return None
    root, shared = found
    if os.path.basename(shared) in (".git", ".bare"):
        return Location(root, os.path.dirname(shared))
    # A submodule keeps its git folder elsewhere, and is still its own main checkout.
    is_bare = not os.path.exists(os.path.join(shared, "index"))
    return Location(root, shared if is_bare else root)


def _storable(path: str) -> str:
    return masked(path.encode("utf-8", "replace").decode())
