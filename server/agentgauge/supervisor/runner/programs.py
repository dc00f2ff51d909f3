"""Finds the agents that can be workers, and builds the environment for workers and tests."""

import os
import re
from typing import NamedTuple

from agentgauge.agents import registry
from agentgauge.agents.base import Agent
from agentgauge.agents.capabilities.headless import Headless
from agentgauge.config.settings import Settings
from agentgauge.model.errors import ConflictError, UserError
from agentgauge.model.text import headline
from agentgauge.supervisor.git import repository
from agentgauge.system import programs

REDIS_VARIABLE = "AGENTGAUGE_REDIS_URL"
# Every process that a worker starts inherits this, so that it cannot act as the user by mistake.
WORKER_VARIABLE = "AGENTGAUGE_WORKER"
# git's numbered settings can hold a token, and fail if only some are removed, so all are removed.
_SECRET_NAME = re.compile(
    r"KEY|TOKEN(?!IZ)|SECRET|PASSW|CREDENTIAL|AUTH(?!OR)|^GIT_CONFIG_(COUNT|VALUE_)", re.IGNORECASE
)
_URL_WITH_PASSWORD = re.compile(r"://[^\s/:@]*:[^\s/@]+@")


class Program(NamedTuple):
    agent: Agent
    headless: Headless
    command: list[str]


def installed(settings: Settings) -> list[Program]:
    found: dict[str, Program] = {}
    for agent in registry.agents(settings):
        name, *options = settings.supervisor.commands.get(agent.name, [agent.program])
        if agent.headless and (path := programs.find(os.path.expanduser(name))):
            command = [os.path.abspath(path), *options]
            found.setdefault(agent.name, Program(agent, agent.headless, command))
    return list(found.values())


def worker_agents() -> list[str]:
    """Returns the names of the agents that can be workers, installed or not."""
    return [kind.name for kind in registry.KINDS if kind.headless]


def require_known(name: str) -> str:
    able = worker_agents()
    if name.lower() not in able:
        raise UserError(f"{headline(name)!r} cannot be a worker. Choose {' or '.join(able)}.")
    return name.lower()


def choose(settings: Settings, name: str | None) -> Program:
    """Returns the named agent, else the one in the settings, else the first that is installed."""
    name = name or settings.supervisor.agent
    name = require_known(name) if name else None
    for program in installed(settings):
        if name in (None, program.agent.name):
            return program
    able = [name] if name else worker_agents()
    raise ConflictError(
        f"Found no {' or '.join(able)} on PATH. Install it, or give its path under"
        " [supervisor.commands] in config.toml."
    )


def worker_environment() -> dict[str, str]:
    """Returns a worker's environment. It keeps API keys, because the agent needs them."""
    marks = {
        name for kind in registry.KINDS if kind.headless for name in kind.headless.own_variables
    }
    hidden = {*marks, REDIS_VARIABLE, "PWD"}
    kept = {name: value for name, value in repository.environment().items() if name not in hidden}
    return kept | {"AGENTGAUGE_NO_TASK": "1", WORKER_VARIABLE: "1"}


def in_a_worker() -> bool:
    return WORKER_VARIABLE in os.environ


def test_environment() -> dict[str, str]:
    """Returns a worker's environment without anything that looks like a secret."""
    return {
        name: value
        for name, value in worker_environment().items()
        if not _SECRET_NAME.search(name) and not _URL_WITH_PASSWORD.search(value)
    }
