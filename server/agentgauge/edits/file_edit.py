"""Keeps enough of an edit to recognise it in a file later, without keeping its text."""

import heapq
import zlib
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from agentgauge.edits import shell
from agentgauge.edits.logged_paths import absolute
from agentgauge.model.actions import Edit, Shell
from agentgauge.model.events import ToolCall

# An edit is settled once it has been committed, or the file has been seen without it.
Standing = Literal["settled", "present", "gone"]

# A sample is never cut, since the change may be at the line's end. A longer line gives none.
_MOST_SAMPLES, _LONGEST_SAMPLE = 6, 400
# A formatter adds and removes these characters, and an edit must be recognised after it has run.
_LAYOUT = b" \t\r\n'\",;()"


class FileEdit(Struct, frozen=True, gc=False, cache_hash=True):
    # It is the same in a fork's copy of the call.
    identity: tuple[str, int]
    # The edit was made between these times. Only the first is sure to precede a commit of it,
    # since one call can do both.
    asked_at: float
    at: float
    # These are samples of the lines that came and went, each without its layout.
    added: tuple[bytes, ...]
    removed: tuple[bytes, ...]
    # The file was written or deleted as a whole.
    is_whole: bool
    by_shell: bool
    # Its call failed, but perhaps only in a later command, such as a test.
    is_doubtful: bool = False

    @property
    def is_described(self) -> bool:
        """Tells whether the samples say what the edit changed."""
        return not self.is_whole and bool(self.added or self.removed)

    def may_have_overwritten(self, earlier: "FileEdit") -> bool:
        if self.at < earlier.at:
            return False
        if not self.is_described or len(self.removed) == _MOST_SAMPLES:
            return True
        return any(one in other or other in one for one in self.removed for other in earlier.added)


def without_layout(text: bytes) -> bytes:
    return text.translate(None, _LAYOUT)


def edits_in_call(call: ToolCall, project: str) -> Iterator[tuple[Edit, bool]]:
    """Yields each edit with an absolute path, and whether a shell command makes it."""
    folder = call.folder or project
    for action in call.actions:
        if isinstance(action, Edit):
            found = [Edit(absolute(action.path, folder), action.old, action.new)]
        elif isinstance(action, Shell):
            found = list(shell.edits_by(action.command, absolute(action.folder, folder)))
        else:
            continue
        for edit in found:
            if edit.path and edit.path.isprintable():
                yield edit, isinstance(action, Shell)


def summarize(call: ToolCall, edit: Edit, by_shell: bool) -> FileEdit:
    old, new = _lines(edit.old), _lines(edit.new)
    return FileEdit(
        identity=(call.key, zlib.crc32(_encoded(call.arguments))),
        asked_at=call.at or 0,
        at=call.at or 0,
        added=_samples(new - old),
        removed=_samples(old - new),
        is_whole=edit.old is None,
        by_shell=by_shell,
    )


def _lines(text: str | None) -> set[bytes]:
    return set(map(without_layout, _encoded(text or "").split(b"\n"))) - {b""}


def _samples(lines: set[bytes]) -> tuple[bytes, ...]:
    """Takes the longest lines, which are the least likely to be elsewhere in the file too."""
    usable = sorted(line for line in lines if len(line) <= _LONGEST_SAMPLE)
    return tuple(heapq.nlargest(_MOST_SAMPLES, usable, key=len))


def _encoded(text: str) -> bytes:
    return text.encode("utf-8", "replace")
