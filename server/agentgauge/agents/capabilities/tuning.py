"""Words the settings and commands by which a user makes an agent cheaper.

Nothing here changes a file. A setting or a command stands between backticks, on a line that says
where it goes. The defaults suit an agent whose settings we do not know.
"""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from agentgauge.system import shell_lines, shells


class Removal(NamedTuple):
    """Holds the servers or skills that can be turned off, and the lines that say how."""

    names: Sequence[str]
    lines: Sequence[str]


class Usage(NamedTuple):
    """Holds the names of the MCP servers, skills and types of subagent that were used."""

    servers: Collection[str]
    skills: Collection[str]
    subagents: Collection[str]


class Tuning:
    # The agent reads this file of a project into every session.
    instructions_file = "AGENTS.md"
    # The agent compacts this many tokens below the size that its setting gives.
    compaction_margin = 0
    # The agent's maker offers this model for everyday work. It has this name in price lists.
    everyday_model: str | None = None

    def __init__(self, root: Path) -> None:
        self.root = root

    def compact_at(self, tokens: int) -> str | None:
        return None

    def cache_lifetime(self, is_long: bool, for_subagents: bool) -> str | None:
        return None

    def subagents_on_everyday_model(self) -> str | None:
        return None

    def remove_servers(self, names: Sequence[str], used: Usage, project: str | None) -> Removal:
        """Without a project, the change applies to all of them."""
        return Removal(names, [f"Turn off these MCP servers{_within(project)}: {listed(names)}."])

    def hide_skills(
        self, names: Sequence[str], used: Usage, project: str | None, anywhere: Usage | None
    ) -> Removal:
        """`anywhere` has what any project used. It is None if only some projects were profiled."""
        return Removal(names, [f"Turn off these skills{_within(project)}: {listed(names)}."])


def listed(names: Sequence[str]) -> str:
    return ", ".join(names)


def command(words: str, name: str) -> str:
    """Ends a command with a name from a log, which must not be taken for an option or for code."""
    separator = " -- " if name.startswith("-") else " "
    return f"`{words}{separator}{shell_lines.quote(name, shells.users_syntax())}`"


def _within(project: str | None) -> str:
    return f" in {project}" if project else ""
