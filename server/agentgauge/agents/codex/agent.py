"""Finds the sessions in Codex's folder."""

import json
import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from agentgauge.agents.base import Agent, ReaderRules, Scale, Window, folder_from, rounded_percent
from agentgauge.agents.capabilities.launching import EditorExtension, Launcher
from agentgauge.agents.codex import config, hooks
from agentgauge.agents.codex.headless import Exec
from agentgauge.agents.codex.log import Rollout
from agentgauge.agents.log import Log
from agentgauge.model.digest import Digest
from agentgauge.model.events import Topic
from agentgauge.model.text import headline
from agentgauge.system.files import SideFile, walk

if TYPE_CHECKING:
    from agentgauge.agents.capabilities.documents import Documents
    from agentgauge.agents.capabilities.tuning import Tuning
    from agentgauge.agents.codex.running.clients import Clients
    from agentgauge.agents.codex.running.locks import WriterLocks
    from agentgauge.agents.codex.running.presence import CodexPresence

_VARIABLE = "CODEX_HOME"
_EXTENSION = EditorExtension(
    id="openai.chatgpt",
    tab_type="chatgpt.conversationEditor",
    side_bar_commands=("chatgpt.openSidebar",),
    route="/local/",
)
# Codex leaves its own instructions out of both sides of the percentage.
_BASELINE = 12_000
_USUAL_WINDOW = 258_400


class Codex(Agent):
    name = "codex"
    label = "Codex"
    program = "codex"
    unattended_words = ("app-server", "exec", "mcp-server")
    session_variable = "CODEX_THREAD_ID"
    tested_versions = ("0.177.3",)
    reader_rules = ReaderRules(3, has_several_logs=True)
    profile_topics = (Topic.SPEND, Topic.PARTS)
    logs_limits = True
    state_file_log_field = "rollout_path"
    launcher = Launcher(resume_option="resume", extension=_EXTENSION)
    headless = Exec()

    def __init__(self, root: Path) -> None:
        super().__init__(root)
        self._stores = [root / "sessions", root / "archived_sessions"]
        self._prefixes = tuple(f"{store}{os.sep}" for store in self._stores)
        self._names = SideFile(root / "session_index.jsonl", _parse_names)
        self._config = config.Config(root)
        # The arguments of each open session's client, by the session's folder and start.
        self._arguments: dict[tuple[str | None, float | None], list[str]] = {}
        self.hooks = hooks.CodexHooks(root)

    # These three are made on first use, since a report of spend does not ask what is running.

    @cached_property
    def _locks(self) -> "WriterLocks":
        from agentgauge.agents.codex.running.locks import WriterLocks

        return WriterLocks(self.root / "thread-writer-locks")

    @cached_property
    def _clients(self) -> "Clients":
        from agentgauge.agents.codex.running.clients import Clients

        return Clients(self.root, self._locks)

    @cached_property
    def presence(self) -> "CodexPresence":  # type: ignore[override]
        from agentgauge.agents.codex.running.presence import CodexPresence

        return CodexPresence(self._locks, self._clients, self._names)

    @classmethod
    def usual_roots(cls) -> list[Path]:
        return [folder_from(_VARIABLE, "~/.codex")]

    def environment(self) -> Mapping[str, str]:
        return {} if self.root == Path.home() / ".codex" else {_VARIABLE: str(self.root)}

    @classmethod
    def tuning(cls) -> "Tuning":
        from agentgauge.agents.codex.tuning import CodexTuning

        return CodexTuning(cls.usual_roots()[0])

    @classmethod
    def documents(cls, root: Path) -> "Documents":
        from agentgauge.agents.codex.documents import CodexDocuments

        return CodexDocuments(root)

    def folders(self) -> list[Path]:
        return [*self._stores, self._locks.folder, self._clients.markers]

    def logs(self) -> Iterator[Rollout]:
        for store in self._stores:
            for path in walk(store, depth=3):
                yield from self.logs_at(path)

    def logs_at(self, path: str) -> Iterator[Rollout]:
        if path.startswith(self._prefixes) and (log := Rollout.at(path, self._find)):
            yield log

    def _find(self, rollout_id: str) -> Rollout | None:
        return max(
            (log for log in self.logs() if log.id == rollout_id), key=Rollout.rank, default=None
        )

    def refresh(self) -> bool | set[str]:
        names = self._names.value or {}
        locks, renamed, resized = (
            self._locks.refresh(),
            self._names.refresh(),
            self._config.refresh(),
        )
        threads = self._clients.refresh()
        if renamed:
            threads |= {thread for thread, _ in names.items() ^ (self._names.value or {}).items()}
        return resized or (locks or threads if isinstance(locks, bool) else locks | threads)

    def relate_sessions(self, digests: Mapping[str, Digest], changed: Collection[str]) -> set[str]:
        for thread in self._locks.unheld() & digests.keys():
            self._locks.note_use(thread, digests[thread].updated_at or 0)
        if all(thread in digests and digests[thread].parent for thread in changed):
            return set()
        relinked = self._clients.match(digests)
        self._arguments = {
            (digests[thread].project, digests[thread].started_at): self._clients.arguments(thread)
            for thread in self._clients.links.keys() & digests.keys()
        }
        return relinked

    def window(self, digest: Digest) -> Window:
        if digest.window:
            return Window(digest.window, "agent")
        size = config.window_by(self._settings(digest))
        return Window(size, "agent-config") if size else Window(_USUAL_WINDOW, "table")

    def scale(self, digest: Digest, window: int) -> Scale:
        return config.scale_by(self._settings(digest), window)

    def _settings(self, digest: Digest) -> config.Layer:
        arguments = self._arguments.get((digest.project, digest.started_at), [])
        return self._config.settings(digest.project, arguments)

    @classmethod
    def root_of(cls, log: Path) -> Path | None:
        return log.parents[4] if log.parts[-5:-4] == ("sessions",) else None

    def log_of(self, session: str, path: str) -> Log:
        return Rollout(session, session, path, self._find)

    @classmethod
    def percent(cls, tokens: int, of: int) -> int:
        """Rounds the percentage left, as Codex does, so half a percent used rounds down."""
        room = of - _BASELINE
        if room <= 0:
            return 100
        return 100 - rounded_percent(max(0, room - max(0, tokens - _BASELINE)), room)

    @classmethod
    def percent_text(cls, percent: int) -> str:
        return f"{100 - percent}% left"


def _parse_names(text: str) -> dict[str, str]:
    names = {}
    for line in text.split("\n"):
        with suppress(ValueError):
            match json.loads(line):
                case {"id": str(thread), "thread_name": str(name)}:
                    names[thread] = headline(name)
    return names
