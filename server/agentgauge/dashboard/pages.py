"""Builds the dashboard's pages. Slow reports run in a child process and appear when ready."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

from agentgauge.agents import registry
from agentgauge.config.settings import Settings
from agentgauge.dashboard import agents_view
from agentgauge.dashboard.jobs import Jobs
from agentgauge.dashboard.limit_chart import with_charts
from agentgauge.dashboard.log_reports import Today
from agentgauge.dashboard.render import Host, render
from agentgauge.dashboard.session.chart import context_chart
from agentgauge.dashboard.session.report import SessionReport
from agentgauge.dashboard.spend_view import SpendView, Stack, spend_view
from agentgauge.history import database
from agentgauge.history.scheduler import IndexScheduler
from agentgauge.history.spending import Spending
from agentgauge.history.totals import Selection
from agentgauge.limits.hint import how_to_turn_on
from agentgauge.live.limits import LimitWatcher
from agentgauge.model.errors import UserError
from agentgauge.model.session import AccountLimit, Session, Wire
from agentgauge.model.times import midnight
from agentgauge.sessions import lookup, project_waits
from agentgauge.waste.analysis import WasteReport
from agentgauge.waste.excerpts import FindingDetail

RANGES = {"7d": 7, "30d": 30, "90d": 90, "all": None}
# A page needs two reports at most. A web server can have several pages open, but an editor one.
_MOST_JOBS = {"editor": 2, "browser": 8}
_LOG_REPORTS = "agentgauge.dashboard.log_reports"
_SOON_MS, _LATER_MS = 1000, 30_000


class PageAddress(Struct, frozen=True):
    """Names a view, with its options."""

    view: Literal[
        "now",
        "session",
        "history",
        "profile",
        "waste",
        "projects",
        "agents",
        "pet",
        "search",
        "conversation",
    ] = "now"
    session: str = ""
    project: str = ""
    checkpoint: str = ""
    # These are the files of checkpoints that the user has opened or folded, with commas between.
    files: str = ""
    range: Literal["7d", "30d", "90d", "all"] = "30d"
    by: Stack = "agent"
    # These are the ids of the frame that the flame graph is zoomed to, and of the open finding.
    zoom: str = ""
    finding: str = ""
    # These are the words that are searched for, and the turn at which a conversation opens.
    query: str = ""
    turn: int = 0


class Page(Wire, frozen=True, kw_only=True):
    html: str
    # The client asks again after this long, unless the snapshot changes first.
    refresh_ms: int


class Dashboard:
    def __init__(self, scheduler: IndexScheduler, limits: LimitWatcher, host: Host) -> None:
        self._scheduler, self._limits, self._host = scheduler, limits, host
        self._jobs = Jobs(_MOST_JOBS[host])

    async def page(
        self,
        place: PageAddress,
        sessions: Sequence[Session],
        settings: Settings,
        workspace: Sequence[Path] = (),
    ) -> Page:
        """Renders one view. `sessions` holds the sessions of every project.

        `workspace` holds an editor's folders, the first of which is offered for a new project.
        """
        values: dict[str, Any] = {"pending": False, "error": None}
        try:
            match place.view:
                case "now":
                    values |= await self._now(sessions, settings)
                case "session":
                    values |= await self._session(place.session, sessions, settings)
                    values |= await self._evidence(place, values)
                case "search":
                    from agentgauge.search.searcher import shared_searcher

                    found = await shared_searcher().rows(place.query)
                    values |= {"found": found, "pending": found.pending}
                case "conversation":
                    from agentgauge.dashboard.conversation import view

                    at = place.session, place.turn, place.query
                    values |= await view.values(self._jobs, *at, sessions)
                case "history":
                    self._scheduler.want_history()
                    values["pending"] = not self._scheduler.runs
                    values["spend"] = await asyncio.to_thread(_history, place, settings)
                case "profile":
                    values |= await self._profile(place, settings)
                case "waste":
                    not_working = {(s.id, s.state_since) for s in sessions if s.state != "working"}
                    command = _LOG_REPORTS, "waste"
                    values |= (
                        await self._jobs.outcome(command, WasteReport, not_working)
                    )._asdict()
                    values |= await self._evidence(place, values)
                case "projects":
                    from agentgauge.dashboard.projects import view as project_view

                    toggled = [key for key in place.files.split(",") if key]
                    wanted = project_view.Wanted(place.project, place.checkpoint, toggled)
                    values |= await asyncio.to_thread(
                        project_view.values, wanted, sessions, settings, workspace
                    )
                    # A project can change while the snapshot does not, so this page is refreshed
                    # often.
                    values["pending"] = True
                case "agents":
                    values["agents"] = await asyncio.to_thread(agents_view.cards, settings)
                case "pet":
                    from agentgauge.dashboard import pet_view

                    values |= await asyncio.to_thread(pet_view.values, sessions)
        except UserError as error:
            html = render("error", self._host, place=place, error=str(error))
            return Page(html=html, refresh_ms=_LATER_MS)
        html = render(place.view, self._host, place=place, ranges=RANGES, **values)
        return Page(html=html, refresh_ms=_SOON_MS if values["pending"] else _LATER_MS)

    async def _now(self, sessions: Sequence[Session], settings: Settings) -> dict[str, Any]:
        roots = [session for session in sessions if session.parent is None]
        fingerprint = (midnight(), {(s.id, s.state, s.state_since) for s in roots})
        # The user needs to see waiting sessions at once, so this view never waits for the day's
        # report.
        today = await self._jobs.outcome(
            (_LOG_REPORTS, "today"), Today, fingerprint, wait_seconds=0
        )
        subagents = Counter(session.parent for session in sessions)
        limits = self._limits.current
        if limits:
            # The charts need the readings of logs that are no longer followed.
            self._scheduler.want_history()
        return today._asdict() | {
            "roots": roots,
            "project_waits": project_waits.read(),
            "subagents": subagents,
            "budgets": self._scheduler.budgets,
            "limits": await asyncio.to_thread(with_charts, limits, self._limits.samples),
            "limits_hint": await asyncio.to_thread(_limits_hint, settings, limits),
        }

    async def _session(
        self, key: str, live: Sequence[Session], settings: Settings
    ) -> dict[str, Any]:
        if not key:
            raise UserError("No session was named.")
        family = lookup.family(key, live) or await asyncio.to_thread(
            _unlisted_family, key, settings
        )
        session = family[0]
        # A session that has just had its first prompt may be a successor of this one.
        prompted = {one.id for one in live if one.parent is None and one.last_prompt_at}
        fingerprint = (session.updated_at, session.context.tokens, prompted)
        command = "agentgauge.dashboard.session.report", key
        tokens = session.context.tokens or 0
        outcome = await self._jobs.outcome(command, SessionReport, fingerprint, tokens)
        report: SessionReport | None = outcome.result
        chart = None
        if report and report.steps:
            chart = context_chart(report.steps, session.context.compact_at)
        return outcome._asdict() | {"session": session, "subagents": family[1:], "chart": chart}

    async def _evidence(self, place: PageAddress, values: dict[str, Any]) -> dict[str, Any]:
        """Adds the evidence of the finding that is open, if the view still has that finding."""
        findings = values["result"].findings if values["result"] else ()
        finding = next((one for one in findings if one.id == place.finding), None)
        if finding is None:
            return {"evidence": None}
        command = _LOG_REPORTS, "evidence", finding.id
        evidence = await self._jobs.outcome(command, FindingDetail, finding.evidence)
        return {"evidence": evidence, "pending": values["pending"] or evidence.pending}

    async def _profile(self, place: PageAddress, settings: Settings) -> dict[str, Any]:
        from agentgauge.dashboard.profile import calls, view

        # A session's profile covers all of that session.
        arguments = str(0 if place.session else _start_of(place.range)), place.session
        # The indexer runs whenever a session has made a request.
        fingerprint = self._scheduler.runs, settings.prices, settings.folders, settings.currency
        outcome = await self._jobs.outcome(
            (view.__name__, *arguments), view.ProfileView, fingerprint
        )
        values: dict[str, Any] = outcome._asdict() | {"opened": None, "calls": None}
        # The zoom is a frame's id. For a call, the id of its part and a dot come first.
        wanted = place.zoom.partition(".")[0]
        for frame in outcome.result.graph.walk() if outcome.result else ():
            if frame.id == wanted and frame.part:
                command = calls.__name__, *arguments, frame.id
                found = await self._jobs.outcome(command, calls.Calls, frame.value, frame.part)
                values |= {"opened": frame, "calls": found}
                values["pending"] |= found.pending
        return values


def _unlisted_family(key: str, settings: Settings) -> list[Session]:
    try:
        family = lookup.read_one(settings, key, None)[1]
    except UserError:
        family = []
    if not family:
        raise UserError(_why_there_is_no_log(key, settings))
    spending = Spending()
    spending.load(family, settings)
    return spending.added_to(family)


def _why_there_is_no_log(key: str, settings: Settings) -> str:
    from agentgauge.history.machines.identity import machines_with

    with database.opened() as history:
        if machines := machines_with(history, settings, key):
            return (
                f"This session was imported from {' and '.join(machines)}, and has no log here."
                " Its spend is in the history."
            )
    return "This session's log is gone. Its spend stays in the history."


def _start_of(range_name: str) -> float:
    days = RANGES[range_name]
    return midnight(days - 1) if days else 0


def _history(place: PageAddress, settings: Settings) -> SpendView | None:
    with database.opened() as history:
        return spend_view(history, settings, Selection(_start_of(place.range)), place.by)


def _limits_hint(settings: Settings, limits: Sequence[AccountLimit]) -> str | None:
    return how_to_turn_on(registry.agents(settings), limits)
