"""Defines the lines of `events.jsonl`. A field that is not named here is never decoded."""

from typing import Annotated, TypeVar

import msgspec
from msgspec import Meta, Raw, Struct

from agentgauge.agents.parsing.records import Count, Parser
from agentgauge.model.parts import MCP_PREFIX
from agentgauge.model.times import from_iso

T = TypeVar("T")
# These lines are long or frequent. Those of `model.*` repeat a summary's request, with its usage.
_IDLE_LINES = tuple(
    f'{{"type":"{start}'.encode()
    for start in ("hook.", "model.", "session.binary_asset", "session.usage_checkpoint")
)


class Line(Struct, rename="camel", gc=False):
    kind: str | None = msgspec.field(default=None, name="type")
    id: str | None = None
    timestamp: str | None = None
    # A subagent's lines are in its parent's log, and only they have this.
    agent_id: str | None = None
    # The same field has different types in different lines, so each line's shape decodes this.
    data: Raw = Raw()

    @property
    def at(self) -> float | None:
        return from_iso(self.timestamp)

    def read(self, shape: type[T]) -> T:
        return msgspec.json.decode(self.data or b"{}", type=shape)


class Place(Struct):
    cwd: str | None = None
    branch: str | None = None


class Opening(Struct, rename="camel"):
    """Holds `session.start` or `session.resume`."""

    copilot_version: str | None = None
    selected_model: str | None = None
    context: Place | None = None


class ModelChange(Struct, rename="camel"):
    new_model: str | None = None


class Bill(Struct, rename="camel"):
    total_nano_aiu: Annotated[float, Meta(ge=0, le=1e18)] | None = None


class Usage(Struct, rename="camel"):
    model: str | None = None
    # The input includes both cache figures, and the output includes the reasoning.
    input_tokens: Count | None = None
    cache_read_tokens: Count | None = None
    cache_write_tokens: Count | None = None
    output_tokens: Count | None = None
    reasoning_tokens: Count | None = None
    max_prompt_tokens: Count | None = None
    tool_token_count: Count | None = None
    copilot_usage: Bill | None = None
    initiator: str | None = None
    interaction_type: str | None = None

    @property
    def is_aside(self) -> bool:
        """Tells whether the request was made beside the conversation, such as for a summary."""
        return self.initiator in ("compaction", "sub-agent") or self.interaction_type not in (
            None,
            "conversation-agent",
            "conversation-user",
        )


class UsageRecord(Struct):
    usage: Usage = msgspec.field(default_factory=Usage)


class UserMessage(Struct, rename="camel"):
    content: str | None = None
    source: str | None = None
    delivery: str | None = None
    is_autopilot_continuation: bool | None = None

    @property
    def is_typed(self) -> bool:
        """Skills, other agents and the autopilot also send messages in the user's name."""
        injected = (self.source or "").startswith(("skill-", "agent-", "system", "autopilot"))
        return not (injected or self.is_autopilot_continuation)

    @property
    def mid_turn(self) -> bool:
        return self.delivery == "steering"


class Call(Struct, rename="camel"):
    tool_call_id: str = ""
    name: str = ""
    arguments: Raw = Raw()
    mcp_server_name: str | None = None
    mcp_tool_name: str | None = None

    @property
    def tool(self) -> str:
        """Gives a server's tool the name that it has with the other agents."""
        if self.mcp_server_name:
            return f"{MCP_PREFIX}{self.mcp_server_name}__{self.mcp_tool_name or self.name}"
        return self.name


class Reply(Struct, rename="camel"):
    model: str | None = None
    tool_requests: list[Call] | None = None
    # One response can be logged as several messages.
    chunk_index: Count | None = None
    chunk_count: Count | None = None

    @property
    def goes_on(self) -> bool:
        return bool(self.tool_requests) or (self.chunk_index or 0) + 1 < (self.chunk_count or 0)


class Text(Struct):
    content: str | None = None


class CallEnd(Struct, rename="camel"):
    tool_call_id: str = ""
    success: bool | None = None


class Permission(Struct, rename="camel"):
    """Holds `permission.requested` or `permission.completed`."""

    request_id: str = ""
    permission_request: CallEnd | None = None
    resolved_by_hook: bool | None = None


class Failure(Struct, rename="camel"):
    error_type: str | None = None
    status_code: object = None


class CompactionLine(Struct, rename="camel"):
    """Holds `session.compaction_start` or `session.compaction_complete`."""

    trigger: str | None = None
    success: bool | None = None
    token_limit: Count | None = None
    post_compaction_tokens: Count | None = None
    system_tokens: Count | None = None
    tool_definitions_tokens: Count | None = None
    compaction_tokens_used: Usage | None = None

    @property
    def tokens_after(self) -> int | None:
        """Older clients leave the system prompt and the tools out of their estimate."""
        after = self.post_compaction_tokens
        fixed = (self.system_tokens or 0) + (self.tool_definitions_tokens or 0)
        return after + fixed if after is not None and after < fixed else after


class LineParser(Parser):
    def sift(self, lines: list[bytes]) -> list[bytes]:
        return [line for line in lines if not line.startswith(_IDLE_LINES)]


decode = msgspec.json.Decoder(Line).decode
