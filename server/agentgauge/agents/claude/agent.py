"""Finds the sessions in Claude Code's folder."""

import os
import sys
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from agentgauge.agents.base import Agent, ReaderRules, Scale, Window, folder_from
from agentgauge.agents.capabilities.launching import EditorExtension, Launcher
from agentgauge.agents.claude import cowork, hooks, windows
from agentgauge.agents.claude.headless import Print
from agentgauge.agents.claude.log import (
    COMPACTION_CALLS,
    SUBAGENT_PREFIX,
    Transcript,
    log_described_by,
)
from agentgauge.agents.claude.presence import ClaudePresence
from agentgauge.agents.claude.processes import Registry
from agentgauge.agents.claude.settings import SettingsFiles
from agentgauge.agents.log import Log
from agentgauge.model.digest import Digest
from agentgauge.model.events import Topic
from agentgauge.system.files import walk

if TYPE_CHECKING:
    from agentgauge.agents.capabilities.documents import Documents
    from agentgauge.agents.capabilities.tuning import Tuning

_VARIABLE = "CLAUDE_CONFIG_DIR"
_EXTENSION = EditorExtension(
    id="anthropic.claude-code",
    tab_type="claudeVSCodePanel",
    # Its own `sidebar.open` rewrites a setting. Which of these views it uses depends on the editor.
    side_bar_commands=("claudeVSCodeSidebarSecondary.focus", "claudeVSCodeSidebar.focus"),
    open_command="claude-vscode.primaryEditor.open",
    needs_first_folder=True,
)


class Claude(Agent):
    name = "claude"
    label = "Claude"
    program = "claude"
    window_sizes = (windows.SMALL, windows.LARGE)
    unattended_words = ("-p", "--print", "mcp")
    session_variable = "CLAUDE_CODE_SESSION_ID"
    tested_versions = ("2.1.358",)
    reader_rules = ReaderRules(3)
    profile_topics = (Topic.SPEND, Topic.PARTS)
    brief_topics = (Topic.CONVERSATION,)
    state_file_log_field = "transcript_path"
    headless = Print()

    def __init__(self, root: Path) -> None:
        super().__init__(root)
        self._projects = root / "projects"
        self._prefix = f"{self._projects}{os.sep}"
        self._registry = Registry(root / "sessions")
        self._settings = SettingsFiles(root, self.headless.mcp_file(root)[0])
        self._is_cowork = root.name == cowork.FOLDER
        self.hooks = hooks.ClaudeHooks(root, self._is_cowork)
        self.presence = ClaudePresence(self._registry, self._is_cowork)
        self.launcher = Launcher(
            resume_option=None if self._is_cowork else "--resume",
            extension=None if self._is_cowork else _EXTENSION,
        )

    @classmethod
    def usual_roots(cls) -> list[Path]:
        return [folder_from(_VARIABLE, "~/.claude"), *cowork.roots()]

    def environment(self) -> Mapping[str, str]:
        return {} if self.root == Path.home() / ".claude" else {_VARIABLE: str(self.root)}

    @classmethod
    def tuning(cls) -> "Tuning":
        from agentgauge.agents.claude.tuning import ClaudeTuning

        return ClaudeTuning(cls.usual_roots()[0])

    @classmethod
    def documents(cls, root: Path) -> "Documents":
        from agentgauge.agents.claude.documents import ClaudeDocuments

        return ClaudeDocuments(root)

    def folders(self) -> list[Path]:
        if self._is_cowork:
            # Linux would need a watch for each folder of each task.
            return [] if sys.platform == "linux" else [self.root]
        return [self._projects, self._registry.folder]

    def _files(self, depth: int) -> Iterator[str]:
        for folder in cowork.project_folders(self.root) if self._is_cowork else [self._projects]:
            yield from walk(folder, depth, skip="tool-results")

    def _within_projects(self, path: str) -> str | None:
        if self._is_cowork:
            return cowork.within_projects(self.root, path)
        return path[len(self._prefix) :] if path.startswith(self._prefix) else None

    def logs(self) -> Iterator[Log]:
        for path in self._files(depth=5):
            if path.endswith(".jsonl"):
                yield from self.logs_at(path)

    def possible_subagent_logs(self, parent: Log) -> Iterator[Log]:
        for path in walk(os.path.join(parent.path.removesuffix(".jsonl"), "subagents"), depth=3):
            if path.endswith(".jsonl"):
                yield from self.logs_at(path)

    def side_logs(self) -> Iterator[Log]:
        return filter(None, map(self.side_log_at, self._files(depth=4)))

    def side_log_at(self, path: str) -> Log | None:
        is_side_log = path.endswith(COMPACTION_CALLS)
        return Transcript(Path(path).parents[2].name, path) if is_side_log else None

    def logs_at(self, path: str) -> Iterator[Log]:
        path = log_described_by(path)
        if path.endswith(".jsonl") and (rest := self._within_projects(path)):
            *folders, name = rest.removesuffix(".jsonl").split(os.sep)
            if len(folders) == 1 or ("subagents" in folders and name.startswith(SUBAGENT_PREFIX)):
                yield Transcript(name.removeprefix(SUBAGENT_PREFIX), path)

    def refresh(self) -> bool | set[str]:
        if self._is_cowork:
            return False
        sessions = self._registry.refresh()
        return self._settings.refresh() or sessions

    def relate_sessions(self, digests: Mapping[str, Digest], changed: Collection[str]) -> set[str]:
        return self._registry.find_successors(digests)

    def window(self, digest: Digest) -> Window | None:
        return self._sizing(digest).window()

    def scale(self, digest: Digest, window: int) -> Scale:
        return self._sizing(digest).scale(window)

    def _sizing(self, digest: Digest) -> windows.Sizing:
        # This machine's settings do not reach a Cowork task.
        return windows.Sizing(digest, [] if self._is_cowork else self._settings.of(digest.project))

    @classmethod
    def root_of(cls, log: Path) -> Path | None:
        if tasks := next((one for one in log.parents if one.name == cowork.FOLDER), None):
            return tasks
        return log.parents[2] if log.parent.parent.name == "projects" else None

    def log_of(self, session: str, path: str) -> Log:
        return Transcript(session, path)
