"""Tells which sessions are open, from the status and the process in their manifests.

The process is the one that began the session: a terminal's client, an editor's extension host, or
the hub, which is a server that outlives the terminals. After a resume it is long gone.
"""

import os
import time
from collections.abc import Collection
from dataclasses import dataclass, field

from agentgauge.agents.capabilities.presence import Presence, PresenceReader
from agentgauge.agents.cline import manifest
from agentgauge.agents.cline.manifest import Manifest
from agentgauge.agents.log import Log
from agentgauge.model.digest import Digest
from agentgauge.model.events import Activity
from agentgauge.system import pids
from agentgauge.system.files import SideFile, Stamp, entries, is_foreign

_HUB_ARGUMENT = "--cline-hub-daemon"
# An older manifest is read only if its session is shown, so that a long history costs little.
_RECENT_SECONDS = 7 * 86_400
# A new session's folder can be without its manifest for this long.
_STARTING_SECONDS = 10
# A folder's time is coarse, so another session may be added without changing one this fresh.
_SETTLING_SECONDS = 2


@dataclass(slots=True)
class _Session:
    file: SideFile[Manifest]
    noticed_at: float = field(default_factory=time.monotonic)
    presence: Presence = field(default_factory=Presence)
    is_alive: bool = False
    is_hub: bool | None = None

    @property
    def can_change_unseen(self) -> bool:
        """Tells whether it needs polling. Any other change comes with one in the session's log."""
        if self.file.value is None:
            return time.monotonic() - self.noticed_at < _STARTING_SECONDS
        return self.is_alive

    def update(self) -> bool:
        has_changed = self.file.refresh()
        old, self.presence = self.presence, self._observe(self.file.value, has_changed)
        return has_changed or old != self.presence

    def _observe(self, found: Manifest | None, has_changed: bool) -> Presence:
        was_alive, self.is_alive = self.is_alive, False
        if found is None or found.is_closed:
            return Presence(running=False if found else None)
        if not found.pid or found.pid < 0 or is_foreign(found.cwd):
            return Presence()
        is_alive = pids.is_alive(found.pid, found.began)
        if not is_alive:
            # A dead process proves an end only if we saw it die, and nobody has written since.
            has_died = is_alive is False and was_alive and not self.is_hub
            stays_ended = self.presence.running is False and not has_changed
            return Presence(running=False if has_died or stays_ended else None)
        self.is_alive = True
        if self.is_hub is None or not was_alive:
            self.is_hub = _HUB_ARGUMENT in pids.arguments_of(found.pid)
        if self.is_hub:
            # The hub runs the turns, but it keeps an idle session whose terminal was killed.
            return Presence(running=found.is_busy or None)
        return Presence(running=True, pid=found.pid if found.source == "cli" else None)


class ClinePresence(PresenceReader):
    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._listed: Stamp | None = None
        self._names: set[str] = set()
        self._sessions: dict[str, _Session] = {}

    def refresh(self) -> set[str]:
        """Returns the sessions whose presence has changed."""
        polled = [name for name, one in self._sessions.items() if one.can_change_unseen]
        added = self._add_new_sessions()
        return {name for name in polled if self._sessions[name].update()} | added

    def running(self) -> Collection[str]:
        return [name for name, one in self._sessions.items() if one.presence.running]

    def of(self, session: str, digest: Digest, log: Log | None) -> Presence:
        if log and os.path.dirname(os.path.dirname(log.path)) != self._folder:
            return Presence()
        own = self._session(digest.parent or session)
        if not own.can_change_unseen:
            own.update()
        if digest.parent is None:
            return own.presence
        # A subagent runs inside its parent's call, unlike a member of a team.
        found, is_in_call = own.file.value, session.startswith("agent_")
        is_over = is_in_call and found and not found.is_busy
        return Presence(activity=Activity(digest.updated_at, "idle") if is_over else None)

    def holder_of(self, session: str) -> int | None:
        own = self._sessions.get(session)
        return own.file.value.pid if own and own.file.value and own.presence.running else None

    def _session(self, name: str) -> _Session:
        if name not in self._sessions:
            folder = os.path.join(self._folder, name)
            self._sessions[name] = _Session(manifest.file_in(folder))
            self._sessions[name].update()
        return self._sessions[name]

    def _add_new_sessions(self) -> set[str]:
        stamp, now = Stamp.of(self._folder), time.time()
        if stamp == self._listed:
            return set()
        self._listed = stamp if stamp and abs(now - stamp.modified) > _SETTLING_SECONDS else None
        old, self._names = self._names, {entry.name for entry in entries(self._folder)}
        added = set()
        for name in self._names - old:
            written = Stamp.of(manifest.path_in(os.path.join(self._folder, name)))
            is_recent = written is None or now - written.modified < _RECENT_SECONDS
            if is_recent and self._session(name).presence.running:
                added.add(name)
        return added
