"""Runs the loop that keeps the list of sessions up to date for a long-running front end."""

import asyncio
import logging
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from functools import cache
from typing import TYPE_CHECKING

from agentgauge.agents import registry
from agentgauge.agents.base import Agent
from agentgauge.agents.log import Log
from agentgauge.config import settings
from agentgauge.model.errors import UserError
from agentgauge.model.session import ProjectWait, Session
from agentgauge.model.times import from_iso
from agentgauge.sessions import project_waits
from agentgauge.sessions.lookup import RECENT_SECONDS
from agentgauge.sessions.old_logs import OldLogs
from agentgauge.sessions.session_list import SessionList
from agentgauge.sessions.tracker import Tracker
from agentgauge.system import paths, slow_calls
from agentgauge.system.files import Stamp

if TYPE_CHECKING:
    from agentgauge.live.watcher import Watcher

# The followed logs and the agents' processes are checked this often: while every session is idle,
# and during a turn.
_CHECK_SECONDS, _BUSY_CHECK_SECONDS = 3.0, 0.5
# A full rescan is due after this long, or later if it would use more than this share of a core.
_RESCAN_SECONDS, _RESCAN_SHARE = 10.0, 0.0005
# These apply instead when the system has refused to watch a folder.
_UNWATCHED_RESCAN_SECONDS, _UNWATCHED_RESCAN_SHARE = 2.0, 0.01
# After a change is published, further changes are collected for this long.
_GATHER_SECONDS = 0.01

logger = logging.getLogger(__name__)


def recently(now: float) -> float:
    return now - RECENT_SECONDS


