"""Tells which sessions are open, from the `inuse.<pid>.lock` files in their folders."""

import os
import re
import time
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from agentgauge.agents.copilot import LOG_NAME, workspace
from agentgauge.agents.copilot.workspace import Workspace
from agentgauge.agents.parsing.records import decode_text
from agentgauge.model.times import from_iso
from agentgauge.system import pids
from agentgauge.system.files import SideFile, Stamp, entries, is_foreign

_LOCK = re.compile(r"inuse\.(\d{1,10})\.lock")
# The client makes a session's folder a moment before it locks it.
_OPENING_SECONDS = 30


class Standing(NamedTuple):
    """Holds what a session's folder shows, apart from its log."""

    workspace: Workspace
    has_lock: bool = False
    # This is None where a lock's process cannot be seen.
    is_running: bool | None = False
    pid: int | None = None
    opened_at: float | None = None
    has_log: bool = False


class _Listed(Struct, rename="camel"):
    opened_at: str | None = None


class OpenSessions:
    """Looks into every folder once, and after that only into those that may be open."""

    def __init__(self, root: Path) -> None:
        self.folder = root / "session-state"
        self.open: dict[str, Standing] = {}
        # Newer clients list when they opened each session. An entry outlasts a kill.
        self.listed: dict[str, float] = {}
        self._list_file = root / "open-sessions-state.json"
        self._stamps: tuple[Stamp | None, Stamp | None] = (None, None)
        self._names: set[str] | None = None
        self._workspaces: dict[str, SideFile[Workspace]] = {}
        # Each of these sessions is looked at until this time, even if it has no lock.
        self._expected: dict[str, float] = {}

    def refresh(self) -> set[str]:
        """Returns the sessions that have opened, closed or changed."""
        now, was_listed = time.time(), self.listed
        if (stamps := (Stamp.of(self.folder), Stamp.of(self._list_file))) != self._stamps:
            before, self._stamps = self._stamps, stamps
            self._expect(self._new_folders() if stamps[0] != before[0] else ())
            if stamps[1] != before[1]:
                self.listed = self._read_list()
                self._expect(self.listed)
        found = {name: self.standing(name) for name in {*self.open, *self._expected}}
        self._expected = {name: until for name, until in self._expected.items() if until > now}
        was_open, self.open = self.open, self._in_use(found)
        self._workspaces = {n: file for n, file in self._workspaces.items() if n in self.open}
        return {
            name
            for name in found
            if was_open.get(name) != self.open.get(name)
            or was_listed.get(name) != self.listed.get(name)
        }

    def standing(self, session: str) -> Standing:
        folder = os.path.join(self.folder, session)
        file = self._workspaces.get(session)
        if file:
            file.refresh()
        else:
            file = SideFile(os.path.join(folder, workspace.NAME), workspace.parse)
        found = _standing(folder, file.value or Workspace())
        if found.is_running:
            self._workspaces[session] = file
            self._expected.setdefault(session, 0)
        return found

    def _in_use(self, found: dict[str, Standing]) -> dict[str, Standing]:
        """To resume a session, older clients first open an empty one, and never unlock it."""
        running = {name: one for name, one in found.items() if one.is_running}
        by_age = sorted(running, key=lambda name: running[name].opened_at or 0)
        newest = {running[name].pid: name for name in by_age}
        return {
            name: one
            for name, one in running.items()
            if name == newest[one.pid] or one.has_log or one.workspace.is_in_editor
        }

    def _expect(self, sessions: Iterable[str]) -> None:
        self._expected |= dict.fromkeys(sessions, time.time() + _OPENING_SECONDS)

    def _new_folders(self) -> set[str]:
        before, self._names = self._names, {entry.name for entry in entries(self.folder)}
        if before is not None:
            return self._names - before
        for name in self._names:
            files = [file.name for file in entries(os.path.join(self.folder, name))]
            if any(map(_LOCK.fullmatch, files)):
                self._expected[name] = 0
        return set()

    def _read_list(self) -> dict[str, float]:
        listed = SideFile(self._list_file, lambda text: decode_text(text, dict[str, _Listed]))
        return {
            name: from_iso(entry.opened_at) or 0
            for name, entry in (listed.value or {}).items()
            if name in (self._names or ())
        }


def _standing(folder: str, place: Workspace) -> Standing:
    found = Standing(place)
    files = list(entries(folder))
    for file in files:
        if (lock := _LOCK.fullmatch(file.name)) and (stamp := Stamp.of(file.path)):
            pid = int(lock[1])
            is_alive = None if is_foreign(place.cwd) else pids.is_alive(pid, stamp.modified)
            if is_alive:
                has_log = any(one.name == LOG_NAME for one in files)
                return Standing(place, True, True, pid, stamp.modified, has_log)
            if found.is_running is not None:
                found = Standing(place, True, is_alive)
    return found
