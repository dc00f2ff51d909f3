"""Reads Claude Code's registry of running sessions, which has a small file for each process."""

import os
import sys
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

from msgspec import Struct

from agentgauge.agents.parsing.records import decode_text
from agentgauge.model import path_spellings
from agentgauge.model.digest import Digest
from agentgauge.model.events import Activity
from agentgauge.model.times import from_millis
from agentgauge.system.files import SideFile, entries, is_foreign
from agentgauge.system.pids import CLOCK_SLACK, is_alive


class Entry(Struct, frozen=True, rename="camel"):
    pid: int
    session_id: str
    cwd: str | None = None
    started_at: float | None = None
    proc_start: str | int | None = None
    pid_domain: str | None = None
    entrypoint: str | None = None
    status: str | None = None
    waiting_for: str | None = None
    status_updated_at: float | None = None

    @property
    def activity(self) -> Activity | None:
        at = from_millis(self.status_updated_at)
        match self.status, self.waiting_for:
            case "busy", _:
                return Activity(at, "working")
            case "idle" | "shell", _:
                return Activity(at, "idle")
            case "waiting", "dialog open":
                # A menu that the user opened. It says nothing of the turn behind it.
                return None
            case "waiting", "input needed":
                return Activity(at, "waiting", "question")
            case "waiting", _:
                return Activity(at, "waiting", "permission")
        return None


class Registry:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._complete = False
        # Maps a session that began with /clear to the old id that its process's entry still has.
        self._successors: dict[str, str] = {}
        self._files: dict[str, SideFile[Entry]] = {}
        # Pairs each entry with whether its process is alive, or with None if that cannot be
        # checked.
        self._entries: list[tuple[Entry, bool | None]] = []

    def refresh(self) -> bool | set[str]:
        """Returns True if a process came or went, else the sessions whose entry has changed."""
        before, processes = set(self._entries), self._processes()
        paths = sorted(file.path for file in entries(self.folder) if file.name.endswith(".json"))
        self._files = {path: self._files.get(path) or SideFile(path, _parse) for path in paths}
        for file in self._files.values():
            file.refresh()
        found = [file.value for file in self._files.values() if file.value]
        self._entries = [(entry, _is_alive(entry)) for entry in found]
        self._complete = len(found) == len(paths) and os.access(self.folder, os.R_OK)
        if self._processes() != processes:
            return True
        return {entry.session_id for entry, _ in set(self._entries) - before}

    def _processes(self) -> object:
        return self._complete, [
            (entry.session_id, entry.cwd, entry.started_at, alive) for entry, alive in self._entries
        ]

    def running(self) -> set[str]:
        return {entry.session_id for entry, alive in self._entries if alive}

    def find_successors(self, digests: Mapping[str, Digest]) -> set[str]:
        """Finds the sessions that began with /clear, where the entry still has the old id.

        Some clients do not update their entry. The successor is then the only log in the same
        folder that began after the old one and is still open. Returns both sessions of every such
        pair, and of every pair that the last call found.
        """
        before, self._successors, running = self._successors, {}, self.running()
        for left in running:
            old = digests.get(left)
            if old is None or not _has_ended(old):
                continue
            successors = [
                session
                for session, new in digests.items()
                if session not in running
                and (new.parent, _has_ended(new)) == (None, False)
                and path_spellings.same(new.project, old.project)
                and (new.started_at or 0) >= (old.updated_at or 0)
            ]
            if len(successors) == 1:
                self._successors[successors[0]] = left
        return {
            session for pair in (*before.items(), *self._successors.items()) for session in pair
        }

    def find(self, session: str) -> tuple[Entry, bool | None] | None:
        """Returns the session's best entry, and whether its process is alive.

        There can be several: a session can be open twice, and a killed process leaves its file.
        """
        if session in self._successors.values():
            return None
        named = self._successors.get(session, session)
        found = [pair for pair in self._entries if pair[0].session_id == named]
        return max(
            found,
            key=lambda pair: (pair[1] is not False, pair[0].status_updated_at or 0),
            default=None,
        )

    def started_after(self, session: str, moment: float | None) -> bool:
        found = self.find(session)
        started = from_millis(found[0].started_at) if found else None
        return bool(started and moment and started > moment + CLOCK_SLACK)

    def rules_out(self, project: str | None, last_active: float | None) -> bool:
        """Tells whether it is certain that no process runs a session that has no entry.

        An entry can keep its old id after /clear or a resume, so any process that was in the
        project when the session last wrote may be its owner.
        """
        return self._complete and not any(
            alive is not False
            and path_spellings.same(entry.cwd, project)
            and (from_millis(entry.started_at) or 0) <= (last_active or 0) + CLOCK_SLACK
            for entry, alive in self._entries
        )


def _has_ended(digest: Digest) -> bool:
    return digest.activity is not None and digest.activity.state == "ended"


def _parse(text: str) -> Entry:
    return decode_text(text, Entry)


def _is_alive(entry: Entry) -> bool | None:
    """Checks the pid and the start time. The program's name varies with how it was installed."""
    if (entry.pid_domain and not _is_our_domain(entry.pid_domain)) or is_foreign(entry.cwd):
        return None
    if sys.platform != "linux" or not entry.proc_start:
        return is_alive(entry.pid, from_millis(entry.started_at))
    try:
        fields = Path(f"/proc/{entry.pid}/stat").read_bytes().rpartition(b")")[2].split()
        return fields[0] != b"Z" and fields[19].decode() == str(entry.proc_start)
    except PermissionError:
        return None
    except (OSError, ValueError):
        return False


@cache
def _is_our_domain(domain: str) -> bool:
    """Tells whether an entry's pid belongs to this system, and not to a container or other host.

    All Linux hosts have the same first namespace, so the machine's id has to match too. What
    follows the system's name on macOS and Windows is not known.
    """
    if sys.platform != "linux":
        return domain.partition(":")[0] == sys.platform
    machine = namespace = ""
    with suppress(OSError, ValueError):
        machine = Path("/etc/machine-id").read_text().strip()
    with suppress(OSError):
        namespace = os.readlink("/proc/self/ns/pid")
    return domain == f"linux:{machine}:{namespace}"
