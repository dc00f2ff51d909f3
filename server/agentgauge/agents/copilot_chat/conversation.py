"""Reads what was said and done in a turn."""

import json
from collections.abc import Iterator
from typing import Any

from agentgauge.agents.copilot_chat import chat, tools
from agentgauge.agents.copilot_chat.chat import Turn, count_at, field, objects_at, text_at
from agentgauge.agents.copilot_chat.workspaces import path_of
from agentgauge.model.actions import Edit, Shell
from agentgauge.model.events import Event, Interjection, Plan, Prompt, Reply, ToolCall, ToolResult
from agentgauge.model.handoff_events import Interruption, Summary
from agentgauge.model.text import folder_name
from agentgauge.model.times import from_millis

# These values of `isConfirmed.type` say that the user denied or skipped the call.
_REFUSED = (0, 5)


def opening(turn: Turn) -> Iterator[Event]:
    if turn.data.get("isSystemInitiated"):
        yield Interjection(turn.started)
    else:
        yield Prompt(turn.started, turn.key, turn.prompt)


def of_round(turn: Turn, number: int) -> Iterator[Event]:
    one = turn.rounds[number]
    at = from_millis(chat.number_at(one, "timestamp")) or turn.ended
    calls = [tools.call_of(call, at) for call in objects_at(one, "toolCalls")]
    if (text := text_at(one, "response")).strip():
        yield Reply(at, f"{turn.key}/{number}", text, goes_on=bool(calls))
    yield from calls
    # A round is timed when the model has answered, so its calls are over by the next one.
    following = turn.rounds[number + 1 : number + 2]
    over_at = from_millis(chat.number_at(following[0], "timestamp")) if following else None
    for call in calls:
        if (result := field(turn.metadata, "toolCallResults", call.key)) is not None:
            yield tools.result_of(call, tools.text_of(result), over_at or turn.ended)


def as_shown(turn: Turn, saved_at: float | None) -> Iterator[Event]:
    """Reads a turn from what the editor showed, since rounds are stored only when it has ended."""
    at = turn.ended if turn.is_over else saved_at
    pieces: list[str] = []
    for number, part in enumerate(turn.parts):
        key, kind = f"{turn.key}/{number}", part.get("kind")
        if kind in (None, "inlineReference"):
            pieces.append(text_at(part, "value") or _reference(part))
        elif kind in (tools.INVOCATION, "textEditGroup"):
            if (text := "".join(pieces)).strip("` \n"):
                yield Reply(at, f"{key}/text", text, goes_on=True)
            pieces = []
            yield from _command(key, part, at) if kind == tools.INVOCATION else _edit(key, part, at)
    if (text := "".join(pieces)).strip("` \n"):
        yield Reply(at, turn.key, text, goes_on=turn.state != chat.DONE)


def summary(turn: Turn, stored: dict[str, Any]) -> Iterator[Event]:
    if text := text_at(stored, "text"):
        yield Summary(turn.started, "compaction", text)


def closing(turn: Turn) -> Iterator[Event]:
    if (steps := tools.plan_in(turn.parts)) is not None:
        yield Plan(turn.ended, steps)
    if turn.state == chat.CANCELLED:
        yield Interruption(turn.ended)


def _reference(part: dict[str, Any]) -> str:
    target = field(part, "inlineReference")
    path = path_of(field(target, "uri") or target)
    return text_at(part, "name") or text_at(target, "name") or (folder_name(path) if path else "")


def _command(key: str, part: dict[str, Any], at: float | None) -> Iterator[Event]:
    if not (command := tools.command_in(part)):
        return
    yield ToolCall(at, key, tools.TERMINAL, json.dumps({"command": command}), (Shell(command),))
    data, answer = field(part, "toolSpecificData"), part.get("isConfirmed")
    if answer is False or field(answer, "type") in _REFUSED:
        yield ToolResult(at, key, "", 0, failed=True, refused=True)
    elif field(data, "terminalCommandState", "exitCode") is not None:
        output = text_at(data, "terminalCommandOutput", "text")
        failed = bool(count_at(data, "terminalCommandState", "exitCode"))
        yield ToolResult(at, key, output, len(output), failed)


def _edit(key: str, part: dict[str, Any], at: float | None) -> Iterator[Event]:
    if not (path := path_of(part.get("uri"))):
        return
    groups = part.get("edits")
    edits = [
        edit
        for group in (groups if isinstance(groups, list) else ())
        for edit in objects_at({"edits": group}, "edits")
    ]
    new = "\n".join(filter(None, (text_at(edit, "text") for edit in edits)))
    yield ToolCall(at, key, "edit", json.dumps({"filePath": path}), (Edit(path, "", new),))
    yield ToolResult(at, key, "", 0)
