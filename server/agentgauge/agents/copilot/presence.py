"""Works out the presence of Copilot's sessions from the files beside their logs."""

from collections.abc import Collection

from agentgauge.agents.capabilities.presence import Presence, PresenceReader
from agentgauge.agents.copilot.open_sessions import OpenSessions
from agentgauge.agents.log import Log
from agentgauge.model.digest import Digest
from agentgauge.model.events import Activity, Title
from agentgauge.model.text import headline


class CopilotPresence(PresenceReader):
    def __init__(self, sessions: OpenSessions) -> None:
        self._sessions = sessions

    def running(self) -> Collection[str]:
        return self._sessions.open.keys()

    def of(self, session: str, digest: Digest, log: Log | None) -> Presence:
        standing = self._sessions.standing(session)
        place = standing.workspace
        # A resumed session gets its lock and its next line only with the next prompt. Until then,
        # its log can end in the middle of a turn that was killed.
        listed_at = self._sessions.listed.get(session, 0)
        is_reopened = not standing.has_lock and listed_at > (digest.updated_at or 0)
        name = headline(place.name or "")
        # Until the client has named a session, it repeats the first prompt here.
        is_named = name and (place.is_named_by_user or name != digest.titles.get("prompt"))
        return Presence(
            # Without a lock the log decides, since not every client is known to take one.
            running=standing.is_running if standing.has_lock else None,
            pid=standing.pid,
            activity=Activity(listed_at, "idle") if is_reopened else None,
            project=place.cwd,
            surface="panel" if place.is_in_editor else None if log else "terminal",
            app="vscode" if place.is_in_editor else None,
            title=Title(None, name, "user" if place.is_named_by_user else "agent")
            if is_named
            else None,
            opened_at=standing.opened_at,
        )
