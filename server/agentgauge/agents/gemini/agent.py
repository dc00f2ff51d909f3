"""Finds the sessions in Gemini CLI's folder."""

import os
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from agentgauge.agents.base import Agent, ReaderRules, Scale, Window, folder_from
from agentgauge.agents.capabilities.launching import Launcher
from agentgauge.agents.gemini import hooks
from agentgauge.agents.gemini.presence import GeminiPresence
from agentgauge.agents.gemini.settings import Places, Settings, within
from agentgauge.agents.log import Log
from agentgauge.model.digest import Digest
from agentgauge.system.files import entries, walk

if TYPE_CHECKING:
    from agentgauge.agents.capabilities.documents import Documents
    from agentgauge.agents.capabilities.tuning import Tuning

# This variable replaces the home folder, and not `.gemini` itself.
_VARIABLE = "GEMINI_CLI_HOME"
_WINDOW, _GEMMA_WINDOW = 1_048_576, 256_000
_THRESHOLD, _USUAL_THRESHOLD = "model.compressionThreshold", 0.5
_PLACES = Places(".gemini", "GEMINI_CLI", "gemini-cli", "GeminiCli", checks_trust=True)
# Each of these replaces compaction by a budget for the history. The first that is on applies.
_BUDGETS = {
    "experimental.stressTestProfile": 5_000,
    "experimental.powerUserProfile": 150_000,
    "experimental.generalistProfile": 150_000,
    "experimental.contextManagement": 150_000,
}


class Gemini(Agent):
    name = "gemini"
    label = "Gemini"
    program = "gemini"
    unattended_words = ("-p", "--prompt", "--acp", "--experimental-acp", "mcp")
    tested_versions = ("0.72.0",)
    reader_rules = ReaderRules(2, removes_requests=True)
    launcher = Launcher(resume_option="--resume", prompt_options=("--prompt-interactive",))

    def __init__(self, root: Path) -> None:
        super().__init__(root)
        self._projects = root / "tmp"
        self._prefix = f"{self._projects}{os.sep}"
        self._settings = Settings(root, _PLACES, (_THRESHOLD, *_BUDGETS))
        # Maps each path to its session, so that a file is opened only once to find its id.
        self._sessions: dict[str, str] = {}
        self.hooks = hooks.GeminiHooks(root)
        self.presence = self._presence = GeminiPresence(self.program)

    @classmethod
    def usual_roots(cls) -> list[Path]:
        return [folder_from(_VARIABLE, "~") / ".gemini"]

    def environment(self) -> Mapping[str, str]:
        return {} if self.root.parent == Path.home() else {_VARIABLE: str(self.root.parent)}

    @classmethod
    def tuning(cls) -> "Tuning":
        from agentgauge.agents.gemini.tuning import GeminiTuning

        return GeminiTuning(cls.usual_roots()[0])

    @classmethod
    def documents(cls, root: Path) -> "Documents":
        from agentgauge.agents.gemini.documents import GeminiDocuments

        return GeminiDocuments(root)

    def folders(self) -> list[Path]:
        return [self._projects]

    def logs(self) -> Iterator[Log]:
        for project in entries(self._projects):
            for path in walk(os.path.join(project.path, "chats"), depth=1):
                yield from self.logs_at(path)

    def logs_at(self, path: str) -> Iterator[Log]:
        if path.startswith(self._prefix) and path.endswith((".jsonl", ".json")):
            match os.path.splitext(path[len(self._prefix) :])[0].split(os.sep):
                case [_, "chats", _] if session := self._session_in(path):
                    yield self.log_of(session, path)
                case [_, "chats", _, subagent]:
                    yield self.log_of(subagent, path)

    def _session_in(self, path: str) -> str | None:
        from agentgauge.agents.gemini import document, log

        read = document.session_in if path.endswith(".json") else log.session_in
        if session := self._sessions.get(path) or read(path):
            self._sessions[path] = session
        return session

    def relate_sessions(self, digests: Mapping[str, Digest], changed: Collection[str]) -> list[str]:
        return self._presence.relate_sessions(digests, changed)

    def window(self, digest: Digest) -> Window:
        return Window(_GEMMA_WINDOW if "gemma-4" in (digest.model or "") else _WINDOW, "table")

    def scale(self, digest: Digest, window: int) -> Scale:
        settings = self._settings.of(digest.project)
        if budget := next((size for name, size in _BUDGETS.items() if settings.get(name)), None):
            from agentgauge.agents.gemini.gauge import OVERHEAD

            # The budget leaves out the system prompt and the tools.
            return Scale(window, budget + OVERHEAD)
        chosen = within(settings.get(_THRESHOLD), 0, float("inf"))
        if chosen and chosen > 1:
            return Scale(window, None, exact=True)
        return Scale(window, int(window * (chosen or _USUAL_THRESHOLD)), exact=bool(chosen))

    @classmethod
    def root_of(cls, log: Path) -> Path | None:
        return log.parents[3] if log.match("tmp/*/chats/*") else None

    def log_of(self, session: str, path: str) -> Log:
        from agentgauge.agents.gemini import document, log

        return (document.Document if path.endswith(".json") else log.Chat)(session, path)
