"""Reads a session's `events.jsonl`, and fills in what the client keeps only in its databases."""

from collections.abc import Collection, Iterator

from agentgauge.agents.log import Batch
from agentgauge.agents.parsing.jsonl import Cursor, JsonlLog
from agentgauge.agents.parsing.records import Parser
from agentgauge.model.events import Topic


class EventLog(JsonlLog):
    __slots__ = ()

    def read(
        self, topics: Collection[Topic], cursor: Cursor | None = None, reach: int | None = None
    ) -> Iterator[Batch]:
        from agentgauge.agents.copilot.databases import Databases
        from agentgauge.agents.copilot.references import TableRows, TodoList

        databases = None
        for batch in super().read(topics, cursor, reach):
            if any(isinstance(event, TableRows | TodoList) for event in batch.events):
                # A batch can have lines that were appended after the last one was read.
                if databases is None or not databases.covers(batch.events):
                    databases = Databases(self.session, self.path, Topic.SPEND in topics)
                batch.events = [one for event in batch.events for one in databases.resolved(event)]
            yield batch

    def parsers(self, topics: Collection[Topic]) -> list[Parser]:
        """A request must come before the parts of its reply, so the order matters."""
        parsers: list[Parser] = []
        if Topic.SPEND in topics:
            from agentgauge.agents.copilot.spend import SpendParser

            parsers.append(SpendParser())
        if Topic.GAUGE in topics:
            from agentgauge.agents.copilot.gauge import GaugeParser

            parsers.append(GaugeParser())
        if Topic.CONVERSATION in topics:
            from agentgauge.agents.copilot.conversation import ConversationParser

            parsers.append(ConversationParser())
        if Topic.PARTS in topics:
            from agentgauge.agents.copilot.parts import PartsParser

            parsers.append(PartsParser())
        return parsers
