"""Writes the shell command that resumes a session, for where there is no editor to run it."""

from agentgauge.agents.base import Agent
from agentgauge.model.text import printable
from agentgauge.system import shell_lines, shells


def resume_command(agent: Agent, own_id: str, project: str | None) -> str | None:
    arguments = agent.launcher.resume_arguments(own_id) if agent.launcher else None
    # An id comes from a file's name, and must not be mistaken for an option.
    if arguments is None or own_id.startswith("-"):
        return None
    is_usual = agent.root in agent.usual_roots()
    variables = {} if is_usual else agent.environment()
    words = [agent.program, *arguments]
    return printable(shell_lines.in_folder(project, variables, words, shells.users_syntax()))
