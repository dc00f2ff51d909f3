"""Tells which branch a session was on at the end of each turn."""

import re
import sqlite3
from collections.abc import Iterable, Iterator

from agentgauge.conversation.turns import NumberedEvent
from agentgauge.model.actions import Edit, Shell
from agentgauge.model.events import Event, Facts, ToolCall, ToolResult
from agentgauge.model.handoff_events import LoggedBranch

_MOVING = re.compile(r"checkout|switch |worktree add|branch -[mM]|--show-current|--abbrev-ref")
_CONFIRMING = re.compile(r"git .*(?:commit|status(?! --short$| --porcelain$| -s$))")


class TurnBranches:
    def __init__(self, project: str | None, branch: str | None) -> None:
        """`branch` is the one that the session was on before the events that will be followed."""
        # Its patterns are slow to compile, and a search with nothing to index needs none.
        from agentgauge.conversation.git_facts import GitFacts

        self._facts = GitFacts()
        self._facts.feed(Facts(None, project=project, branch=branch))
        # Each turn in which the branch changed has the one that it ended on.
        self.changes: dict[int, str] = {}
        self._first = self._last = self._facts.branch

    def following(self, events: Iterable[NumberedEvent]) -> Iterator[NumberedEvent]:
        """Passes the events on, and notes what they say of the branch."""
        for item in events:
            event = item.event
            if isinstance(event, LoggedBranch):
                self._feed(item.turn, Facts(event.at, branch=event.name))
            elif item.call and isinstance(event, ToolResult) and self._may_move(item.call, event):
                self._feed(item.turn, item.call, event)
            yield item

    def _may_move(self, call: ToolCall, result: ToolResult) -> bool:
        """Spares the first search the parsing of commands that can only confirm the branch."""
        if result.continues:
            return True
        for action in call.actions:
            if isinstance(action, Edit) and self._facts.checkouts.others:
                return True
            if isinstance(action, Shell) and _MOVING.search(action.command):
                return True
            if isinstance(action, Shell) and _CONFIRMING.search(action.command):
                confirmed = (f"{one}{self._last} " for one in ("[", "On branch ", "## "))
                opening = result.text[:300].replace("...", " ").replace("\n", " ")
                return not any(one in opening for one in confirmed)
        return False

    def _feed(self, turn: int, *events: Event) -> None:
        for event in events:
            self._facts.feed(event)
        if (branch := self._facts.branch) and branch != self._last:
            self.changes[turn] = self._last = branch

    def at(self, turn: int) -> str | None:
        earlier = [one for one in self.changes if one <= turn]
        return self.changes[earlier[-1]] if earlier else self._first


def stored_branch(database: sqlite3.Connection, log: int, turn: int) -> str | None:
    """Returns None if the session was then still on the branch that it began on."""
    query = "SELECT name FROM branches WHERE log = ? AND turn <= ? ORDER BY turn DESC LIMIT 1"
    row = database.execute(query, [log, turn]).fetchone()
    return str(row[0]) if row else None
