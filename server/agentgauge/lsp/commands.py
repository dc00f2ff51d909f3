"""Implements the commands of workspace/executeCommand."""

import asyncio
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct

from agentgauge.agents import registry
from agentgauge.agents.base import Agent
from agentgauge.agents.registry import KINDS
from agentgauge.config.settings import Settings
from agentgauge.live import destinations
from agentgauge.live.panels import Window
from agentgauge.lsp.server import GaugeServer, parse_params
from agentgauge.model.errors import UserError
from agentgauge.model.session import Session
from agentgauge.sessions import lookup
from agentgauge.sessions.tracker import Tracker
from agentgauge.system import child_process, paths


class LocateArguments(Struct):
    session: str
    terminals: list[int] = []
    window: Window | None = None


class HookArguments(Struct, rename="camel"):
    agents: list[str] = []
    # These two limit the change to one folder, or to the folders that the user did not add.
    folder: str | None = None
    skip_added: bool = False


class FolderArguments(Struct):
    agent: str
    folder: str


class ReviewArguments(Struct):
    checkpoint: str
    decision: Literal["approve", "reject"]
    feedback: str = ""


async def locate(ls: GaugeServer, *arguments: Any) -> Any:
    request = parse_params(arguments[0] if arguments else None, LocateArguments)
    if session := destinations.root_of(request.session, ls.follower.refresh()):
        tracker = ls.follower.tracker
    elif past := await asyncio.to_thread(_past_session, ls.follower.settings, request.session):
        session, tracker = past
    else:
        return {"kind": "elsewhere", "message": "That session is no longer listed."}
    asker = destinations.Asker(
        terminals=request.terminals,
        holds_project=ls.view.scope is None or ls.view.scope.holds(session.project),
        window=request.window,
    )
    await ls.view.terminals.look_up(session)
    return msgspec.to_builtins(destinations.locate(session, tracker, ls.view.terminals, asker))


def _past_session(settings: Settings, key: str) -> tuple[Session, Tracker] | None:
    """Reads a session that is too old to be listed, since the dashboard still has its page."""
    tracker = Tracker.of(settings)
    try:
        family = lookup.read_one(settings, key, None, tracker)[1]
    except UserError:
        return None
    return (family[0], tracker) if family and family[0].id == key else None


def hook_status(ls: GaugeServer, *_: Any) -> Any:
    from agentgauge.setup import folders, hooks

    agents = []
    for installer in hooks.installers(ls.follower.settings):
        try:
            installed = installer.is_installed()
        except UserError:
            installed = False
        if installer.is_found:
            agent = installer.agent
            agents.append(
                {
                    "agent": agent.name,
                    "label": agent.label,
                    "installed": installed,
                    "folder": str(agent.root),
                    "added": folders.is_added(agent),
                }
            )
    return {"agents": agents}


async def add_folder(ls: GaugeServer, *arguments: Any) -> Any:
    from agentgauge.setup import folder_changes

    return await _change_folders(folder_changes.add, arguments)


async def remove_folder(ls: GaugeServer, *arguments: Any) -> Any:
    from agentgauge.setup import folder_changes

    return await _change_folders(folder_changes.remove, arguments)


async def _change_folders(change: Callable[[Agent], list[str]], arguments: tuple[Any, ...]) -> Any:
    request = parse_params(arguments[0] if arguments else None, FolderArguments)
    try:
        _require_known([request.agent])
        kind = next(kind for kind in KINDS if kind.name == request.agent)
        # Looking for logs in a large or remote folder must not hold up the gauge.
        messages = await asyncio.to_thread(change, kind(Path(request.folder)))
    except UserError as error:
        return {"messages": [], "faults": [str(error)]}
    return {"messages": messages, "faults": []}


async def set_pet(ls: GaugeServer, *arguments: Any) -> Any:
    from agentgauge.setup import pet_settings

    values = parse_params(arguments[0] if arguments else None, dict[str, object])
    try:
        messages = await asyncio.to_thread(pet_settings.save, values)
    except UserError as error:
        return {"messages": [], "faults": [str(error)]}
    # The user is waiting to see the change, so this window does not wait for its next check.
    ls.push()
    ls.services.check_pet()
    return {"messages": messages, "faults": []}


async def review(ls: GaugeServer, *arguments: Any) -> Any:
    """Reviews a checkpoint in a child process, since an approval may rerun the tests."""
    request = parse_params(arguments[0] if arguments else None, ReviewArguments)
    option = "--approve" if request.decision == "approve" else f"--reject={request.feedback}"
    try:
        await child_process.run("agentgauge", "project", "review", option, "--", request.checkpoint)
    except (UserError, OSError, ValueError) as error:
        return {"messages": [], "faults": [str(error)]}
    return {"messages": [], "faults": []}


async def project_action(ls: GaugeServer, *arguments: Any) -> Any:
    """Performs an action of the Projects view in a child process, which checks the arguments."""
    action = msgspec.json.encode(arguments[0] if arguments else None)
    try:
        result = await child_process.run(
            "agentgauge.supervisor.driver.action_process", stdin=action
        )
    except (UserError, OSError) as error:
        return {"messages": [], "faults": [str(error)], "show": None, "question": None}
    return msgspec.json.decode(result)


async def install_hooks(ls: GaugeServer, *arguments: Any) -> Any:
    from agentgauge.setup import outcomes

    request = parse_params(arguments[0] if arguments else {}, HookArguments)
    result = await _change_hooks(outcomes.install, ls, request)
    if request.skip_added and not result["faults"]:
        result["messages"] += [
            f"{one['label']}: left {paths.shown(Path(one['folder']))} alone, since it may be an"
            " archive. Its switch is in the dashboard, under Agents."
            for one in hook_status(ls)["agents"]
            if one["added"] and not one["installed"]
            if not request.agents or one["agent"] in request.agents
        ]
    return result


async def uninstall_hooks(ls: GaugeServer, *arguments: Any) -> Any:
    from agentgauge.setup import outcomes

    request = parse_params(arguments[0] if arguments else {}, HookArguments)
    return await _change_hooks(outcomes.uninstall, ls, request)


async def _change_hooks(change: Any, ls: GaugeServer, request: HookArguments) -> Any:
    settings = ls.follower.settings
    try:
        _require_known(request.agents)
        skip = _skipped_folders(settings, request)
        # Asking an agent for its version can take a second, which must not hold up the gauge.
        outcome = await asyncio.to_thread(change, settings, request.agents, skip=skip)
    except UserError as error:
        return {"messages": [], "faults": [str(error)]}
    return {"messages": outcome.messages, "faults": outcome.errors}


def _skipped_folders(settings: Settings, request: HookArguments) -> set[Path]:
    from agentgauge.setup import folders

    agents = [
        one for one in registry.agents(settings) if one.name in (request.agents or [one.name])
    ]
    if request.folder is None:
        return {one.root for one in agents if request.skip_added and folders.is_added(one)}
    folder = Path(request.folder)
    owners = {one.name for one in agents if one.root == folder}
    if not owners or not owners.issuperset(request.agents):
        raise UserError(f"{folder} is not among the folders that are read for that agent.")
    return {one.root for one in agents} - {folder}


def _require_known(names: list[str]) -> None:
    if unknown := set(names) - {kind.name for kind in KINDS}:
        raise UserError(f"{min(unknown)!r} is not a known agent.")
