"""One session's log, followed from its end."""

import logging
from typing import Any

from agentgauge.agents.base import Log, Stamp
from agentgauge.model.digest import Digest
from agentgauge.model.events import Topic

# How far from its end a log is read: for the first paint, for what lies further back, and at
# most: in the search for a context reading or a prompt, and of a backlog.
FIRST_REACH = 2**18
FULL_REACH = 2**23
LONGEST_REACH = 2**27

logger = logging.getLogger(__name__)


class Trail:
    def __init__(self, log: Log) -> None:
        self.log = log
        self.digest = Digest()
        self.stamp: Stamp | None = None
        self.broken = 0
        self.is_lost = False
        self.fault: str | None = None
        self._cursor: Any = None
        self._reach = FIRST_REACH
        self._gap = False

    @property
    def is_sketch(self) -> bool:
        """It has a context reading, but may lack the last prompt, the model or a compaction."""
        enough = FULL_REACH if self.digest.last_prompt_at else LONGEST_REACH
        return self._gap and self._reach < enough

    def catch_up(self) -> bool:
        """Reads what is new, and tells whether anything was."""
        stamp = self.log.stamp()
        self.is_lost = stamp is None
        if stamp is None or (stamp == self.stamp and not self.fault):
            return False
        self.stamp = stamp
        self._read(self._reach if self._cursor is None else LONGEST_REACH)
        while self._gap and self.digest.reading is None and self._reach < LONGEST_REACH:
            self._read_again(min(self._reach * 4, LONGEST_REACH))
        return self.fault is None

    def fill(self) -> None:
        """Reads a sketch again from further back."""
        if self.is_sketch:
            self._read_again(max(FULL_REACH, min(self._reach * 4, LONGEST_REACH)))

    def _read_again(self, reach: int) -> None:
        self._cursor, self._reach = None, reach
        self._read(reach)

    def _read(self, reach: int) -> None:
        try:
            for batch in self.log.read({Topic.GAUGE}, self._cursor, reach):
                if batch.restarted:
                    self.digest, self.broken, self._gap = Digest(), 0, False
                self.digest.fold(batch.events)
                self.broken += batch.broken
                self._gap |= batch.gap
                self._cursor = batch.cursor
            self.fault = None
        except OSError as error:
            if self.fault is None:
                logger.info("Cannot read %s: %s", self.log.path, error.strerror)
            self.fault, self._cursor = error.strerror or str(error), None
