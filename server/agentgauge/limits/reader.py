"""Reads the newest readings from the ends of the logs and the signals, without the history."""

import heapq
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from agentgauge.agents.base import Agent
from agentgauge.agents.log import Log
from agentgauge.limits import signalled
from agentgauge.limits.samples import KEPT_SECONDS, Account, Samples, samples_of
from agentgauge.model.events import Facts, RateLimits, Topic
from agentgauge.model.session_id import SessionId
from agentgauge.system import info_log

# No limit that a subscriber lives by has a longer window.
_OLDEST_SECONDS = 7 * 86_400
# Of an account's logs that are too old for a pace, this many are read for its newest readings.
# A model with an allowance of its own reports only that one, so the last log is not enough.
_OLDER_LOGS, _OLDER_SIGNAL_FILES = 12, 4
# A log is read from these distances to its end, until its readings go back far enough.
_REACHES = (2**18, 2**21, 2**24)


class ListedLog(NamedTuple):
    agent: Agent
    log: Log
    modified: float


def listed_logs(agents: Iterable[Agent]) -> Iterable[ListedLog]:
    for agent in agents:
        for log in agent.logs() if agent.logs_limits else ():
            if stamp := log.stamp():
                yield ListedLog(agent, log, stamp.modified)


class LimitReader:
    """Adds what it reads to `samples`. It blocks, so it is not for an event loop."""

    def __init__(self) -> None:
        self.samples = Samples()
        self._cursors: dict[str, Any] = {}

    def read_recent(self, agents: Sequence[Agent], logs: Iterable[ListedLog], now: float) -> None:
        """Reads what may hold an account's newest readings, whichever session saw them."""
        older: dict[Agent, list[ListedLog]] = {}
        for listed in logs:
            if listed.agent.logs_limits and listed.modified > now - KEPT_SECONDS:
                self.read_log(listed.agent, listed.log, now)
            elif listed.agent.logs_limits and listed.modified > now - _OLDEST_SECONDS:
                older.setdefault(listed.agent, []).append(listed)
        for agent, candidates in older.items():
            for listed in heapq.nlargest(_OLDER_LOGS, candidates, key=lambda one: one.modified):
                self.read_log(agent, listed.log, now)
        older_files: dict[Account, int] = {}
        for modified, path in signalled.files_since(now - _OLDEST_SECONDS):
            if account := signalled.account_in(path, agents):
                if modified <= now - KEPT_SECONDS:
                    older_files[account] = older_files.get(account, 0) + 1
                if older_files.get(account, 0) <= _OLDER_SIGNAL_FILES:
                    self.read_signals(path, agents)

    def read_signals(self, path: str, agents: Sequence[Agent]) -> None:
        for key, sample in signalled.samples_in(path, agents):
            self.samples.add(key, sample)

    def read_log(self, agent: Agent, log: Log, now: float) -> None:
        """Reads a log's new lines or, the first time, as much of its end as a pace needs."""
        try:
            if log.path in self._cursors:
                self._read(agent, log, self._cursors[log.path], _REACHES[-1])
                return
            for reach in _REACHES:
                earliest, has_gap = self._read(agent, log, None, reach)
                # One long line can hide the readings, but most logs without any have none at all.
                has_enough = earliest < now - KEPT_SECONDS if earliest else reach > _REACHES[0]
                if has_enough or not has_gap:
                    return
        except OSError as error:
            info_log.info(__name__, "Cannot read %s: %s", log.path, error.strerror)
            self._cursors.pop(log.path, None)

    def keep_cursors_of(self, paths: Iterable[str]) -> None:
        self._cursors = {path: self._cursors[path] for path in paths if path in self._cursors}

    def _read(self, agent: Agent, log: Log, cursor: Any, reach: int) -> tuple[float | None, bool]:
        """Returns the time of the first reading, and whether part of the log was skipped."""
        account = Account.at(agent.name, agent.root)
        session = str(SessionId(agent.name, log.session))
        earliest, has_gap = None, False
        for batch in log.read({Topic.LIMITS}, cursor, reach):
            self._cursors[log.path] = batch.cursor
            has_gap |= batch.gap
            for event in batch.events:
                if isinstance(event, RateLimits):
                    earliest = earliest or event.at
                    for key, sample in samples_of(event, account, session):
                        self.samples.add(key, sample)
                elif isinstance(event, Facts) and event.parent:
                    self.samples.parents[session] = str(SessionId(agent.name, event.parent))
        return earliest, has_gap
