"""Billed requests from a rollout."""

from agentgauge.agents.codex import rollout
from agentgauge.agents.codex.rollout import Envelope, Usage
from agentgauge.agents.records import Parser
from agentgauge.model.events import Event, Request
from agentgauge.model.times import from_iso


class SpendParser(Parser):
    """A request is a usage record or, where there is none, a move of the running total."""

    thread: str | None = None
    # Inside the turns that an old fork copied from its parent, under new times.
    replaying: bool = False
    model: str | None = None
    total: Usage | None = None
    # The last record, until the count that repeats it has passed.
    recorded: Usage | None = None

    def needles(self) -> tuple[bytes, ...]:
        """The first line and the turns of a fork matter too, but a fork soon stops replaying."""
        return () if self.thread is None or self.replaying else (b'"token_', b'"turn_context"')

    def feed(self, record: bytes) -> list[Event]:
        line = rollout.envelope(record)
        match line.kind:
            case "token_count":
                return self._count(line, line.decode(record, rollout.TokenCount).info)
            case "token_usage_record":
                return self._record(line, line.decode(record, rollout.UsageRecord))
            case "turn_context":
                turn = line.decode(record, rollout.TurnContext)
                self.model = turn.model or self.model
                self._enter(turn.turn_id)
            case "task_started":
                self._enter(line.decode(record, rollout.TaskStarted).turn_id)
            case "session_meta" if self.thread is None:
                meta = line.decode(record, rollout.SessionMeta)
                self.thread = meta.id
                self.replaying = bool(meta.forked_from_id and not meta.history_base)
        return []

    def _enter(self, turn: str | None) -> None:
        """Turn and thread ids both begin with their time, so a copied turn sorts below the fork."""
        if self.replaying and turn and self.thread:
            self.replaying = turn < self.thread

    def _record(self, line: Envelope, record: rollout.UsageRecord) -> list[Event]:
        if record.usage is None:
            return []
        self.recorded = record.usage
        # Some providers number their responses from 1, so that id alone is not a key.
        key = f"{record.turn_id}/{record.response_id or line.timestamp}"
        return [_request(line, key, record.model or self.model, record.usage)]

    def _count(self, line: Envelope, info: rollout.TokenInfo | None) -> list[Event]:
        if info is None or info.total_token_usage == self.total:
            return []
        total, usage = info.total_token_usage or Usage(), info.last_token_usage
        self.total = total
        recorded, self.recorded = self.recorded, None
        if usage is None or not usage.input_tokens or self.replaying:
            return []
        if recorded and recorded.total_tokens == usage.total_tokens:
            return []
        key = f"{self.thread}/{line.timestamp}/{total.total_tokens}"
        return [_request(line, key, self.model, usage)]


def _request(line: Envelope, key: str, model: str | None, usage: Usage) -> Request:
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
