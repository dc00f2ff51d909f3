"""Reads one session's log, starting near its end, in steps short enough for an event loop."""

import errno
import time
from typing import Any

from msgspec import Struct, field
from msgspec.structs import replace

from agentgauge.agents.log import Log
from agentgauge.model.digest import Digest
from agentgauge.model.events import Topic
from agentgauge.system import info_log
from agentgauge.system.files import Stamp

# These are distances from a log's end, in bytes. The first read covers FIRST_REACH, so that a
# figure appears quickly. Later reads go back to FULL_REACH. LONGEST_REACH limits the search for a
# context reading or a prompt, and how much of a backlog is read.
FIRST_REACH = 2**18
FULL_REACH = 2**23
LONGEST_REACH = 2**27
# A call stops reading once it has used this much CPU time.
_STEP_SECONDS = 0.05


class _ReadState(Struct):
    """Holds what has been read of a log, and the cursor from which to continue."""

    digest: Digest = field(default_factory=Digest)
    broken: int = 0
    gap: bool = False
    cursor: Any = None


class _RunningRead:
    """A read to the log's end. It updates a copy, so that no half-read figure is shown."""

    def __init__(self, log: Log, stamp: Stamp | None, start: _ReadState, reach: int) -> None:
        self.stamp = stamp
        self.state = replace(start, digest=replace(start.digest, titles={**start.digest.titles}))
        self.error: OSError | None = None
        self._batches = log.read({Topic.GAUGE}, start.cursor, reach)

    def advance(self, deadline: float) -> bool:
        """Reads until the deadline, and tells whether the read is over."""
        try:
            for batch in self._batches:
                if batch.restarted:
                    self.state = _ReadState()
                self.state.digest.fold(batch.events)
                self.state.broken += batch.broken
                self.state.gap |= batch.gap
                self.state.cursor = batch.cursor
                if time.thread_time() > deadline:
                    return False
        except OSError as error:
            self.error = error
        return True


class LogReader:
    def __init__(self, log: Log) -> None:
        self.log = log
        self.stamp: Stamp | None = None
        self.is_missing = False
        self.error: str | None = None
        self._may_retry = False
        self._shown = _ReadState()
        self._reach = FIRST_REACH
        # Two reads can be under way, so that new lines need not wait for the older ones.
        self._new_lines: _RunningRead | None = None
        self._older_lines: _RunningRead | None = None

    @property
    def digest(self) -> Digest:
        return self._shown.digest

    @property
    def broken(self) -> int:
        return self._shown.broken

    @property
    def has_more_to_read(self) -> bool:
        """Tells whether a read is unfinished, or older lines that may matter are still unread."""
        if self._new_lines or self._older_lines:
            return True
        complete = self.digest.last_prompt_at and self.digest.reading
        return self._shown.gap and self._reach < (FULL_REACH if complete else LONGEST_REACH)

    def catch_up(self) -> bool:
        """Reads the new lines, and tells whether there were any. `read_more` ends a long read."""
        stamp = self.log.stamp()
        self.is_missing = stamp is None
        if self._new_lines:
            # The step is short, because a caller may be going through many readers.
            self._step(time.thread_time() + _STEP_SECONDS / 10)
            return self._new_lines is None
        if stamp is None or (stamp == self.stamp and not self._may_retry):
            return False
        self.stamp = stamp
        reach = self._reach if self._shown.cursor is None else LONGEST_REACH
        self._new_lines = _RunningRead(self.log, stamp, self._shown, reach)
        deadline = time.thread_time() + _STEP_SECONDS
        self._step(deadline)
        while self._needs_another_step() and time.thread_time() < deadline:
            self._step(deadline)
        return self.error is None

    def read_more(self) -> None:
        """Continues an unfinished read, or reads further back, for one short step."""
        if self.has_more_to_read:
            self._step(time.thread_time() + _STEP_SECONDS)

    def catch_up_fully(self) -> None:
        """Reads until the context is known. This blocks, so it is not for an event loop."""
        while self._new_lines:
            self.read_more()
        self.catch_up()
        while self._needs_another_step():
            self.read_more()

    def _needs_another_step(self) -> bool:
        return self._new_lines is not None or (
            self.digest.reading is None and self.has_more_to_read
        )

    def _step(self, deadline: float) -> None:
        if read := self._new_lines:
            if read.advance(deadline):
                self._new_lines, self._shown = None, read.state
                self._note_error(read.error)
            return
        read = self._older_lines = self._older_lines or self._start_older_lines()
        if read.advance(deadline):
            self._older_lines = None
            if read.error is None:
                # The stamp is from when this read began, so `catch_up` still notices a later
                # change.
                self._shown, self.stamp = read.state, read.stamp
            self._note_error(read.error)

    def _start_older_lines(self) -> _RunningRead:
        least = FULL_REACH if self.digest.reading else 0
        self._reach = max(least, min(self._reach * 4, LONGEST_REACH))
        return _RunningRead(self.log, self.stamp, _ReadState(), self._reach)

    def _note_error(self, error: OSError | None) -> None:
        if error and self.error is None:
            info_log.info(__name__, "Cannot read %s: %s", self.log.path, error.strerror)
        self.error = (error.strerror or str(error)) if error else None
        # A permission can be granted with no change of the stamp, but damaged bytes stay damaged.
        self._may_retry = error is not None and error.errno != errno.EILSEQ
        if error:
            self._shown.cursor = None
