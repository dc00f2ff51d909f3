"""Finds the turns that have finished between two lists of sessions."""

from collections.abc import Callable, Sequence

from agentgauge.model.digest import Digest, is_done
from agentgauge.model.session import Session
from agentgauge.model.times import from_iso
from agentgauge.pet.energy import CLOCK_SLACK_SECONDS, Turn
from agentgauge.sessions.tracker import Tracker

# A command such as /clear looks like a prompt, but is over sooner than this and makes no request.
_COMMAND_SECONDS = 1


class TurnFinder:
    def __init__(self, tracker: Callable[[], Tracker]) -> None:
        self._tracker = tracker
        self._before: dict[str, Session] | None = None
        self._busy_since: dict[str, float] = {}
        self._earlier: dict[str, tuple[float, float] | None] = {}

    def finished(self, sessions: Sequence[Session], since: float, now: float) -> list[Turn]:
        """Returns the turns that ended well from `since` on. One can be returned again later."""
        roots = {session.id: session for session in sessions if session.parent is None}
        before, self._before = self._before, roots
        seen, self._earlier = self._earlier, {k: self._earlier_turn(k) for k in roots}
        turns = [
            Turn(key, *times)
            for key, times in self._earlier.items()
            if times and times != seen.get(key)
        ]
        for key, session in roots.items():
            if before is None or before.get(key) == session:
                continue
            # A state file names no prompt, and that of a long turn may not have been read yet.
            began = from_iso(session.last_prompt_at) or self._busy_since.get(key)
            ended = self._good_end(session)
            if began and ended and not self._is_command(turn := Turn(key, began, ended)):
                turns.append(turn)
        self._busy_since = {
            key: self._busy_since.get(key) or from_iso(session.state_since) or now
            for key, session in roots.items()
            if session.state in ("working", "waiting")
        }
        latest = now + CLOCK_SLACK_SECONDS
        return [turn for turn in turns if max(turn.began, since) <= turn.ended <= latest]

    def _earlier_turn(self, session: str) -> tuple[float, float] | None:
        """Returns the times of the last finished turn, once another prompt has followed it."""
        digest = self._digest_of(session)
        times = digest.finished_turn
        return times if times and times[0] != digest.last_prompt_at else None

    def _is_command(self, turn: Turn) -> bool:
        has_request = self._digest_of(turn.session).has_request_since(turn.began)
        return not has_request and turn.ended - turn.began < _COMMAND_SECONDS

    def _good_end(self, session: Session) -> float | None:
        """Returns when the turn ended, unless it goes on, failed or was interrupted."""
        logged = self._digest_of(session.id).activity
        if session.state == "ended":
            # A headless run exits with its turn, and so may never be seen idle.
            return logged.at if logged and is_done(logged) else None
        if (session.state, session.state_detail) != ("idle", None):
            return None
        # An agent can report that it is idle before its log says that it was interrupted.
        hooks = self._tracker().signals.hook_states.get(session.id)
        is_confirmed = logged is None or is_done(logged) or (hooks and is_done(hooks.claim))
        return from_iso(session.state_since) if is_confirmed else None

    def _digest_of(self, session: str) -> Digest:
        tracked = self._tracker().followed.get(session)
        return tracked.reader.digest if tracked and tracked.reader else Digest()
