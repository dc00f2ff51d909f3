"""Gemini CLI keeps no list of open sessions, so presence comes from related logs and processes."""

from collections.abc import Collection, Mapping

from agentgauge.agents.approvals import Approvals
from agentgauge.agents.capabilities.presence import Presence, PresenceReader
from agentgauge.agents.log import Log
from agentgauge.model.digest import Digest
from agentgauge.model.events import Activity
from agentgauge.system import pids


class GeminiPresence(PresenceReader):
    def __init__(self, program: str) -> None:
        self._program = program
        self._digests: Mapping[str, Digest] = {}
        # For each session, the time of its latest approval prompt and the processes that may have
        # shown it.
        self._askers: dict[str, tuple[float, list[int]]] = {}
        self._approvals = Approvals()

    def relate_sessions(self, digests: Mapping[str, Digest], changed: Collection[str]) -> list[str]:
        self._digests = digests
        parents = {digests[session].parent for session in changed if session in digests}
        return [
            session
            for session, digest in digests.items()
            if session in parents or (digest.parent in changed and _is_working(digest))
        ]

    def of(self, session: str, digest: Digest, log: Log | None) -> Presence:
        """Derives a session's state from the log of its parent or of its subagents.

        A subagent runs inside a tool call of its parent, whose log does not change meanwhile.
        """
        if not _is_working(digest):
            return Presence()
        if parent := self._digests.get(digest.parent or ""):
            is_over = (parent.unblocked_at or 0) > (digest.updated_at or 0)
            return Presence(activity=Activity(digest.updated_at, "idle") if is_over else None)
        # A subagent's prompts are signalled as its parent's, and only its own log shows an answer.
        steps = (d.unblocked_at or 0 for d in self._digests.values() if d.parent == session)
        return Presence(unblocked_at=max(steps, default=None))

    def has_started_command(self, session: str, since: float, project: str) -> bool:
        return self._approvals.is_given(
            session, since, lambda: self._finds_command(session, since, project)
        )

    def _finds_command(self, session: str, since: float, project: str) -> bool:
        if self._askers.get(session, (None,))[0] != since:
            self._askers[session] = (since, pids.running_in(self._program, project))
        askers = self._askers[session][1]
        return any(pids.has_started_a_command(pid, since, project) for pid in askers)


def _is_working(digest: Digest) -> bool:
    return digest.activity is not None and digest.activity.state == "working"
