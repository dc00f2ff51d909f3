"""Keeps the accounts' limits up to date for a long-running front end."""

import asyncio
import logging
import time
from collections.abc import Callable, Sequence

from agentgauge.agents.base import Agent
from agentgauge.agents.log import Log
from agentgauge.limits.reader import LimitReader, listed_logs
from agentgauge.limits.report import account_limits
from agentgauge.limits.samples import LimitKey, Sample
from agentgauge.live.follower import Follower
from agentgauge.live.observer import Observer
from agentgauge.model.session import AccountLimit, Session
from agentgauge.model.times import from_iso
from agentgauge.sessions.named_roots import with_named_roots
from agentgauge.sessions.tracker import Tracker
from agentgauge.system import signal_files

# The limits are worked out again this often: while one has a pace, which soon goes out of date, and
# otherwise.
_PACE_SECONDS, _QUIET_SECONDS = 60, 3600
# Busy sessions report several times a second, so their readings are collected for this long.
_GATHER_SECONDS = 0.25

logger = logging.getLogger(__name__)


class LimitWatcher(Observer):
    """Reads in a thread, and starts only after the first gauge has been shown."""

    def __init__(self, follower: Follower, changed: Callable[[], object]) -> None:
        self.current: tuple[AccountLimit, ...] = ()
        # These are each limit's recent readings, which the history may not have yet.
        self.samples: dict[LimitKey, list[Sample]] = {}
        self._follower, self._changed = follower, changed
        self._reader = LimitReader()
        # The reader has gone through this tracker's folders. New settings bring a new tracker.
        self._scanned: Tracker | None = None
        # This holds what each file had last reported when it was read.
        self._reported: dict[str, object] = {}
        self._review_at = float("inf")
        self._has_started = False
        self._task: asyncio.Task[None] | None = None

    def on_check(self) -> None:
        self._has_started = True
        self._start_if_due()

    def on_sessions_changed(self, sessions: list[Session]) -> None:
        self._start_if_due()

    async def wait_for_update(self, seconds: float) -> None:
        """Waits at most this long for `current` to have what the follower has seen."""
        self._start_if_due()
        if self._task:
            await asyncio.wait([self._task], timeout=seconds)

    def stop(self) -> None:
        self._has_started = False
        if self._task:
            self._task.cancel()

    def _start_if_due(self) -> None:
        if self._has_started and self._task is None and self._is_due():
            self._task = asyncio.create_task(self._update_while_due())

    def _is_due(self) -> bool:
        return (
            self._follower.tracker is not self._scanned
            or time.time() >= self._review_at
            or self._last_reports() != self._reported
        )

    def _last_reports(self) -> dict[str, object]:
        """Returns the last limits that the gauge has seen in each log and each signal file."""
        tracker = self._follower.tracker
        reports: dict[str, object] = {
            reader.log.path: reader.digest.rate_limits
            for reader in tracker.readers()
            if reader.digest.rate_limits
        }
        for session, hook_state in tracker.signals.hook_states.items():
            if hook_state.digest.rate_limits:
                reports[session] = hook_state.digest.rate_limits
        return reports

    async def _update_while_due(self) -> None:
        try:
            while self._is_due():
                await self._update()
                await asyncio.sleep(_GATHER_SECONDS)
        except Exception:
            logger.exception("Could not update the limits")
        finally:
            self._task = None

    async def _update(self) -> None:
        tracker, reports = self._follower.tracker, self._last_reports()
        is_first = tracker is not self._scanned
        changed = {name for name in reports if reports[name] != self._reported.get(name)}
        logs = [(t.agent, t.log) for t in tracker.followed.values() if t.log.path in changed]
        sessions = changed & tracker.signals.hook_states.keys()
        self._scanned, self._reported = tracker, reports
        self._review_at = time.time() + _PACE_SECONDS
        limits, self.samples = await asyncio.to_thread(
            self._read, list(tracker.agents), logs, sessions, is_first
        )
        moments = [from_iso(text) for one in limits for text in (one.resets_at, one.exhausts_at)]
        coming = [moment for moment in moments if moment and moment > time.time()]
        has_pace = any(limit.percent_per_hour is not None for limit in limits)
        self._review_at = min(
            [time.time() + (_PACE_SECONDS if has_pace else _QUIET_SECONDS), *coming]
        )
        if limits != self.current:
            self.current = limits
            self._changed()

    def _read(
        self,
        agents: Sequence[Agent],
        logs: list[tuple[Agent, Log]],
        sessions: set[str],
        is_first: bool,
    ) -> tuple[tuple[AccountLimit, ...], dict[LimitKey, list[Sample]]]:
        if is_first:
            self._reader = LimitReader()
            self._reader.read_recent(agents, listed_logs(with_named_roots(agents)), time.time())
        for agent, log in logs:
            self._reader.read_log(agent, log, time.time())
        for session in sessions:
            self._reader.read_signals(signal_files.file_of(session), agents)
        self._reader.keep_cursors_of(self._reported)
        samples, now = self._reader.samples, time.time()
        return account_limits(samples, now), samples.recent(now)
