"""Tells what Copilot Chat's tools do, and how their calls ended."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from agentgauge.agents.copilot_chat.chat import field, objects_at, text_at
from agentgauge.agents.parsing.patches import edits_in
from agentgauge.agents.parsing.records import decode_text
from agentgauge.model.actions import Action, Edit, Note, Poll, Read, Search, Shell
from agentgauge.model.events import Step, ToolCall, ToolResult
from agentgauge.model.parts import MCP_PREFIX

INVOCATION = "toolInvocationSerialized"
TERMINAL = "run_in_terminal"
_QUESTIONS = ("vscode_askQuestions", "ask_questions")
_SEARCHES = (
    "file_search",
    "grep_search",
    "list_code_usages",
    "list_dir",
    "read_project_structure",
    "search_workspace_symbols",
    "semantic_search",
    "test_search",
    "vscode_listCodeUsages",
)
_POLLS = ("await_terminal", "get_task_output", "get_terminal_output")
_NOTES = (
    *_QUESTIONS,
    "fetch_webpage",
    "get_changed_files",
    "get_errors",
    "get_vscode_api",
    "github_repo",
    "manage_todo_list",
    "memory",
    "terminal_last_command",
    "terminal_selection",
    "test_failure",
    "tool_search",
)
# These are the sentences with which the editor and Copilot report a call's outcome to the model.
_REFUSALS = ("The user chose to skip the tool call", "The user cancelled the tool call")
_FAILURES = (
    "ERROR: ",
    "ERROR while calling tool",
    "String replacement failed",
    "Applying patch failed",
)
_INVALID = ("ERROR: Your input to the tool was invalid", "ERROR: The tool")
_BAD_EXIT = re.compile(r"Command exited with code [1-9]\d*\s*\Z")
_IN_BACKGROUND = "running in terminal with ID="
_CUTS = ("Large tool result (", "was too long and was truncated", "OUTPUT TRUNCATED")
# `insert_edit_into_file` takes the changed code, with a comment such as this for all the rest.
_UNCHANGED = re.compile(r"^.*\.\.\. ?existing code ?\.\.\..*\n?", re.MULTILINE)


def call_of(call: dict[str, Any], at: float | None) -> ToolCall:
    name, arguments = text_at(call, "name"), text_at(call, "arguments")
    try:
        given = decode_text(arguments, dict[str, Any])
    except (ValueError, RecursionError):
        given = {}
    if name.startswith("mcp_"):
        # The editor joins a server's name and its tool's with one underscore.
        name = MCP_PREFIX + name.removeprefix("mcp_").replace("_", "__", 1)
    return ToolCall(at, text_at(call, "id"), name, arguments, _actions(name, given))


def result_of(call: ToolCall, text: str, at: float | None) -> ToolResult:
    is_command = call.name == TERMINAL
    refused = text.startswith(_REFUSALS)
    failed = refused or text.startswith(_FAILURES) or (is_command and _BAD_EXIT.search(text[-80:]))
    return ToolResult(
        at,
        call.key,
        text,
        len(text),
        bool(failed),
        truncated=any(cut in text for cut in _CUTS),
        refused=refused,
        never_ran=text.startswith(_INVALID),
        still_running=is_command and _IN_BACKGROUND in text[:1000],
    )


def text_of(result: Any) -> str:
    """Joins a result's parts. Most built-in tools give a tree of prompt elements, and no text."""
    return "\n".join(
        text_at(part, "value") or "".join(_leaves(field(part, "value", "node")))
        for part in objects_at(result, "content")
    )


def _leaves(root: Any) -> Iterator[str]:
    unvisited, is_first = [root], True
    while unvisited:
        node = unvisited.pop()
        unvisited += reversed(objects_at(node, "children"))
        if text := text_at(node, "text"):
            yield f"\n{text}" if node.get("lineBreakBefore") and not is_first else text
            is_first = False


def command_in(part: dict[str, Any]) -> str:
    line = field(part, "toolSpecificData", "commandLine")
    return text_at(line, "userEdited") or text_at(line, "original")


def plan_in(parts: Sequence[dict[str, Any]]) -> tuple[Step, ...] | None:
    """Returns the last task list that the editor showed among these parts of a response."""
    for part in reversed(parts):
        if field(part, "toolSpecificData", "kind") == "todoList":
            return tuple(
                Step.of(text_at(todo, "title"), text_at(todo, "status").replace("-", "_"))
                for todo in objects_at(part, "toolSpecificData", "todoList")
            )
    return None


def _actions(name: str, given: dict[str, Any]) -> tuple[Action, ...]:
    match name, given:
        case "read_file" | "view_image", {"filePath": str(path), **rest}:
            return (Read(path, json.dumps(rest, sort_keys=True) if rest else ""),)
        case "run_in_terminal", {"command": str(command)}:
            background = given.get("isBackground") is True or given.get("mode") == "async"
            return (Shell(command, background=background),)
        case "replace_string_in_file", _:
            return tuple(_replacements([given]))
        case "multi_replace_string_in_file", _:
            return tuple(_replacements(objects_at(given, "replacements")))
        case "create_file", {"filePath": str(path)}:
            return (Edit(path, None, text_at(given, "content")),)
        case "insert_edit_into_file", {"filePath": str(path), "code": str(code)}:
            return (Edit(path, "", _UNCHANGED.sub("", code)),)
        case "edit_notebook_file", {"filePath": str(path)}:
            return (Edit(path, "", ""),)
        case "apply_patch", {"input": str(patch)}:
            return edits_in(patch)
    if name in _SEARCHES:
        query = {key: value for key, value in given.items() if key != "path"}
        return (Search(f"{name} {json.dumps(query, sort_keys=True)}", text_at(given, "path")),)
    if name in _POLLS:
        return (Poll(),)
    return (Note(name in _QUESTIONS),) if name in _NOTES else ()


def _replacements(given: Sequence[dict[str, Any]]) -> Iterator[Edit]:
    for one in given:
        if path := text_at(one, "filePath"):
            yield Edit(path, text_at(one, "oldString") or None, text_at(one, "newString"))
