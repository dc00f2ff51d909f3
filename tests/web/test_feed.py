"""The order in which one client gets its snapshots."""

import asyncio

from agentgauge.web.feed import Client


class Socket:
    def __init__(self):
        self.written = []
        self.has_room = asyncio.Event()
        self.has_room.set()
        self.client = Client(self._send, self._try_write, "first")

    def show(self, text):
        self.client.show(text, text.encode())

    async def _send(self, message):
        await self.has_room.wait()
        self.written.append(message["text"])

    def _try_write(self, frame):
        if self.has_room.is_set():
            self.written.append(frame)
        return self.has_room.is_set()


async def test_a_client_that_has_kept_up_is_written_to_at_once():
    socket = Socket()
    await asyncio.sleep(0)
    socket.show("second")
    assert socket.written == ["first", b"second"]
    socket.client.task.cancel()


async def test_a_new_client_never_ends_with_an_older_snapshot():
    socket = Socket()
    socket.show("second")
    await asyncio.sleep(0)
    assert socket.written == ["second"]
    socket.client.task.cancel()


async def test_a_snapshot_does_not_overtake_one_that_waits_for_room():
    socket = Socket()
    await asyncio.sleep(0)
    socket.has_room.clear()
    socket.show("second")
    await asyncio.sleep(0)
    socket.show("third")
    socket.has_room.set()
    socket.show("fourth")
    await asyncio.sleep(0)
    assert socket.written == ["first", "second", "fourth"]
    socket.client.task.cancel()
