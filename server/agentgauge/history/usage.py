"""Builds the report of `agentgauge usage`: spend grouped by period, session, model and so on."""

import sqlite3
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from datetime import date, datetime, timedelta, tzinfo
from functools import cache
from typing import Any, Literal, NamedTuple

from msgspec.structs import asdict

from agentgauge.config.settings import Settings
from agentgauge.history.omissions import Omission, omissions
from agentgauge.history.repositories import Repositories
from agentgauge.history.totals import Selection, Slot, Tally, grouped, tallies
from agentgauge.model.money import conversion_note, credits_text
from agentgauge.model.outcomes import Outcome
from agentgauge.model.path_spellings import Spellings
from agentgauge.model.secrets import masked
from agentgauge.model.session import Spend, Wire
from agentgauge.model.session_id import SessionId

By = Literal[
    "day", "week", "month", "session", "project", "model", "agent", "machine", "branch", "pr"
]
PERIODS = ("day", "week", "month")
BY_GIT = ("branch", "pr")
UNKNOWN = "(unknown)"
# This row has what `--top` leaves out, so that the rows still add up to the total.
OTHERS = "(others)"
# No agent nests subagents this deep, but an imported file could claim to.
_DEEPEST = 50
# A session that was imported has its project already resolved, since its folder is not here.
_IMPORTED_SESSIONS = """
    SELECT id, title, parent, project, iif(main_project != '', main_project, project)
    FROM imported_sessions ORDER BY machine
"""


class UsageRow(Spend, frozen=True, kw_only=True, omit_defaults=True):
    """Only rows by branch and by pull request have these fields."""

    project: str | None = None
    branch: str | None = None
    url: str | None = None
    pull_requests: tuple[str, ...] = ()
    # Of the outcomes that can be told, this one has the most spend.
    outcome: Outcome | None = None
    outcomes: tuple[Spend, ...] = ()


class Group(NamedTuple):
    key: str
    tally: Tally
    # These are the other fields of its `UsageRow`.
    details: dict[str, Any]


class UsageReport(Wire, frozen=True, kw_only=True):
    version: int = 1
    by: By
    rows: tuple[UsageRow, ...]
    total: Spend
    omissions: tuple[Omission, ...] = ()
    # A report by branch or by pull request divides the total by outcome here.
    outcomes: tuple[Spend, ...] = ()


class _Origin(NamedTuple):
    parent: str | None = None
    project: str | None = None
    main_project: str | None = None


class SessionNames:
    """Looks up the title, parent and project of each session in the history."""

    def __init__(self, database: sqlite3.Connection) -> None:
        query = "SELECT id, title, parent, project, main_project FROM sessions"
        known = {row[0]: row for row in database.execute(query)}
        for row in database.execute(_IMPORTED_SESSIONS):
            pairs = zip(known.get(row[0], row), row, strict=True)
            known[row[0]] = tuple(first or other or None for first, other in pairs)
        rows = known.values()
        # Each agent spells a folder in its own way, and an earlier release stored it as logged.
        self.spellings = Spellings([folder for row in rows for folder in row[3:]])
        self._origins = {
            key: _Origin(parent, *(folder and self.spellings.of(folder) for folder in folders))
            for key, _, parent, *folders in rows
        }
        self._titles: dict[str, str] = {row[0]: row[1] for row in rows if row[1]}
        self.repositories = Repositories(database)

    def title(self, session: str) -> str | None:
        """Returns the title masked, since one that an earlier release stored can hold a key."""
        return masked(self._titles[session]) if session in self._titles else None

    def sessions(self) -> Collection[str]:
        return self._origins.keys()

    def _origin(self, session: str) -> _Origin:
        return self._origins.get(session, _Origin())

    def lineage(self, session: str) -> list[str]:
        """Returns the session and those above it, even if their logs are gone."""
        found = [session]
        while (parent := self._origin(found[-1]).parent) and parent not in found:
            found.append(parent)
            if len(found) > _DEEPEST:
                break
        return found

    def root(self, session: str) -> str:
        """Returns the top-level session that a subagent counts under."""
        return self.lineage(session)[-1]

    def project(self, session: str) -> str:
        return self._origin(self.root(session)).project or self._origin(session).project or UNKNOWN

    def folder(self, session: str) -> str | None:
        """Returns the folder in which this very session started, even if it is a subagent."""
        return self._origin(session).project

    def main_project(self, session: str) -> str:
        """Is like `project`, but a worktree counts as its repository's main checkout."""
        if recorded := self._origin(self.root(session)).main_project:
            return recorded
        project = self.project(session)
        return self.spellings.of(self.repositories.in_main_checkout(project) or project)


