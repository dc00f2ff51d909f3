"""Tells what the tools of a session do. Several take a list, such as of files to read."""

import json
import shlex
from collections.abc import Iterator
from typing import NamedTuple

import msgspec
from msgspec import Raw

from agentgauge.agents.cline.messages import Block
from agentgauge.agents.parsing.open_calls import kept_start, tool_in_words
from agentgauge.agents.parsing.patches import edits_in, patch_in_words
from agentgauge.model.actions import Action, Edit, Note, Poll, Read, Search, Shell
from agentgauge.model.parts import MCP_PREFIX
from agentgauge.model.work_events import CallKind, OpenCall

READ, QUESTION, SUBMIT = "read_files", "ask_question", "submit_and_exit"
_KINDS: dict[str, CallKind] = {
    "run_commands": "command",
    QUESTION: "question",
    "spawn_agent": "delegation",
    "team_run_task": "delegation",
}
# The client accepts the list under any of these names, and a single item in place of a list.
_LISTS = {
    READ: ("files", "file_paths", "paths"),
    "run_commands": ("commands",),
    "search_codebase": ("queries",),
    "fetch_web_content": ("requests",),
}
_POLLS = ("team_status", "team_list_runs", "team_await_runs", "team_read_mailbox")


class Use(NamedTuple):
    """Describes one item of a call."""

    arguments: object
    actions: tuple[Action, ...] = ()
    words: str = ""

    @property
    def arguments_text(self) -> str:
        return json.dumps(self.arguments, ensure_ascii=False)


def decoded(raw: Raw) -> object:
    try:
        return msgspec.json.decode(raw)
    except (ValueError, RecursionError):
        return None


def name_of(call: Block) -> str:
    """Gives an MCP server's tool, `server__tool`, the name that other agents give it."""
    name = call.name or ""
    return MCP_PREFIX + name if "__" in name and not name.startswith(MCP_PREFIX) else name


def uses_in(call: Block) -> list[Use]:
    tool, given = call.name or "", decoded(call.input)
    items = list(_items(tool, given)) or [given]
    return [Use(item if len(items) > 1 else given, *_meaning(tool, item)) for item in items]


def open_call_of(call: Block, key: str) -> OpenCall:
    name = name_of(call)
    text = "; ".join(use.words for use in uses_in(call) if use.words)
    return OpenCall(
        None,
        key=key,
        tool=name,
        kind=_KINDS.get(name, "tool"),
        text=kept_start(text) or tool_in_words(name),
        may_ask=name != QUESTION,
    )


def _items(tool: str, given: object) -> Iterator[object]:
    if tool in _LISTS:
        if isinstance(given, dict):
            given = next((given[name] for name in _LISTS[tool] if name in given), given)
        yield from given if isinstance(given, list) else [given]


def _meaning(tool: str, item: object) -> tuple[tuple[Action, ...], str]:
    match tool, item:
        case "read_files", (
            str(path) | {"path": str(path)} | {"file_path": str(path)} | {"filePath": str(path)}
        ):
            return (Read(path, _lines_in(item)),), f"read {path}"
        case "run_commands", {"command": str(program), "args": list(arguments)}:
            command = shlex.join([program, *map(str, arguments)])
            return (Shell(command),), command
        case "run_commands", str(command) | {"command": str(command)} | {"cmd": str(command)}:
            return (Shell(command),), command
        case "search_codebase", str(query):
            return (Search(query),), f"search for {query}"
        case "editor", {"path": str(path), "new_text": str(new), **rest}:
            old = rest.get("old_text")
            if not isinstance(old, str):
                old = None if rest.get("insert_line") is None else ""
            return (Edit(path, old, new),), f"{'write' if old is None else 'edit'} {path}"
        case "apply_patch", str(patch) | {"input": str(patch)}:
            return edits_in(patch), patch_in_words(patch)
        case "fetch_web_content", {"url": str(url)}:
            return (Note(),), f"fetch {url}"
        case "ask_question", {"question": str(question)}:
            return (Note(asks=True),), question
        case "skills", {"skill": str(skill)}:
            return (Note(),), f"use the skill {skill}"
        case "spawn_agent" | "team_run_task", {"task": str(task)}:
            return (), f"subagent: {task}"
    return ((Poll(),) if tool in _POLLS else (Note(),) if tool == SUBMIT else ()), ""


def _lines_in(item: object) -> str:
    given = item if isinstance(item, dict) else {}
    return " ".join(f"{key}={given[key]}" for key in ("start_line", "end_line") if given.get(key))
