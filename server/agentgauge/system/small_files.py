"""Opens files for the hook, which must never wait for one or fill its memory with one."""

import os
import stat

from agentgauge.system import quick_json

_LIMIT = 2**20
# Opening a FIFO would otherwise wait until somebody opens its other end.
_FLAGS = getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)


def opener(path: str, flags: int) -> int:
    """Pass this to `open`. It refuses anything but a regular file, and makes a new one private."""
    descriptor = os.open(path, flags | _FLAGS, 0o600)
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise OSError(f"{path} is not a regular file")
    return descriptor


def read(path: str, limit: int = _LIMIT) -> bytes:
    """Returns the start of a file, or nothing if the file cannot be read."""
    try:
        with open(path, "rb", opener=opener) as file:
            return file.read(limit)
    except (OSError, ValueError):
        return b""


def parse_object(data: bytes) -> dict[str, object]:
    """Returns an empty object for anything that is not a JSON object."""
    try:
        document = quick_json.loads(data) if data else None
    except (ValueError, RecursionError):
        return {}
    return document if isinstance(document, dict) else {}


def read_object(path: str) -> dict[str, object]:
    return parse_object(read(path))
