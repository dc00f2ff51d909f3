"""Compares each list of sessions with the last, and finds the changes that deserve an alert."""

import time
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from agentgauge.model.session import Session, Wire
from agentgauge.model.times import age, from_iso
from agentgauge.sessions import wording

Kind = Literal["waiting", "finished", "failed", "critical", "conflict", "limit", "budget"]

_LONG_TURN_SECONDS = 60
# A turn that ended longer ago than this is seen only because its session was resumed, so it gets no
# alert.
_RECENT_END_SECONDS = 60
# A hook and the agent itself can give one prompt times that differ by this much.
_SAME_PROMPT_SECONDS = 2


class Alert(Wire, frozen=True, kw_only=True):
    kind: Kind
    session: str
    message: str


class ProjectAlert(Alert, frozen=True, kw_only=True):
    project_id: str


class PendingAlert(NamedTuple):
    kind: Kind
    session: Session
    turn_seconds: float = 0

    def key(self, current: Session) -> str:
        """Returns a key that is the same in every window, however it learned of the prompt."""
        since = current.state_since if self.kind == "waiting" else self.session.state_since
        mark = self.session.context.tokens if self.kind == "critical" else since
        return f"{self.session.id} {self.kind} {mark}"

    def keys(self, current: Session) -> list[str]:
        """Returns the key, and then that of a front end that saw only the prompt's first time."""
        moved = abs(_time(current.state_since) - _time(self.session.state_since))
        earlier = [self.key(self.session)] if moved <= _SAME_PROMPT_SECONDS else []
        return list(dict.fromkeys([self.key(current), *earlier]))

    def still_applies(self, current: Session) -> bool:
        """Tells whether the alert is still true of the session.

        It is not if a rule has answered the prompt at once, or a queued prompt has started the next
        turn.
        """
        if self.kind == "critical":
            return current.context.level == "critical" and current.state != "ended"
        return current.state == self.session.state or (self.kind, current.state) == (
            "failed",
            "ended",
        )

    def alert(self, current: Session) -> Alert:
        if self.kind == "waiting":
            message = wording.waiting_sentence(current)
            return Alert(kind=self.kind, session=current.id, message=message)
        what = {
            "finished": f"finished after {age(self.turn_seconds)}",
            "failed": self.session.text.state,
            "critical": f"is nearly out of context ({current.text.percent})",
        }[self.kind]
        return Alert(kind=self.kind, session=current.id, message=wording.sentence(current, what))


class AlertDetector:
    def __init__(self, started: float) -> None:
        self._started = started
        self._before: dict[str, Session] | None = None
        self._turn_starts: dict[str, float] = {}

    def compare(self, sessions: Sequence[Session]) -> list[PendingAlert]:
        roots = {session.id: session for session in sessions if _may_alert(session)}
        before, self._before = self._before, roots
        alerts: list[PendingAlert] = []
        for key, session in roots.items():
            # What happened before we started gets no alert, even if we learn of it only now.
            if before is None or before.get(key) is session:
                continue
            if key in before or _time(session.updated_at) >= self._started:
                alerts += self._alerts_for(before.get(key), session)
        self._turn_starts = {
            key: self._turn_starts.get(key) or _turn_start((before or {}).get(key), session)
            for key, session in roots.items()
            if session.state in ("working", "waiting")
        }
        return alerts

    def _alerts_for(self, old: Session | None, new: Session) -> Iterator[PendingAlert]:
        state_changed = old is None or (old.state, old.state_detail) != (
            new.state,
            new.state_detail,
        )
        seconds_later = _time(new.state_since) - _time(old.state_since if old else None)
        ended_now = (state_changed or seconds_later > 0) and time.time() - _time(
            new.state_since
        ) < _RECENT_END_SECONDS
        if new.state == "waiting" and (
            old is None or old.state != "waiting" or seconds_later > _SAME_PROMPT_SECONDS
        ):
            yield PendingAlert("waiting", new)
        elif new.state_detail == "error" and ended_now:
            yield PendingAlert("failed", new)
        elif (new.state, new.state_detail) == ("idle", None) and ended_now:
            # If a whole turn fell between two lists, only its prompt tells when it started.
            unseen = old is None or old.last_prompt_at != new.last_prompt_at
            start = self._turn_starts.get(new.id) or (
                from_iso(new.last_prompt_at) if unseen else None
            )
            if start and (seconds := _time(new.state_since) - start) > _LONG_TURN_SECONDS:
                yield PendingAlert("finished", new, seconds)
        # A new threshold or window changes the level too, but gets no alert, since the context has
        # not grown.
        grew = old is None or (
            old.context.level != "critical" and _context_used(old) != _context_used(new)
        )
        if new.context.level == "critical" and grew:
            yield PendingAlert("critical", new)


def unanswered(session: Session) -> PendingAlert | None:
    """Returns the alert for a session that waits for the user: at a prompt, or since its turn."""
    if not _may_alert(session) or session.state not in ("waiting", "idle"):
        return None
    if session.state == "waiting":
        return PendingAlert("waiting", session)
    if session.state_detail == "error":
        return PendingAlert("failed", session)
    if session.state_detail or session.surface == "headless" or not session.last_prompt_at:
        return None
    seconds = _time(session.state_since) - _time(session.last_prompt_at)
    return PendingAlert("finished", session, seconds) if seconds > _LONG_TURN_SECONDS else None


def _may_alert(session: Session) -> bool:
    """What a late log says may be over by the time it is read, so it gets no alert."""
    return session.parent is None and session.text.as_of is None


def _turn_start(old: Session | None, new: Session) -> float:
    """Returns when a turn began, which is before its state's time if first seen in mid-turn."""
    since = _time(new.state_since or new.updated_at)
    has_new_prompt = old is None or old.last_prompt_at != new.last_prompt_at
    return min(since, from_iso(new.last_prompt_at) or since) if has_new_prompt else since


def _context_used(session: Session) -> int | None:
    return session.context.tokens or session.context.percent


def _time(text: str | None) -> float:
    return from_iso(text) or 0
