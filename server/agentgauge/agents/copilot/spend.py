"""Reads the billed requests from the log's usage records and compactions."""

import msgspec

from agentgauge.agents.copilot import lines
from agentgauge.agents.copilot.references import TableRows, TableSpans
from agentgauge.agents.copilot.usage import request_of
from agentgauge.model.events import Event


class SpendParser(lines.LineParser):
    spans: TableSpans = msgspec.field(default_factory=TableSpans)
    # A fork begins with a new start line, and then repeats older lines with their ids and times.
    started_at: float = 0

    def feed(self, record: bytes) -> list[Event]:
        line = lines.decode(record)
        events = self._requests(line)
        if line.kind == "session.start":
            self.started_at = line.at or 0
        if (since := self.spans.uncovered_since(line)) is not None:
            events.append(TableRows(line.at, since, "requests", _answered_by_a_model(line)))
        return events

    def _requests(self, line: lines.Line) -> list[Event]:
        if line.kind == "session.usage_record":
            usage = line.read(lines.UsageRecord).usage
            # The line that ends a compaction has that request in every release.
            if usage.initiator == "compaction":
                return []
            aside = bool(line.agent_id) or usage.is_aside
        elif line.kind == "session.compaction_complete" and (
            used := line.read(lines.CompactionLine).compaction_tokens_used
        ):
            usage, aside = used, True
        else:
            return []
        at = line.at
        copied = at is not None and at < self.started_at
        return [request_of(usage, at, line.id or f"@{line.timestamp}", aside, copied)]


def _answered_by_a_model(line: lines.Line) -> str | None:
    """Returns a reply's id, unless its line only goes on with a response that began earlier."""
    if line.kind != "assistant.message":
        return None
    try:
        return None if line.read(lines.Reply).chunk_index else line.id
    except ValueError:
        return None
