"""Gives the template's fields their texts and colours, as they are at the time of the call."""

from agentgauge.line.template import Span
from agentgauge.model.durations import duration

TYPE_CHECKING = False
if TYPE_CHECKING:
    from agentgauge.line.documents import Entry, Figures, Limit

_COLOURS = {"ok": "", "warn": "warn", "critical": "critical"}


def values(figures: "Figures", session: "Entry | None", now: float) -> dict[str, Span]:
    """Returns the fields that are known."""
    found = _of_session(session, now) if session else _of_accounts(figures["limits"], now)
    states = [entry["state"] for entry in figures["sessions"]]
    states += ["waiting"] * figures.get("projectWaits", 0)
    for state, colour in (("waiting", "waiting"), ("working", "")):
        if state in states:
            found[state] = (str(states.count(state)), colour)
    if budgets := _current(figures["budgets"], now):
        found["budget"] = _tightest(budgets)
    return found


def _of_session(session: "Entry", now: float) -> dict[str, Span]:
    usual = "faint" if session["state"] == "ended" else ""
    colours = {"percent": _COLOURS[session["level"]], "tokens": _COLOURS[session["level"]]}
    colours["state"] = "waiting" if session["state"] == "waiting" else ""
    found = {name: (text, colours.get(name) or usual) for name, text in session["texts"].items()}
    if context := found.get("percent") or found.get("tokens"):
        found["context"] = context
    if (expires_at := session["cacheExpiresAt"]) is not None:
        minutes_left = -int((now - expires_at) // 60)
        found["cache"] = (duration(minutes_left) if minutes_left > 0 else "cold", "")
    if limits := _current(session["limits"], now):
        found["limit"] = _tightest(limits)
        found["limits"] = (" ".join(limit["text"] for limit in limits), found["limit"][1])
    return found


def _of_accounts(limits: "list[Limit]", now: float) -> dict[str, Span]:
    """A limit outlasts its sessions, so a line with no session still shows an urgent one."""
    found = {}
    if limits := _current(limits, now):
        text, colour = _tightest(limits)
        found["limits"] = (" ".join(limit["text"] for limit in limits), colour)
        if colour:
            found["limit"] = (text, colour)
    return found


def _current(limits: "list[Limit]", now: float) -> "list[Limit]":
    """Drops those that have reset, since nothing is known of their new period."""
    return [limit for limit in limits if limit["resetsAt"] is None or limit["resetsAt"] > now]


def _tightest(limits: "list[Limit]") -> Span:
    limit = max(limits, key=lambda limit: (limit["level"] != "ok", limit["usedPercent"]))
    return limit["text"], _COLOURS[limit["level"]]
