"""The interface for reading one session's log, whether it is a file or rows in a database."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from typing import Any, ClassVar

from msgspec import Struct

from agentgauge.model.events import Event, Topic
from agentgauge.system.files import Stamp


class Batch(Struct, kw_only=True):
    """Holds the events of one step of reading, and the cursor at which the next step starts."""

    events: list[Event]
    cursor: Any
    # The log is being read again from its start, so earlier batches no longer count.
    restarted: bool = False
    # Part of the log was skipped to get to its end.
    gap: bool = False
    # The number of records that could not be parsed.
    broken: int = 0


class Log(ABC):
    """Reads what an agent has written about one session."""

    __slots__ = ("path", "session")

    # These are the cheapest topics that give the events of `Topic.OUTLINE`.
    outline_topics: ClassVar[tuple[Topic, ...]] = (Topic.GAUGE, Topic.CONVERSATION)

    def __init__(self, session: str, path: str) -> None:
        self.session = session
        self.path = path

    def stamp(self) -> Stamp | None:
        """Returns a cheap value that changes when the log does, or None if the log is gone."""
        return Stamp.of(self.path)

    def rank(self) -> tuple[Any, ...]:
        """Returns a sort key. Of a session's several logs, the agent writes to the highest."""
        return self.stamp() or ()

    def save(self, cursor: Any) -> bytes | None:
        """Serializes a cursor for a later process. With None, that process starts over."""
        return None

    def restore(self, topics: Collection[Topic], saved: bytes | None) -> Any:
        """Turns the result of `save` back into a cursor."""
        return None

    @abstractmethod
    def read(
        self, topics: Collection[Topic], cursor: Any = None, reach: int | None = None
    ) -> Iterator[Batch]:
        """Yields the events after `cursor`, in batches of bounded size. Raises only OSError.

        With `reach`, a log may read just enough of its start to identify the session, and then
        only about that many bytes at its end.
        """
