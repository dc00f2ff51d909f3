"""Words what the window, the editor's view and the dashboard show of the pet."""

from typing import NamedTuple

from agentgauge.config.settings import Pet
from agentgauge.pet import art
from agentgauge.pet.energy import NEW, PetState
from agentgauge.pet.moods import Counts, Mood
from agentgauge.pet.report import report_of

_MOODS: dict[Mood, str] = {
    "working": "Hard at work",
    "waiting": "Waiting for you",
    "resting": "Resting",
    "worried": "A context is nearly full",
}


class Card(NamedTuple):
    level: int
    mood: Mood
    is_animated: bool
    title: str
    mood_text: str
    working: str
    waiting: str
    energy: str
    # This is the energy as a percentage of what the next level needs.
    percent: int
    problem: str | None


def card_of(state: PetState | None, counts: Counts, rules: Pet, problem: str | None) -> Card:
    """With no state, the picture of a new pet still shows the mood."""
    report = report_of(state or NEW, counts, rules)
    energy, goal = int(report.energy), report.next_level_at
    of_goal = f" of {goal:,.10g}" if goal else ""
    return Card(
        level=report.level,
        mood=report.mood,
        is_animated=rules.animate,
        title=f"{art.FORMS[report.level - 1].name}, level {report.level}" if state else "Paused",
        mood_text=_MOODS[report.mood],
        working=f"{counts.working} working",
        waiting=f"{counts.waiting} waiting",
        energy=f"{energy:,}{of_goal} energy" if state else "",
        percent=min(100, int(100 * energy / goal)) if goal else 100,
        problem=problem,
    )
