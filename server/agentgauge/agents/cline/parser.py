"""The base of the parsers of a session's messages. A parser reads one whole document."""

from typing import NamedTuple

from agentgauge.agents.cline.manifest import Manifest
from agentgauge.agents.cline.messages import Compacted, Message
from agentgauge.model.events import Event


class Setting(NamedTuple):
    """Holds what is known about a session apart from its messages."""

    # A subagent has its parent's.
    manifest: Manifest
    manifest_written_at: float | None = None
    parent: str | None = None
    compacted: Compacted | None = None
    # This many messages came from an older task. Their last reply has that whole task's counts.
    from_task: int = 0


class MessageParser:
    def __init__(self, setting: Setting) -> None:
        self.setting = setting

    def begin(self) -> list[Event]:
        return []

    def feed(self, message: Message, number: int) -> list[Event]:
        raise NotImplementedError

    def compact(self, compacted: Compacted) -> list[Event]:
        raise NotImplementedError

    def finish(self) -> list[Event]:
        return []
