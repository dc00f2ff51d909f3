"""Which sessions to analyse."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from agentgauge.agents.base import Log
from agentgauge.config.settings import Settings
from agentgauge.live import lookup
from agentgauge.live.scope import Scope
from agentgauge.live.tracker import Tracker
from agentgauge.waste.analysis import Report, analyse, report


class Chosen(NamedTuple):
    id: str
    title: str | None
    log: Log


def report_on(chosen: Sequence[Chosen]) -> Report:
    return report(analyse(*one) for one in chosen)


def named(settings: Settings, prefixes: Sequence[str]) -> list[Chosen]:
    tracker = Tracker.listing(settings)
    keys = dict.fromkeys(lookup.resolve(prefix, tracker.known) for prefix in prefixes)
    return [_chosen(tracker, key) for key in keys]


def latest(settings: Settings, count: int, scope: Scope | None) -> list[Chosen]:
    """Newest first. A subagent has a context of its own, and is analysed only by name."""
    tracker = Tracker.listing(settings)
    return [
        _chosen(tracker, key) for key, _ in zip(_newest(tracker, scope), range(count), strict=False)
    ]


def _newest(tracker: Tracker, scope: Scope | None) -> Iterator[str]:
    for key in sorted(tracker.known, key=lambda key: tracker.known[key].stamp, reverse=True):
        trail = tracker.follow(key)
        trail.catch_up()
        digest = trail.digest
        if (
            digest.activity
            and digest.parent is None
            and (scope is None or scope.holds(digest.project))
        ):
            yield key


def _chosen(tracker: Tracker, key: str) -> Chosen:
    known, trail = tracker.known[key], tracker.follow(key)
    trail.catch_up()
    presence = known.agent.presence(known.log.session, trail.digest, known.log)
    return Chosen(key, trail.digest.title(presence.title), known.log)
