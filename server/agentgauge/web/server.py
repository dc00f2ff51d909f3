"""Builds the HTTP server, and runs it alongside the drivers of the running projects."""

import asyncio
import errno
import ipaddress
import socket
import threading
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import uvicorn
from fastapi import FastAPI
from starlette.types import ASGIApp, Receive, Scope, Send

from agentgauge import __version__
from agentgauge.model.errors import UserError
from agentgauge.supervisor.driver import all_projects
from agentgauge.supervisor.store.records import Message
from agentgauge.web import access, links, metrics_route, pet_routes, project_routes, session_routes
from agentgauge.web.api import BODY_LIMIT, Api
from agentgauge.web.direct_writes import DirectWriteProtocol
from agentgauge.web.feed import Feed
from agentgauge.web.page import Visualizer

if TYPE_CHECKING:
    from redis import Redis


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, metrics: metrics_route.Metrics) -> None:
        super().__init__(config)
        self._metrics = metrics

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # A scrape that waits for the index would outlast the time that requests get to finish.
        self._metrics.stop()
        await super().shutdown(sockets)


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0][0]
        listener = socket.create_server((host, port), family=family)
    except (OSError, UnicodeError) as error:
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            raise UserError(f"Port {port} is in use. Choose another with --port.") from None
        raise UserError(f"Cannot listen on --host {host} and --port {port}: {error}.") from None
    # asyncio sets TCP_NODELAY only on the sockets that it creates itself.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def is_public(listener: socket.socket) -> bool:
    return not ipaddress.ip_address(listener.getsockname()[0]).is_loopback


def application(feed: Feed, metrics: metrics_route.Metrics, token: str) -> ASGIApp:
    app = FastAPI(title="agentgauge", version=__version__, openapi_url=None, redirect_slashes=False)
    api = Api(app)
    project_routes.register(api)
    session_routes.register(api, feed)
    api.add_text(access.METRICS, metrics.get_metrics, metrics_route.CONTENT_TYPE)
    pet_routes.register(api)
    api.publish()
    app.add_route(access.PAGE, Visualizer(feed, token).get, include_in_schema=False)

    async def dispatch(scope: Scope, receive: Receive, send: Send) -> None:
        # The feed bypasses FastAPI, whose middleware would wrap every push to every client.
        is_feed = (scope["type"], scope["path"]) == ("websocket", "/ws/visualizer")
        await (feed.serve(scope, receive, send) if is_feed else app(scope, receive, send))

    return dispatch


async def serve(
    listener: socket.socket,
    tokens: access.Tokens,
    hosts: Sequence[str],
    redis: "Redis | None",
    stop: threading.Event,
    say: Callable[[str], object],
    warn: Callable[[str], object],
) -> None:
    loop, feed = asyncio.get_running_loop(), Feed(warn)
    metrics = metrics_route.Metrics(feed, warn)
    config = uvicorn.Config(
        access.Guard(application(feed, metrics, tokens.full), tokens, hosts, is_public(listener)),
        lifespan="off",
        log_config=None,
        # An access log would record the token, which is in the sign-in link.
        access_log=False,
        proxy_headers=False,
        ws=DirectWriteProtocol,
        ws_max_size=BODY_LIMIT,
        ws_per_message_deflate=False,
        timeout_graceful_shutdown=3,
    )

    def push(message: Message) -> None:
        loop.call_soon_threadsafe(feed.send, {"type": "message", "message": message})

    def ready() -> None:
        host, port = listener.getsockname()[:2]
        say("\n".join(links.for_listener(host, port, tokens.full)))

    server = _Server(config, metrics)
    following = asyncio.create_task(feed.run())
    driving = asyncio.create_task(
        asyncio.to_thread(all_projects.run, stop, redis, ready, push, warn)
    )
    driving.add_done_callback(lambda _: setattr(server, "should_exit", True))
    try:
        await server.serve([listener])
    finally:
        stop.set()
        following.cancel()
        await driving