def list_price_note() -> str:
    return f"Costs are API list prices{conversion_note()}, not a subscriber's bill."


def credits_note(amount: float) -> str:
    return f"Of these requests, those that state their bill came to {credits_text(amount)}."


def report(
    database: sqlite3.Connection,
    settings: Settings,
    by: By,
    wanted: Selection,
    zone: tzinfo | None,
    top: int | None = None,
) -> UsageReport:
    """Sorts periods by time, and other rows by cost. A `zone` of None means the user's own."""
    omitted = Counter[str]()
    outcomes: tuple[Spend, ...] = ()
    if by in BY_GIT:
        from agentgauge.history.branches.report import groups_of

        groups, outcomes = groups_of(
            database, settings, by, wanted, SessionNames(database), omitted
        )
    elif by in PERIODS:
        slots = tallies(database, settings, wanted, omitted=omitted)
        groups = [Group(*pair, {}) for pair in grouped(slots, _by_period(by, zone)).items()]
    else:
        sessions = SessionNames(database)
        slots = tallies(database, settings, wanted, omitted=omitted)
        key_of = by_machine(database, settings) if by == "machine" else key_for(by, sessions, zone)
        groups = [
            Group(key, tally, {"title": sessions.title(key)} if by == "session" else {})
            for key, tally in grouped(slots, key_of).items()
        ]
    total = _sum_of(groups)
    groups.sort(key=lambda group: (-group.tally.cost, -group.tally.output, group.key))
    kept, rest = groups[:top], groups[top:] if top else []
    if by in PERIODS:
        kept.sort(key=lambda group: group.key)
    if rest:
        kept.append(Group(OTHERS, _sum_of(rest), {"title": f"{len(rest):,} more"}))
    rows = tuple(UsageRow(**asdict(one.tally.spend(one.key)) | one.details) for one in kept)
    return UsageReport(
        by=by, rows=rows, total=total.spend(), omissions=omissions(omitted), outcomes=outcomes
    )


def _sum_of(groups: Iterable[Group]) -> Tally:
    total = Tally()
    for group in groups:
        total.add(group.tally)
    return total


def by_machine(database: sqlite3.Connection, settings: Settings) -> Callable[[Slot], str]:
    """Returns the function that names a slot's machine."""
    from agentgauge.history.machines.identity import labels

    names = labels(database, settings)
    return lambda slot: names.get(slot.machine, UNKNOWN)


def key_for(by: By, sessions: SessionNames, zone: tzinfo | None) -> Callable[[Slot], str]:
    """Returns the function that says which row of the report a slot belongs to."""
    others: dict[By, Callable[[Slot], str]] = {
        "session": lambda slot: sessions.root(slot.session),
        "project": lambda slot: sessions.main_project(slot.session),
        "model": lambda slot: slot.model or UNKNOWN,
        "agent": lambda slot: SessionId.parse(slot.session).agent,
    }
    return others.get(by) or _by_period(by, zone)


def _by_period(by: By, zone: tzinfo | None) -> Callable[[Slot], str]:
    @cache
    def period_of(day: date) -> str:
        if by == "week":
            day -= timedelta(day.weekday())
        return day.isoformat()[: 7 if by == "month" else 10]

    return lambda slot: period_of(datetime.fromtimestamp(slot.at, zone).date())
