"""Lists the agents that have a reader. A new agent needs one line here."""

from pathlib import Path
from pkgutil import resolve_name

from agentgauge.agents.base import Agent, ReaderRules
from agentgauge.config.settings import Settings
from agentgauge.system import checkouts

# After a change, `make format` copies the agents' names into schemas/config.schema.json.
KINDS: tuple[type[Agent], ...] = (
    resolve_name("agentgauge.agents.claude.agent:Claude"),
    resolve_name("agentgauge.agents.codex.agent:Codex"),
    resolve_name("agentgauge.agents.opencode.agent:Opencode"),
    resolve_name("agentgauge.agents.gemini.agent:Gemini"),
    resolve_name("agentgauge.agents.qwen.agent:Qwen"),
    resolve_name("agentgauge.agents.qoder.agent:Qoder"),
    resolve_name("agentgauge.agents.copilot.agent:Copilot"),
    resolve_name("agentgauge.agents.copilot_chat.agent:CopilotChat"),
    resolve_name("agentgauge.agents.cline.agent:Cline"),
    resolve_name("agentgauge.agents.kilo.agent:Kilo"),
    resolve_name("agentgauge.agents.pi.agent:Pi"),
)
# A state file with no `host` belongs to this agent, as in the tool that the format comes from.
DEFAULT_STATE_FILE_HOST = "claude"

_BY_NAME = {kind.name: kind for kind in KINDS}


def agents(settings: Settings) -> list[Agent]:
    """Returns an `Agent` for each folder of each agent, whether or not the folder exists yet."""
    found: list[Agent] = []
    for kind in KINDS:
        roots = [*kind.usual_roots(), *settings.folders_of(kind.name)]
        distinct: dict[object, Path] = {}
        for root in roots:
            distinct.setdefault(checkouts.identity(root) if len(roots) > 1 else root, root)
        found += map(kind, distinct.values())
    return found


def kind_of(name: str) -> type[Agent] | None:
    return _BY_NAME.get(name)


def label_of(name: str) -> str:
    return kind.label if (kind := kind_of(name)) else name


def rules_of(name: str) -> ReaderRules:
    return kind.reader_rules if (kind := kind_of(name)) else ReaderRules()
