"""Sends each alert to one window: the one that the user is at."""

import asyncio
import time
from collections.abc import Callable

from agentgauge.live import desktop, windows
from agentgauge.live.alerts import Alert, Lookout, News
from agentgauge.live.follower import Follower
from agentgauge.live.view import View
from agentgauge.model.session import Session

# News waits this long, in case it is overtaken.
_SETTLE_SECONDS = 0.6


class Alerts:
    def __init__(
        self,
        follower: Follower,
        view: View,
        announcer: windows.Announcer,
        send: Callable[[Alert], None],
    ) -> None:
        self._follower, self._view, self._announcer, self._send = follower, view, announcer, send
        self._lookout = Lookout(time.time())
        self._waiting: set[tuple[str, str]] = set()

    def look(self, sessions: list[Session]) -> None:
        for news in self._lookout.compare(sessions):
            if (news.session.id, news.kind) not in self._waiting:
                self._waiting.add((news.session.id, news.kind))
                asyncio.get_running_loop().call_later(_SETTLE_SECONDS, self._deliver, news)

    def _deliver(self, news: News) -> None:
        session = next((s for s in self._follower.refresh() if s.id == news.session.id), None)
        self._waiting.remove((news.session.id, news.kind))
        if session is None or not news.still_holds(session) or not self._announcer.is_in_front():
            return
        wanted = self._follower.settings.alerts
        if not getattr(wanted, news.kind) or self._view.is_looking_at(session):
            return
        if windows.claim(news.key):
            self._send(alert := news.alert(session))
            if wanted.desktop and not self._view.focused:
                desktop.notify(alert.message)
