"""Keeps the last complete figures of spend, and renews them when a scrape finds a change."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import msgspec

from agentgauge.config.settings import Settings
from agentgauge.history import sources
from agentgauge.history.budgets.periods import span_of
from agentgauge.metrics.figures import Figures, history_stamp
from agentgauge.model.errors import UserError
from agentgauge.system import child_process


class Reading(NamedTuple):
    # This is None until the logs have been read to their ends once.
    figures: Figures | None
    # The figures have everything that was logged before this time.
    complete_at: float
    is_current: bool


class _Inputs(NamedTuple):
    settings: Settings
    logs: bytes
    day: float


class SpendCache:
    """Runs one renewal at a time, which goes on after the scrape that began it has given up."""

    def __init__(
        self,
        settings: Callable[[], Settings],
        on_unprofiled_logs: Callable[[], object],
        warn: Callable[[str], object],
    ) -> None:
        self._settings, self._on_unprofiled_logs, self._warn = settings, on_unprofiled_logs, warn
        self._figures: Figures | None = None
        self._inputs: _Inputs | None = None
        self._complete_at = 0.0
        self._task: asyncio.Task[bool] | None = None
        self._is_stopped = False
        self._warnings: set[str] = set()

    async def read(self, seconds: float) -> Reading:
        """Returns current figures, or after this many seconds the last complete ones."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                is_current = await self._renewed()
                return Reading(self._figures, self._complete_at, is_current)
        return Reading(self._figures, self._complete_at, is_current=False)

    def stop(self) -> None:
        """Ends the child process, and lets the scrapes that wait for it answer."""
        self._is_stopped = True
        if self._task:
            self._task.cancel()

    async def _renewed(self) -> bool:
        # A renewal that began before this scrape may have missed the newest lines.
        if self._task and not self._task.done():
            await asyncio.wait([self._task])
        if self._is_stopped:
            return False
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._try_to_renew())
        task = self._task
        await asyncio.wait([task])
        return not task.cancelled() and task.result()

    async def _try_to_renew(self) -> bool:
        try:
            await self._renew()
        except (UserError, OSError) as error:
            self._warn_once([str(error)])
            return False
        except msgspec.DecodeError:
            self._warn_once([child_process.UPDATED])
            return False
        return True

    async def _renew(self) -> None:
        began, settings = time.time(), self._settings()
        logs, stamp = await asyncio.to_thread(
            lambda: (sources.digest_of_all(settings), history_stamp())
        )
        inputs = _Inputs(settings, logs, span_of("day", began).start)
        if self._figures is None or (inputs, stamp) != (self._inputs, self._figures.history_stamp):
            printed = await child_process.run("agentgauge.metrics.spend")
            self._figures, self._inputs = msgspec.json.decode(printed, type=Figures), inputs
            self._warn_once(self._figures.warnings)
            if self._figures.unprofiled_logs:
                self._on_unprofiled_logs()
        self._complete_at = began

    def _warn_once(self, warnings: list[str]) -> None:
        for warning in warnings:
            if warning not in self._warnings:
                self._warn(warning)
        self._warnings = set(warnings)
