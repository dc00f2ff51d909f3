"""Defines the rollout's line types. A field that is not named here is never decoded."""

import builtins
from functools import cache
from typing import Any, Generic, TypeVar

import msgspec
from msgspec import Struct

from agentgauge.agents.parsing.client_text import Elements
from agentgauge.agents.parsing.records import Count, Typed, type_of
from agentgauge.model.events import App, Surface

T = TypeVar("T")

CALLS = ("function_call", "custom_tool_call", "local_shell_call")
OUTPUTS = ("function_call_output", "custom_tool_call_output")
_CLIENT_TEXT = Elements(
    r"\w+_(?:context|delegation|instructions|notification|reminder)",
    r"ide_\w+",
    "heartbeat",
    "hook_prompt",
    "recommended_plugins",
    "skill",
    "turn_aborted",
    "user_action",
    "user_shell_command",
)


class Envelope(Struct):
    """Holds just enough of a line to decide whether to decode the rest."""

    type: str | None = None
    timestamp: str | None = None
    ordinal: int | None = None
    payload: Typed | None = None
    # The oldest files have no envelope: their first line has an id and no type, and items follow.
    id: object = None

    @property
    def kind(self) -> object:
        if self.payload is None:
            return self.type or (self.id and "session_meta")
        return self.payload.type if self.type in ("event_msg", "response_item") else self.type

    @property
    def is_item(self) -> bool:
        """Tells whether the line is part of what the model sees."""
        return self.type == "response_item" or (self.payload is None and self.type is not None)

    def decode(self, record: bytes, shape: builtins.type[T]) -> T:
        if self.payload is None:
            return msgspec.json.decode(record, type=shape)
        wrapped: Any = shape
        payload: T = _payload_decoder(wrapped).decode(record).payload
        return payload


class _Wrapped(Struct, Generic[T]):
    payload: T


@cache
def _payload_decoder(shape: Any) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(_Wrapped[shape])


_envelope = msgspec.json.Decoder(Envelope)


def envelope(record: bytes) -> Envelope:
    try:
        return _envelope.decode(record)
    except msgspec.ValidationError:
        if type_of(record) in ("event_msg", "response_item", "session_meta", "token_usage_record"):
            raise
        return Envelope()


def typed(prompt: str) -> str | None:
    """Returns what the user typed, or None if all of the text is the client's."""
    # The editor panel puts the open files and selections ahead of this heading.
    text = _CLIENT_TEXT.removed_from(prompt.rpartition("## My request for Codex:")[2].strip())
    is_clients = (prompt.strip() and not text) or text.startswith("# AGENTS.md instructions for ")
    return None if is_clients else text


class Git(Struct):
    branch: str | None = None


class HistoryBase(Struct):
    """Names the part of another rollout that this one continues. `thread_id` is a rollout's id."""

    thread_id: str
    end_byte_offset: Count


class SessionMeta(Struct):
    id: str | None = None
    # When the session began. The line's own time is that of the first prompt.
    timestamp: str | None = None
    cwd: str | None = None
    originator: str | None = None
    cli_version: str | None = None
    source: str | dict[str, Any] | None = None
    parent_thread_id: str | None = None
    forked_from_id: str | None = None
    thread_source: object = None
    agent_nickname: str | None = None
    agent_path: str | None = None
    git: Git | None = None
    history_mode: str | None = None
    history_base: HistoryBase | None = None
    subagent_history_start_ordinal: int | None = None
    base_instructions: object = None

    @property
    def parent(self) -> str | None:
        match self.source:
            case {"subagent": {"thread_spawn": {"parent_thread_id": str(parent)}}}:
                return parent
        # /side opens a fork beside the main thread, which its client has not left.
        if self.thread_source == "tui_side_chat":
            return self.forked_from_id
        return self.parent_thread_id

    @property
    def surface(self) -> Surface | None:
        """Tells whether the session runs in a terminal, in a panel or headless.

        No single field shows it: on the background server a terminal's `source` is `vscode`,
        and a fork inherits `originator`.
        """
        if self.source == "cli":
            return "terminal"
        if self.source in ("exec", "mcp") or (isinstance(self.source, dict) and not self.parent):
            return "headless"
        if self.originator in ("codex-tui", "codex_cli_rs"):
            return "terminal"
        if self.originator in ("codex_vscode", "Codex Desktop", "codex_desktop"):
            return "panel"
        return "headless" if self.originator == "codex_exec" and self.parent else None

    @property
    def app(self) -> App | None:
        if self.surface != "panel":
            return None
        return "vscode" if self.originator == "codex_vscode" else "desktop"


class TurnContext(Struct):
    approval_policy: object = None
    approvals_reviewer: object = None
    model: str | None = None
    cwd: str | None = None


class SettingsApplied(Struct):
    thread_settings: TurnContext | None = None


class TaskStarted(Struct):
    model_context_window: Count | None = None


class TaskComplete(Struct):
    error: object = None


class ThreadName(Struct):
    thread_name: str | None = None


class Usage(Struct, frozen=True):
    input_tokens: Count | None = None
    cached_input_tokens: Count | None = None
    cache_write_input_tokens: Count | None = None
    output_tokens: Count | None = None
    reasoning_output_tokens: Count | None = None
    total_tokens: Count | None = None


class UsageRecord(Struct):
    model: str | None = None
    usage: Usage | None = None


class TokenInfo(Struct):
    last_token_usage: Usage | None = None
    total_token_usage: Usage | None = None
    model_context_window: Count | None = None

    @property
    def is_filler(self) -> bool:
        """Tells whether these counts are placeholders.

        After an overflow, Codex sets its running total to the window, and derives the rest from it.
        """
        total = self.total_token_usage or Usage()
        return total.input_tokens == 0 and total.total_tokens == self.model_context_window


class RateWindow(Struct):
    used_percent: float | None = None
    window_minutes: Count | None = None
    resets_at: float | str | None = None
    resets_in_seconds: float | None = None


class RateWindows(Struct):
    limit_id: str | None = None
    limit_name: str | None = None
    primary: RateWindow | None = None
    secondary: RateWindow | None = None


class TokenCount(Struct):
    info: TokenInfo | None = None
    rate_limits: RateWindows | None = None


class Part(Struct):
    text: str | None = None


class Message(Struct):
    role: str | None = None
    content: list[Part] | None = None

    @property
    def text(self) -> str:
        return "\n".join(part.text for part in self.content or () if part.text)


class UserMessage(Struct):
    message: str | None = None


class ItemCompleted(Struct, Generic[T]):
    item: T


class Call(Struct):
    name: str | None = None
    call_id: str | None = None


class CallWithArguments(Call):
    arguments: str | None = None
    input: str | None = None
    action: dict[str, Any] | None = None

    @property
    def arguments_text(self) -> str:
        return self.arguments or self.input or msgspec.json.encode(self.action or {}).decode()


class Completed(Typed):
    """Holds what tells which call a completed item belongs to."""

    command: object = None
