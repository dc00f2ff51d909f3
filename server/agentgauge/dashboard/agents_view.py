"""Collects the data of the Agents view: each agent's folders, and whether each has hooks."""

from typing import NamedTuple

from agentgauge.agents import registry
from agentgauge.agents.base import Agent
from agentgauge.config.settings import Settings
from agentgauge.model.errors import UserError
from agentgauge.setup import folder_changes, folders, hooks
from agentgauge.setup.installer import Installer


class Folder(NamedTuple):
    path: str
    exists: bool
    # The agent has been used with it. An editor's folder exists without that, too.
    is_found: bool
    added: bool
    has_logs: bool
    # This is None if the folder cannot have hooks of its own, or its settings cannot be read.
    hooked: bool | None
    error: str | None


class AgentCard(NamedTuple):
    name: str
    label: str
    folders: list[Folder]


def cards(settings: Settings) -> list[AgentCard]:
    """Returns a card for each agent. Those that are found on this machine come first."""
    installers = {(one.agent.name, one.agent.root): one for one in hooks.installers(settings)}
    by_name = {kind.name: AgentCard(kind.name, kind.label, []) for kind in registry.KINDS}
    for agent in registry.agents(settings):
        by_name[agent.name].folders.append(_folder(agent, installers.get((agent.name, agent.root))))
    return sorted(by_name.values(), key=lambda card: not any(one.is_found for one in card.folders))


def _folder(agent: Agent, installer: Installer | None) -> Folder:
    try:
        hooked, error = installer.is_installed() if installer and installer.is_found else None, None
    except UserError as cause:
        hooked, error = None, str(cause)
    return Folder(
        path=str(agent.root),
        exists=agent.root.exists(),
        is_found=agent.is_found(),
        added=folders.is_added(agent),
        has_logs=folder_changes.has_logs(agent),
        hooked=hooked,
        error=error,
    )
