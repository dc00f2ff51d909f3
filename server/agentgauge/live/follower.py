"""The loop that keeps a list of sessions up to date for a long-running front end."""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import closing

from agentgauge.agents import registry
from agentgauge.agents.base import Agent, Stamp
from agentgauge.config import paths, settings
from agentgauge.live.sessions import list_sessions
from agentgauge.live.tracker import Tracker
from agentgauge.live.watcher import Watcher
from agentgauge.model.errors import UserError
from agentgauge.model.session import Session

RECENT = 15 * 60
# Seconds between looks at the followed logs and the agents' processes: at rest, and in a turn.
_CHECK, _BUSY_CHECK = 3.0, 0.5
# A full rescan is due after this many seconds, or later if it would take over this share of a core.
_RESCAN, _RESCAN_SHARE = 10.0, 0.0005
_DEAF_RESCAN, _DEAF_RESCAN_SHARE = 2.0, 0.01
# After a change is sent, further ones gather for this long.
_GATHER = 0.01

logger = logging.getLogger(__name__)


class Follower:
    """Calls `publish` with every project's sessions whenever they change."""

    def __init__(
        self,
        publish: Callable[[list[Session]], object],
        warn: Callable[[str], object],
        since: Callable[[float], float] = lambda now: now - RECENT,
        agents: Callable[[settings.Settings], list[Agent]] = registry.agents,
    ) -> None:
        self.sessions: list[Session] | None = None
        self._publish, self._warn, self._since, self._agents = publish, warn, since, agents
        self._file_settings = self.settings = settings.Settings()
        self._settings_stamp: Stamp | None = None
        self._overrides: object = None
        self._overrides_fault = ""
        self._tracker = Tracker.of(self.settings, self._agents)
        self._touched: set[str] = set()
        self._wake = asyncio.Event()
        self._last_rescan = self._rescan_cost = 0.0
        self._rescan_wanted = True

    def agent_of(self, session: str) -> Agent:
        return self._tracker.agent_of(session)

    def override(self, section: object) -> None:
        """Takes an editor's settings."""
        if section != self._overrides:
            self._overrides = section
            self._apply_overrides()
            if self.sessions is not None:
                self._update()

    def refresh(self, rescan: bool = False) -> list[Session]:
        """Catches up with the disk, short of a rescan that is not yet due."""
        changed = self._load_settings()
        changed |= (surveyed := self._tracker.survey())
        touched, self._touched = self._touched, set()
        changed |= self._tracker.touch(touched, self._since(time.time()))
        changed |= self._tracker.check(self._since(time.time()))
        # Where file events fail, a session that runs without a known log is the sign of a new one.
        unlogged = self._tracker.running.keys() - self._tracker.known.keys()
        stirred = unlogged and surveyed and not touched
        self._rescan_wanted |= rescan or bool(stirred) or self._tracker.has_lost_a_log()
        if self._rescan_wanted:
            self._rescan()
        elif not changed and self.sessions is not None and not self._awaits_answer():
            return self.sessions
        return self._update()

    async def run(self, each_look: Callable[[], None] = lambda: None) -> None:
        loop = asyncio.get_running_loop()
        with closing(Watcher(lambda path: loop.call_soon_threadsafe(self._hear, path))) as watcher:
            while True:
                try:
                    await self._step(watcher)
                    each_look()
                except Exception:
                    # One odd file must not leave the gauge frozen for the rest of the day.
                    logger.exception("Could not update the sessions")
                    await asyncio.sleep(_CHECK)

    async def _step(self, watcher: Watcher) -> None:
        self._wake.clear()
        before = self.sessions
        self.refresh()
        if self.sessions is not before:
            await asyncio.sleep(_GATHER)
        # Setting up watches and reading further back both come after the first paint.
        moved = watcher.cover(self._tracker.folders(), self._tracker.flat_folders())
        if moved or self._rescan_is_due(watcher.is_deaf):
            self._rescan_wanted = True
        elif self._tracker.fill_one():
            self._update()
            await asyncio.sleep(0)
        else:
            busy = any(row.state in ("working", "waiting") for row in self.sessions or ())
            timer = asyncio.get_running_loop().call_later(
                _BUSY_CHECK if busy else _CHECK, self._wake.set
            )
            await self._wake.wait()
            timer.cancel()

    def _awaits_answer(self) -> bool:
        """The answer to an approval can show in the agent's processes, with no file changed."""
        return any(row.state_detail == "permission" for row in self.sessions or ())

    def _hear(self, path: str) -> None:
        self._touched.add(path)
        self._wake.set()

    def _rescan_is_due(self, deaf: bool) -> bool:
        least, share = (_DEAF_RESCAN, _DEAF_RESCAN_SHARE) if deaf else (_RESCAN, _RESCAN_SHARE)
        return time.monotonic() - self._last_rescan > max(least, self._rescan_cost / share)

    def _rescan(self) -> None:
        self._rescan_wanted = False
        started = time.thread_time()
        self._tracker.rescan(self._since(time.time()))
        self._last_rescan, self._rescan_cost = time.monotonic(), time.thread_time() - started

    def _update(self) -> list[Session]:
        now = time.time()
        sessions = list_sessions(self._tracker, self.settings, self._since(now), now)
        if sessions != self.sessions:
            self.sessions = sessions
            self._publish(sessions)
        return sessions

    def _load_settings(self) -> bool:
        stamp = Stamp.of(paths.settings_file())
        if stamp == self._settings_stamp:
            return False
        self._settings_stamp, folders = stamp, self._file_settings.folders
        self._file_settings, fault = settings.load()
        if fault:
            self._warn(fault)
        self._apply_overrides()
        if self.settings.folders != folders:
            self._tracker = Tracker.of(self.settings, self._agents)
            self._rescan_wanted = True
        return True

    def _apply_overrides(self) -> None:
        self.settings, fault = self._file_settings, ""
        try:
            self.settings = settings.overridden(self._file_settings, self._overrides)
        except UserError as error:
            if (fault := str(error)) != self._overrides_fault:
                self._warn(f"The editor's setting agentgauge.{fault}. Using config.toml's value.")
        self._overrides_fault = fault
