"""Decides a session's state from its log and from what is seen outside it."""

from agentgauge.agents.base import Presence
from agentgauge.model.events import Activity

# Where nothing can tell whether the agent lives, an open turn is believed for this long.
SILENCE = 30 * 60


def decide(logged: Activity | None, presence: Presence, updated: float, now: float) -> Activity:
    if presence.running is False:
        return Activity(updated, "ended")
    if logged and logged.state == "ended":
        # Unless a process has opened it again.
        if not presence.running:
            return Activity(updated, "ended")
        logged = None
    activity = presence.activity or logged or Activity(presence.opened_at or updated, "idle")
    if logged and activity.state == logged.state == "idle":
        # Only the log knows how the turn ended.
        activity = logged
    if is_busy(activity) and not presence.running and now - updated > SILENCE:
        return Activity(updated + SILENCE, "unknown")
    return activity


def is_busy(activity: Activity) -> bool:
    return activity.state in ("working", "waiting")