class Follower:
    """Calls `publish` with every project's sessions whenever they or `project_waits` change."""

    def __init__(
        self,
        publish: Callable[[list[Session]], object],
        warn: Callable[[str], object],
        since: Callable[[float], float] = recently,
        agents: Callable[[settings.Settings], list[Agent]] = registry.agents,
    ) -> None:
        self.sessions: list[Session] | None = None
        self.project_waits: tuple[ProjectWait, ...] = ()
        self._waits_stamp: Stamp | None = None
        self._publish, self._warn, self._since, self._agents = publish, warn, since, agents
        self.file_settings = self.settings = settings.Settings()
        self._settings_stamp: Stamp | None = None
        self._overrides: object = None
        self._overrides_error = ""
        self._start_tracking()
        self._changed_paths: set[str] = set()
        self._wake = asyncio.Event()
        self._has_late_answer = False
        self._last_check = self._last_rescan = self._rescan_cost = 0.0

    @property
    def tracker(self) -> Tracker:
        return self._tracker

    def agent_of(self, session: str) -> Agent:
        return self._tracker.agent_of(session)

    def log_of(self, session: str) -> Log | None:
        tracked = self._tracker.known.get(session)
        return tracked.log if tracked else None

    def recent_among(self, sessions: Sequence[Session]) -> list[Session] | None:
        """Keeps the sessions that are listed by default, or returns None if we follow fewer."""
        now = time.time()
        since, usual = self._since(now), recently(now)
        if since > usual:
            return None
        return [
            session
            for session in sessions
            if since == usual
            or session.id in self._tracker.running
            or session.state in ("working", "waiting")
            or (from_iso(session.updated_at) or 0) >= usual
        ]

    def override(self, section: object) -> None:
        """Applies an editor's settings on top of those in config.toml."""
        if section != self._overrides:
            self._overrides = section
            self._apply_overrides()
            self._tracker.changes.everything = True
            if self.sessions is not None:
                self._update()

    def refresh(self, rescan: bool = False) -> list[Session]:
        """Reads what has changed on disk. It lists all logs again only if that is due or asked."""
        self._rescan_wanted |= rescan
        return self._check(partly=False)

    async def run(self, each_check: Callable[[], None] = lambda: None) -> None:
        loop = asyncio.get_running_loop()

        @cache
        def started_watcher() -> "Watcher":
            # The first figures do not wait for watchdog's import.
            from agentgauge.live.watcher import Watcher

            watcher = Watcher(lambda path: loop.call_soon_threadsafe(self._on_file_event, path))
            return stack.enter_context(closing(watcher))

        with (
            ExitStack() as stack,
            slow_calls.on_event_loop(lambda: loop.call_soon_threadsafe(self._on_late_answer)),
        ):
            while True:
                try:
                    await self._step(started_watcher, each_check)
                except Exception:
                    # One unexpected file must not freeze the gauge for the rest of the day.
                    logger.exception("Could not update the sessions")
                    self._tracker.changes.everything = True
                    await asyncio.sleep(_CHECK_SECONDS)

    async def _step(
        self, started_watcher: Callable[[], "Watcher"], each_check: Callable[[], None]
    ) -> None:
        """Reads the files that events have reported, or checks everything if a check is due."""
        self._wake.clear()
        before, check_is_due = self.sessions, self._rescan_wanted or self._until_check() <= 0
        if check_is_due:
            self._check(partly=True)
            self._last_check = time.monotonic()
        else:
            self._read_changed_paths()
        if self.sessions is not before:
            await asyncio.sleep(_GATHER_SECONDS)
        # Watches are set up, and older lines are read, only after the first figures are published.
        if check_is_due:
            each_check()
            watcher = started_watcher()
            folders_changed = watcher.watch_only(
                self._tracker.folders(), self._tracker.flat_folders()
            )
            self._rescan_wanted |= folders_changed or self._rescan_is_due(watcher.has_failed_watch)
        if self._rescan_wanted or self._tracker.read_more_of_one():
            await asyncio.sleep(0)
        else:
            timer = asyncio.get_running_loop().call_later(self._until_check(), self._wake.set)
            await self._wake.wait()
            timer.cancel()

    def _read_changed_paths(self) -> list[Session]:
        changed_paths, self._changed_paths = self._changed_paths, set()
        if not self._tracker.read_files(changed_paths, self._since(time.time())):
            self._tracker.refresh_agents()
        return self._update()

    def _check(self, partly: bool) -> list[Session]:
        settings_before, waits_before = self.settings, self.project_waits
        self._load_settings()
        self._load_project_waits()
        tracker, since = self._tracker, self._since(time.time())
        agents_changed = tracker.refresh_agents()
        changed_paths, self._changed_paths = self._changed_paths, set()
        tracker.read_files(changed_paths, since)
        tracker.check(since, partly)
        # If file events do not work, a running session with no known log is the only sign of a new
        # log.
        if agents_changed and not changed_paths and tracker.running.keys() - tracker.known.keys():
            self._rescan_wanted = True
        # The answer to an approval can show in the agent's processes, with no file changed.
        before = self.sessions
        sessions = self._update(any(row.state_detail == "permission" for row in before or ()))
        # What a front end adds to the sessions, such as their spend, depends on settings too.
        has_news = self.settings is not settings_before or self.project_waits != waits_before
        has_late_answer, self._has_late_answer = self._has_late_answer, False
        if sessions is before and (has_news or has_late_answer):
            self._publish(sessions)
        return sessions

    def _until_check(self) -> float:
        busy = any(row.state in ("working", "waiting") for row in self.sessions or ())
        return (
            self._last_check + (_BUSY_CHECK_SECONDS if busy else _CHECK_SECONDS) - time.monotonic()
        )

    def _on_file_event(self, path: str) -> None:
        self._changed_paths.add(path)
        self._wake.set()

    def _on_late_answer(self) -> None:
        """Checks at once, and has the front ends ask again which terminal a session is in."""
        self._has_late_answer, self._last_check = True, 0.0
        self._wake.set()

    def _rescan_is_due(self, has_failed_watch: bool) -> bool:
        least, share = (
            (_UNWATCHED_RESCAN_SECONDS, _UNWATCHED_RESCAN_SHARE)
            if has_failed_watch
            else (_RESCAN_SECONDS, _RESCAN_SHARE)
        )
        return time.monotonic() - self._last_rescan > max(least, self._rescan_cost / share)

    def _update(self, force_sort: bool = False) -> list[Session]:
        now, started = time.time(), time.thread_time()
        if is_rescan := self._rescan_wanted or self._tracker.needs_rescan():
            self._rescan_wanted = False
            self._tracker.rescan(self._since(now))
        for warning in self._tracker.signals.warnings.take():
            self._warn(warning)
        changes = self._tracker.take_changes()
        if not (changes or force_sort) and self.sessions is not None:
            return self.sessions
        sessions = self._list.update(changes, self.settings, self._since(now), now, force_sort)
        if is_rescan:
            self._last_rescan, self._rescan_cost = time.monotonic(), time.thread_time() - started
        if sessions is not self.sessions:
            self.sessions = sessions
            self._publish(sessions)
        return sessions

    def _load_project_waits(self) -> None:
        # A list also ends when its database goes, so one that is not empty is always read again.
        if (stamp := Stamp.of(project_waits.file())) != self._waits_stamp or self.project_waits:
            self._waits_stamp, self.project_waits = stamp, project_waits.read()

    def _load_settings(self) -> None:
        stamp = Stamp.of(paths.settings_file())
        if stamp == self._settings_stamp:
            return
        self._settings_stamp, folders = stamp, self.file_settings.folders
        self.file_settings, problem = settings.load()
        if problem:
            self._warn(problem)
        self._apply_overrides()
        if self.settings.folders != folders:
            self._start_tracking()
        self._tracker.changes.everything = True

    def _start_tracking(self) -> None:
        self._tracker = Tracker.of(self.settings, self._agents)
        # The tracker goes on to add the folders that hooks name.
        self.agents = list(self._tracker.agents)
        self._tracker.old_logs = OldLogs()
        self._list = SessionList(self._tracker)
        self._rescan_wanted = True

    def _apply_overrides(self) -> None:
        self.settings, problem = self.file_settings, ""
        try:
            self.settings = settings.overridden(self.file_settings, self._overrides)
        except UserError as error:
            if (problem := str(error)) != self._overrides_error:
                self._warn(f"The editor's setting agentgauge.{problem}. Using config.toml's value.")
        self._overrides_error = problem
