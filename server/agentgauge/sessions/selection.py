"""Picks sessions for the features that read a whole log."""

import os
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from agentgauge.agents.base import Agent
from agentgauge.agents.log import Log
from agentgauge.model.digest import Digest
from agentgauge.model.errors import UserError
from agentgauge.model.events import Event, Topic
from agentgauge.model.session_id import SessionId
from agentgauge.sessions import lookup
from agentgauge.sessions.scope import Scope, current_project
from agentgauge.sessions.tracker import Tracker

# The session with the latest prompt is looked for among this many most recently written logs.
_PROMPT_CANDIDATES = 8


class SessionRef(NamedTuple):
    id: str
    title: str | None
    log: Log
    agent: Agent
    digest: Digest

    def events(self, *topics: Topic, reach: int | None = None) -> Iterator[Event]:
        try:
            for batch in self.log.read(topics, reach=reach):
                yield from batch.events
        except OSError as error:
            raise UserError(f"Cannot read {self.log.path}: {error.strerror}.") from None


def named(tracker: Tracker, prefixes: Sequence[str]) -> list[SessionRef]:
    keys = dict.fromkeys(lookup.resolve(prefix, tracker.known) for prefix in prefixes)
    return [by_id(tracker, key) for key in keys]


def latest(tracker: Tracker, count: int, scope: Scope | None) -> list[SessionRef]:
    """Returns the newest sessions first.

    Subagents are left out, and are picked only by their id.
    """
    return list(islice(_newest(tracker, scope), count))


def current(tracker: Tracker) -> SessionRef:
    """Returns the session whose shell we run in, or else the project's last one spoken to."""
    if keys := callers(tracker):
        if keys[0] not in tracker.known:
            raise UserError(f"This session, {keys[0]}, has no log.")
        return by_id(tracker, keys[0])
    if found := last_spoken_to(tracker, Scope([current_project()])):
        return found
    raise UserError(
        "This project has no session with a log. Start an agent here, or name a session from"
        " `agentgauge status --all --since 7d`."
    )


def last_spoken_to(tracker: Tracker, scope: Scope) -> SessionRef | None:
    def recency(one: SessionRef) -> tuple[bool, float]:
        return one.digest.surface != "headless", one.digest.last_prompt_at or 0

    return max(latest(tracker, _PROMPT_CANDIDATES, scope), key=recency, default=None)


def callers(tracker: Tracker) -> list[str]:
    """Returns the sessions whose shell this process runs in, the most recently written first.

    There can be several, because an agent that another agent started inherits its variables.
    """
    names = {(agent.name, agent.session_variable) for agent in tracker.agents}
    keys = [
        str(SessionId(name, own)) for name, variable in names if (own := os.environ.get(variable))
    ]
    return sorted(keys, key=lambda key: tracker.stamp_of(key) or (), reverse=True)


def lineage(tracker: Tracker, key: str) -> list[str]:
    """Returns the id of a session and, if it is a subagent, the ids of its ancestors."""
    keys = [key]
    while keys[-1] in tracker.known and (own := by_id(tracker, keys[-1]).digest.parent):
        if (parent := str(SessionId.parse(key)._replace(own=own))) in keys:
            break
        keys.append(parent)
    return keys


def by_id(tracker: Tracker, key: str) -> SessionRef:
    """Returns a session that the tracker knows, with its log read until its context is known."""
    tracked, reader = tracker.known[key], tracker.follow(key)
    reader.catch_up_fully()
    presence = tracked.agent.presence.of(tracked.log.session, reader.digest, tracked.log)
    return SessionRef(
        key, reader.digest.title(presence.title), tracked.log, tracked.agent, reader.digest
    )


def _newest(tracker: Tracker, scope: Scope | None) -> Iterator[SessionRef]:
    for key in sorted(tracker.known, key=lambda key: tracker.known[key].stamp, reverse=True):
        digest = (one := by_id(tracker, key)).digest
        inside = scope is None or scope.holds(digest.project)
        if digest.activity and digest.parent is None and inside:
            yield one
