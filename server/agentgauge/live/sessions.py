"""Builds the list of sessions from what a tracker has read."""

from collections.abc import Iterable, Iterator

from agentgauge.config.settings import Settings
from agentgauge.live import states, wording
from agentgauge.live.context import measure
from agentgauge.live.rows import Row, families
from agentgauge.live.tracker import Tracker
from agentgauge.model.digest import Digest
from agentgauge.model.session import RateLimit, Session
from agentgauge.model.text import printable
from agentgauge.model.times import to_iso

_SHORT_ID = 8
_URGENCY = {"waiting": 0, "working": 1, "idle": 2, "unknown": 3, "ended": 4}


def list_sessions(tracker: Tracker, settings: Settings, since: float, now: float) -> list[Session]:
    """Every project's sessions: the most urgent first, and each subagent after its parent."""
    shown = [row for row in _in_order(families(tracker, now)) if _shows(row, since)]
    short_ids = _short_ids(row.own_id for row in shown)
    return [_session(row, short_ids[row.own_id], settings) for row in shown]


def _in_order(rows: list[Row]) -> Iterator[Row]:
    """By the last prompt and not the last line, so that working sessions keep their places."""

    def urgency(row: Row) -> tuple[int, float, str]:
        spoken = row.digest.last_prompt_at or row.digest.started_at or row.updated
        return _URGENCY[row.activity.state], -spoken, row.id

    for row in sorted(rows, key=urgency):
        yield row
        yield from _in_order(row.children)


def _shows(row: Row, since: float) -> bool:
    # An agent keeps finished subagents loaded for as long as their parent.
    open_now = row.presence.running and (row.parent is None or states.is_busy(row.activity))
    return open_now or row.updated >= since or any(_shows(child, since) for child in row.children)


def _short_ids(ids: Iterable[str]) -> dict[str, str]:
    ordered = ["", *sorted(set(ids)), ""]
    short = {}
    for before, own, after in zip(ordered, ordered[1:], ordered[2:], strict=False):
        length = _SHORT_ID
        while length < len(own) and own[:length] in (before[:length], after[:length]):
            length += 1
        short[own] = own[:length]
    return short


def _session(row: Row, short_id: str, settings: Settings) -> Session:
    digest, presence, activity = row.digest, row.presence, row.activity
    context, cached = measure(row.agent, digest, settings), digest.cached
    return Session(
        id=printable(row.id),
        short_id=printable(short_id),
        agent=row.agent.name,
        title=row.task or digest.title(presence.title),
        project=digest.project or presence.project,
        branch=digest.branch,
        model=digest.model,
        parent=row.parent,
        surface=presence.surface or digest.surface,
        pid=presence.pid,
        state=activity.state,
        state_detail=activity.detail,
        state_since=to_iso(activity.at),
        started_at=to_iso(digest.started_at or presence.opened_at),
        updated_at=to_iso(row.updated),
        last_prompt_at=to_iso(digest.last_prompt_at),
        log_path=row.log.path.encode("utf-8", "replace").decode() if row.log else None,
        context=context,
        cache_expires_at=to_iso(cached.at + cached.seconds) if cached and cached.at else None,
        cache_seconds=cached.seconds if cached else None,
        rate_limits=_rate_limits(digest),
        text=wording.describe(row.agent, activity, context, digest.model),
    )


def _rate_limits(digest: Digest) -> tuple[RateLimit, ...]:
    if digest.rate_limits is None:
        return ()
    return tuple(
        RateLimit(
            window_minutes=limit.window_minutes,
            used_percent=limit.used_percent,
            resets_at=to_iso(limit.resets_at),
            seen_at=to_iso(digest.rate_limits.at),
        )
        for limit in digest.rate_limits.limits
    )
