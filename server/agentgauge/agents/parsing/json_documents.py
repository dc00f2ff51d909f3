"""Reads a log that is one JSON document, which its agent overwrites at each change."""

import errno
import json
import os
import re
import time
from pathlib import Path

from msgspec import Raw

from agentgauge.agents.log import Log

_SIZE_LIMIT = 2**28
_WRITING_SECONDS = 2
_SEPARATOR = re.compile(r"[\s,]*")


class DocumentLog(Log):
    __slots__ = ("_was_read",)

    def __init__(self, session: str, path: str) -> None:
        super().__init__(session, path)
        self._was_read = False

    def is_damaged(self, is_whole: bool) -> bool:
        """Tells whether a document that was just read will stay incomplete.

        If it is still being written, what was read before is more up to date than the first part
        of the new text. This then raises BlockingIOError, so that the caller keeps what it has.
        """
        stamp = None if is_whole else self.stamp()
        is_being_written = stamp and abs(time.time() - stamp.modified) < _WRITING_SECONDS
        if is_being_written and self._was_read:
            raise BlockingIOError(errno.EAGAIN, "it is being written")
        self._was_read = True
        return not (is_whole or is_being_written)


def read_bytes(path: str) -> bytes:
    if os.path.getsize(path) > _SIZE_LIMIT:
        raise OSError(errno.EILSEQ, "it is over the limit of 256 MiB", path)
    return Path(path).read_bytes()


def complete_items(text: str, start: int) -> tuple[list[Raw], bool]:
    """Returns the complete items of the array that opens before `start`, and whether it closes."""
    items: list[Raw] = []
    decoder, end = json.JSONDecoder(), start
    try:
        while (gap := _SEPARATOR.match(text, end)) and not text.startswith("]", gap.end()):
            end = decoder.raw_decode(text, gap.end())[1]
            items.append(Raw(text[gap.end() : end].encode()))
    except (ValueError, RecursionError):
        return items, False
    return items, True
