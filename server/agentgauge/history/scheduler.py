"""Indexes in the background and refreshes live sessions' spend, without delaying the gauge."""

import asyncio
import time
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

import msgspec

from agentgauge.agents import registry
from agentgauge.config.settings import History, Price, Settings
from agentgauge.history import database, lock, machines, sources
from agentgauge.history.background_profiler import BackgroundProfiler
from agentgauge.history.spending import SpendFigures, Spending, read_figures
from agentgauge.model.errors import UserError
from agentgauge.model.session import Budget, Session
from agentgauge.system import child_process

if TYPE_CHECKING:
    from agentgauge.history.budgets.watcher import BudgetWatcher, DueAlert

# Each run starts a process, so runs are this many seconds apart: the first figure once a turn has
# ended, and the second while turns are still under way.
_TURN_END_GAP, _MID_TURN_GAP = 3.0, 30.0
# A run lists all logs if no process has done so for this long. It is less than the time for which
# a session stays listed, so a new window sees each log that has changed since the last full pass.
_FULL_PASS_GAP = 600.0
# Opening the History view asks for a full pass as recent as this.
_HISTORY_GAP = 60.0
# While nothing happens here, the folder of other machines' exports is looked at this often.
_EXPORTS_GAP = 60.0


class IndexScheduler:
    def __init__(
        self,
        settings: Callable[[], Settings],
        changed: Callable[[], object],
        warn: Callable[[str], object],
    ) -> None:
        self._settings, self._changed, self._warn = settings, changed, warn
        self.runs = 0
        # This also counts the times that the background profiler has stored something.
        self.changes = 0
        self._spending = Spending(self._on_session_change)
        self._profiler = BackgroundProfiler(self._load_parts)
        # Two loads at once could end in the wrong order, and leave the older figures.
        self._loading = asyncio.Lock()
        self._sessions: Sequence[Session] = ()
        # These sessions have changed since the last run. The run is urgent unless all of them
        # are in the middle of a turn.
        self._due: dict[str, Session] = {}
        self._is_urgent = False
        # The last run saw these settings.
        self._inputs: tuple[dict[str, Price], dict[str, list[str]], History] | None = None
        self._seen_full_pass = self._history_asked_at = self._history_opened_at = 0.0
        self._seen_exports: list[tuple[str, int]] = []
        self._wake = asyncio.Event()
        self._error = ""
        # This exists only while a budget is set, and has seen these settings.
        self._budget_watcher: BudgetWatcher | None = None
        self._budget_settings: Settings | None = None

    @property
    def budgets(self) -> tuple[Budget, ...]:
        """Returns the budgets that are set, once the logs have been indexed."""
        return self._budget_watcher.budgets if self._budget_watcher else ()

    def budget_alerts(self) -> list["DueAlert"]:
        return self._budget_watcher.alerts if self._budget_watcher else []

    def added_to(self, sessions: Sequence[Session]) -> list[Session]:
        """Returns the sessions with their known spend, and schedules a run if any changed."""
        self._sessions = sessions
        if sessions and self._have_settings_changed():
            self._mark_urgent()
        if (settings := self._settings()) is not self._budget_settings:
            self._budget_settings = settings
            if settings.history.folder:
                # A rest that began without the folder would never look at it.
                self._wake.set()
            if settings.budgets:
                # Budgets count every log, even if no session is live.
                self._mark_urgent()
            else:
                self._stop_watching_budgets()
        return self._spending.added_to(sessions)

    def want_history(self) -> None:
        """Schedules indexing for the History view, even if no session is live."""
        now = time.time()
        # An open view asks again at each refresh.
        if now - self._history_asked_at > _HISTORY_GAP:
            self._history_opened_at = now
            self._mark_urgent()
        elif self._error or self._have_settings_changed():
            self._mark_urgent()
        self._history_asked_at = now

    def want_profile(self) -> None:
        """Has the logs that another process indexed divided into parts, in the background."""
        self._profiler.check(None)

    async def run(self) -> None:
        profiling = asyncio.create_task(self._profiler.run())
        try:
            await self._index_when_due()
        finally:
            self._stop_watching_budgets()
            profiling.cancel()
            await asyncio.wait([profiling])

    async def _index_when_due(self) -> None:
        last = -_MID_TURN_GAP
        while True:
            self._wake.clear()
            if not (self._due or self._is_urgent):
                await self._rest()
            elif (
                wait := last
                + (_TURN_END_GAP if self._is_urgent else _MID_TURN_GAP)
                - time.monotonic()
            ) > 0:
                with suppress(TimeoutError):
                    # `wait_for` would lose a cancellation that comes together with a wake-up.
                    async with asyncio.timeout(wait):
                        await self._wake.wait()
            else:
                await self._catch_up()
                last = time.monotonic()

    async def _rest(self) -> None:
        """Waits for a wake-up, or for a change in the folder of exports."""
        settings = self._settings()
        try:
            async with asyncio.timeout(_EXPORTS_GAP if settings.history.folder else None):
                await self._wake.wait()
        except TimeoutError:
            with suppress(UserError, OSError):
                if await asyncio.to_thread(self._have_exports_changed, settings):
                    self._mark_urgent()

    def _have_exports_changed(self, settings: Settings) -> bool:
        with database.opened() as history:
            # Another process may have imported a file, which leaves only the figures to renew.
            before, self._seen_exports = self._seen_exports, machines.latest_revisions(history)
            return before != self._seen_exports or machines.has_work(history, settings)

    def _on_session_change(self, session: Session, before: Session | None) -> None:
        if before and _activity(before) == _activity(session) and session.id not in self._due:
            return
        if not self._due:
            self._wake.set()
        self._due[session.id] = session
        if before is None or session.state != "working":
            self._mark_urgent()

    def _mark_urgent(self) -> None:
        if not self._is_urgent:
            self._is_urgent = True
            self._wake.set()

    def _have_settings_changed(self) -> bool:
        settings = self._settings()
        return (settings.prices, settings.folders, settings.history) != self._inputs

    async def _catch_up(self) -> None:
        settings, error = self._settings(), ""
        reload_all = self._have_settings_changed() or bool(self._error)
        self._inputs = (settings.prices, settings.folders, settings.history)
        due, can_wait = self._due, not (self._is_urgent or self._error)
        self._due, self._is_urgent = {}, False
        try:
            if can_wait and lock.seconds_since_heartbeat() < _MID_TURN_GAP - _TURN_END_GAP:
                # Inside a turn, what another window has just indexed is recent enough for now.
                self._due = dict(due)
            else:
                await _index(settings, self._request_for(due.values()))
        except (UserError, OSError) as failure:
            error = str(failure)
            # The next run tries these sessions again.
            self._due = due | self._due
        full_pass = self._seen_full_pass
        try:
            await self._load(settings, None if reload_all else due)
        except UserError as failure:
            error = error or str(failure)
            self._spending.update({session.id: None for session in self._sessions})
        if error and error != self._error:
            self._warn(error)
        self._error = error
        self.runs += 1
        self._renew_budgets()
        self.changes += 1
        self._changed()
        if not error:
            self._profiler.check(due if full_pass == self._seen_full_pass else None)

    def _renew_budgets(self) -> None:
        if self._budget_watcher:
            self._budget_watcher.renew()
        elif self._settings().budgets:
            from agentgauge.history.budgets.watcher import BudgetWatcher

            self._budget_watcher = BudgetWatcher(self._settings, self._changed)

    def _stop_watching_budgets(self) -> None:
        if self._budget_watcher:
            self._budget_watcher.stop()
            self._budget_watcher = None

    async def _load_parts(self, keys: Collection[str] | None) -> None:
        """Loads the figures again of the listed sessions among these, or of all listed ones."""
        sessions = [session for session in self._sessions if keys is None or session.id in keys]

        def read() -> dict[str, SpendFigures]:
            with database.opened() as history:
                return read_figures(history, sessions, self._settings())

        if sessions:
            async with self._loading:
                self._spending.update(await asyncio.to_thread(read))
        self.changes += 1
        self._changed()

    def _request_for(self, sessions: Iterable[Session]) -> sources.IndexRequest:
        since = max(time.time() - _FULL_PASS_GAP, self._history_opened_at - _HISTORY_GAP)
        listed = [(session.id, session.log_path) for session in sessions if session.log_path]
        return sources.IndexRequest(listed, min(since, time.time()))

    async def _load(self, settings: Settings, changed: dict[str, Session] | None) -> None:
        listed = self._sessions

        def read() -> dict[str, SpendFigures | None]:
            with database.opened() as history:
                # A full pass can change the spend of a session whose own log has not changed.
                before = self._seen_full_pass
                self._seen_full_pass = sources.last_full_pass(history, registry.agents(settings))
                only_changed = changed is not None and before == self._seen_full_pass
                sessions = _with_ancestors(changed or {}, listed) if only_changed else listed
                figures = read_figures(history, sessions, settings)
            return {session.id: figures.get(session.id) for session in sessions}

        async with self._loading:
            self._spending.update(await asyncio.to_thread(read))


async def _index(settings: Settings, request: sources.IndexRequest) -> None:
    """Starts an indexer only for what is left once any other one has finished."""

    def has_work() -> bool:
        # The first gauge does not wait for this import.
        from agentgauge.history import index

        with database.opened() as history:
            return index.has_work(history, settings, request)

    index_lock = lock.IndexLock()
    while not index_lock.try_acquire():
        await asyncio.sleep(lock.POLL_SECONDS)
    try:
        if await asyncio.to_thread(has_work):
            await child_process.run(
                "agentgauge.history.indexer", stdin=msgspec.json.encode(request)
            )
    finally:
        index_lock.release()


def _activity(session: Session) -> object:
    """Returns the values that change when a session makes a request.

    The time is not enough, since a hook can date a session later than its last request.
    """
    return session.updated_at, session.log_path, session.context.tokens


def _with_ancestors(changed: dict[str, Session], listed: Sequence[Session]) -> list[Session]:
    """Returns the changed sessions and their ancestors, whose spend includes theirs."""
    keys = {*changed, *(session.parent for session in changed.values())}
    found = []
    # Each subagent is listed after its parent.
    for session in reversed(listed):
        if session.id in keys:
            keys.add(session.parent)
            found.append(session)
    return found
