"""Feeds the pet from a follower's sessions. It is imported only once the pet is on."""

import time
from collections.abc import Callable

from agentgauge.live.follower import Follower
from agentgauge.live.observer import Observer
from agentgauge.model.session import Session
from agentgauge.pet.card import Card, card_of
from agentgauge.pet.ledger import Ledger
from agentgauge.pet.moods import counts_of
from agentgauge.pet.stopwatch import Moment
from agentgauge.pet.turns import TurnFinder


def _now() -> Moment:
    return Moment(time.time(), time.monotonic())


class PetKeeper(Observer):
    """Calls `show` whenever the card changes. It has no timer, and uses the follower's checks."""

    def __init__(
        self,
        follower: Follower,
        show: Callable[[Card], object] = lambda _: None,
        clock: Callable[[], Moment] = _now,
    ) -> None:
        self._follower, self._show = follower, show
        self._ledger, self._turns = Ledger(clock), TurnFinder(lambda: follower.tracker)
        self._rules = follower.settings.pet
        self._card: Card | None = None
        self._sessions: list[Session] | None = None

    def on_sessions_changed(self, sessions: list[Session]) -> None:
        if self._look():
            self.on_check()

    def on_check(self) -> None:
        self._look()
        # A fault in config.toml brings the defaults, which must not decide the level for good.
        if not self._follower.settings.pet.enabled:
            return
        ledger, self._rules = self._ledger, self._follower.settings.pet
        ledger.settle(self._rules)
        card = card_of(ledger.state, ledger.counts, self._rules, ledger.problem)
        if card != self._card:
            self._card = card
            self._show(card)

    def stop(self) -> None:
        self._ledger.note_time(self._ledger.counts)
        self._ledger.settle(self._rules, is_last=True)

    def _look(self) -> bool:
        """Notes the time and the finished turns. Tells whether the card may have changed."""
        sessions, before = self._follower.sessions or [], self._ledger.counts
        counts = counts_of(sessions, self._follower.file_settings.thresholds)
        since, now = self._ledger.note_time(counts)
        turns = []
        if sessions is not self._sessions:
            self._sessions, turns = sessions, self._turns.finished(sessions, since, now)
            self._ledger.note_turns(turns)
        return bool(turns) or counts != before
