"""Reads the conversation in a session file."""

import json
import re

from msgspec import Raw, field

from agentgauge.agents.parsing.open_calls import all_arguments
from agentgauge.agents.parsing.records import Parser
from agentgauge.agents.pi import entries, tools
from agentgauge.agents.pi.entries import Entry, Message
from agentgauge.agents.pi.tree import Tree
from agentgauge.model.events import Event, Prompt, Reply, ToolCall, ToolResult
from agentgauge.model.handoff_events import Interruption, Summary

# The file that takes a long output has a new name on every run.
_SAVED = re.compile(r"(?<=Full output:)[^\n\]]+")
_NEVER_RAN = re.compile(r'Validation failed for tool "|Tool \S+ not found')
_REFUSED = ("Operation aborted", "Command aborted", "Tool execution was blocked")
_NEXT_STEPS = re.compile(
    r"^## Next Steps\n(.*?)(?=^## |^<read-files>|\Z)", re.MULTILINE | re.DOTALL
)


class ConversationParser(Parser):
    tree: Tree = field(default_factory=Tree)
    in_turn: bool = False

    def feed(self, record: bytes) -> list[Event]:
        entry = entries.decode(record)
        # The tree is told last, since a text that cannot be decoded must leave it unchanged.
        events = self._events_of(entry, entry.message or Message())
        return [*self.tree.add(entry), *events]

    def _events_of(self, entry: Entry, message: Message) -> list[Event]:
        at = entry.at
        match entry.role or entry.type:
            case "user":
                text = entries.typed_text(message.text())
                has_picture = any(block.type == "image" for block in message.blocks)
                mid_turn = self.in_turn and entry.parent_id == self.tree.leaf
                self.in_turn = False
                return [Prompt(at, entry.key, text, mid_turn, has_picture)]
            case "assistant":
                events = _reply(entry, message)
                self.in_turn = bool(message.calls)
                return events
            case "toolResult":
                return [_result(at, message)]
            case "compaction" if summary := entries.text_in(entry.summary):
                return [_summary(at, summary)]
        return []


def _reply(entry: Entry, message: Message) -> list[Event]:
    at, events = entry.at, list[Event]()
    if text := message.text():
        events.append(Reply(at, entry.key, text, goes_on=bool(message.calls)))
    for call in message.calls:
        given = all_arguments(call.arguments)
        arguments = json.dumps(given, ensure_ascii=False)
        events.append(
            ToolCall(at, call.id, call.name, arguments, tools.actions_of(call.name, given))
        )
    return [*events, Interruption(at)] if message.was_interrupted else events


def _result(at: float | None, message: Message) -> ToolResult:
    text, failed = message.text(), bool(message.is_error)
    return ToolResult(
        at,
        message.tool_call_id,
        _SAVED.sub("", text),
        len(text),
        failed,
        truncated=_is_truncated(message.details),
        refused=failed and text.endswith(_REFUSED),
        never_ran=failed and bool(_NEVER_RAN.match(text)),
    )


def _is_truncated(details: Raw) -> bool:
    truncation = all_arguments(details).get("truncation")
    return isinstance(truncation, dict) and bool(truncation.get("truncated"))


def _summary(at: float | None, text: str) -> Summary:
    if steps := _NEXT_STEPS.search(text):
        rest = text[: steps.start()] + text[steps.end() :]
        return Summary(at, "compaction", rest.strip(), steps[1].strip())
    return Summary(at, "compaction", text.strip())
