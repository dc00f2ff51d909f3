"""Lets a parser, which does no I/O, point at what the client keeps in a database.

`EventLog.read` replaces each reference with the events that it stands for.
"""

from typing import Literal

from msgspec import Struct

from agentgauge.agents.copilot.lines import Line
from agentgauge.model.events import Event


class TableRows(Event, frozen=True):
    """Stands for the usage table's rows that were written later than `after`, and by `at`."""

    after: float
    wanted: Literal["reading", "requests"]
    # This is the id of a reply that must have a request among the rows.
    reply: str | None = None


class TodoList(Event, frozen=True):
    """Stands for the session's to-do list, which a call has just changed."""

    wanted: Literal["status", "steps"]


class TableSpans(Struct):
    """Finds the stretches of time for which the log has no usage, and only the table has.

    Newer clients write each request to both. One session can be opened by old and new clients in
    turn, so this is decided anew for each process, and no request is taken from both.
    """

    has_records: bool = False
    # Only a reply shows that a process writes no records, since a rewind takes both out of the log.
    has_reply: bool = False
    covered_until: float = 0

    def uncovered_since(self, line: Line) -> float | None:
        """Returns the start of the stretch that ends at this line, if there is one."""
        match line.kind:
            case "session.start" | "session.resume":
                self.has_records = self.has_reply = False
                self.covered_until = max(self.covered_until, line.at or 0)
            case "session.usage_record":
                self.has_records = True
            # A row is written before its reply, and a record before its row.
            case "assistant.message" | "abort" | "session.shutdown" if not self.has_records:
                self.has_reply |= line.kind == "assistant.message"
                if self.has_reply and (at := line.at or 0) > (since := self.covered_until):
                    self.covered_until = at
                    return since
        return None
