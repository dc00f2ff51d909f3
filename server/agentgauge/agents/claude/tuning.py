"""Words the settings and commands that make Claude Code cheaper."""

import json
from collections.abc import Sequence

from agentgauge.agents.capabilities.tuning import Removal, Tuning, Usage, command, listed
from agentgauge.system import paths

# The names of servers that come from a claude.ai account or from a plugin start with these.
_CONNECTOR, _PLUGIN = "claude_ai_", "plugin_"
# The client or its editor starts these servers, so no list of the user's has them.
_BUILT_IN_SERVERS = ("ide", "claude-vscode", "claude-in-chrome", "computer-use")
# If this skill is hidden, the client puts its whole text into a tool's definition, at a loss.
_SKILL_OF_A_TOOL = "workflow-authoring"


class ClaudeTuning(Tuning):
    instructions_file = "CLAUDE.md"
    # It keeps 20,000 tokens for a reply, and compacts 13,000 below what is left.
    compaction_margin = 33_000
    everyday_model = "claude-sonnet-5-6"

    def compact_at(self, tokens: int) -> str:
        return self._setting("autoCompactWindow", tokens + self.compaction_margin)

    def cache_lifetime(self, is_long: bool, for_subagents: bool) -> str:
        key = "subagentPromptCacheTtl" if for_subagents else "promptCacheTtl"
        return self._setting(key, "1h" if is_long else "5m")

    def subagents_on_everyday_model(self) -> str:
        return self._setting("env", {"CLAUDE_CODE_SUBAGENT_MODEL": "sonnet"})

    def remove_servers(self, names: Sequence[str], used: Usage, project: str | None) -> Removal:
        names = [name for name in names if name not in _BUILT_IN_SERVERS]
        own = [name for name in names if not name.startswith((_CONNECTOR, _PLUGIN))]
        connectors = [name for name in names if name.startswith(_CONNECTOR)]
        by_hand = [name for name in names if name.startswith(_PLUGIN)]
        lines = []
        if own and project:
            # The command would take a server from the projects that use it too.
            denied = [{"serverName": name} for name in own]
            lines.append(self._setting("deniedMcpServers", denied, project))
        elif own:
            lines += [f"Run {command('claude mcp remove', name)}" for name in own]
        if any(name.startswith(_CONNECTOR) for name in used.servers):
            by_hand += connectors
        elif connectors:
            lines.append(self._setting("disableClaudeAiConnectors", True, project))
        if by_hand:
            where = project or "each project"
            lines.append(f"In {where}, type `/mcp` and disable {listed(_shown(by_hand))}")
        return Removal(names, lines)

    def hide_skills(
        self, names: Sequence[str], used: Usage, project: str | None, anywhere: Usage | None
    ) -> Removal:
        """The setting hides built-in skills and the user's own. A plugin's go only all together."""
        own = [name for name in names if ":" not in name and name != _SKILL_OF_A_TOOL]
        plugins = {name.partition(":")[0] for name in names if ":" in name}
        plugins = {plugin for plugin in plugins if not _is_used(plugin, used)}
        lines = []
        if own:
            overrides = dict.fromkeys(own, "user-invocable-only")
            lines.append(self._setting("skillOverrides", overrides, project))
        for plugin in sorted(plugins):
            if project:
                disable = command("claude plugin disable --scope local", plugin)
                lines.append(f"In {project}, run {disable}")
            else:
                lines.append(f"Run {command('claude plugin disable', plugin)}")
        prefixes = tuple(f"{plugin}:" for plugin in plugins)
        hidden = [name for name in names if name in own or name.startswith(prefixes)]
        return Removal(hidden, lines)

    def _setting(self, key: str, value: object, project: str | None = None) -> str:
        file = paths.shown(self.root / "settings.json")
        if project:
            file = paths.shown_from_log(project, ".claude", "settings.local.json")
        return f'In {file}, set `"{key}": {json.dumps(value)}`'


def _is_used(plugin: str, used: Usage) -> bool:
    return any(name.startswith(f"{plugin}:") for name in (*used.skills, *used.subagents)) or any(
        name.startswith(f"{_PLUGIN}{plugin}_") for name in used.servers
    )


def _shown(servers: Sequence[str]) -> list[str]:
    """Spells the servers as the client's own list does, as far as their tools' names tell."""
    return [
        f"claude.ai {name.removeprefix(_CONNECTOR).replace('_', ' ')}"
        if name.startswith(_CONNECTOR)
        else name.replace("_", ":", 2)
        for name in servers
    ]
