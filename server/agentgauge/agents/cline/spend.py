"""Reads the billed requests from a session's messages."""

from agentgauge.agents.cline.messages import Compacted, Message
from agentgauge.agents.cline.parser import MessageParser, Setting
from agentgauge.model.events import Event, Request, Unlogged
from agentgauge.model.times import from_iso


class SpendParser(MessageParser):
    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        fork = None if setting.parent else setting.manifest.details.fork
        self._forked_at = (from_iso(fork.forked_at) if fork else None) or 0

    def feed(self, message: Message, number: int) -> list[Event]:
        counts = message.metrics
        # The requests of an older task are counted from that task's own file.
        if counts is None or message.role != "assistant" or number < self.setting.from_task:
            return []
        sent, output = counts.input_tokens or 0, counts.output_tokens or 0
        read, written = counts.cache_read_tokens or 0, counts.cache_write_tokens or 0
        request = Request(
            message.at,
            # A fork copies the messages with their ids.
            key=message.id or f"{message.at}/{sent}/{output}",
            model=message.model or self.setting.manifest.model,
            input=max(0, sent - read - written),
            cache_read=read,
            cache_write=written,
            output=output,
            copied=0 < (message.at or 0) < self._forked_at,
        )
        return [request] if request.is_billed else []

    def compact(self, compacted: Compacted) -> list[Event]:
        """A basic compaction only drops messages, and has no summary to pay for."""
        if not compacted.summary.summary:
            return []
        return [Unlogged(compacted.at, f"compaction/{compacted.at}", "compaction")]
