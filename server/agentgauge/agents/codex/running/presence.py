"""Works out the presence of Codex's threads from its writer locks and its running clients."""

from collections.abc import Collection

from agentgauge.agents.approvals import Approvals
from agentgauge.agents.capabilities.presence import Presence, PresenceReader
from agentgauge.agents.codex.running import processes
from agentgauge.agents.codex.running.clients import Clients, Link
from agentgauge.agents.codex.running.locks import WriterLocks
from agentgauge.agents.log import Log
from agentgauge.model.digest import Digest
from agentgauge.model.events import Surface, Title
from agentgauge.system import pids
from agentgauge.system.files import SideFile, is_foreign

# A command that starts sooner after a request runs beside it, and needed no approval.
_FASTEST_ANSWER = 0.3


class CodexPresence(PresenceReader):
    def __init__(
        self, locks: WriterLocks, clients: Clients, names: SideFile[dict[str, str]]
    ) -> None:
        self._locks = locks
        self._clients = clients
        self._names = names
        self._approvals = Approvals()

    def running(self) -> Collection[str]:
        return self._locks.held()

    def of(self, session: str, digest: Digest, log: Log | None) -> Presence:
        name = (self._names.value or {}).get(session)
        title = Title(None, name, "user") if name else None
        if link := self._clients.links.get(session):
            return _linked_presence(link, digest, title)
        if (pid := self._locks.holders.get(session)) is not None:
            role = processes.role(pid)
            # The log tells only how the thread began, and it may have been resumed another way.
            resumed = (
                role in ("server", "terminal")
                and digest.surface == "headless"
                and not digest.parent
            )
            surface: Surface | None = (
                "headless" if role == "exec" else "terminal" if resumed else None
            )
            own = None if role == "server" else pid
            return Presence(running=True, pid=own, surface=surface, title=title)
        if session in self._locks.in_doubt:
            return Presence(title=title)
        # Older clients take no lock, so for their threads a missing one proves nothing.
        gone = session in self._locks.holders or (self._locks.exists and digest.announces_itself)
        return Presence(
            running=False if gone and not is_foreign(digest.project) else None, title=title
        )

    def has_started_command(self, session: str, since: float, project: str) -> bool:
        pid = self._locks.holders.get(session)
        helpers = (processes.SCRIPT_HOST,)
        earliest = since + _FASTEST_ANSWER
        return pid is not None and self._approvals.is_given(
            session, since, lambda: pids.has_started_a_command(pid, earliest, project, helpers)
        )

    def holder_of(self, session: str) -> int | None:
        return self._locks.holders.get(session)

    def is_locked(self, session: str) -> bool:
        """Tells whether a terminal client holds the lock.

        A client can join a thread that the background server holds, but not another client's.
        """
        pid = self._locks.holders.get(session)
        return pid is not None and processes.role(pid) == "terminal"


def _linked_presence(link: Link, digest: Digest, title: Title | None) -> Presence:
    """Returns the presence of a thread whose client is known.

    A thread that its client has left keeps its lock for a minute, and finishes its turn.
    """
    if link.is_left:
        busy = digest.activity is not None and digest.activity.state in ("working", "waiting")
        return Presence(running=busy, title=title)
    owner = link.owner
    return Presence(
        running=True,
        pid=owner.pid,
        project=owner.folder,
        surface="terminal",
        title=title,
        opened_at=owner.opened_at,
        chosen_at=None if owner.is_first else owner.opened_at,
    )
