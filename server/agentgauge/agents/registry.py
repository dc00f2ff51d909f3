"""The agents that we know."""

import os

from agentgauge.agents.base import Agent
from agentgauge.agents.claude.agent import Claude
from agentgauge.agents.codex.agent import Codex
from agentgauge.agents.gemini.agent import Gemini
from agentgauge.agents.opencode.agent import Opencode
from agentgauge.agents.qoder.agent import Qoder
from agentgauge.agents.qwen.agent import Qwen
from agentgauge.config.settings import Settings

KINDS: tuple[type[Agent], ...] = (Claude, Codex, Opencode, Gemini, Qwen, Qoder)


def agents(settings: Settings) -> list[Agent]:
    """One for each folder of each agent, whether or not it exists yet."""
    found = []
    for kind in KINDS:
        roots = [*kind.usual_roots(), *settings.folders_of(kind.name)]
        distinct = {os.path.realpath(root): root for root in reversed(roots)}
        found += [kind(root) for root in roots if root is distinct[os.path.realpath(root)]]
    return found


def label_of(name: str) -> str:
    return next((kind.label for kind in KINDS if kind.name == name), name)
