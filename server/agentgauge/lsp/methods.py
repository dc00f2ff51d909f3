"""Registers the methods that the server answers, and handles the simple ones."""

import time
from typing import Any

import msgspec
from lsprotocol import types
from msgspec import UNSET, Struct, UnsetType

from agentgauge.lsp import changed_files, commands, handoffs, search
from agentgauge.lsp.documents import methods as document_methods
from agentgauge.lsp.server import GaugeServer, parse_params
from agentgauge.lsp.tree import TreeRequest


class ViewChange(Struct, rename="camel"):
    pinned: str | UnsetType | None = UNSET
    all_projects: bool | UnsetType = UNSET
    active_pid: int | UnsetType | None = UNSET
    focused: bool | UnsetType = UNSET
    editing: bool = False


def serve() -> None:
    server = GaugeServer()
    server.feature(types.INITIALIZE)(_initialize)
    server.feature(types.INITIALIZED)(_initialized)
    server.feature(types.SHUTDOWN)(_shutdown)
    server.feature(types.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS)(_folders_changed)
    server.feature(types.WORKSPACE_DID_CHANGE_CONFIGURATION)(_configuration_changed)
    server.feature("agentgauge/sessions")(_sessions)
    server.feature("agentgauge/setView")(_set_view)
    server.feature("agentgauge/followTree")(_follow_tree)
    server.feature("agentgauge/page")(_page)
    server.feature("agentgauge/search")(search.search)
    server.feature("agentgauge/brief")(handoffs.brief)
    server.feature("agentgauge/changedFiles")(changed_files.changed_files)
    server.feature("agentgauge/originalFile")(changed_files.original_file)
    server.command("agentgauge.handOff")(handoffs.hand_off)
    server.command("agentgauge.addFolder")(commands.add_folder)
    server.command("agentgauge.removeFolder")(commands.remove_folder)
    server.command("agentgauge.setPet")(commands.set_pet)
    server.command("agentgauge.review")(commands.review)
    server.command("agentgauge.projectAction")(commands.project_action)
    server.command("agentgauge.locate")(commands.locate)
    server.command("agentgauge.hookStatus")(commands.hook_status)
    server.command("agentgauge.addHooks")(commands.install_hooks)
    server.command("agentgauge.removeHooks")(commands.uninstall_hooks)
    document_methods.add_to(server)
    try:
        server.start_io()
    finally:
        server.announcer.withdraw()


def _initialize(ls: GaugeServer, params: types.InitializeParams) -> None:
    ls.read_client_options(params.client_info, params.initialization_options)


def _initialized(ls: GaugeServer, params: types.InitializedParams) -> None:
    ls.start_following()
    search.refresh_old_index()


def _shutdown(ls: GaugeServer, params: None) -> None:
    ls.stop_following()


def _folders_changed(ls: GaugeServer, params: types.DidChangeWorkspaceFoldersParams) -> None:
    ls.set_scope()
    ls.push()
    if ls.documents:
        ls.documents.check_everything()


def _configuration_changed(ls: GaugeServer, params: types.DidChangeConfigurationParams) -> None:
    if isinstance(params.settings, dict):
        ls.follower.override(params.settings.get("agentgauge"))
        ls.conflicts.check_settings()
        if ls.documents:
            ls.documents.check_settings()


def _sessions(ls: GaugeServer, params: object) -> Any:
    return ls.current_snapshot()


def _follow_tree(ls: GaugeServer, params: object) -> None:
    ls.tree.follow(parse_params(params or {}, TreeRequest).detail)
    ls.push()


async def _page(ls: GaugeServer, params: object) -> Any:
    from agentgauge.dashboard.pages import Dashboard, PageAddress

    address = parse_params(params or {}, PageAddress)
    ls.dashboard = ls.dashboard or Dashboard(ls.scheduler, ls.services.limits, "editor")
    sessions = ls.sessions_for_page()
    page = await ls.dashboard.page(address, sessions, ls.follower.settings, ls.workspace_folders)
    return msgspec.to_builtins(page)


def _set_view(ls: GaugeServer, params: object) -> Any:
    change, view = parse_params(params or {}, ViewChange), ls.view
    if change.pinned is not UNSET:
        view.pin(change.pinned)
    if change.all_projects is not UNSET:
        view.all_projects = change.all_projects
    if change.active_pid is not UNSET and change.active_pid != view.active_pid:
        view.active_pid, view.edited_at = change.active_pid, 0
    if change.editing:
        view.edited_at = time.time()
    if change.focused is not UNSET:
        ls.set_focused(change.focused)
    ls.note_view_change()
    snapshot = ls.push()
    return None if ls.sends_deltas else msgspec.to_builtins(snapshot)
