"""Lets the feed write one frame to many WebSockets.

Through ASGI, each client would need a task to wake up and the text to be framed again.
"""

from collections.abc import Callable

from starlette.types import Scope
from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol
from websockets.frames import Frame, Opcode
from websockets.protocol import State

# It takes a frame and never waits. It tells whether the socket was ready for the frame.
TryWrite = Callable[[bytes], bool]

_EXTENSION = "agentgauge.direct_write"


class DirectWriteProtocol(WebSocketsSansIOProtocol):
    async def run_asgi(self) -> None:
        self.scope["extensions"][_EXTENSION] = {"try_write": self._try_write}
        await super().run_asgi()

    def _try_write(self, frame: bytes) -> bool:
        transport = self.transport
        is_open = self.conn.state is State.OPEN and not transport.is_closing()
        if not is_open or transport.get_write_buffer_size():
            return False
        transport.write(frame)
        return True


def writer_of(scope: Scope) -> TryWrite:
    # A later uvicorn may start its task in another way. Every frame then goes through ASGI.
    extension = scope["extensions"].get(_EXTENSION)
    try_write: TryWrite = extension["try_write"] if extension else lambda _: False
    return try_write


def text_frame(text: bytes) -> bytes:
    """A server's frames have no mask, so one frame serves every client."""
    return Frame(Opcode.TEXT, text).serialize(mask=False)
