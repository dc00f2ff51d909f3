"""Words the kinds and names of parts, so that every front end shows them alike."""

from agentgauge.model.parts import MCP_PREFIX, PartKind
from agentgauge.model.text import folder_name, path_within
from agentgauge.system import paths

KIND_DESCRIPTIONS: dict[PartKind, str] = {
    "system": "the agent's prompt, or all that precedes yours",
    "tools": "definitions of tools",
    "instructions": "CLAUDE.md, AGENTS.md and rules",
    "skills": "the list of skills, and loaded ones",
    "injected": "reminders and the output of hooks",
    "prompt": "what you typed or attached",
    "reply": "the model's text",
    "thinking": "the model's thinking",
    "call": "arguments of calls, with edits",
    "read": "files that were read",
    "search": "results of searches",
    "command": "output of commands",
    "edit": "results of edits",
    "web": "web pages and searches",
    "mcp": "results of MCP tools",
    "subagent": "reports of subagents",
    "summary": "what compactions left",
    "cache-miss": "extra price of resending cached text",
    "other": "not explained by the logs",
}
_MISS_CAUSES = {
    "pause": "after a pause",
    "model": "after a change of model",
    "other": "other cause",
}


def is_mcp_server(kind: PartKind, name: str) -> bool:
    return kind == "tools" and name.startswith(MCP_PREFIX)


def public_name(kind: PartKind, name: str) -> str:
    """Returns the name that JSON has, in which an MCP server goes by its own."""
    return name.removeprefix(MCP_PREFIX) if kind == "tools" else name


def label(kind: PartKind, name: str, project: str = "", names_project: bool = False) -> str:
    """Returns the name for people, which is empty for a part that has none."""
    if is_mcp_server(kind, name):
        return f"{public_name(kind, name)} (MCP)"
    if kind in ("read", "instructions"):
        inside = path_within(name, project)
        if len(inside) < len(name):
            return f"{folder_name(project)}/{inside}" if names_project else inside
        return paths.shown_from_log(name) if name else ""
    return _MISS_CAUSES.get(name, name) if kind == "cache-miss" else name
