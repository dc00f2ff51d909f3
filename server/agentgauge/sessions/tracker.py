"""Follows the logs of recent and running sessions. Every other log costs only a `stat`."""

import math
import os
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from agentgauge.agents import registry
from agentgauge.agents.base import Agent
from agentgauge.agents.log import Log
from agentgauge.agents.unknown import UnknownAgent
from agentgauge.config.settings import Settings
from agentgauge.model.session_id import SessionId
from agentgauge.sessions import state_files
from agentgauge.sessions.changes import Changes
from agentgauge.sessions.log_reader import LogReader
from agentgauge.sessions.named_roots import with_named_roots
from agentgauge.sessions.old_logs import OldLogs
from agentgauge.sessions.signals import Signals
from agentgauge.system import checkouts
from agentgauge.system.files import Stamp

# A partial check looks at this many logs that are likeliest to change, and at as many of the others
# in rotation.
_CHECKED_AT_ONCE = 24


class TrackedLog(Struct):
    """A session that has a log. It has a reader only while it may be shown."""

    agent: Agent
    log: Log
    stamp: Stamp
    reader: LogReader | None = None


class _Listing(NamedTuple):
    mark: object
    since: float
    sessions: set[str]


class Tracker:
    """Knows which logs exist, and holds a reader for each followed one.

    The methods that look at the disk add what they find to `changes`.
    """

    def __init__(self, agents: Iterable[Agent], state_folders: Iterable[Path] = ()) -> None:
        self.agents = list(agents)
        # `known` holds the sessions that have a log. Those in `followed` also have a reader.
        self.known: dict[str, TrackedLog] = {}
        self.followed: dict[str, TrackedLog] = {}
        # An agent has these sessions open, whether or not they have a log yet.
        self.running: dict[str, Agent] = {}
        self.changes = Changes()
        # A long-running caller sets this, and `known` then holds only the logs that are followed.
        self.old_logs: OldLogs | None = None
        self._installed: list[Agent] = []
        self._listings: dict[Agent, _Listing] = {}
        self._partly_read: set[str] = set()
        self._needs_rescan = False
        self._checks = 0
        self.signals = Signals(self._agent_for, state_folders)

    @classmethod
    def of(
        cls, settings: Settings, agents: Callable[[Settings], list[Agent]] = registry.agents
    ) -> "Tracker":
        return cls(agents(settings), state_files.folders(settings.folders_of("state")))

    @classmethod
    def listing(cls, settings: Settings) -> "Tracker":
        """Creates a tracker that has listed every log and has read none."""
        tracker = cls(with_named_roots(registry.agents(settings)))
        for agent in tracker.agents:
            agent.refresh()
            for log in agent.logs():
                if stamp := log.stamp():
                    tracker._register_log(agent, log, stamp, since=float("inf"))
        return tracker

    def folders(self) -> list[Path]:
        return [
            *self.signals.folders(),
            *(path for agent in self._installed for path in agent.folders()),
        ]

    def flat_folders(self) -> list[Path]:
        return [path for agent in self._installed for path in agent.flat_folders()]

    def agent_of(self, key: str) -> Agent:
        tracked = self.known.get(key)
        return (
            tracked.agent
            if tracked
            else self.running.get(key) or self.signals.hook_states[key].agent
        )

    def stamp_of(self, key: str) -> Stamp | None:
        return self.known[key].stamp if key in self.known else None

    def readers(self) -> Iterator[LogReader]:
        return (tracked.reader for tracked in self.followed.values() if tracked.reader)

    def take_changes(self) -> Changes:
        changes, self.changes = self.changes, Changes()
        return changes

    def rescan(self, since: float) -> None:
        """Lists every log, and follows only those that are recent, running or growing."""
        # A signal can name a further folder, and a session that runs there may have old signals.
        self.signals.rescan(since, also=self.followed)
        self.refresh_agents()
        if self.old_logs:
            self.old_logs.forget_sessions()
        for key in self.known.keys() - set().union(
            *(self._list_logs(a, since) for a in self.agents)
        ):
            if not (key in self.signals.hook_states and self.known[key].log.stamp()):
                self._forget(key)
        for key, tracked in list(self.followed.items()):
            updated = tracked.reader.digest.updated_at if tracked.reader else None
            updated = max(updated or 0, self._last_signal_time(key))
            if key not in self.running and max(tracked.stamp.modified, updated) < since:
                self._stop_following(key)
        self.signals.check(self.followed.keys() | self.running.keys())
        self._follow_signals(self.signals.hook_states, since)
        self._needs_rescan, self.changes.everything = False, True

    def refresh_agents(self) -> bool:
        """Refreshes what the agents record outside their logs, and tells whether it has changed."""
        # Most agents are not installed, and an idle server should pay one call for each of those.
        before = self._installed
        self._installed = [agent for agent in self.agents if os.access(agent.root, os.F_OK)]
        found = {agent: agent.refresh() for agent in {*before, *self._installed}}
        if before == self._installed and not any(found.values()):
            return False
        self.changes.everything |= before != self._installed
        for agent, sessions in found.items():
            if isinstance(sessions, bool):
                self.changes.everything |= sessions
            else:
                self.changes.families.update(str(SessionId(agent.name, own)) for own in sessions)
        was_running = self.running
        self.running = {
            str(SessionId(a.name, own)): a for a in self.agents for own in a.presence.running()
        }
        opened = self.running.keys() - was_running.keys()
        self._needs_rescan |= any(map(self._has_old_log, opened))
        # When a session's state changes, its log may have grown before the file event arrives.
        for key in (opened | self.changes.families) & self.running.keys() & self.known.keys():
            self._catch_up(key)
        return True

    def read_files(self, paths: Collection[str], since: float) -> bool:
        """Reads the files that were reported to have changed.

        Returns whether all of them belong to followed sessions. If not, the caller should call
        `refresh_agents`.
        """
        self._follow_signals(self.signals.read_files(paths), since)
        all_followed = True
        for path in paths:
            logs = [(agent, log) for agent in self.agents for log in agent.logs_at(path)]
            all_followed &= bool(logs)
            for agent, log in logs:
                all_followed &= (key := str(SessionId(agent.name, log.session))) in self.followed
                if stamp := log.stamp():
                    self._register_log(agent, log, stamp, since)
                elif key in self.followed:
                    self._catch_up(key)
                self.changes.sessions.add(key)
        return all_followed

    def check(self, since: float, partly: bool = False) -> None:
        """Reads the new lines of the followed logs, in case a file event was missed."""
        keys = self._due_for_check() if partly else list(self.followed)
        for key in keys:
            self._catch_up(key)
        unlogged = self.running.keys() - self.followed.keys()
        self._follow_signals(self.signals.check([*keys, *unlogged]), since)
        self._follow_signals(
            self.signals.hook_states.keys() - self.followed.keys(), since, new=False
        )

    def needs_rescan(self) -> bool:
        """Tells whether a followed log is gone or an old one is needed.

        Only a rescan finds them.
        """
        return self._needs_rescan

    def read_more_of_one(self) -> bool:
        """Reads further back in one log of which only the end has been read, if there is one."""
        while self._partly_read:
            tracked = self.followed.get(key := self._partly_read.pop())
            if tracked and tracked.reader and tracked.reader.has_more_to_read:
                tracked.reader.read_more()
                self._partly_read.add(key)
                self.changes.sessions.add(key)
                return True
        return False

    def follow(self, key: str) -> LogReader:
        """Starts reading a session's log, even if it is too old to be followed by default."""
        tracked = self.followed[key] = self.known[key]
        tracked.reader = tracked.reader or LogReader(tracked.log)
        self._partly_read.add(key)
        return tracked.reader

    def _catch_up(self, key: str) -> None:
        reader = self.follow(key)
        if reader.catch_up():
            self.changes.sessions.add(key)
        self._needs_rescan |= reader.is_missing

    def _due_for_check(self) -> list[str]:
        """Picks the logs for a partial check.

        With hundreds of subagents, checking every log twice a second would be the server's main
        cost.
        """

        def likelihood(key: str) -> tuple[bool, bool, float]:
            reader = self.followed[key].reader
            is_root = bool(reader and reader.digest.parent is None)
            return (
                is_root,
                key in self.running,
                reader.stamp.modified if reader and reader.stamp else 0,
            )

        keys = sorted(self.followed, key=likelihood, reverse=True)
        likeliest = set(keys[:_CHECKED_AT_ONCE])
        self._checks += 1
        rounds = max(1, math.ceil(len(keys) / _CHECKED_AT_ONCE))
        return [*likeliest.union(list(self.followed)[self._checks % rounds :: rounds])]

    def _list_logs(self, agent: Agent, since: float) -> set[str]:
        """Lists an agent's logs if they may have changed, and returns its sessions in `known`."""
        mark, last = agent.listing_mark(), self._listings.get(agent)
        if mark is not None and last and last.mark == mark and last.since <= since:
            return last.sessions
        self._listings[agent] = listing = _Listing(mark, since, set())
        for log in agent.logs():
            if stamp := log.stamp():
                self._register_log(agent, log, stamp, since)
                if (key := str(SessionId(agent.name, log.session))) in self.known:
                    listing.sessions.add(key)
        return listing.sessions

    def _register_log(self, agent: Agent, log: Log, stamp: Stamp, since: float) -> None:
        tracked = self.known.get(key := str(SessionId(agent.name, log.session)))
        wanted = stamp.modified >= since or key in self.running
        if tracked and tracked.log.path == log.path:
            wanted |= tracked.reader is not None or stamp != tracked.stamp
            tracked.stamp = stamp
        elif tracked is None or log.rank() > tracked.log.rank():
            wanted |= tracked is not None and tracked.reader is not None
            if old_logs := self._old_logs_of(agent):
                wanted |= (
                    old_logs.has_changed(key, log, stamp) or self._last_signal_time(key) >= since
                )
                if not wanted:
                    old_logs.add(key, log, stamp)
                    return
            self._forget(key)
            self.known[key] = TrackedLog(agent, log, stamp)
        else:
            return
        if wanted:
            self._catch_up(key)

    def _old_logs_of(self, agent: Agent) -> OldLogs | None:
        """Returns the record of old logs, or None if this agent's logs must stay in `known`.

        An agent with a listing mark is not listed again until the mark changes, so a log that was
        dropped from `known` could not be found again.
        """
        listing = self._listings.get(agent)
        return self.old_logs if listing is None or listing.mark is None else None

    def _has_old_log(self, key: str) -> bool:
        return self.old_logs is not None and key not in self.known and key in self.old_logs

    def _last_signal_time(self, key: str) -> float:
        hook_state = self.signals.hook_states.get(key)
        return (hook_state.digest.moved_at if hook_state else None) or 0

    def _follow_signals(self, keys: Collection[str], since: float, new: bool = True) -> None:
        """Follows the logs of sessions whose hooks have fired, wherever those logs are."""
        if new:
            self.changes.sessions.update(keys)
        for key in keys:
            hook_state = self.signals.hook_states.get(key)
            if hook_state is None or self._last_signal_time(key) < since:
                continue
            if key not in self.known and hook_state.log_path:
                log = hook_state.agent.log_of(SessionId.parse(key).own, hook_state.log_path)
                if log and (stamp := log.stamp()):
                    self.known[key] = TrackedLog(hook_state.agent, log, stamp)
            if key in self.known:
                self._catch_up(key)
            self._needs_rescan |= self._has_old_log(key)

    def _stop_following(self, key: str) -> None:
        tracked = self.followed.pop(key)
        tracked.reader = None
        if old_logs := self._old_logs_of(tracked.agent):
            old_logs.add(key, tracked.log, tracked.stamp)
            del self.known[key]

    def _agent_for(self, name: str, log_path: str | None) -> Agent:
        """Returns the agent for a signal, and adds one if the log is in a folder not yet known."""
        same = [agent for agent in self.agents if agent.name == name]
        if not same or not log_path:
            return same[0] if same else UnknownAgent(name)
        kind, log = type(same[0]), Path(log_path)
        root = kind.root_of(log)
        if root is None or not Stamp.of(root):
            # With the log itself as its root, the agent finds no side files that belong to other
            # logs.
            return same[0] if any(same[0].logs_at(log_path)) else kind(log)
        for agent in same:
            if checkouts.identity(agent.root) == checkouts.identity(root):
                return agent
        self.agents.append(kind(root))
        return self.agents[-1]

    def _forget(self, key: str) -> None:
        self.known.pop(key, None)
        self.followed.pop(key, None)
