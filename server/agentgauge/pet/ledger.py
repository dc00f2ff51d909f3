"""Collects what one window sees, and adds it to the stored state now and then."""

from collections.abc import Callable, Sequence

from agentgauge.config.settings import Pet
from agentgauge.model.errors import UnavailableError
from agentgauge.pet import energy, state_file
from agentgauge.pet.energy import PetState, Span, Turn
from agentgauge.pet.moods import Counts
from agentgauge.pet.stopwatch import Moment, Stopwatch

# This much time is collected before it is saved: while any session is busy, and otherwise.
_BUSY_SAVE_SECONDS, _RESTING_SAVE_SECONDS = 10, 60


class Ledger:
    def __init__(self, clock: Callable[[], Moment]) -> None:
        self._clock, self._stopwatch = clock, Stopwatch(clock())
        self._spans: list[Span] = []
        self._turns: list[Turn] = []
        self.counts = Counts()
        # This is None while the file is not usable, and `problem` then says why.
        self.state: PetState | None = None
        self.problem: str | None = None
        self._write_problem: str | None = None

    def note_time(self, counts: Counts) -> tuple[float, float]:
        """Books the time since the last call under the counts of that call.

        Returns the start and the end of the time that has been watched without a gap.
        """
        now = self._clock()
        if lap := self._stopwatch.lap(now):
            start, end = lap
            if self._spans and self._spans[-1][1:] == (start, self.counts):
                start = self._spans.pop().start
            self._spans.append(Span(start, end, self.counts))
        else:
            # If the clock was set back, these would mark time as counted that is yet to come.
            self._spans = [span for span in self._spans if span.end <= now.wall]
        self.counts = counts
        return self._stopwatch.watching_since, now.wall

    def note_turns(self, turns: Sequence[Turn]) -> None:
        self._turns += turns

    def settle(self, rules: Pet, is_last: bool = False) -> None:
        """Reads the stored state, and saves what this window has to add if that is due."""
        try:
            self.state = state_file.read()
        except UnavailableError as error:
            self.state, self.problem, self._spans, self._turns = None, str(error), [], []
            return
        # The clock is read after the file, so that no other window's save seems to be ahead of it.
        now = self._clock().wall
        self._spans = energy.uncounted(self.state, self._spans, now)
        new = energy.advance(self.state, self._spans, self._turns, rules, now)
        if is_last or self._turns or new.level > self.state.level or self._is_due():
            self._save(self.state, new)
        self.problem = self._write_problem

    def _is_due(self) -> bool:
        is_busy = any(span.counts.working or span.counts.waiting for span in self._spans)
        seconds = sum(span.end - span.start for span in self._spans)
        return seconds >= (_BUSY_SAVE_SECONDS if is_busy else _RESTING_SAVE_SECONDS)

    def _save(self, old: PetState, new: PetState) -> None:
        # A pet that rests with no energy has nothing to save.
        if (new.energy, new.level, new.turns) != (old.energy, old.level, old.turns):
            try:
                if not state_file.replace(old, new):
                    return
                self.state, self._write_problem = new, None
            except UnavailableError as error:
                self._write_problem = str(error)
        self._spans, self._turns = [], []
