"""Builds the document that `agentgauge pet --json` prints."""

import math

from agentgauge.config.settings import Pet
from agentgauge.model.session import Wire
from agentgauge.pet import energy
from agentgauge.pet.energy import PetState
from agentgauge.pet.moods import Counts, Mood


class PetReport(Wire, frozen=True, kw_only=True):
    version: int
    energy: float
    level: int
    # This is None at the last level.
    next_level_at: float | None
    mood: Mood
    working: int
    waiting: int
    enabled: bool


def report_of(state: PetState, counts: Counts, rules: Pet) -> PetReport:
    return PetReport(
        version=1,
        # Rounding up could show a threshold as reached before it is.
        energy=math.floor(round(state.energy * 100, 4)) / 100,
        level=state.level,
        next_level_at=energy.next_level_at(state.level, rules),
        mood=counts.mood,
        working=counts.working,
        waiting=counts.waiting,
        enabled=rules.enabled,
    )
