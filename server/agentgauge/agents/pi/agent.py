"""Finds the sessions in pi's folder."""

import os
import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from agentgauge.agents.base import Agent, Scale, folder_from
from agentgauge.agents.capabilities.launching import Launcher
from agentgauge.agents.capabilities.signalled_presence import SignalledPresence
from agentgauge.agents.log import Log
from agentgauge.agents.pi.hooks import PiHooks
from agentgauge.agents.pi.log import SessionFile
from agentgauge.model.digest import Digest
from agentgauge.model.events import Topic
from agentgauge.system.files import walk

if TYPE_CHECKING:
    from agentgauge.agents.capabilities.documents import Documents
    from agentgauge.agents.capabilities.tuning import Tuning
    from agentgauge.agents.pi.settings import Settings

_VARIABLE, _SESSIONS_VARIABLE = "PI_CODING_AGENT_DIR", "PI_CODING_AGENT_SESSION_DIR"
_FILE_NAME = r"\d{4}-\d\d-\d\dT[\d-]+Z_(.+)\.jsonl"


class Pi(Agent):
    name = "pi"
    label = "pi"
    program = "pi"
    unattended_words = ("-p", "--print", "json", "rpc")
    session_variable = "PI_SESSION_ID"
    window_advice = "Run `agentgauge install pi` and /reload, or set [windows] in config.toml."
    tested_versions = ("1.10.0",)
    profile_topics = (Topic.SPEND, Topic.PARTS)
    brief_topics = (Topic.CONVERSATION,)
    launcher = Launcher(resume_option="--session")
    presence: SignalledPresence

    def __init__(self, root: Path) -> None:
        super().__init__(root)
        self._sessions = root / "sessions"
        self.hooks = PiHooks(root)
        self.presence = SignalledPresence()
        # pi puts every project's logs directly in a folder that the user has chosen.
        is_chosen = os.environ.get(_SESSIONS_VARIABLE) and root in self.usual_roots()
        self._from_variable = folder_from(_SESSIONS_VARIABLE, "") if is_chosen else None

    @cached_property
    def _chosen(self) -> Path | None:
        """Gives the folder that the user has chosen for logs. Each listing looks it up again."""
        return self._find_chosen()

    def _find_chosen(self) -> Path | None:
        if self._from_variable or not os.access(self.root, os.F_OK):
            return self._from_variable
        return self._settings.sessions_folder()

    @cached_property
    def _settings(self) -> "Settings":
        from agentgauge.agents.pi.settings import Settings

        return Settings(self.root)

    @classmethod
    def usual_roots(cls) -> list[Path]:
        return [folder_from(_VARIABLE, "~/.pi/agent")]

    def environment(self) -> Mapping[str, str]:
        moved = {} if self.root == Path.home() / ".pi/agent" else {_VARIABLE: str(self.root)}
        chosen = self._from_variable
        return moved | ({_SESSIONS_VARIABLE: str(chosen)} if chosen else {})

    @classmethod
    def documents(cls, root: Path) -> "Documents":
        from agentgauge.agents.pi.documents import PiDocuments

        return PiDocuments(root)

    @classmethod
    def tuning(cls) -> "Tuning":
        from agentgauge.agents.pi.tuning import PiTuning

        return PiTuning(cls.usual_roots()[0])

    def folders(self) -> list[Path]:
        return [self._sessions]

    def flat_folders(self) -> list[Path]:
        return [self._chosen] if self._chosen else []

    def logs(self) -> Iterator[Log]:
        if not os.access(self.root, os.F_OK):
            return
        self._chosen = self._find_chosen()
        chosen = walk(self._chosen, depth=0) if self._chosen else ()
        for path in dict.fromkeys([*walk(self._sessions, depth=1), *chosen]):
            yield from self.logs_at(path)

    def logs_at(self, path: str) -> list[Log]:
        folder, name = os.path.split(path)
        is_usual = str(self._sessions) in (folder, os.path.dirname(folder))
        is_ours = is_usual or (self._chosen and folder == str(self._chosen))
        named = re.fullmatch(_FILE_NAME, name) if is_ours else None
        return [SessionFile(named[1], path)] if named else []

    @classmethod
    def root_of(cls, log: Path) -> Path | None:
        return log.parents[2] if log.match("sessions/--*--/*") else None

    def log_of(self, session: str, path: str) -> Log | None:
        return SessionFile(session, path) if path.endswith(".jsonl") else None

    def refresh(self) -> set[str]:
        return self.presence.refresh()

    def scale(self, digest: Digest, window: int) -> Scale:
        return self._settings.scale(digest.project, digest.requested_model, window)
