"""Follows the sessions, and pushes their changes and project messages to every WebSocket."""

import asyncio
from collections import deque
from collections.abc import Callable
from contextlib import suppress

from starlette.types import Receive, Scope, Send

from agentgauge.history.scheduler import IndexScheduler
from agentgauge.live.follower import Follower
from agentgauge.live.limits import LimitWatcher
from agentgauge.live.line.publisher import LinePublisher
from agentgauge.live.observer import Observer
from agentgauge.live.services import PetSwitch
from agentgauge.live.view import View
from agentgauge.model import json_output
from agentgauge.model.session import Session, Snapshot
from agentgauge.web.direct_writes import TryWrite, text_frame, writer_of

# A client is dropped once this many characters wait for it.
BACKLOG_LIMIT = 2**22


class Client:
    """The send queue of one WebSocket. It keeps only the latest snapshot."""

    def __init__(self, send: Send, try_write: TryWrite, snapshot: str) -> None:
        self._try_write = try_write
        self.snapshot: str | None = snapshot
        self.texts: deque[str] = deque()
        self.backlog = 0
        # This is set for as long as the task has anything left to send.
        self.wake = asyncio.Event()
        self.wake.set()
        self.task = asyncio.create_task(self._push(send))

    def show(self, snapshot: str, frame: bytes) -> None:
        """Writes a snapshot at once if the client has kept up, and otherwise queues it."""
        if self.wake.is_set() or not self._try_write(frame):
            self.snapshot = snapshot
            self.wake.set()

    async def _push(self, send: Send) -> None:
        # Sending on a closed socket raises one of these.
        with suppress(OSError, RuntimeError):
            while True:
                if self.snapshot:
                    text, self.snapshot = self.snapshot, None
                elif self.texts:
                    self.backlog -= len(text := self.texts.popleft())
                else:
                    self.wake.clear()
                    await self.wake.wait()
                    continue
                await send({"type": "websocket.send", "text": text})


class Feed:
    def __init__(self, warn: Callable[[str], object]) -> None:
        self.follower = Follower(self._changed, warn)
        self.scheduler = IndexScheduler(lambda: self.follower.settings, self._figures_changed, warn)
        self.limits = LimitWatcher(self.follower, self._figures_changed)
        line = LinePublisher(
            self.follower,
            lambda: (
                self.scheduler.added_to(self.follower.sessions or []),
                self.limits.current,
                self.scheduler.budgets,
            ),
        )
        # This is no `LiveServices`, since that also looks for conflicts and runs `alerts.command`.
        self.observers: list[Observer] = [self.limits, line]
        self._pet = PetSwitch(self.follower, self.observers)
        self._view = View(None)
        self._view.all_projects = True
        self._clients: set[Client] = set()
        self._sent: Snapshot | None = None
        self._text = ""

    async def run(self) -> None:
        try:
            await asyncio.gather(self.follower.run(self._on_check), self.scheduler.run())
        finally:
            for observer in self.observers:
                observer.stop()

    def sessions(self) -> list[Session]:
        return self.scheduler.added_to(self.follower.refresh())

    def send(self, event: object) -> int:
        """Queues an event for every client without waiting, and returns the number of clients."""
        text = json_output.encode(event).decode()
        for client in list(self._clients):
            client.texts.append(text)
            client.backlog += len(text)
            client.wake.set()
            if client.backlog > BACKLOG_LIMIT:
                self._clients.remove(client)
                client.task.cancel()
        return len(self._clients)

    async def serve(self, scope: Scope, receive: Receive, send: Send) -> None:
        await send({"type": "websocket.accept"})
        self._changed(self.follower.refresh())
        self._clients.add(client := Client(send, writer_of(scope), self._text))
        listening = asyncio.create_task(_until_closed(receive))
        try:
            await asyncio.wait([client.task, listening], return_when=asyncio.FIRST_COMPLETED)
        finally:
            self._clients.discard(client)
            client.task.cancel()
            listening.cancel()

    def _on_check(self) -> None:
        for observer in self.observers:
            observer.on_check()
        self._pet.check()

    def _figures_changed(self) -> None:
        self._changed(self.follower.refresh())

    def _changed(self, sessions: list[Session]) -> None:
        sessions = self.scheduler.added_to(sessions)
        for observer in self.observers:
            observer.on_sessions_changed(sessions)
        snapshot = self._view.snapshot(
            sessions, self.limits.current, self.scheduler.budgets, self.follower.project_waits
        )
        if snapshot != self._sent:
            self._sent = snapshot
            encoded = json_output.encode({"type": "snapshot", "snapshot": snapshot})
            self._text, frame = encoded.decode(), text_frame(encoded)
            for client in self._clients:
                client.show(self._text, frame)


async def _until_closed(receive: Receive) -> None:
    while (await receive())["type"] != "websocket.disconnect":
        pass
