"""Keeps up with the logs that matter now. The others cost a `stat`."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from agentgauge.agents.base import Agent, Log, Stamp
from agentgauge.live.trail import Trail


@dataclass(slots=True)
class Known:
    """A session that has a log. It has a trail only while it may be shown."""

    agent: Agent
    log: Log
    stamp: Stamp
    trail: Trail | None = None


class Tracker:
    """Methods that look at the disk tell whether they found a change."""

    def __init__(self, agents: Iterable[Agent]) -> None:
        self.agents = list(agents)
        self.known: dict[str, Known] = {}
        self.followed: dict[str, Known] = {}
        # Sessions that an agent has open, whether or not they have a log yet.
        self.running: dict[str, Agent] = {}

    def trails(self) -> Iterator[Trail]:
        return (known.trail for known in self.followed.values() if known.trail)

    def rescan(self, since: float) -> None:
        """Lists every log, and follows only those that are recent, running or growing."""
        self.survey()
        listed = set()
        for agent in self.agents:
            for log in agent.logs():
                if stamp := log.stamp():
                    listed.add(f"{agent.name}:{log.session}")
                    self._note(agent, log, stamp, since)
        for key in self.known.keys() - listed:
            self._forget(key)
        for key, known in list(self.followed.items()):
            updated = known.trail.digest.updated_at if known.trail else None
            if key not in self.running and max(known.stamp.modified, updated or 0) < since:
                known.trail = None
                del self.followed[key]

    def survey(self) -> bool:
        """Looks at what the agents say outside their logs."""
        changed = [agent.survey() for agent in self.agents]
        if any(changed):
            self.running = {f"{a.name}:{own}": a for a in self.agents for own in a.running()}
            for key in self.running.keys() & self.known.keys():
                self.follow(key).catch_up()
        return any(changed)

    def touch(self, paths: Iterable[str], since: float) -> bool:
        """Takes in the files that were reported to have changed."""
        changed = False
        for path in paths:
            for agent in self.agents:
                for log in agent.logs_at(path):
                    if stamp := log.stamp():
                        changed |= self._note(agent, log, stamp, since)
        return changed

    def check(self) -> bool:
        """Reads what the followed logs have gained, which no file event may have reported."""
        changed = [trail.catch_up() for trail in self.trails()]
        return any(changed)

    def has_lost_a_log(self) -> bool:
        """Whether a followed log is gone. Only a rescan can tell if it was moved or deleted."""
        return any(known.log.stamp() is None for known in self.followed.values())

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

    def _forget(self, key: str) -> None:
        self.known.pop(key, None)
        self.followed.pop(key, None)
