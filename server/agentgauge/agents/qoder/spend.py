"""Billed requests from a transcript, where they differ from Claude Code's."""

from msgspec.structs import replace

from agentgauge.agents.claude import spend
from agentgauge.model.events import Event, Request


class SpendParser(spend.SpendParser):
    def feed(self, record: bytes) -> list[Event]:
        """The input holds the cached tokens too. Zeroed counts are unknown, and so are left out."""
        return [
            replace(request, input=max(0, request.input - request.cache_read - request.cache_write))
            for request in super().feed(record)
            if isinstance(request, Request) and (request.input or request.output)
        ]
