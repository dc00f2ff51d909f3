"""The route that Prometheus scrapes."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec

from fastapi import Request, Response

from agentgauge.live.observer import Observer
from agentgauge.metrics.spend_cache import SpendCache
from agentgauge.metrics.waiting import WaitingTime
from agentgauge.model.errors import UnavailableError
from agentgauge.model.session import Session
from agentgauge.web.feed import Feed

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
# A scrape waits for this share of its timeout, which leaves a busy machine time to answer.
_WAITED_SHARE = 0.6
_USUAL_TIMEOUT_SECONDS, _LONGEST_TIMEOUT_SECONDS = 10, 600
_LIMITS_SECONDS = 1


class Metrics(Observer):
    def __init__(self, feed: Feed, warn: Callable[[str], object]) -> None:
        self._feed = feed
        self._spend = SpendCache(lambda: feed.follower.settings, feed.scheduler.want_profile, warn)
        self._waiting: WaitingTime | None = None
        feed.observers.append(self)

    async def get_metrics(self, request: Request) -> Response:
        """Returns sessions, spend, limits and budgets in Prometheus's text format."""
        feed, seconds = self._feed, _timeout_of(request) * _WAITED_SHARE
        deadline = time.monotonic() + seconds
        if self._waiting is None:
            await asyncio.to_thread(_import_exposition)
        from agentgauge.web import exposition

        # This also loads any new settings, which the spend depends on.
        feed.follower.refresh()
        spend, _ = await asyncio.gather(
            self._spend.read(deadline - time.monotonic()),
            feed.limits.wait_for_update(min(seconds, _LIMITS_SECONDS)),
        )
        sessions = feed.follower.sessions or []
        self._waiting = self._waiting or WaitingTime()
        waited = self._waiting.read(sessions, time.monotonic())
        scrape = exposition.Scrape(time.time(), sessions, waited, feed.limits.current, spend)
        text = await asyncio.to_thread(exposition.text_of, scrape)
        return Response(text, headers={"Content-Type": CONTENT_TYPE, "Cache-Control": "no-store"})

    def on_sessions_changed(self, sessions: list[Session]) -> None:
        if self._waiting:
            self._waiting.on_sessions_changed(sessions, time.monotonic())

    def stop(self) -> None:
        self._spend.stop()


def _import_exposition() -> None:
    """Runs at the first scrape, so that a server that nobody scrapes does without the library."""
    if find_spec("prometheus_client") is None:
        raise UnavailableError(
            "The metrics need prometheus_client, from the extra agentgauge[all]",
            fix="Install agentgauge again, and restart the server.",
        )
    import_module("agentgauge.web.exposition")


def _timeout_of(request: Request) -> float:
    with suppress(ValueError):
        seconds = float(request.headers.get("x-prometheus-scrape-timeout-seconds", ""))
        if seconds > 0:
            return min(seconds, _LONGEST_TIMEOUT_SECONDS)
    return _USUAL_TIMEOUT_SECONDS
