"""Keeps up with the logs that matter now. The others cost a `stat`."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from agentgauge.agents import registry
from agentgauge.agents.base import Agent, Log, Stamp
from agentgauge.agents.other import Other
from agentgauge.config.settings import Settings
from agentgauge.live import state_files
from agentgauge.live.signals import Signals
from agentgauge.live.trail import Trail


@dataclass(slots=True)
class Known:
    """A session that has a log. It has a trail only while it may be shown."""

    agent: Agent
    log: Log
    stamp: Stamp
    trail: Trail | None = None


class _Listing(NamedTuple):
    mark: object
    since: float
    sessions: set[str]


class Tracker:
    """Methods that look at the disk tell whether they found a change."""

    def __init__(self, agents: Iterable[Agent], state_folders: Iterable[Path] = ()) -> None:
        self.agents = list(agents)
        self.known: dict[str, Known] = {}
        self.followed: dict[str, Known] = {}
        # Sessions that an agent has open, whether or not they have a log yet.
        self.running: dict[str, Agent] = {}
        self._present: list[Agent] = []
        self._listings: dict[Agent, _Listing] = {}
        self.signals = Signals(self._agent_for, state_folders)

    @classmethod
    def of(
        cls, settings: Settings, agents: Callable[[Settings], list[Agent]] = registry.agents
    ) -> "Tracker":
        return cls(agents(settings), state_files.folders(settings.folders_of("state")))

    @classmethod
    def listing(cls, settings: Settings) -> "Tracker":
        """One that knows every log, and has read none."""
        tracker = cls(with_named_roots(registry.agents(settings)))
        for agent in tracker.agents:
            agent.survey()
            for log in agent.logs():
                if stamp := log.stamp():
                    tracker._note(agent, log, stamp, since=float("inf"))
        return tracker

    def folders(self) -> list[Path]:
        return [
            *self.signals.folders(),
            *(path for agent in self._present for path in agent.folders()),
        ]

    def flat_folders(self) -> list[Path]:
        return [path for agent in self._present for path in agent.flat_folders()]

    def agent_of(self, key: str) -> Agent:
        known = self.known.get(key)
        return known.agent if known else self.running.get(key) or self.signals.heard[key].agent

    def stamp_of(self, key: str) -> Stamp | None:
        return self.known[key].stamp if key in self.known else None

    def trails(self) -> Iterator[Trail]:
        return (known.trail for known in self.followed.values() if known.trail)

    def rescan(self, since: float) -> None:
        """Lists every log, and follows only those that are recent, running or growing."""
        # A signal can name a further folder, and a session that runs there may have old signals.
        self.signals.rescan(since, also=self.followed)
        self.survey()
        for key in self.known.keys() - set().union(*(self._list(a, since) for a in self.agents)):
            if not (key in self.signals.heard and self.known[key].log.stamp()):
                self._forget(key)
        for key, known in list(self.followed.items()):
            updated = known.trail.digest.updated_at if known.trail else None
            updated = max(updated or 0, self._heard_at(key))
            if key not in self.running and max(known.stamp.modified, updated) < since:
                known.trail = None
                del self.followed[key]
        self.signals.check(self.followed.keys() | self.running.keys())
        self._follow_signals(since)

    def survey(self) -> bool:
        """Looks at what the agents say outside their logs."""
        # Most agents are not installed, and an idle server should pay one call for each of those.
        before, self._present = (
            self._present,
            [a for a in self.agents if os.access(a.root, os.F_OK)],
        )
        changed = [agent.survey() for agent in {*before, *self._present}]
        changed.append(before != self._present)
        if any(changed):
            self.running = {f"{a.name}:{own}": a for a in self.agents for own in a.running()}
            for key in self.running.keys() & self.known.keys():
                self.follow(key).catch_up()
        return any(changed)

    def touch(self, paths: Collection[str], since: float) -> bool:
        """Takes in the files that were reported to have changed."""
        changed = self.signals.touch(paths)
        for path in paths:
            for agent in self.agents:
                for log in agent.logs_at(path):
                    if stamp := log.stamp():
                        changed |= self._note(agent, log, stamp, since)
        return changed

    def check(self, since: float) -> bool:
        """Reads what the followed logs have gained, which no file event may have reported."""
        changed = [trail.catch_up() for trail in self.trails()]
        heard = self.signals.check(self.followed.keys() | self.running.keys())
        return self._follow_signals(since) or heard or any(changed)

    def has_lost_a_log(self) -> bool:
        """Whether a followed log is gone. Only a rescan can tell if it was moved or deleted."""
        return any(trail.is_lost for trail in self.trails())

    def fill_one(self) -> bool:
        """Completes one sketch, if there is any."""
        trail = next((trail for trail in self.trails() if trail.is_sketch), None)
        if trail:
            trail.fill()
        return trail is not None

    def follow(self, key: str) -> Trail:
        """Follows a known session, however old."""
        known = self.followed[key] = self.known[key]
        known.trail = known.trail or Trail(known.log)
        return known.trail

    def _list(self, agent: Agent, since: float) -> set[str]:
        mark, last = agent.listing_mark(), self._listings.get(agent)
        if mark is not None and last and last.mark == mark and last.since <= since:
            return last.sessions
        self._listings[agent] = listing = _Listing(mark, since, set())
        for log in agent.logs():
            if stamp := log.stamp():
                listing.sessions.add(f"{agent.name}:{log.session}")
                self._note(agent, log, stamp, since)
        return listing.sessions

    def _note(self, agent: Agent, log: Log, stamp: Stamp, since: float) -> bool:
        known = self.known.get(key := f"{agent.name}:{log.session}")
        if known and known.log.path == log.path:
            active = known.trail is not None or stamp != known.stamp
            known.stamp = stamp
        elif known is None or log.rank() > known.log.rank():
            active = known is not None and known.trail is not None
            self._forget(key)
            self.known[key] = Known(agent, log, stamp)
        else:
            return False
        wanted = active or stamp.modified >= since or key in self.running
        return wanted and self.follow(key).catch_up()

    def _heard_at(self, key: str) -> float:
        heard = self.signals.heard.get(key)
        return (heard.digest.moved_at if heard else None) or 0

    def _follow_signals(self, since: float) -> bool:
        """Follows the logs of sessions whose hooks have fired, wherever those logs are."""
        changed = False
        for key in self.signals.heard.keys() - self.followed.keys():
            heard = self.signals.heard[key]
            if self._heard_at(key) < since:
                continue
            if key not in self.known and heard.log_path:
                log = heard.agent.log_of(key.partition(":")[2], heard.log_path)
                if log and (stamp := log.stamp()):
                    self.known[key] = Known(heard.agent, log, stamp)
            if key in self.known:
                changed |= self.follow(key).catch_up()
        return changed

    def _agent_for(self, name: str, log_path: str | None) -> Agent:
        """A hook can come from a folder that nobody told us of. It is then read like the rest."""
        same = [agent for agent in self.agents if agent.name == name]
        if not same or not log_path:
            return same[0] if same else Other(name)
        kind, log = type(same[0]), Path(log_path)
        root = kind.root_of(log)
        if root is None or not Stamp.of(root):
            # Rooted at the log itself, it finds no side files that could speak for other logs.
            return same[0] if any(same[0].logs_at(log_path)) else kind(log)
        for agent in same:
            if os.path.realpath(agent.root) == os.path.realpath(root):
                return agent
        self.agents.append(kind(root))
        return self.agents[-1]

    def _forget(self, key: str) -> None:
        self.known.pop(key, None)
        self.followed.pop(key, None)


def with_named_roots(agents: Iterable[Agent]) -> list[Agent]:
    """These agents, and one for each further folder that a hook has named."""
    tracker = Tracker(agents)
    tracker.signals.rescan(0, also=())
    return tracker.agents
