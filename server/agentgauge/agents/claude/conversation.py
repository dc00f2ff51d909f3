"""Reads the conversation in a transcript."""

import re
from typing import Any

import msgspec
from msgspec import Struct

from agentgauge.agents.claude import progress, prompts, transcript
from agentgauge.agents.claude.tasks import TaskList
from agentgauge.agents.claude.tools import actions_of
from agentgauge.agents.parsing.records import Parser
from agentgauge.model.events import (
    Event,
    Plan,
    Prompt,
    PullRequestLink,
    Reply,
    Rewind,
    ToolCall,
    ToolResult,
)
from agentgauge.model.handoff_events import LoggedBranch
from agentgauge.model.times import from_iso

_REFUSED = "The user doesn't want to"
_NEVER_RAN = re.compile(
    r"(?:<tool_use_error>)?(?:Error: )?"
    r"(?:Sibling tool call errored|Cancelled: parallel tool call|Streaming fallback"
    r"|InputValidationError|No such tool available|Blocked: |PreToolUse:\S+ hook error"
    r"|Permission (?:to use|for this) |Claude requested permissions)"
)
_IN_BACKGROUND = "Command running in background"


class Block(transcript.Block):
    id: str | None = None
    name: str | None = None
    input: dict[str, Any] | None = None  # type: ignore[assignment]
    tool_use_id: str | None = None
    content: str | list[transcript.Block] | None = None
    is_error: bool | None = None


class Message(Struct):
    model: str | None = None
    stop_reason: object = None
    content: str | list[Block] | None = None


class Line(transcript.Line):
    message: Message | None = None  # type: ignore[assignment]
    operation: object = None
    content: object = None
    pr_number: int | None = None
    pr_url: str | None = None


_decoder = msgspec.json.Decoder(Line)


class ConversationParser(Parser):
    subagent: bool
    # Each prompt by the line that it follows. After a rewind, a second one follows the same line.
    prompts: dict[str, str] = msgspec.field(default_factory=dict)
    task_list: TaskList = msgspec.field(default_factory=TaskList)
    branch: str = ""

    def sift(self, lines: list[bytes]) -> list[bytes]:
        return transcript.without_bookkeeping(lines)

    def feed(self, record: bytes) -> list[Event]:
        line = transcript.decode(_decoder, record)
        return self.events_of(line) if line else []

    def events_of(self, line: Line) -> list[Event]:
        if line.type == "queue-operation":
            return progress.in_queue(line.operation, line.content, from_iso(line.timestamp))
        if line.type == "pr-link" and line.pr_number and line.pr_url:
            return [PullRequestLink(from_iso(line.timestamp), line.pr_number, line.pr_url)]
        if line.uuid is None or (line.is_sidechain and not self.subagent):
            return []
        # Most attachments are the client's own reminders, and a log has many.
        is_reminder = line.attachment and line.attachment.type != "queued_command"
        if is_reminder and line.message is None and line.git_branch == self.branch:
            return []
        at = from_iso(line.timestamp)
        if line.git_branch and line.git_branch != self.branch:
            self.branch = line.git_branch
            return [LoggedBranch(at, self.branch), *self._events(line, line.uuid, at)]
        return self._events(line, line.uuid, at)

    def _events(self, line: Line, key: str, at: float | None) -> list[Event]:
        if line.attachment and line.attachment.is_prompt:
            return [Prompt(at, key, line.attachment.typed_text, True)]
        if line.attachment and line.attachment.type == "queued_command":
            return progress.in_message(line.attachment.typed_text, at)
        if line.subtype == "away_summary" and isinstance(line.content, str):
            return [progress.recap(line.content, at)]
        if line.is_compact_summary:
            return [progress.compaction(line.text, at)]
        if line.message is None or line.message.model == transcript.SYNTHETIC:
            return []
        blocks = line.message.content if isinstance(line.message.content, list) else []
        # Half of all lines are one result alone, so they skip the search for a prompt.
        if len(blocks) == 1 and blocks[0].type == "tool_result" and blocks[0].tool_use_id:
            return self._result(blocks[0].tool_use_id, blocks[0], at)
        if line.type == "user" and (line.is_prompt or line.is_instruction):
            has_picture = any(block.type == "image" for block in blocks)
            return [
                *self._rewind(line.parent_uuid, key, at),
                Prompt(at, key, line.typed_text, has_picture=has_picture),
            ]
        return self._message(line, line.message, key, at)

    def _message(self, line: Line, message: Message, key: str, at: float | None) -> list[Event]:
        events: list[Event] = []
        if line.type == "assistant" and (text := line.text):
            events.append(Reply(at, key, text, message.stop_reason == "tool_use"))
        elif line.type == "user" and (text := line.text):
            events += progress.in_message(text, at)
        for block in message.content if isinstance(message.content, list) else ():
            if block.type == "tool_use" and block.id:
                events += self._call(block.id, block, line.cwd or "", at)
            elif block.type == "tool_result" and block.tool_use_id:
                events += self._result(block.tool_use_id, block, at)
        return events

    def _rewind(self, follows: str | None, key: str, at: float | None) -> list[Event]:
        if follows is None:
            return []
        replaced, self.prompts[follows] = self.prompts.get(follows, key), key
        return [] if replaced == key else [Rewind(at, replaced)]

    def _call(self, key: str, block: Block, folder: str, at: float | None) -> list[Event]:
        name, given = block.name or "", block.input or {}
        arguments = msgspec.json.encode(given).decode()
        call = ToolCall(at, key, name, arguments, actions_of(name, given), folder)
        return [call, self._plan(at)] if self.task_list.apply_call(key, name, given) else [call]

    def _result(self, key: str, block: Block, at: float | None) -> list[Event]:
        content = block.content or ""
        text = content if isinstance(content, str) else "\n".join(p.text or "" for p in content)
        truncated = "truncated]" in text or text.startswith("<persisted-output>")
        failed = bool(block.is_error)
        refused = failed and text.startswith((_REFUSED, prompts.INTERRUPTED))
        result = ToolResult(
            at,
            key,
            text,
            len(text),
            failed,
            truncated,
            refused,
            user_words=progress.users_words(text, refused),
            never_ran=failed and bool(_NEVER_RAN.match(text)),
            still_running=text.startswith(_IN_BACKGROUND),
        )
        events = [result, *progress.in_result(key, text, at)]
        return [*events, self._plan(at)] if self.task_list.apply_result(key, text) else events

    def _plan(self, at: float | None) -> Plan:
        return Plan(at, tuple(self.task_list.steps.values()))
