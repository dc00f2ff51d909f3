"""Reads the usage table in `session-store.db`, and the to-do list in a session's `session.db`."""

import os
import time
from bisect import bisect_right
from functools import cached_property
from typing import Any, NamedTuple

import msgspec

from agentgauge.agents.copilot.lines import Usage
from agentgauge.agents.copilot.references import TableRows, TodoList
from agentgauge.agents.copilot.usage import reading_of, request_of
from agentgauge.agents.parsing.databases import connect
from agentgauge.model.events import Event, Plan, Step, Unlogged
from agentgauge.model.times import from_iso
from agentgauge.model.work_events import PlanStatus

_USAGE, _TODOS = "assistant_usage_events", "todos"
_MOST_STEPS = 200
# The columns of the table have these names in a usage record.
_FIELDS = {
    "model": "model",
    "input_tokens": "inputTokens",
    "cache_read_tokens": "cacheReadTokens",
    "cache_write_tokens": "cacheWriteTokens",
    "output_tokens": "outputTokens",
    "reasoning_tokens": "reasoningTokens",
    "initiator": "initiator",
}


class _UsageRow(NamedTuple):
    at: float
    number: object
    usage: Usage
    is_aside: bool


class Databases:
    """Answers the references of one read of a log. It opens each file once at most."""

    def __init__(self, session: str, log_path: str, needs_every_row: bool) -> None:
        self._session = session
        self._folder = os.path.dirname(log_path)
        self._needs_every_row = needs_every_row
        self._made_at = time.time()

    def covers(self, events: list[Event]) -> bool:
        """Tells whether the rows that these events refer to were written before it looked."""
        return all((event.at or 0) < self._made_at for event in events)

    def resolved(self, event: Event) -> list[Event]:
        match event:
            case TableRows(wanted="reading"):
                own = [row for row in self._rows_in(event) if not row.is_aside]
                return [*reading_of(own[-1].usage, own[-1].at)] if own else []
            case TableRows():
                return self._requests(event)
            case TodoList(wanted="status"):
                return [] if self._steps is None else [PlanStatus.of(self._steps)]
            case TodoList():
                return [] if self._steps is None else [Plan(event.at, self._steps)]
        return [event]

    def _requests(self, span: TableRows) -> list[Event]:
        rows = self._rows_in(span)
        # Subagents run side by side, so a reply's row can fall into an earlier reply's stretch.
        if span.reply and not (self._rows and self._rows[0].at <= (span.at or 0)):
            return [Unlogged(span.at, span.reply, "reply")]
        return [
            request_of(row.usage, row.at, f"{self._session}/{row.number}/{row.at}", row.is_aside)
            for row in rows
        ]

    def _rows_in(self, span: TableRows) -> list[_UsageRow]:
        first, end = (
            bisect_right(self._rows, moment, key=lambda row: row.at)
            for moment in (span.after, span.at or 0)
        )
        return self._rows[first:end]

    @cached_property
    def _rows(self) -> list[_UsageRow]:
        path = os.path.join(os.path.dirname(os.path.dirname(self._folder)), "session-store.db")
        try:
            found = _select(path, _USAGE, "WHERE session_id = ?", self._session)
        except OSError as error:
            # The caller reads again after an error. The gauge can do without a damaged table.
            if self._needs_every_row or isinstance(error, BlockingIOError):
                raise
            return []
        return sorted(filter(None, map(_usage_row, found or ())), key=lambda row: row.at)

    @cached_property
    def _steps(self) -> tuple[Step, ...] | None:
        path = os.path.join(self._folder, "session.db")
        try:
            # The model writes this database, so it can hold anything.
            found = _select(path, _TODOS, f"ORDER BY rowid LIMIT {_MOST_STEPS}")
        except OSError:
            return None
        return None if found is None else tuple(map(_step, found))


def _select(path: str, table: str, clause: str, *values: str) -> list[dict[str, Any]] | None:
    """Returns None if there is no such table. Its columns differ between releases."""
    if not os.path.exists(path):
        return None
    with connect(path, ("sqlite_master", table)) as connection:
        query = "SELECT 1 FROM sqlite_master WHERE type = 'table' AND name = ?"
        if not connection.execute(query, [table]).fetchone():
            return None
        rows = connection.execute(f"SELECT * FROM {table} {clause}", values)
        names = [column[0] for column in rows.description]
        return [dict(zip(names, row, strict=True)) for row in rows]


def _usage_row(row: dict[str, Any]) -> _UsageRow | None:
    written = str(row.get("created_at"))
    # The column's default is a time in UTC that does not say so.
    at = from_iso(written if "T" in written else f"{written}Z")
    fields = {field: row.get(column) for column, field in _FIELDS.items()}
    fields["copilotUsage"] = {"totalNanoAiu": row.get("total_nano_aiu")}
    try:
        usage = msgspec.convert(fields, Usage)
    except ValueError:
        return None
    # The log has a compaction's request in every release.
    if at is None or usage.initiator == "compaction":
        return None
    return _UsageRow(at, row.get("id"), usage, bool(row.get("agent_id")) or usage.is_aside)


def _step(row: dict[str, Any]) -> Step:
    status = row.get("status")
    return Step(str(row.get("title") or row.get("id")), status == "done", status == "in_progress")
