"""Finds the sessions in Copilot CLI's folder."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from agentgauge.agents.base import Agent, ReaderRules, Scale, Window, folder_from
from agentgauge.agents.capabilities.launching import Launcher
from agentgauge.agents.capabilities.shared_hook_folder import SharedFolderHooks
from agentgauge.agents.copilot import LOG_NAME
from agentgauge.agents.log import Log
from agentgauge.model.digest import Digest
from agentgauge.model.events import Topic
from agentgauge.system.files import entries

if TYPE_CHECKING:
    from agentgauge.agents.capabilities.documents import Documents
    from agentgauge.agents.capabilities.tuning import Tuning
    from agentgauge.agents.copilot.open_sessions import OpenSessions

_VARIABLE = "COPILOT_HOME"
# Older clients do not log the limit. The client assumes this one for a model that it does not know.
_USUAL_WINDOW = 128_000
_COMPACTION_PERCENT = 80
# Each watch costs a thread. The logs of any further sessions are still checked by their size.
_MOST_WATCHED = 8


class Copilot(Agent):
    name = "copilot"
    label = "Copilot"
    program = "copilot"
    unattended_words = ("-p", "--prompt", "--acp", "--headless", "--server")
    session_variable = "COPILOT_AGENT_SESSION_ID"
    window_sizes = (_USUAL_WINDOW, 200_000, 272_000, 1_000_000)
    tested_versions = ("1.0.102",)
    reader_rules = ReaderRules(removes_requests=True)
    profile_topics = (Topic.SPEND, Topic.PARTS)
    launcher = Launcher(resume_option="--resume", prompt_options=("--interactive",))
    hooks = SharedFolderHooks()

    def __init__(self, root: Path) -> None:
        super().__init__(root)
        self._folder = root / "session-state"
        self._prefix = f"{self._folder}{os.sep}"
        self._sessions: OpenSessions | None = None

    def _start_presence(self) -> None:
        """This waits for the first session, so that a client that is absent costs no imports."""
        if self._sessions is None and os.access(self._folder, os.F_OK):
            from agentgauge.agents.copilot.open_sessions import OpenSessions
            from agentgauge.agents.copilot.presence import CopilotPresence

            self._sessions = OpenSessions(self.root)
            self.presence = CopilotPresence(self._sessions)

    @classmethod
    def usual_roots(cls) -> list[Path]:
        return [folder_from(_VARIABLE, "~/.copilot")]

    def environment(self) -> Mapping[str, str]:
        return {} if self.root == Path.home() / ".copilot" else {_VARIABLE: str(self.root)}

    def folders(self) -> list[Path]:
        """Every session has several subfolders, so only those that are open are watched."""
        return []

    def flat_folders(self) -> list[Path]:
        opened = self._sessions.open if self._sessions else {}
        newest = sorted(opened, key=lambda name: opened[name].opened_at or 0)[-_MOST_WATCHED:]
        return [self._folder, *(self._folder / name for name in newest)]

    def logs(self) -> Iterator[Log]:
        for folder in entries(self._folder):
            yield self._log(folder.name, os.path.join(folder.path, LOG_NAME))

    def logs_at(self, path: str) -> Iterator[Log]:
        if path.startswith(self._prefix):
            session, _, name = path[len(self._prefix) :].partition(os.sep)
            if name == LOG_NAME:
                yield self._log(session, path)

    def _log(self, session: str, path: str) -> Log:
        from agentgauge.agents.copilot.log import EventLog

        # Whoever has a log may ask for its presence next.
        self._start_presence()
        return EventLog(session, path)

    def possible_subagent_logs(self, parent: Log) -> tuple[()]:
        return ()

    def refresh(self) -> bool | set[str]:
        self._start_presence()
        return self._sessions.refresh() if self._sessions else False

    def window(self, digest: Digest) -> Window:
        return super().window(digest) or Window(_USUAL_WINDOW, "table")

    def scale(self, digest: Digest, window: int) -> Scale:
        return Scale(window, window * _COMPACTION_PERCENT // 100)

    @classmethod
    def documents(cls, root: Path) -> "Documents":
        from agentgauge.agents.copilot.documents import CopilotDocuments

        return CopilotDocuments(root)

    @classmethod
    def tuning(cls) -> "Tuning":
        from agentgauge.agents.copilot.tuning import CopilotTuning

        return CopilotTuning(cls.usual_roots()[0])
