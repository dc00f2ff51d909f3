"""Works out the presence of Qwen Code's sessions from the files beside their transcripts."""

from collections.abc import Collection

from msgspec import Struct

from agentgauge.agents.approvals import Approvals
from agentgauge.agents.capabilities.presence import Presence, PresenceReader
from agentgauge.agents.log import Log
from agentgauge.agents.parsing.records import decode_text
from agentgauge.agents.qwen import processes
from agentgauge.agents.qwen.log import Transcript
from agentgauge.model.digest import Digest
from agentgauge.model.events import Activity, Title
from agentgauge.model.text import headline
from agentgauge.system import pids
from agentgauge.system.files import SideFile


class SubagentMeta(Struct, frozen=True):
    description: str | None = None
    status: str | None = None


class QwenPresence(PresenceReader):
    def __init__(self, open_sessions: processes.Processes) -> None:
        self._processes = open_sessions
        self._approvals = Approvals()

    def running(self) -> Collection[str]:
        return self._processes.running()

    def of(self, session: str, digest: Digest, log: Log | None) -> Presence:
        if not isinstance(log, Transcript):
            return self._open_presence(session)
        if not log.subagent:
            return self._processes.presence(log.beside(processes.SUFFIX))
        file = SideFile(log.beside(".meta.json"), lambda text: decode_text(text, SubagentMeta))
        meta = file.value or SubagentMeta()
        stopped = meta.status not in (None, "running")
        return Presence(
            activity=Activity(digest.updated_at, "idle") if stopped else None,
            title=Title(None, headline(meta.description), "agent") if meta.description else None,
        )

    def _open_presence(self, session: str) -> Presence:
        path = self._processes.running().get(session)
        return self._processes.presence(path) if path else Presence()

    def has_started_command(self, session: str, since: float, project: str) -> bool:
        pid = self._open_presence(session).pid
        return pid is not None and self._approvals.is_given(
            session, since, lambda: pids.has_started_a_command(pid, since, project)
        )
