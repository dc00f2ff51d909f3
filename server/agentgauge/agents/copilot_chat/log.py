"""Names a chat's file. The code that reads one is imported only once there is a chat to read."""

from collections.abc import Collection, Iterator
from typing import Any

from agentgauge.agents.log import Batch, Log
from agentgauge.model.events import Topic


class ChatLog(Log):
    __slots__ = ()

    def rank(self) -> tuple[Any, ...]:
        """Ranks a journal above the document that an older editor left beside it."""
        return (self.path.endswith(".jsonl"), *super().rank())

    def read(
        self, topics: Collection[Topic], cursor: Any = None, reach: int | None = None
    ) -> Iterator[Batch]:
        """Ignores `reach`, because a journal's last lines mean nothing without its first."""
        from agentgauge.agents.copilot_chat.reading import read_chat

        return read_chat(self, topics, cursor)
