"""Counts the sessions that matter to the pet, and tells its mood from them."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from agentgauge.config.settings import Thresholds
from agentgauge.model.session import Session
from agentgauge.sessions.context import level_of

Mood = Literal["working", "waiting", "resting", "worried"]


class Counts(NamedTuple):
    working: int = 0
    waiting: int = 0
    critical: int = 0

    @property
    def mood(self) -> Mood:
        # A full session can stay open all day, and must not hide that another needs the user now.
        if self.waiting:
            return "waiting"
        if self.critical:
            return "worried"
        return "working" if self.working else "resting"


def counts_of(sessions: Sequence[Session], thresholds: Thresholds) -> Counts:
    """Leaves subagents out, since their parent works and waits with them.

    Pass the thresholds of config.toml. An editor can have its own, and all must show the same pet.
    """
    roots = [one for one in sessions if one.parent is None and one.state != "ended"]
    return Counts(
        working=sum(one.state == "working" for one in roots),
        waiting=sum(one.state == "waiting" for one in roots),
        critical=sum(level_of(one.context, thresholds) == "critical" for one in roots),
    )
