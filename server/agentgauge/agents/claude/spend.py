"""Billed requests from a transcript."""

import msgspec
from msgspec import Struct

from agentgauge.agents.claude import transcript
from agentgauge.agents.claude.transcript import CacheCreation
from agentgauge.agents.records import Count, Parser
from agentgauge.model.events import Event, Request
from agentgauge.model.times import from_iso


class OutputDetails(Struct):
    thinking_tokens: Count | None = None


class Usage(transcript.Iteration):
    model: str | None = None
    output_tokens: Count | None = None
    cache_creation: CacheCreation | None = None
    output_tokens_details: OutputDetails | None = None
    iterations: "list[Usage] | None" = None


class Message(Struct):
    id: str | None = None
    model: str | None = None
    usage: Usage | None = None
    # In a `progress` line, the whole line of a subagent.
    message: "Message | None" = None


class Progress(Struct):
    message: Message | None = None


class Sent(Struct):
    model: str | None = None


class Came(Struct, rename="camel"):
    request_id: str | None = None
    usage: Usage | None = None


class ModelCall(Struct):
    sent: Sent | None = None
    came: Came | None = None


class Line(Struct, rename="camel"):
    type: str | None = None
    timestamp: str | None = None
    uuid: str | None = None
    is_sidechain: bool | None = None
    session_id: str | None = None
    # A fork rewrites `sessionId` in the lines that it copies, and leaves this.
    made_in: str | None = msgspec.field(default=None, name="session_id")
    message: Message | None = None
    data: Progress | None = None
    attachment: ModelCall | None = None


_decoder = msgspec.json.Decoder(Line)


class SpendParser(Parser):
    subagent: bool
    side_log: bool = False
    # A compaction call names its model on the line before its usage.
    called_model: str | None = None

    def sift(self, lines: list[bytes]) -> list[bytes]:
        return lines if self.side_log else [line for line in lines if b"put_tokens" in line]

    def feed(self, record: bytes) -> list[Event]:
        line = transcript.decode(_decoder, record)
        if line is None:
            return []
        at = from_iso(line.timestamp)
        if line.type == "assistant":
            return _requests(line.message, line, at, bool(line.is_sidechain) and not self.subagent)
        if line.type == "progress" and line.data and line.data.message:
            return _requests(line.data.message.message, line, at, aside=True)
        call = line.attachment or ModelCall()
        if call.sent:
            self.called_model = call.sent.model
        if call.came and call.came.usage:
            message = Message(call.came.request_id, self.called_model, call.came.usage)
            return _requests(message, line, at, aside=True)
        return []


def _requests(message: Message | None, line: Line, at: float | None, aside: bool) -> list[Event]:
    """Every line of a reply repeats its usage under one id, in forks as well."""
    if message is None or message.usage is None or message.model == transcript.SYNTHETIC:
        return []
    copied = line.made_in not in (None, line.session_id)
    key = message.id or line.uuid or f"{line.timestamp}"
    events: list[Event] = [_request(key, message.model, message.usage, at, aside, copied)]
    if not message.usage.iterations:
        return events
    # The top level adds up the `message` iterations, and leaves the others out.
    others = [step for step in message.usage.iterations if step.type != "message"]
    for number, step in enumerate(others, 1):
        events.append(
            _request(f"{key}/{number}", step.model or message.model, step, at, True, copied)
        )
    return events


def _request(
    key: str, model: str | None, usage: Usage, at: float | None, aside: bool, copied: bool
) -> Request:
    kinds, details = usage.cache_creation, usage.output_tokens_details
    return Request(
        at,
        key=key,
        model=model,
        input=usage.input_tokens or 0,
        cache_read=usage.cache_read_input_tokens or 0,
        cache_write=usage.cache_creation_input_tokens or 0,
        cache_write_long=(kinds and kinds.ephemeral_1h_input_tokens) or 0,
        output=usage.output_tokens or 0,
        reasoning=(details and details.thinking_tokens) or 0,
        aside=aside,
        copied=copied,
    )
