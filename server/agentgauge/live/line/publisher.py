"""Publishes a long-running front end's figures, for as long as a line is in use."""

import asyncio
import logging
import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from agentgauge.line import files
from agentgauge.live.follower import Follower
from agentgauge.live.observer import Observer
from agentgauge.live.terminals import Terminals
from agentgauge.model.session import AccountLimit, Budget, Session
from agentgauge.system import slow_calls

if TYPE_CHECKING:
    from agentgauge.line.documents import Figures
    from agentgauge.live.line.publication import PublicationFile

Sources = tuple[Sequence[Session], Sequence[AccountLimit], Sequence[Budget]]

# The figures are written no more often than this.
_GAP_SECONDS = 1
# The follower is taken to be stuck if it has not completed a check for this long.
_STUCK_SECONDS = 5

logger = logging.getLogger(__name__)


class LinePublisher(Observer):
    def __init__(self, follower: Follower, sources: Callable[[], Sources]) -> None:
        self._follower, self._sources = follower, sources
        self._terminals = Terminals()
        self._checked_at = self._published_at = 0.0
        self._timer: asyncio.TimerHandle | None = None
        self._file: PublicationFile | None = None
        self._last: tuple[object, Figures, list[str]] | None = None

    def on_check(self) -> None:
        # Unlike the monotonic clock, this one moves on while the machine sleeps.
        self._checked_at = time.time()
        if files.seconds_since_wanted() > files.WANTED_SECONDS:
            self.stop()
        else:
            # This renews the lease, so an idle front end needs no wake-up of its own for that.
            self._publish_soon()

    def on_sessions_changed(self, sessions: list[Session]) -> None:
        if self._file:
            self._publish_soon()

    def stop(self) -> None:
        if self._timer:
            self._timer.cancel()
        if self._file:
            self._file.remove()
        self._timer = self._file = self._last = None

    def _publish_soon(self) -> None:
        if self._timer is None:
            wait = max(0, self._published_at + _GAP_SECONDS - time.monotonic())
            self._timer = asyncio.get_running_loop().call_later(wait, self._try_to_publish)

    def _try_to_publish(self) -> None:
        self._timer, self._published_at = None, time.monotonic()
        if time.time() - self._checked_at > _STUCK_SECONDS:
            return
        try:
            self._publish()
        except OSError as error:
            logger.info("Cannot publish the figures for `line`: %s", error)
            self.stop()

    def _publish(self) -> None:
        from agentgauge.live.line.callers import folders_of
        from agentgauge.live.line.figures import figures_of
        from agentgauge.live.line.publication import PublicationFile

        follower, (sessions, limits, budgets) = self._follower, self._sources()
        recent = follower.recent_among(sessions)
        if recent is None or (self._file and self._file.was_deleted()):
            self.stop()
            return
        waits = len(follower.project_waits)
        inputs = (recent, limits, budgets, waits, follower.settings)
        if self._last is None or self._last[0] != inputs:
            self._terminals.update([session for session in recent if session.parent is None])
            before = slow_calls.unanswered()
            figures = figures_of(recent, limits, budgets, waits, follower.agent_of, self._terminals)
            # Figures that lack a session's process are made again the next time.
            made_from = inputs if slow_calls.unanswered() == before else None
            self._last = made_from, figures, folders_of(follower.agents, follower.settings)
        self._file = self._file or PublicationFile()
        self._file.vouch_for(*self._last[1:])
