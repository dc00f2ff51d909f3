"""Wires up what each long-running front end runs: the language server, `monitor` and `watch`."""

import asyncio
import logging
from collections.abc import Callable
from typing import TYPE_CHECKING

from agentgauge.agents import registry
from agentgauge.history.scheduler import IndexScheduler
from agentgauge.live.alert_command import AlertCommand
from agentgauge.live.alert_sender import AlertSender
from agentgauge.live.budget_alerts import BudgetAlerts
from agentgauge.live.conflict_alerts import ConflictAlerts
from agentgauge.live.conflicts import ConflictWatcher
from agentgauge.live.follower import Follower, recently
from agentgauge.live.limit_alerts import LimitAlerts
from agentgauge.live.limits import LimitWatcher
from agentgauge.live.line.publisher import LinePublisher
from agentgauge.live.observer import Observer
from agentgauge.live.outlet import Outlet
from agentgauge.live.project_alerts import ProjectAlerts
from agentgauge.live.terminals import Terminals
from agentgauge.model.session import Session, Snapshot

if TYPE_CHECKING:
    from agentgauge.live.replay import Replay
    from agentgauge.live.view import View
    from agentgauge.pet.card import Card

logger = logging.getLogger(__name__)


class LiveServices:
    """Follows the logs, indexes them, looks for conflicts, and tells the observers.

    The front end is an observer too, and is told first. Without an `outlet` it shows no alerts, and
    leaves them to other front ends. A `replay` is only followed: it is not indexed or observed.
    """

    def __init__(
        self,
        front_end: Observer,
        terminals: Terminals,
        warn: Callable[[str], object],
        outlet: Outlet | None = None,
        since: Callable[[float], float] = recently,
        replay: "Replay | None" = None,
    ) -> None:
        self.warn, self._replay = warn, replay
        agents = replay.agents if replay else registry.agents
        self.follower = Follower(self._on_logs_changed, warn, since, agents)
        self.scheduler = IndexScheduler(
            lambda: self.follower.settings, self._on_history_changed, warn
        )
        self.conflicts = ConflictWatcher(self.follower, terminals, self._on_sessions_changed)
        self._command = AlertCommand(self.follower, warn)
        self.alerts = AlertSender(self.follower, outlet, self._command)
        self.limits = LimitWatcher(self.follower, self._on_sessions_changed)
        self._observers = [front_end]
        self._pet = PetSwitch(
            self.follower,
            self._observers,
            lambda card: self._tell(lambda one: one.on_pet_changed(card)),
        )
        if replay is None:
            self._observers += self._detectors_and_publishers()

    def _detectors_and_publishers(self) -> list[Observer]:
        return [
            self.alerts,
            self._command,
            ConflictAlerts(self.conflicts, self.alerts),
            self.limits,
            LimitAlerts(self.follower, self.limits, self.alerts),
            BudgetAlerts(self.scheduler, self.alerts),
            ProjectAlerts(self.follower, self.alerts, self._command),
            LinePublisher(
                self.follower,
                lambda: (self.sessions(), self.limits.current, self.scheduler.budgets),
            ),
        ]

    def sessions(self) -> list[Session]:
        """Returns every project's sessions as last read, with their conflicts and spend."""
        sessions = self.follower.sessions or []
        if self._replay:
            return sessions
        return self.scheduler.added_to(self.conflicts.added_to(sessions))

    def snapshot(self, view: "View", sessions: list[Session]) -> Snapshot:
        waits = self.follower.project_waits
        return view.snapshot(sessions, self.limits.current, self.scheduler.budgets, waits)

    def refresh(self) -> list[Session]:
        """Catches up with the disk, and returns the sessions."""
        self.follower.refresh()
        return self.sessions()

    def check_pet(self) -> None:
        # A replay feeds no pet, and after `stop` there are no observers.
        if self._replay is None and self._observers:
            self._pet.check()

    async def run(self) -> None:
        """Runs until it is cancelled."""
        jobs = [self.follower.run(self._on_check)]
        if self._replay is None:
            jobs.append(self.scheduler.run())
        try:
            await asyncio.gather(*jobs)
        finally:
            self.stop()

    def stop(self) -> None:
        self.conflicts.stop()
        self._tell(lambda observer: observer.stop())
        self._observers = []

    def _on_logs_changed(self, _: list[Session]) -> None:
        self._on_sessions_changed()
        if self._replay is None:
            self.conflicts.check()

    def _on_sessions_changed(self) -> None:
        sessions = self.sessions()
        self._tell(lambda observer: observer.on_sessions_changed(sessions))

    def _on_history_changed(self) -> None:
        self.follower.refresh()
        self._on_sessions_changed()
        self._tell(lambda observer: observer.on_history_changed())

    def _on_check(self) -> None:
        self.conflicts.check_settings()
        self._tell(lambda observer: observer.on_check())
        self.check_pet()

    def _tell(self, call: Callable[[Observer], None]) -> None:
        for observer in self._observers:
            try:
                call(observer)
            except Exception:
                # One observer's fault must not stop the gauge or the others.
                logger.exception("%s failed", type(observer).__name__)


class PetSwitch:
    """Keeps the pet among a front end's observers for as long as the settings have it on."""

    def __init__(
        self,
        follower: Follower,
        observers: list[Observer],
        show: Callable[["Card | None"], object] = lambda _: None,
    ) -> None:
        self._follower, self._observers, self._show = follower, observers, show
        self._keeper: Observer | None = None

    def check(self) -> None:
        """Starts or stops the pet as the settings say. While it is off, none of it is loaded."""
        if self._follower.settings.pet.enabled:
            if self._keeper is None:
                from agentgauge.live.pet_keeper import PetKeeper

                self._keeper = PetKeeper(self._follower, self._show)
                self._observers.append(self._keeper)
                self._keeper.on_check()
        elif self._keeper:
            keeper, self._keeper = self._keeper, None
            self._observers.remove(keeper)
            keeper.stop()
            self._show(None)
