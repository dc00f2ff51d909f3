"""Reads the billed requests from a session file."""

from agentgauge.agents.parsing.records import Parser
from agentgauge.agents.pi import entries
from agentgauge.model.events import Event, Request

_WORDS = (b'"usage"', b'"model_change"', b'"parentSession"')


class SpendParser(Parser):
    # A summary names no model, and is written by the session's.
    model: str | None = None
    forked_at: float | None = None

    def sift(self, lines: list[bytes]) -> list[bytes]:
        return [line for line in lines if any(word in line for word in _WORDS)]

    def feed(self, record: bytes) -> list[Event]:
        entry = entries.decode(record)
        source, is_reply = entry.message or entry, entry.role == "assistant"
        if entry.type == "session" and entry.parent_session:
            self.forked_at = entry.at
        self.model = (source.model if is_reply else entry.model_id) or self.model
        if (usage := source.usage) is None:
            return []
        # A tool that calls a model of its own does not say which.
        model = source.model or (None if entry.role == "toolResult" else self.model)
        has_failed = entry.message is not None and entry.message.has_failed
        request = Request(
            entry.at,
            key=entry.key,
            model=model,
            input=usage.input,
            cache_read=usage.cache_read,
            cache_write=usage.cache_write,
            cache_write_long=min(usage.cache_write_1h or 0, usage.cache_write),
            output=usage.output,
            reasoning=min(usage.reasoning or 0, usage.output),
            unfinished=has_failed,
            aside=not is_reply,
            copied=entry.is_copied(self.forked_at),
        )
        return [request] if request.is_billed else []
