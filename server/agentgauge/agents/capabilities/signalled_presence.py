"""Tells which sessions are open from the process that their plugin's signals name."""

from collections.abc import Collection

from agentgauge.agents.capabilities.hooks import Signal
from agentgauge.agents.capabilities.presence import Presence, PresenceReader
from agentgauge.agents.log import Log
from agentgauge.model.digest import Digest
from agentgauge.model.events import Surface
from agentgauge.system import pids
from agentgauge.system.files import is_foreign

# A prompt is logged within this time of the signal that its turn has begun.
_LONGEST_LAG_SECONDS = 5
_MOST_SESSIONS = 2000
_SURFACES: dict[str | None, Surface] = {"terminal": "terminal", "headless": "headless"}


class SignalledPresence(PresenceReader):
    """Serves an agent that leaves no pid or lock of its own. See `payloads.PID_VARIABLES`."""

    def __init__(self) -> None:
        self._latest: dict[str, Signal] = {}
        # Only these sessions' processes are looked at, since one that has ended stays so.
        # Each is paired with whether it is known to be a conversation.
        self._open: dict[str, bool] = {}
        self._reported: dict[str, bool] = {}

    def hear(self, signal: Signal) -> None:
        if not signal.pid:
            return
        self._latest.pop(signal.session, None)
        self._latest[signal.session] = signal
        # A request beside the conversation can report its window under an id of its own.
        is_real = self._open.get(signal.session) or signal.hook_event_name != "Window"
        self._open[signal.session] = is_real
        if len(self._latest) > _MOST_SESSIONS:
            self._open.pop(oldest := next(iter(self._latest)), None)
            del self._latest[oldest]

    def refresh(self) -> set[str]:
        """Returns the sessions that have opened or closed since the last call."""
        self._open = {key: real for key, real in self._open.items() if _is_open(self._latest[key])}
        before, self._reported = self._reported, dict(self._open)
        return {session for session, _ in before.items() ^ self._reported.items()}

    def running(self) -> Collection[str]:
        return [session for session, is_real in self._reported.items() if is_real]

    def of(self, session: str, digest: Digest, log: Log | None) -> Presence:
        if (signal := self._latest.get(session)) is None:
            return Presence()
        is_open = _is_open(signal)
        if not is_open and (digest.last_prompt_at or 0) > signal.at + _LONGEST_LAG_SECONDS:
            # A process without the plugin may have resumed the session.
            return Presence()
        return Presence(
            running=is_open,
            pid=signal.pid if is_open else None,
            surface=_SURFACES.get(signal.source),
            opened_at=None if log else signal.at,
        )


def _is_open(signal: Signal) -> bool | None:
    if signal.hook_event_name == "SessionEnd":
        return False
    return None if is_foreign(signal.cwd) else pids.is_alive(signal.pid or 0, signal.at)
