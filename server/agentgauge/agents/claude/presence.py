"""Works out the presence of Claude Code's sessions from its registry of processes."""

from collections.abc import Collection

from agentgauge.agents.capabilities.presence import Presence, PresenceReader
from agentgauge.agents.claude import cowork
from agentgauge.agents.claude.entrypoints import app_of, surface_of
from agentgauge.agents.claude.log import SubagentMeta, Transcript
from agentgauge.agents.claude.processes import Registry
from agentgauge.agents.log import Log
from agentgauge.model.digest import Digest
from agentgauge.model.events import Activity, Title
from agentgauge.model.text import headline
from agentgauge.model.times import from_millis


class ClaudePresence(PresenceReader):
    def __init__(self, registry: Registry, is_cowork: bool) -> None:
        self._registry = registry
        self._is_cowork = is_cowork

    def running(self) -> Collection[str]:
        return self._registry.running()

    def of(self, session: str, digest: Digest, log: Log | None) -> Presence:
        if isinstance(log, Transcript) and log.subagent:
            return self._subagent_presence(digest, log.meta())
        if self._is_cowork:
            return cowork.presence(digest)
        found = self._registry.find(session)
        if found is None:
            gone = self._registry.rules_out(digest.project, digest.updated_at)
            return Presence(running=False if gone else None)
        entry, alive = found
        return Presence(
            running=alive,
            pid=entry.pid if alive else None,
            activity=entry.activity,
            project=entry.cwd,
            surface=surface_of(entry.entrypoint),
            app=app_of(entry.entrypoint),
            opened_at=from_millis(entry.started_at),
        )

    def _subagent_presence(self, digest: Digest, meta: SubagentMeta) -> Presence:
        """Works out whether a subagent has stopped.

        The registry shows a parent as busy while any subagent runs, so an idle parent has none.
        """
        found = self._registry.find(digest.parent or "")
        parent = found[0].activity if found else None
        stopped = (
            meta.finished
            or (parent is not None and parent.state == "idle")
            or self._registry.started_after(digest.parent or "", digest.updated_at)
        )
        stopped = stopped and not (digest.activity and digest.activity.state == "idle")
        return Presence(
            activity=Activity(digest.updated_at, "idle") if stopped else None,
            title=Title(None, headline(meta.description), "agent") if meta.description else None,
        )
