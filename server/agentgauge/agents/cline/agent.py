"""Finds the sessions and the older tasks in one of Cline's folders.

Its keys are in the same folder, in `settings/providers.json` and `secrets.json`. Those files are
never opened, although the first can also give a model's window.
"""

import os
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from agentgauge.agents import editors
from agentgauge.agents.base import Agent, ReaderRules, Scale, Window, folder_from
from agentgauge.agents.capabilities.launching import EditorExtension, Launcher
from agentgauge.agents.log import Log
from agentgauge.model.digest import Digest
from agentgauge.system.files import entries

if TYPE_CHECKING:
    from agentgauge.agents.capabilities.documents import Documents
    from agentgauge.agents.cline.presence import ClinePresence
    from agentgauge.agents.cline.tasks.task_list import TaskList

_EXTENSION = "saoudrizwan.claude-dev"
_DATA_VARIABLE, _SESSIONS_VARIABLE = "CLINE_DATA_DIR", "CLINE_SESSION_DATA_DIR"
_MESSAGES, _TASK_FILE = ".messages.json", "ui_messages.json"


class ClineLauncher(Launcher, frozen=True, kw_only=True):
    def resume_arguments(self, session: str) -> list[str] | None:
        """The id of an older task is only a time, and the CLI does not know such tasks."""
        return None if session.isdigit() else super().resume_arguments(session)


class Cline(Agent):
    name = "cline"
    label = "Cline"
    program = "cline"
    unattended_words = ("--cline-hub-daemon", "--acp", "--json", "--zen", "hub", "connect")
    window_sizes = (200_000, 400_000, 1_000_000)
    window_advice = "Give its size under [windows] in config.toml."
    tested_versions = ("3.0.76",)
    # Restoring a checkpoint deletes requests, and a resumed task goes on in a session's files.
    reader_rules = ReaderRules(removes_requests=True, has_several_logs=True)
    launcher = ClineLauncher(
        resume_option="--id",
        prompt_options=("--tui",),
        extension=EditorExtension(
            id=_EXTENSION,
            tab_type="claude-dev.TabPanelProvider",
            side_bar_commands=("claude-dev.SidebarProvider.focus",),
        ),
    )

    def __init__(self, root: Path) -> None:
        super().__init__(root)
        is_moved = os.environ.get(_SESSIONS_VARIABLE) and root == _data_folder()
        self._sessions = folder_from(_SESSIONS_VARIABLE, "") if is_moved else root / "sessions"
        self._tasks = root / "tasks"
        self._session_prefix, self._task_prefix = (f"{one}{os.sep}" for one in self.folders())
        self._presence: ClinePresence | None = None

    @classmethod
    def usual_roots(cls) -> list[Path]:
        return [_data_folder(), *editors.extension_folders(_EXTENSION)]

    def environment(self) -> Mapping[str, str]:
        # The CLI would find no settings in the extension's folder.
        is_usual = self.root == Path.home() / ".cline" / "data" or self.root.name == _EXTENSION
        return {} if is_usual else {_DATA_VARIABLE: str(self.root)}

    @classmethod
    def documents(cls, root: Path) -> "Documents":
        from agentgauge.agents.cline.documents import ClineDocuments

        return ClineDocuments(root)

    def folders(self) -> list[Path]:
        return [self._sessions, self._tasks]

    def logs(self) -> Iterator[Log]:
        for folder in entries(self._sessions):
            yield from self._logs_in(folder.path)
        for folder in entries(self._tasks):
            yield from self.logs_at(os.path.join(folder.path, _TASK_FILE))

    def logs_at(self, path: str) -> Iterator[Log]:
        if path.startswith(self._session_prefix):
            match path[len(self._session_prefix) :].split(os.sep):
                case [session, file] if file.endswith(".json"):
                    yield from self._session_log(session, file)
        elif path.startswith(self._task_prefix):
            match path[len(self._task_prefix) :].split(os.sep):
                case [task, file] if file == _TASK_FILE:
                    from agentgauge.agents.cline.tasks.log import TaskLog

                    yield TaskLog(task, path, self._task_list)

    def possible_subagent_logs(self, parent: Log) -> Iterator[Log]:
        return self._logs_in(os.path.dirname(parent.path))

    def refresh(self) -> bool | set[str]:
        if self._presence is None and os.path.isdir(self._sessions):
            from agentgauge.agents.cline.presence import ClinePresence

            self.presence = self._presence = ClinePresence(str(self._sessions))
        return self._presence.refresh() if self._presence else False

    def window(self, digest: Digest) -> Window | None:
        from agentgauge.agents.cline import windows

        return windows.assumed_for(digest)

    def scale(self, digest: Digest, window: int) -> Scale:
        from agentgauge.agents.cline import windows

        return Scale(window, windows.compaction_point(digest, window))

    @cached_property
    def _task_list(self) -> "TaskList":
        from agentgauge.agents.cline.tasks.task_list import TaskList

        return TaskList(self.root / "state" / "taskHistory.json")

    def _logs_in(self, folder: str) -> Iterator[Log]:
        for file in entries(folder):
            if file.name.endswith(_MESSAGES):
                yield from self.logs_at(file.path)

    def _session_log(self, session: str, file: str) -> Iterator[Log]:
        from agentgauge.agents.cline.log import SessionLog

        folder = self._session_prefix + session + os.sep
        if file in (f"{session}.json", session + _MESSAGES, f"{session}.compaction.json"):
            yield SessionLog(session, folder + session + _MESSAGES)
        elif file.endswith(_MESSAGES):
            # Cline puts the parent's id before this one, which would make a short id ambiguous.
            yield SessionLog(file.removesuffix(_MESSAGES), folder + file, session)


def _data_folder() -> Path:
    return folder_from(_DATA_VARIABLE, str(folder_from("CLINE_DIR", "~/.cline") / "data"))
