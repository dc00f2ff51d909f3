"""Presence is what processes, locks and side files show about a session, apart from its log."""

from collections.abc import Collection

from msgspec import Struct
from msgspec.structs import force_setattr

from agentgauge.agents.capabilities.hooks import Signal
from agentgauge.agents.log import Log
from agentgauge.model import path_spellings
from agentgauge.model.digest import Digest
from agentgauge.model.events import Activity, App, Surface, Title


class Presence(Struct, frozen=True, kw_only=True):
    """Holds what is known about one session from outside its log. None means unknown."""

    running: bool | None = None
    pid: int | None = None
    # The state that the agent itself reports. It takes priority over the log.
    activity: Activity | None = None
    # If a hook reported a wait before this time, that wait is over.
    unblocked_at: float | None = None
    project: str | None = None
    surface: Surface | None = None
    app: App | None = None
    title: Title | None = None
    opened_at: float | None = None
    # When the user switched to the session with a command such as /clear. It counts as a prompt.
    chosen_at: float | None = None

    def __post_init__(self) -> None:
        if self.project:
            force_setattr(self, "project", path_spellings.clean(self.project))


class PresenceReader:
    """Reports the presence of an agent's sessions, as of the last `Agent.refresh`.

    This base class knows nothing, so a session's state then comes from its log and hooks alone.
    """

    def hear(self, signal: Signal) -> None:
        """Receives a session's signals in order. All are repeated when one is added."""

    def running(self) -> Collection[str]:
        """Returns the sessions that are open, including those that have no log yet."""
        return ()

    def of(self, session: str, digest: Digest, log: Log | None) -> Presence:
        return Presence()

    def has_started_command(self, session: str, since: float, project: str) -> bool:
        """Tells whether the session has started a shell command since the given time.

        With some agents, that is the only sign that the user has approved the command.
        """
        return False

    def holder_of(self, session: str) -> int | None:
        """Returns the process that has the session open, even a server that runs many sessions."""
        return None

    def is_locked(self, session: str) -> bool:
        """Tells whether a process that has left the session still keeps others from resuming it."""
        return False
