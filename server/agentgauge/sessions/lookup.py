"""Reads the sessions once, for a command that then exits."""

import time
from collections.abc import Iterable

from agentgauge.config.settings import Settings
from agentgauge.model.errors import NotFoundError, UserError
from agentgauge.model.session import Session
from agentgauge.model.session_id import SessionId
from agentgauge.sessions.named_roots import with_named_roots
from agentgauge.sessions.session_list import list_sessions
from agentgauge.sessions.tracker import Tracker

# By default, a session that no agent has open is listed for this long.
RECENT_SECONDS = 15 * 60
_MOST_CANDIDATES = 10
_NEEDS_A_LOG = "One whose log is gone, or is on another machine, shows only in reports of spend."


def read_all(settings: Settings, since: float, tracker: Tracker | None = None) -> list[Session]:
    return _read(tracker or Tracker.of(settings), settings, since, since)


def read_one(
    settings: Settings, prefix: str, since: float | None, tracker: Tracker | None = None
) -> tuple[str, list[Session]]:
    """Returns the id that a prefix stands for, and that session with its subagents."""
    tracker = tracker or Tracker.of(settings)
    tracker.signals.rescan(0, also=(), id_part=prefix.strip())
    signalled = set(tracker.signals.hook_states)
    tracker.agents = with_named_roots(tracker.agents)
    tracker.rescan(since=float("inf"))
    key = resolve(prefix, {*tracker.known, *tracker.running, *signalled})
    # No log that was last written before the session began can be one of its subagents.
    began = 0.0 if key in signalled and key not in tracker.known else time.time()
    if tracked := tracker.known.get(key):
        reader = tracker.follow(key)
        reader.catch_up_fully()
        began = min(reader.digest.started_at or began, tracked.stamp.modified)
    return key, family(key, _read(tracker, settings, max(began, since or 0), since or 0))


def resolve(prefix: str, ids: Iterable[str], if_none: str = _NEEDS_A_LOG) -> str:
    """Returns the one id that matches a whole id or its start, with or without the agent's name."""
    wanted = prefix.strip()
    found = sorted(
        key for key in ids if any(name.startswith(wanted) for name in _spellings(key, wanted))
    )
    exact = [key for key in found if wanted in _spellings(key, wanted)]
    if len(exact or found) == 1:
        return (exact or found)[0]
    if not found:
        raise NotFoundError(f"No session's id starts with {wanted!r}", if_none)
    listed = found[:_MOST_CANDIDATES]
    more = [f"and {len(found) - len(listed)} more"] if len(found) > len(listed) else []
    raise UserError("\n  ".join([f"{wanted!r} could be any of:", *listed, *more]))


def family(root: str, sessions: Iterable[Session]) -> list[Session]:
    members: dict[str, Session] = {}
    for session in sessions:
        if session.id == root or session.parent in members:
            members[session.id] = session
    return list(members.values())


def _spellings(key: str, wanted: str) -> list[str]:
    # A hexadecimal prefix such as "c" is also the start of an agent's name.
    own = SessionId.parse(key).own
    return [own, key] if ":" in wanted else [own]


def _read(
    tracker: Tracker, settings: Settings, written_since: float, since: float
) -> list[Session]:
    tracker.rescan(written_since)
    while tracker.read_more_of_one():
        pass
    return list_sessions(tracker, settings, since, time.time())
