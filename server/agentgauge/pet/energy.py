"""Holds the rules of energy and levels. They read no clock and no file.

Every window applies what it has seen to the one stored state. The state says up to when time has
been counted and which turns have been, so what several windows have all seen counts once.
"""

from collections.abc import Sequence
from typing import Annotated, Literal, NamedTuple

from msgspec import Meta, field

from agentgauge.config.settings import Pet
from agentgauge.model.session import Wire
from agentgauge.pet.moods import Counts

# A stored time that is further ahead than this dates from before the clock was set back.
CLOCK_SLACK_SECONDS = 2
_REMEMBERED_TURNS = 200


class PetState(Wire, frozen=True, kw_only=True):
    version: Literal[1]
    energy: Annotated[float, Meta(ge=0)]
    level: Annotated[int, Meta(ge=1, le=4)]
    # These are in seconds since 1970. `turns` maps a session to the end of its last counted turn.
    counted_until: float = 0
    turns: dict[str, float] = field(default_factory=dict)


NEW = PetState(version=1, energy=0, level=1)


class Span(NamedTuple):
    """A stretch of time that a window has watched, and in which the counts stayed the same."""

    start: float
    end: float
    counts: Counts


class Turn(NamedTuple):
    session: str
    began: float
    ended: float


def advance(
    state: PetState, spans: Sequence[Span], turns: Sequence[Turn], rules: Pet, now: float
) -> PetState:
    """Returns the state after those spans and turns that it does not include yet."""
    energy, peak, until = state.energy, state.energy, state.counted_until
    for span in uncounted(state, spans, now):
        energy = max(0, energy + _per_minute(span.counts, rules) * (span.end - span.start) / 60)
        peak, until = max(peak, energy), span.end
    ends = dict(state.turns)
    for turn in turns:
        # A hook and the log give a turn's end different times, so only its start proves it new.
        last = ends.get(turn.session, 0)
        # A queued prompt can begin in the very millisecond in which the last turn ended.
        if (turn.began >= last and turn.ended > last) or last > now + CLOCK_SLACK_SECONDS:
            ends.pop(turn.session, None)
            ends[turn.session] = turn.ended
            energy += rules.finished_turn
    earned = 1 + sum(max(peak, energy) >= least for least in rules.levels_at)
    return PetState(
        version=1,
        energy=energy,
        level=max(state.level, earned),
        counted_until=until,
        turns=dict(list(ends.items())[-_REMEMBERED_TURNS:]),
    )


def uncounted(state: PetState, spans: Sequence[Span], now: float) -> list[Span]:
    until = state.counted_until if state.counted_until <= now + CLOCK_SLACK_SECONDS else 0
    return [span._replace(start=max(span.start, until)) for span in spans if span.end > until]


def next_level_at(level: int, rules: Pet) -> float | None:
    return rules.levels_at[level - 1] if level <= len(rules.levels_at) else None


def _per_minute(counts: Counts, rules: Pet) -> float:
    if not (counts.working or counts.waiting):
        return -rules.resting_per_minute
    return counts.working * rules.working_per_minute - counts.waiting * rules.waiting_per_minute
