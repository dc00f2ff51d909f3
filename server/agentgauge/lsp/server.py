"""Holds the server's state for one editor window: its view, and what has been sent to it."""

import asyncio
import os
import re
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, get_args

import msgspec
from lsprotocol import types
from pygls import uris
from pygls.exceptions import JsonRpcInvalidParams
from pygls.lsp.server import LanguageServer
from pygls.protocol import JsonRPCNotification, JsonRPCRequestMessage, default_converter

from agentgauge import __version__
from agentgauge.agents import editors
from agentgauge.live.alerts import Kind
from agentgauge.live.observer import Observer
from agentgauge.live.services import LiveServices
from agentgauge.live.view import View
from agentgauge.live.windows import Announcer, Window
from agentgauge.lsp.conflicts import ConflictMarks
from agentgauge.lsp.deltas import delta_between
from agentgauge.lsp.diagnostics import DiagnosticPublisher
from agentgauge.lsp.documents.registration import Registration
from agentgauge.lsp.outlet import EditorOutlet
from agentgauge.lsp.tree import TreeSender
from agentgauge.model.session import ProjectWait, Session, Snapshot
from agentgauge.sessions.scope import Scope
from agentgauge.setup import task_markers

if TYPE_CHECKING:
    from agentgauge.dashboard.pages import Dashboard
    from agentgauge.lsp.documents.service import DocumentService
    from agentgauge.pet.card import Card

T = TypeVar("T")

# These editors do not run tasks.json. They are listed because VS Code's forks have too many names
# to list.
_EDITORS_WITHOUT_TASKS = re.compile(
    r"vim|emacs|eglot|helix|kak|sublime|zed|kate|jetbrains", re.IGNORECASE
)


