"""Billed requests from a rollout."""

import re

import msgspec
from msgspec import Struct

from agentgauge.agents.codex import rollout
from agentgauge.agents.codex.rollout import Usage
from agentgauge.agents.records import Parser
from agentgauge.model.events import Event, Request
from agentgauge.model.times import from_iso

_KINDS = ("token_count", "token_usage_record", "turn_context", "task_started", "session_meta")
_USUAL_KINDS = re.compile(rb'"t(?:oken_|urn_context)')
_ALL_KINDS = re.compile(rb'"(?:token_|turn_context|event_msg|session_meta)')
# A line's types follow its time and its ordinal, and only rate limits follow a count.
_TYPE_END, _COUNT_END = 160, 800
_TIMED_ID = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-7")
_COPY_SECONDS = 0.5


class Payload(Struct):
    """The fields of all those kinds together, so that a line is decoded once."""

    type: str | None = None
    id: str | None = None
    forked_from_id: str | None = None
    history_base: object = None
    turn_id: str | None = None
    response_id: str | None = None
    model: str | None = None
    usage: Usage | None = None
    info: rollout.TokenInfo | None = None


class Line(Struct):
    type: str | None = None
    timestamp: str | None = None
    payload: Payload | None = None


_decoder = msgspec.json.Decoder(Line)


class SpendParser(Parser):
    """A request is a usage record or, where there is none, a move of the running total."""

    thread: str | None = None
    # Inside the turns that an old fork copied from its parent, under new times.
    replaying: bool = False
    # While replaying turns whose ids tell no time, the time of the last line.
    copied_at: float | None = None
    model: str | None = None
    total: Usage | None = None
    # The last record, until the count that repeats it has passed.
    recorded: Usage | None = None

    def sift(self, lines: list[bytes]) -> list[bytes]:
        """By a line's type or, since two records can share a line, by a count near its end."""
        if lines and not lines[0].startswith(b'{"timestamp"'):
            return lines
        # The first line and the turns of a fork matter too, but a fork soon stops replaying.
        typed = _ALL_KINDS if self.thread is None or self.replaying else _USUAL_KINDS
        return [
            line
            for line in lines
            if typed.search(line, 0, _TYPE_END) or line.find(b"total_tokens", -_COUNT_END) >= 0
        ]

    def feed(self, record: bytes) -> list[Event]:
        try:
            line = _decoder.decode(record)
        except msgspec.ValidationError:
            # Some other kind of line, unless the stricter reading fails too.
            if rollout.envelope(record).kind in _KINDS:
                raise
            return []
        payload = line.payload or Payload()
        match payload.type if line.type == "event_msg" else line.type:
            case "token_count":
                return self._count(line, payload.info)
            case "token_usage_record":
                return self._record(line, payload)
            case "turn_context" | "task_started":
                self.model = payload.model or self.model
                self._enter(payload.turn_id, line)
            case "session_meta" if self.thread is None:
                self.thread = payload.id
                self.replaying = bool(payload.forked_from_id and not payload.history_base)
                self.copied_at = from_iso(line.timestamp) if self.replaying else None
        return []

    def _enter(self, turn: str | None, line: Line) -> None:
        """Turn and thread ids both begin with their time, so a copied turn sorts below the fork."""
        if self.replaying and turn and self.thread and _TIMED_ID.match(turn):
            self.replaying, self.copied_at = turn < self.thread, None
        elif self.replaying and (self.copied_at or turn or line.type == "event_msg"):
            self.copied_at = from_iso(line.timestamp)

    def _pace(self, line: Line) -> None:
        """Without such ids, copies are told by their pace: a real request takes a while."""
        if self.copied_at and (at := from_iso(line.timestamp)):
            self.replaying = at - self.copied_at < _COPY_SECONDS
            self.copied_at = at if self.replaying else None

    def _record(self, line: Line, record: Payload) -> list[Event]:
        if record.usage is None:
            return []
        self.recorded = record.usage
        # Some providers number their responses from 1, so that id alone is not a key.
        key = f"{record.turn_id}/{record.response_id or line.timestamp}"
        return [_request(line, key, record.model or self.model, record.usage)]

    def _count(self, line: Line, info: rollout.TokenInfo | None) -> list[Event]:
        if info is None or info.total_token_usage == self.total:
            return []
        total, usage = info.total_token_usage or Usage(), info.last_token_usage
        self.total = total
        self._pace(line)
        recorded, self.recorded = self.recorded, None
        if usage is None or not usage.input_tokens or self.replaying:
            return []
        if recorded and recorded.total_tokens == usage.total_tokens:
            return []
        key = f"{self.thread}/{line.timestamp}/{total.total_tokens}"
        return [_request(line, key, self.model, usage)]


def _request(line: Line, key: str, model: str | None, usage: Usage) -> Request:
    read, written = usage.cached_input_tokens or 0, usage.cache_write_input_tokens or 0
    return Request(
        from_iso(line.timestamp),
        key=key,
        model=model,
        input=max(0, (usage.input_tokens or 0) - read - written),
        cache_read=read,
        cache_write=written,
        output=usage.output_tokens or 0,
        reasoning=usage.reasoning_output_tokens or 0,
    )
