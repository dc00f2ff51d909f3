"""Gives each piece of a conversation its kind and name, by the same rules for every agent."""

import posixpath
import re
from collections.abc import Sequence
from functools import lru_cache

import msgspec
from msgspec import Struct

from agentgauge.conversation import shell_commands
from agentgauge.conversation.tokens import weighted_size
from agentgauge.model import path_spellings
from agentgauge.model.actions import Action, Edit, Note, Read, Search, Shell
from agentgauge.model.events import Event, Facts, Part, Prompt, Reply, ToolCall, ToolResult
from agentgauge.model.parts import MCP_PREFIX, PartId

_WEB_TOOL = re.compile(r"web|fetch", re.IGNORECASE)
_SUBAGENT_TOOL = re.compile(r"task|(?:\w+_)?agents?|send_input", re.IGNORECASE)
_SUBAGENT_TYPE = re.compile(r'"(?:sub)?agent_(?:type|name)": ?"([^"\\]{1,100})"')
_SKILL_TOOLS = ("Skill", "skill", "skills", "activate_skill")
_SKILL_NAME = re.compile(r'"(?:skill|name|command)": ?"/?([^"\\]{1,100})"')
_VARIABLE = re.compile(r"\$\{?\w+\}?")
# A skill whose folder has another name than its own is listed as `- folder (name): text`.
_LIST_ENTRY = re.compile(r"^- (\S{1,100}?)(?: \([^)\n]{1,100}\)(?=: ))?(?:: |$)", re.MULTILINE)
# A call whose result never comes, as after an interruption, is forgotten after this many others.
_MOST_OPEN_CALLS = 500


class OpenCalls(Struct):
    """Remembers what the result of each call will count as, until that result comes."""

    targets: dict[str, list[PartId]] = msgspec.field(default_factory=dict)

    def open(
        self, key: str, tool: str, arguments: str, actions: Sequence[Action], folder: str
    ) -> list[PartId]:
        return self.expect(key, result_targets(tool, arguments, actions, folder))

    def expect(self, key: str, targets: list[PartId]) -> list[PartId]:
        self.targets[key] = targets
        if len(self.targets) > _MOST_OPEN_CALLS:
            del self.targets[next(iter(self.targets))]
        return targets

    def close(self, key: str, size: int) -> list[Part]:
        """Shares the result evenly among its parts, since one command can read several files."""
        targets = self.targets.pop(key, None) or [("command", "")]
        if len(targets) == 1:
            return [Part(None, *targets[0], size or 1, key)]
        share = max(1, size // len(targets))
        return [Part(None, kind, name, share, key) for kind, name in targets]


class PartsOfConversation(Struct):
    """Turns a conversation's events into parts, for a log that has no `Topic.PARTS`."""

    folder: str = ""
    calls: OpenCalls = msgspec.field(default_factory=OpenCalls)

    def convert(self, event: Event) -> Sequence[Part]:
        match event:
            case Prompt():
                return [Part(None, "prompt", "", _size(event.text) or 1, event.key)]
            case Reply() if event.text:
                return [Part(None, "reply", "", _size(event.text))]
            case ToolCall():
                self.calls.open(event.key, event.name, event.arguments, event.actions, self.folder)
                return [Part(None, "call", event.name, _size(event.arguments) or 1, event.key)]
            case ToolResult():
                return self.calls.close(event.key, event.size)
            case Facts(project=str(folder)):
                self.folder = folder
        return ()


def result_targets(
    tool: str, arguments: str, actions: Sequence[Action], folder: str
) -> list[PartId]:
    """Returns the parts that a call's result belongs to. Relative paths start at `folder`."""
    if tool.startswith(MCP_PREFIX):
        return [("mcp", tool)]
    targets: list[PartId] = []
    for action in actions:
        if isinstance(action, Shell):
            targets += _shell_targets(action, folder)
        elif isinstance(action, Read):
            targets.append(("read", full_path(action.path, folder)))
        elif isinstance(action, Edit):
            targets.append(("edit", tool))
        elif isinstance(action, Search):
            targets.append(("search", tool))
        elif isinstance(action, Note) and action.asks:
            targets.append(("prompt", ""))
    if len(targets) > 1:
        return list(dict.fromkeys(targets))
    return targets or [_by_tool_name(tool, arguments)]


def skill_list_parts(listing: str) -> list[Part]:
    """Splits a list of skills, whose entries start with `- name:`, into a part for each."""
    head, *rest = _LIST_ENTRY.split(listing)
    entries = zip(rest[::2], rest[1::2], strict=True)
    parts = [Part(None, "skills", name, _size(f"- {name}: {text}")) for name, text in entries]
    return [Part(None, "skills", "", _size(head)), *parts] if head else parts


@lru_cache(1024)
def full_path(path: str, folder: str) -> str:
    """Uses no function of this system, because the log may come from another."""
    path = path_spellings.from_git_bash(path, folder)
    if path.startswith(("/", "~", "$", "\\")) or path_spellings.is_of_windows(path) or not folder:
        return path_spellings.clean(path)
    if path_spellings.is_of_windows(folder):
        whole = f"{path_spellings.clean(folder)}/{path}".replace("\\", "/")
        return posixpath.normpath(whole).replace("/", "\\")
    return posixpath.normpath(f"{folder}/{path}")


def _size(text: str) -> int:
    return weighted_size(text.encode())


@lru_cache(1024)
def _shell_targets(shell: Shell, folder: str) -> Sequence[PartId]:
    command = shell_commands.source_of_output(shell.command)
    has_paths = command.paths and not any(map(_VARIABLE.fullmatch, command.paths))
    if command.purpose == "read" and has_paths and not shell.background:
        for change in filter(None, (shell.folder, command.folder)):
            folder = full_path(change, folder)
        return [("read", full_path(path, folder)) for path in command.paths]
    return [("search" if command.purpose == "search" else "command", command.program or "shell")]


def _by_tool_name(tool: str, arguments: str) -> PartId:
    if tool in _SKILL_TOOLS:
        named = _SKILL_NAME.search(arguments)
        return "skills", named[1] if named else ""
    if _SUBAGENT_TOOL.fullmatch(tool):
        named = _SUBAGENT_TYPE.search(arguments)
        return "subagent", named[1] if named else ""
    return "web" if _WEB_TOOL.search(tool) else "command", tool
