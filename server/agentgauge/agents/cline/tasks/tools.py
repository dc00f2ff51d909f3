"""Tells what the call in a task's item does."""

import re
from typing import NamedTuple

import msgspec
from msgspec import Struct

from agentgauge.agents.cline.tasks.items import Item
from agentgauge.agents.parsing.open_calls import tool_in_words
from agentgauge.agents.parsing.patches import edits_in
from agentgauge.model.actions import Action, Edit, Note, Read, Search, Shell
from agentgauge.model.parts import MCP_PREFIX
from agentgauge.model.work_events import CallKind

_EDITS = ("replace_in_file", "write_to_file", "apply_patch", "new_rule")
_MARKER = re.compile(r"^(?:[-<]{3,} SEARCH>?|={3,}|[+>]{3,} REPLACE>?)\r?$\n?", re.MULTILINE)
# The extension adds this to a command that the model said needs approval.
_APPROVAL_MARK = "REQ_APP"


class Details(Struct, rename="camel"):
    tool: str | None = None
    path: str | None = None
    content: str | None = None
    diff: str | None = None
    regex: str | None = None
    read_line_start: int | None = None
    read_line_end: int | None = None
    server_name: str | None = None
    tool_name: str | None = None
    arguments: str | None = None
    question: str | None = None
    response: str | None = None


class Use(NamedTuple):
    name: str
    # The model wrote about this much for the call.
    arguments: str
    actions: tuple[Action, ...]
    words: str
    kind: CallKind = "tool"
    # The result is headed by one of these names, if not by `name`.
    other_names: tuple[str, ...] = ()


details = msgspec.json.Decoder(Details)


def use_in(item: Item) -> Use | None:
    text = item.text or ""
    match item.kind:
        case "command":
            command = text.removesuffix(_APPROVAL_MARK)
            return Use("execute_command", command, (Shell(command),), command, "command")
        case "followup":
            asked = (item.details(details) or Details()).question or text
            return Use("ask_followup_question", text, (Note(asks=True),), asked, "question")
        case "use_subagents":
            return Use("use_subagents", text, (), "subagents", "delegation")
        case "browser_action_launch":
            return Use("browser_action", text, (Note(),), f"browse {text}")
        case "use_mcp_server" if given := item.details(details):
            name = f"{MCP_PREFIX}{given.server_name}__{given.tool_name or 'resource'}"
            others = ("use_mcp_tool", "access_mcp_resource")
            return Use(name, given.arguments or "", (), tool_in_words(name), other_names=others)
        case "tool" if given := item.details(details):
            return _use_of_tool(given)
    return None


def summary_in(item: Item) -> str | None:
    """Returns the summary with which the model replaced the conversation, if this item is one."""
    is_likely = item.say == "tool" and not item.partial and "summarizeTask" in (item.text or "")
    given = item.details(details) if is_likely else None
    return (given.content or "") if given and given.tool == "summarizeTask" else None


def _use_of_tool(given: Details) -> Use | None:
    path = given.path or ""
    match given.tool:
        case "readFile":
            first, last = given.read_line_start or 1, given.read_line_end
            part = f"{first}-{last}" if first > 1 else ""
            return Use("read_file", path, (Read(path, part),), f"read {path}")
        case "editedExistingFile" | "newFileCreated":
            change = given.diff or given.content or ""
            edits = _edits(path, change)
            is_whole = any(edit.old is None for edit in edits)
            name, verb = ("write_to_file", "write") if is_whole else ("replace_in_file", "edit")
            return Use(name, f"{path}\n{change}", edits, f"{verb} {path}", other_names=_EDITS)
        case "fileDeleted":
            return Use("apply_patch", path, (Edit(path, None, None),), f"delete {path}")
        case "listFilesTopLevel" | "listFilesRecursive":
            query = "*" if given.tool == "listFilesTopLevel" else "**"
            return Use("list_files", path, (Search(query, path),), f"list {path}")
        case "listCodeDefinitionNames":
            search = Search("definitions", path)
            return Use("list_code_definition_names", path, (search,), f"outline {path}")
        case "searchFiles":
            query = given.regex or ""
            search = Search(query, path)
            return Use("search_files", f"{query} {path}", (search,), f"search for {query}")
        case "webFetch":
            return Use("web_fetch", path, (Note(),), f"fetch {path}")
        case "webSearch":
            return Use("web_search", path, (Note(),), f"search the web for {path}")
        case "useSkill":
            return Use("use_skill", path, (Note(),), f"use the skill {path}")
    return None


def _edits(path: str, change: str) -> tuple[Edit, ...]:
    """Takes a patch, or blocks that each search and replace, or the whole file."""
    if change.lstrip().startswith(("*** ", "%%bash")) and (edits := edits_in(change)):
        return edits
    first = _MARKER.match(change.lstrip())
    if first is None or "SEARCH" not in first[0]:
        return (Edit(path, None, change),)
    sides = _MARKER.split(change.lstrip())
    return tuple(Edit(path, old, new) for old, new in zip(sides[1::3], sides[2::3], strict=False))
