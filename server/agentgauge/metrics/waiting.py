"""Adds up the time that sessions wait for their user, for as long as someone scrapes."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from agentgauge.model.session import Session

# Counting stops this long after a scrape. That also bounds what a sleeping machine can add.
WATCHED_SECONDS = 300


class WaitingTime:
    """Takes its times from a clock that never goes back."""

    def __init__(self) -> None:
        self._seconds: dict[str, float] = defaultdict(float)
        self._waiting: Counter[str] = Counter()
        self._counted_at = 0.0
        self._watched_until = float("-inf")

    def on_sessions_changed(self, sessions: Sequence[Session], now: float) -> None:
        if now < self._watched_until:
            self._count(sessions, now)

    def read(self, sessions: Sequence[Session], now: float) -> dict[str, float]:
        """Returns the seconds by agent since the first scrape."""
        self._count(sessions, now)
        self._watched_until = now + WATCHED_SECONDS
        return dict(self._seconds)

    def _count(self, sessions: Sequence[Session], now: float) -> None:
        for agent, count in self._waiting.items():
            self._seconds[agent] += count * (min(now, self._watched_until) - self._counted_at)
        self._counted_at = now
        self._waiting = Counter(
            one.agent for one in sessions if one.state == "waiting" and one.parent is None
        )
