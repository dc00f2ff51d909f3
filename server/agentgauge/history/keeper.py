"""Keeps the index, and the spend of the live sessions, fresh without ever delaying the gauge."""

import asyncio
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from agentgauge.config.settings import Price, Settings
from agentgauge.history import child
from agentgauge.history.spending import Spending
from agentgauge.model.errors import UserError
from agentgauge.model.session import Session

# Each run costs a process, so it comes this long after the last: at a turn's end, and inside one.
_GAP, _BUSY_GAP = 3.0, 30.0


class Keeper:
    def __init__(
        self,
        settings: Callable[[], Settings],
        changed: Callable[[], object],
        warn: Callable[[str], object],
    ) -> None:
        self._settings, self._changed, self._warn = settings, changed, warn
        self.runs = 0
        self._spending = Spending()
        self._sessions: Sequence[Session] = ()
        # What the last run saw: each session's last activity, and the settings that matter.
        self._indexed: dict[str, str | None] = {}
        self._inputs: tuple[dict[str, Price], dict[str, list[str]]] | None = None
        self._wanted = False
        self._wake = asyncio.Event()
        self._fault = ""

    def added_to(self, sessions: Sequence[Session]) -> list[Session]:
        """These sessions with the spend that is known. A change in them brings a new run."""
        self._sessions = sessions
        self._wake.set()
        return self._spending.added_to(sessions)

    def want_history(self) -> None:
        """Indexes even while no session is live."""
        self._wanted = True
        self._wake.set()

    async def run(self) -> None:
        last = -_BUSY_GAP
        while True:
            self._wake.clear()
            if (gap := self._gap()) is None:
                await self._wake.wait()
            elif (wait := last + gap - time.monotonic()) > 0:
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._wake.wait(), wait)
            else:
                await self._catch_up()
                last = time.monotonic()

    def _gap(self) -> float | None:
        """None while there is nothing to do."""
        settings = self._settings()
        if (self._sessions or self._wanted) and (settings.prices, settings.folders) != self._inputs:
            return _GAP
        changed = [s for s in self._sessions if self._indexed.get(s.id, "") != s.updated_at]
        in_a_turn = all(s.state == "working" and s.id in self._indexed for s in changed)
        return (_BUSY_GAP if in_a_turn else _GAP) if changed else None

    async def _catch_up(self) -> None:
        settings, fault = self._settings(), ""
        self._indexed = {session.id: session.updated_at for session in self._sessions}
        self._inputs = (settings.prices, settings.folders)
        try:
            await child.run("agentgauge.history.indexer")
        except (UserError, OSError) as error:
            if (fault := str(error)) != self._fault:
                self._warn(fault)
        fresh = Spending()
        await asyncio.to_thread(fresh.load, self._sessions, settings)
        self._fault, self._spending = fault, fresh
        self.runs += 1
        self._changed()
