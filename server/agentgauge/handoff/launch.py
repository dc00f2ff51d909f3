"""Prepares the command that starts a fresh session with a brief as its first prompt."""

import os
from typing import NamedTuple

from agentgauge.agents.base import Agent
from agentgauge.handoff import links
from agentgauge.handoff.text import size
from agentgauge.model.errors import UserError
from agentgauge.sessions import brief_title
from agentgauge.sessions.selection import SessionRef
from agentgauge.sessions.tracker import Tracker
from agentgauge.system import programs

# Windows takes a command line of 32,767 characters.
_LONGEST_ARGUMENT = 30_000


class Launch(NamedTuple):
    command: list[str]
    folder: str
    environment: dict[str, str]


def available(tracker: Tracker, session: SessionRef) -> list[Agent]:
    """Lists each agent that is on PATH once, with the session's own agent first."""
    by_name = {agent.name: agent for agent in [*reversed(tracker.agents), session.agent]}
    found = [
        one for one in reversed(by_name.values()) if one.launcher and programs.find(one.program)
    ]
    return sorted(found, key=lambda agent: agent is not session.agent)


def successor(tracker: Tracker, session: SessionRef, name: str | None) -> Agent:
    """Returns the agent to start. Raises UserError if it or the session's folder is missing."""
    name = name or session.agent.name
    agent = next((one for one in available(tracker, session) if one.name == name), None)
    if agent is None:
        wanted = next(one for one in tracker.agents if one.name == name)
        cause = "is not on PATH" if wanted.launcher else "cannot be started with a brief"
        raise UserError(f"{wanted.program} {cause}. Choose another with --to, or use --print.")
    if not os.path.isdir(folder := session.digest.project or ""):
        raise UserError(f"The session's folder ({folder or 'unknown'}) is gone. Use --print.")
    return agent


def prepare(tracker: Tracker, session: SessionRef, agent: Agent, text: str) -> Launch:
    program = programs.find(agent.program) or agent.program
    file = links.save_brief(session.id, text)
    # cmd.exe parses the arguments of a batch file, and a note at the top of the brief could pass
    # for an option, a slash command or a shell command.
    if (
        program.lower().endswith((".cmd", ".bat"))
        or size(text) > _LONGEST_ARGUMENT
        or text.startswith(("-", "/", "!"))
    ):
        text = brief_title.pointer_to(file)
    # We may be running in an agent's shell. With that session's variables, the new agent would
    # think that it is a part of that session.
    session_variables = {one.session_variable for one in tracker.agents}
    environment = {
        name: value for name, value in os.environ.items() if name not in session_variables
    }
    assert agent.launcher
    command = [program, *agent.launcher.start_arguments(text)]
    return Launch(command, session.digest.project or "", environment | dict(agent.environment()))
