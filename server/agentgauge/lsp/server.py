"""Carries snapshots to an editor, and the editor's view and settings back."""

import asyncio
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from lsprotocol import types
from msgspec import UNSET, Struct, UnsetType
from pygls import uris
from pygls.exceptions import JsonRpcInvalidParams
from pygls.lsp.server import LanguageServer
from pygls.protocol import JsonRPCNotification, JsonRPCRequestMessage, default_converter

from agentgauge import __version__
from agentgauge.live import destinations
from agentgauge.live.follower import Follower
from agentgauge.live.scope import Scope
from agentgauge.live.view import View
from agentgauge.model.session import Session, Snapshot

T = TypeVar("T")


class ViewChange(Struct, rename="camel"):
    pinned: str | UnsetType | None = UNSET
    all_projects: bool | UnsetType = UNSET
    active_pid: int | UnsetType | None = UNSET
    focused: bool | UnsetType = UNSET


class LocateArguments(Struct):
    session: str
    terminals: list[int] = []


class GaugeServer(LanguageServer):
    def __init__(self) -> None:
        super().__init__("agentgauge", __version__, converter_factory=plain_converter)
        self.view = View(None)
        self.follower = Follower(self.push, self.warn)
        self.following: asyncio.Task[None] | None = None
        self._sent: Snapshot | None = None

    def push(self, sessions: list[Session]) -> Snapshot:
        """Sends this window's snapshot, if it differs from the last."""
        snapshot = self.view.snapshot(sessions)
        if self.following and snapshot != self._sent:
            self._sent = snapshot
            self.protocol.notify("agentgauge/sessionsChanged", msgspec.to_builtins(snapshot))
        return snapshot

    def current(self) -> Any:
        return msgspec.to_builtins(self.push(self.follower.refresh()))

    def warn(self, message: str) -> None:
        self.window_show_message(types.ShowMessageParams(types.MessageType.Warning, message))

    def set_scope(self, root_uri: str | None = None) -> None:
        # Not the keys: pygls has unquoted those, which loses a folder named "C# app".
        given = [folder.uri for folder in self.workspace.folders.values()] or [root_uri]
        folders = [Path(path) for uri in given if uri and (path := uris.to_fs_path(uri))]
        self.view.scope = Scope(folders) if folders else None


def create_server() -> GaugeServer:
    server = GaugeServer()
    server.feature(types.INITIALIZED)(_initialized)
    server.feature(types.SHUTDOWN)(_shutdown)
    server.feature(types.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS)(_folders_changed)
    server.feature(types.WORKSPACE_DID_CHANGE_CONFIGURATION)(_configuration_changed)
    server.feature("agentgauge/sessions")(_sessions)
    server.feature("agentgauge/setView")(_set_view)
    server.command("agentgauge.locate")(_locate)
    return server


def _initialized(ls: GaugeServer, params: types.InitializedParams) -> None:
    ls.set_scope(ls.workspace.root_uri)
    ls.following = ls.following or asyncio.get_running_loop().create_task(ls.follower.run())


def _shutdown(ls: GaugeServer, params: None) -> None:
    if ls.following:
        ls.following.cancel()


def _folders_changed(ls: GaugeServer, params: types.DidChangeWorkspaceFoldersParams) -> None:
    ls.set_scope()
    ls.current()


def _configuration_changed(ls: GaugeServer, params: types.DidChangeConfigurationParams) -> None:
    if isinstance(params.settings, dict):
        ls.follower.override(params.settings.get("agentgauge"))


def _sessions(ls: GaugeServer, params: object) -> Any:
    return ls.current()


def _set_view(ls: GaugeServer, params: object) -> Any:
    change = _checked(params or {}, ViewChange)
    if change.pinned is not UNSET:
        ls.view.pin(change.pinned)
    for name in ("all_projects", "active_pid", "focused"):
        if (value := getattr(change, name)) is not UNSET:
            setattr(ls.view, name, value)
    return ls.current()


def _locate(ls: GaugeServer, *arguments: Any) -> Any:
    wanted = _checked(arguments[0] if arguments else None, LocateArguments)
    session = destinations.root_of(wanted.session, ls.follower.refresh())
    if session is None:
        gone = destinations.Destination(
            kind="elsewhere", message="That session is no longer listed."
        )
        return msgspec.to_builtins(gone)
    agent = ls.follower.agent_of(session.id)
    in_window = ls.view.scope is None or ls.view.scope.holds(session.project)
    found = destinations.locate(session, agent, ls.view.terminals, wanted.terminals, in_window)
    return msgspec.to_builtins(found)


def _checked(params: object, shape: type[T]) -> T:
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
