"""Finds the chats in one editor's user folder."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from agentgauge.agents import editors
from agentgauge.agents.base import Agent, ReaderRules, Scale
from agentgauge.agents.capabilities.shared_hook_folder import SharedFolderHooks
from agentgauge.agents.copilot_chat.log import ChatLog
from agentgauge.agents.log import Log
from agentgauge.model import path_spellings
from agentgauge.model.digest import Digest
from agentgauge.system.files import entries

if TYPE_CHECKING:
    from agentgauge.agents.capabilities.documents import Documents

_CHATS = "chatSessions"
# Copilot summarises once a prompt outgrows this share of the model's input limit.
_BUDGET = 0.85


class CopilotChat(Agent):
    name = "copilot-chat"
    label = "Copilot Chat"
    # It has no executable. With the editor's here, `code` in a terminal would count as the agent.
    program = "copilot-chat"
    reader_rules = ReaderRules(removes_requests=True, has_several_logs=True)
    delay_note = "the editor saves a chat about once a minute"
    has_partial_spend = True
    hooks = SharedFolderHooks()

    def __init__(self, root: Path) -> None:
        super().__init__(root)
        self._workspaces = os.path.join(root, "workspaceStorage")
        self._without_workspace = os.path.join(root, "globalStorage", "emptyWindowChatSessions")
        self._own_chats = self._chats_of_own_window()

    @classmethod
    def usual_roots(cls) -> list[Path]:
        return editors.user_folders() or [editors.default_user_folder()]

    @classmethod
    def documents(cls, root: Path) -> "Documents":
        from agentgauge.agents.copilot_chat.documents import CopilotChatDocuments

        return CopilotChatDocuments(root)

    def is_found(self) -> bool:
        """The editor's folder is there for people who never chat, too."""
        return next(self.logs(), None) is not None

    def folders(self) -> list[Path]:
        """Watches no tree, because every extension writes to the storage of every workspace."""
        return []

    def flat_folders(self) -> list[Path]:
        """Watches the chats of the window that we serve. A rescan finds the new ones of others."""
        return [Path(self._own_chats)] if self._own_chats else []

    def logs(self) -> Iterator[Log]:
        folders = (os.path.join(entry.path, _CHATS) for entry in entries(self._workspaces))
        for folder in (*folders, self._without_workspace):
            files = {entry.name: entry.path for entry in entries(folder)}
            for name, path in files.items():
                session, _, ending = name.rpartition(".")
                if ending == "jsonl" or (ending == "json" and f"{session}.jsonl" not in files):
                    yield ChatLog(session, path)

    def logs_at(self, path: str) -> Iterator[Log]:
        if path.startswith(str(self.root)) and path.endswith((".jsonl", ".json")):
            folder, name = os.path.split(path)
            storage, last = os.path.split(folder)
            in_workspace = last == _CHATS and os.path.dirname(storage) == self._workspaces
            if in_workspace or folder == self._without_workspace:
                yield ChatLog(name.rpartition(".")[0], path)

    def possible_subagent_logs(self, parent: Log) -> tuple[Log, ...]:
        return ()

    def scale(self, digest: Digest, window: int) -> Scale:
        limit = min(window, digest.input_limit or 0)
        return Scale(window, int(limit * _BUDGET) or None)

    def editor_resource(self, log: Log) -> str | None:
        """A window can load only the chats of its own workspace."""
        from base64 import urlsafe_b64encode

        if not path_spellings.same(os.path.dirname(log.path), self._own_chats):
            return None
        encoded = urlsafe_b64encode(log.session.encode("utf-8", "replace")).decode().rstrip("=")
        return f"vscode-chat-session://local/{encoded}"

    def _chats_of_own_window(self) -> str | None:
        if not path_spellings.same(editors.own_user_folder(), str(self.root)):
            return None
        workspace = editors.own_workspace()
        return (
            os.path.join(self._workspaces, workspace, _CHATS)
            if workspace
            else self._without_workspace
        )
