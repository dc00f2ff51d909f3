"""Looks among the processes for a command that the user has approved, off the event loop."""

from collections.abc import Callable

from agentgauge.system.slow_calls import SlowCalls


class Approvals:
    def __init__(self) -> None:
        # The follower asks twice a second for as long as a prompt is open.
        self._calls = SlowCalls[bool](is_polled=True)
        # These are the sessions whose last look found a command, with the time of their prompt.
        self._given: dict[str, float] = {}

    def is_given(self, session: str, asked_at: float, look: Callable[[], bool]) -> bool:
        """Returns what the latest finished look found for this prompt."""
        found = self._calls.answer((session, asked_at), look)
        if found:
            self._given[session] = asked_at
        elif found is not None:
            self._given.pop(session, None)
        return self._given.get(session) == asked_at
