"""The actions behind workspace/executeCommand."""

import asyncio
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct

from agentgauge.agents.registry import KINDS
from agentgauge.history import child
from agentgauge.live import destinations
from agentgauge.lsp.server import GaugeServer, checked
from agentgauge.model.errors import UserError


class LocateArguments(Struct):
    session: str
    terminals: list[int] = []


class HookArguments(Struct):
    agents: list[str] = []


class FolderArguments(Struct):
    agent: str
    folder: str


class ReviewArguments(Struct):
    checkpoint: str
    decision: Literal["approve", "reject"]
    feedback: str = ""


def locate(ls: GaugeServer, *arguments: Any) -> Any:
    wanted = checked(arguments[0] if arguments else None, LocateArguments)
    session = destinations.root_of(wanted.session, ls.follower.refresh())
    if session is None:
        return {"kind": "elsewhere", "message": "That session is no longer listed."}
    agent = ls.follower.agent_of(session.id)
    in_window = ls.view.scope is None or ls.view.scope.holds(session.project)
    found = destinations.locate(session, agent, ls.view.terminals, wanted.terminals, in_window)
    return msgspec.to_builtins(found)


def hook_status(ls: GaugeServer, *_: Any) -> Any:
    from agentgauge.setup import hooks

    agents = []
    for installer in hooks.installers(ls.follower.settings):
        try:
            installed = installer.is_installed()
        except UserError:
            installed = False
        if installer.is_found:
            agent = installer.agent
            agents.append({"agent": agent.name, "label": agent.label, "installed": installed})
    return {"agents": agents}


def add_folder(ls: GaugeServer, *arguments: Any) -> Any:
    from agentgauge.setup import folders

    wanted = checked(arguments[0] if arguments else None, FolderArguments)
    try:
        _require_known([wanted.agent])
        verb = "Added" if folders.add(wanted.agent, Path(wanted.folder)) else "Already reading"
    except UserError as error:
        return {"messages": [], "faults": [str(error)]}
    return {"messages": [f"{verb} {wanted.folder}."], "faults": []}


async def review(ls: GaugeServer, *arguments: Any) -> Any:
    """In a child process, since an approval may run the tests again."""
    wanted = checked(arguments[0] if arguments else None, ReviewArguments)
    option = "--approve" if wanted.decision == "approve" else f"--reject={wanted.feedback}"
    try:
        await child.run("agentgauge", "project", "review", option, "--", wanted.checkpoint)
    except (UserError, OSError, ValueError) as error:
        return {"messages": [], "faults": [str(error)]}
    return {"messages": [], "faults": []}


async def install_hooks(ls: GaugeServer, *arguments: Any) -> Any:
    from agentgauge.setup import outcomes

    return await _change_hooks(outcomes.install, ls, arguments)


async def uninstall_hooks(ls: GaugeServer, *arguments: Any) -> Any:
    from agentgauge.setup import outcomes

    return await _change_hooks(outcomes.uninstall, ls, arguments)


async def _change_hooks(change: Any, ls: GaugeServer, arguments: tuple[Any, ...]) -> Any:
    names = checked(arguments[0] if arguments else {}, HookArguments).agents
    try:
        _require_known(names)
        # Asking an agent for its version can take a second, and the gauge must go on.
        outcome = await asyncio.to_thread(change, ls.follower.settings, names)
    except UserError as error:
        return {"messages": [], "faults": [str(error)]}
    return {"messages": outcome.messages, "faults": outcome.faults}


def _require_known(names: list[str]) -> None:
    if unknown := set(names) - {kind.name for kind in KINDS}:
        raise UserError(f"{min(unknown)!r} is not an agent that we know.")
