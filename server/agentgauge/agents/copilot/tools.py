"""Tells what Copilot's tools do."""

import json
import re
from typing import Any

import msgspec
from msgspec import Struct

from agentgauge.agents.copilot.lines import Call, CallEnd, Text
from agentgauge.agents.parsing import open_calls
from agentgauge.agents.parsing.open_calls import COMMAND, DELEGATION, Phrase
from agentgauge.agents.parsing.patches import edits_in, patch_in_words
from agentgauge.model.actions import Action, Edit, Note, Poll, Read, Search, Shell
from agentgauge.model.events import ToolCall, ToolResult
from agentgauge.model.work_events import OpenCall

QUESTIONS = ("ask_user", "exit_plan_mode")
_SHELLS = ("bash", "powershell")
_SEARCHES = ("glob", "grep", "rg")
_POLLS = (
    *("list_agents", "list_bash", "list_powershell"),
    *("read_agent", "read_bash", "read_powershell"),
)
_NOTES = (
    *QUESTIONS,
    *("fetch_copilot_cli_documentation", "report_intent", "session_store_sql", "skill", "sql"),
    *("task_complete", "web_fetch", "web_search"),
)
_PHRASES = {
    **dict.fromkeys(_SHELLS, COMMAND),
    "view": Phrase("read", ("path",)),
    "edit": Phrase("edit", ("path",)),
    "create": Phrase("write", ("path",)),
    "grep": Phrase("search for", ("pattern",)),
    "rg": Phrase("search for", ("pattern",)),
    "glob": Phrase("list", ("pattern",)),
    "web_fetch": Phrase("fetch", ("url",)),
    "web_search": Phrase("search the web for", ("query",)),
    "task": DELEGATION,
    "ask_user": Phrase("", ("question", "message")),
    "exit_plan_mode": Phrase("carry out its plan"),
}
# Some models get one tool for all three, and each of its commands takes the same arguments.
_EDITOR_COMMANDS = {"view": "view", "create": "create", "str_replace": "edit"}
_FOLDER_KEYS = ("path", "paths")
_CHANGES_TODOS = re.compile(rb"(?:insert|update|delete|replace)\b.{0,40}?todos\b", re.IGNORECASE)
# A shell's number differs on every run. Older clients give the exit code only here.
_SHELL_ENDING = re.compile(r"\n?<(?:shellId: \S+ completed|exited) with exit code (-?\d{1,12})>\Z")
_STILL_RUNNING = re.compile(r"<command (?:started in|with shellId: \S+ is still running)[^<]*>\Z")
_NEVER_RAN = re.compile(r"""Tool '[^']*' does not exist|"\w+": (?:Required|Expected )""")
_REFUSAL, _FEEDBACK = "The user rejected this tool call.", "User feedback: "
_ANSWER = re.compile(r"User (?:responded|selected): ")
_CUTS = ("Output too large to read at once", "File too large to read at once")


class _Error(Struct):
    message: str | None = None
    code: str | None = None


class _ShellExecution(Struct, rename="camel"):
    exit_code: int | None = None


class Outcome(CallEnd):
    """Holds `tool.execution_complete`. The model received `result.content`, or else the error."""

    result: Text | None = None
    error: _Error | None = None
    shell_execution: _ShellExecution | None = None
    is_user_requested: bool | None = None


def as_open_call(call: Call, at: float | None) -> OpenCall:
    opened = open_calls.open_call(at, call.tool_call_id, call.tool, call.arguments, _PHRASES)
    if call.tool == "apply_patch":
        text = open_calls.kept_start(patch_in_words(_patch_in(_decoded(call))))
        return msgspec.structs.replace(opened, text=text or opened.text)
    return msgspec.structs.replace(opened, kind="question") if call.tool in QUESTIONS else opened


def changes_todos(call: Call) -> bool:
    """The client keeps its plan in a table, which the model changes with SQL."""
    return call.tool == "sql" and _CHANGES_TODOS.search(bytes(call.arguments)) is not None


def call_of(call: Call, at: float | None, folder: str) -> ToolCall:
    given = _decoded(call)
    arguments = given if isinstance(given, str) else msgspec.json.encode(given).decode()
    return ToolCall(at, call.tool_call_id, call.tool, arguments, _actions(call.tool, given), folder)


def result_of(outcome: Outcome, at: float | None, is_answer: bool = False) -> ToolResult:
    """A file or a web page can begin with the client's own phrases, so they alone prove nothing."""
    error = outcome.error or _Error()
    whole = error.message or (outcome.result.content if outcome.result else None) or ""
    ending = _SHELL_ENDING.search(whole, max(0, len(whole) - 200))
    code = outcome.shell_execution.exit_code if outcome.shell_execution else None
    refused = whole.startswith(_REFUSAL) and outcome.success is False
    answer = _ANSWER.match(whole) if is_answer else None
    is_invalid = outcome.success is False and bool(_NEVER_RAN.match(whole))
    words = whole.partition(_FEEDBACK)[2] if refused else whole[answer.end() :] if answer else ""
    return ToolResult(
        at,
        outcome.tool_call_id,
        whole[: ending.start()] if ending else whole,
        len(whole),
        # A command that fails is a call that succeeded.
        failed=outcome.success is False or bool(code or (ending and int(ending[1]))),
        truncated=whole.startswith(_CUTS),
        refused=refused,
        user_words=words,
        never_ran=not refused and (error.code == "denied" or is_invalid),
        still_running=_STILL_RUNNING.search(whole[-500:]) is not None,
    )


def _decoded(call: Call) -> Any:
    try:
        return msgspec.json.decode(call.arguments or b"{}")
    except (ValueError, RecursionError):
        return {}


def _patch_in(given: object) -> str:
    """Some models write the patch as it is, and others as an argument."""
    texts = given.values() if isinstance(given, dict) else [given]
    return next((text for text in texts if isinstance(text, str)), "")


def _actions(tool: str, given: Any) -> tuple[Action, ...]:
    match tool, given:
        case "view", {"path": str(path), **rest}:
            return (Read(path, json.dumps(rest["view_range"]) if rest.get("view_range") else ""),)
        case "bash" | "powershell", {"command": str(command), **rest}:
            return (Shell(command, background=rest.get("mode") == "async"),)
        case "edit", {"path": str(path), "old_str": str(old), **rest}:
            return (Edit(path, old, str(rest.get("new_str") or "")),)
        case "create", {"path": str(path), "file_text": str(new)}:
            return (Edit(path, None, new),)
        case "str_replace_editor", {"command": str(command)} if command in _EDITOR_COMMANDS:
            return _actions(_EDITOR_COMMANDS[command], given)
        case "apply_patch", _:
            return edits_in(_patch_in(given))
        case _, dict() if tool in _SEARCHES:
            folder = next((given[key] for key in _FOLDER_KEYS if given.get(key)), "")
            one = folder if isinstance(folder, str) else ""
            query = {k: v for k, v in given.items() if not (one and k in _FOLDER_KEYS)}
            return (Search(f"{tool} {json.dumps(query, sort_keys=True)}", one),)
    if tool in _POLLS:
        return (Poll(),)
    return (Note(tool == "ask_user"),) if tool in _NOTES else ()
