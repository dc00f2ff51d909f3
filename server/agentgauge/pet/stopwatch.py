"""Measures the time that this process has really watched, without sleep and changes of clock."""

from typing import NamedTuple

from agentgauge.pet.energy import CLOCK_SLACK_SECONDS

# A window looks at least every three seconds. After a longer gap than this it was suspended, or
# the machine slept, which Windows' monotonic clock counts like any other time.
_LONGEST_GAP_SECONDS = 15


class Moment(NamedTuple):
    wall: float
    monotonic: float


class Stopwatch:
    def __init__(self, now: Moment) -> None:
        self._last = now
        # There has been no gap since this time.
        self.watching_since = now.wall

    def lap(self, now: Moment) -> tuple[float, float] | None:
        """Returns the start and end of the time since the last lap, or None after a gap."""
        last, self._last = self._last, now
        passed = now.monotonic - last.monotonic
        clock_error = abs(now.wall - last.wall - passed)
        if passed > _LONGEST_GAP_SECONDS or clock_error > CLOCK_SLACK_SECONDS:
            self.watching_since = now.wall
            return None
        return min(last.wall, now.wall), now.wall