class GaugeServer(LanguageServer, Observer):
    def __init__(self) -> None:
        # Instruction files are small, and pygls applies an edit wrongly after a form feed.
        whole_texts = types.TextDocumentSyncKind.Full
        super().__init__("agentgauge", __version__, whole_texts, converter_factory=plain_converter)
        self.view = View(None)
        self.announcer = Announcer()
        outlet = EditorOutlet(self.view, self.announcer, lambda alert: self._notify("alert", alert))
        self.services = LiveServices(self, self.view.terminals, self._warn, outlet)
        self.follower, self.scheduler = self.services.follower, self.services.scheduler
        self.conflicts = self.services.conflicts
        self.dashboard: Dashboard | None = None
        self.documents: DocumentService | None = None
        self.registration = Registration(self)
        self.diagnostics = DiagnosticPublisher(self.text_document_publish_diagnostics)
        self._conflict_marks = ConflictMarks(self.conflicts, self.diagnostics)
        self.tree = TreeSender(lambda delta: self._notify("treeChanged", delta))
        self._following: asyncio.Future[Any] | None = None
        self._sent: Snapshot | None = None
        self.sends_deltas = self._shows_pet = False
        # The last page was made from these. It is None once the client has been told of a change.
        self._page_sources: tuple[list[Session], tuple[ProjectWait, ...]] | None = None
        self._runs_tasks = True
        self._focused_at = time.time()
        # This maps each workspace folder's real path to the last seen status of its monitor task.
        self._folders: dict[Path, task_markers.Status | None] = {}

    def read_client_options(self, client: types.ClientInfo | None, options: object) -> None:
        self.sends_deltas = isinstance(options, dict) and options.get("sessionDeltas") is True
        self.registration.is_wanted = (
            isinstance(options, dict) and options.get("registerDocuments") is True
        )
        self._shows_pet = isinstance(options, dict) and options.get("petView") is True
        self._runs_tasks = not (client and _EDITORS_WITHOUT_TASKS.search(client.name))

    def start_following(self) -> None:
        self.set_scope(self.workspace.root_uri)
        editors.remember_own_window(next(iter(self._folders), None))
        if self._following is None:
            self._following = asyncio.create_task(self.services.run())

    def stop_following(self) -> None:
        if self._following:
            self._following.cancel()
        if self.documents:
            self.documents.stop()
        self.services.stop()
        self.tree.follow("none")
        self.announcer.withdraw()

    def push(self) -> Snapshot:
        """Catches up with the disk, and tells the client what has changed."""
        return self._push(self.services.refresh())

    def current_snapshot(self) -> Any:
        return msgspec.to_builtins(self.push())

    @property
    def workspace_folders(self) -> list[Path]:
        return list(self._folders)

    def sessions_for_page(self) -> list[Session]:
        """Returns every project's sessions. The client is told once when they are out of date."""
        self._page_sources = None
        sessions = self.services.refresh()
        self._page_sources = sessions, self.follower.project_waits
        return sessions

    def set_scope(self, root_uri: str | None = None) -> None:
        # The dictionary's keys are not used, because pygls has unquoted them, which breaks a folder
        # named "C# app".
        given = [folder.uri for folder in self.workspace.folders.values()] or [root_uri]
        paths = [uris.to_fs_path(uri) for uri in given if uri]
        folders = [Path(os.path.realpath(path)) for path in paths if path]
        self.view.scope = Scope(folders) if folders else None
        self._folders = {folder: task_markers.status_of(folder) for folder in folders}
        self._conflict_marks.set_folders(given)
        self.tree.set_folders(folders)
        self._announce()

    def set_focused(self, focused: bool) -> None:
        if focused:
            self._focused_at = time.time()
        self.view.focused, self.view.reports_focus = focused, True

    def note_view_change(self) -> None:
        self._announce()
        self.services.alerts.retry_held()

    def _announce(self) -> None:
        window = Window(
            pid=os.getpid(),
            folders=tuple(map(str, self._folders)),
            runs_tasks=self._runs_tasks,
            focused=self.view.focused,
            focused_at=self._focused_at,
            active_pid=self.view.active_pid,
            reports_focus=self.view.reports_focus,
            kinds=get_args(Kind),
        )
        self.announcer.announce(window)

    def on_check(self) -> None:
        """Renews the window's file, and looks for a newly started agent or a new monitor task."""
        self._announce()
        # This waits for the first check, so that it does not delay the first gauge.
        self.registration.ask_for_documents()
        if self.documents:
            self.documents.check_settings()
        if self.view.active_pid is not None:
            # An agent can start in that terminal with no change to any session.
            self._push(self.services.sessions())
        for folder, before in self._folders.items():
            # Only a hook writes a task, and only while some session is listed.
            if before in (None, "skipped") and self.follower.sessions:
                self._folders[folder] = status = task_markers.status_of(folder)
                if status == "provided":
                    self._notify("taskAdded", {"folder": str(folder)})

    def on_history_changed(self) -> None:
        if self.documents:
            self.documents.on_history_changed()

    def on_pet_changed(self, card: "Card | None") -> None:
        if self._shows_pet:
            from agentgauge.dashboard.pet_view import side_bar_page
            from agentgauge.pet.view_message import PetView

            self._notify("petChanged", PetView(html=side_bar_page(card) if card else None))
        if self._page_sources is not None:
            self._page_sources = None
            self._notify("pageChanged", {})

    def on_sessions_changed(self, sessions: list[Session]) -> None:
        self._push(sessions)
        self._conflict_marks.publish_if_changed()

    def _push(self, sessions: list[Session]) -> Snapshot:
        """Sends this window's snapshot, if it differs from the last."""
        snapshot = self.services.snapshot(self.view, sessions)
        if self._following and snapshot != self._sent:
            if self.sends_deltas:
                self._notify("sessionsDelta", delta_between(self._sent, snapshot))
            else:
                self._notify("sessionsChanged", snapshot)
            self._sent = snapshot
        waits = self.follower.project_waits
        self.tree.update(sessions, snapshot.view.pinned, waits)
        if self._page_sources is not None and (sessions, waits) != self._page_sources:
            self._page_sources = None
            self._notify("pageChanged", {})
        return snapshot

    def _notify(self, method: str, params: object) -> None:
        self.protocol.notify(f"agentgauge/{method}", msgspec.to_builtins(params))

    def _warn(self, message: str) -> None:
        self.window_show_message(types.ShowMessageParams(types.MessageType.Warning, message))


def parse_params(params: object, shape: type[T]) -> T:
    try:
        return msgspec.convert(params, shape)
    except msgspec.ValidationError as error:
        raise JsonRpcInvalidParams(str(error)) from None


def plain_converter() -> Any:
    """Gives our own methods plain dicts. By default pygls drops keys and needs `params`."""
    converter = default_converter()  # type: ignore[no-untyped-call]
    for message in (JsonRPCRequestMessage, JsonRPCNotification):
        converter.register_structure_hook(message, lambda data, t: t(**{"params": None, **data}))
    return converter
