"""Builds the list of sessions from what a tracker has read."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from agentgauge.agents.base import Agent, Log
from agentgauge.config.settings import Settings
from agentgauge.live import states, wording
from agentgauge.live.context import measure
from agentgauge.live.tracker import Tracker
from agentgauge.model.digest import Digest
from agentgauge.model.events import Activity
from agentgauge.model.session import RateLimit, Session
from agentgauge.model.text import printable
from agentgauge.model.times import to_iso

_SHORT_ID = 8
_CLOCK_SLACK = 300
_URGENCY = {"waiting": 0, "working": 1, "idle": 2, "unknown": 3, "ended": 4}


@dataclass
class _Row:
    id: str
    agent: Agent
    digest: Digest
    log: Log | None
    modified: float | None
    now: float
    children: list["_Row"] = field(default_factory=list)

    def __post_init__(self) -> None:
        digest = self.digest
        self.presence = self.agent.presence(self.id.partition(":")[2], digest, self.log)
        self.running = self.presence.running
        said = self.presence.activity.at if self.presence.activity else None
        # One line from a clock that was wrong must not keep the session fresh for ever.
        logged = digest.updated_at if (digest.updated_at or 0) < self.now + _CLOCK_SLACK else None
        written = logged or self.modified or self.presence.opened_at or self.now
        self.updated = max(written, said or 0)
        self.activity = states.decide(digest.activity, self.presence, self.updated, self.now)

    @property
    def parent(self) -> str | None:
        parent = f"{self.agent.name}:{self.digest.parent}"
        return parent if self.digest.parent and parent != self.id else None


def list_sessions(tracker: Tracker, settings: Settings, since: float, now: float) -> list[Session]:
    """Every project's sessions: the most urgent first, and each subagent after its parent."""
    rows = {row.id: row for row in _rows(tracker, now)}
    for row in rows.values():
        if row.parent in rows:
            rows[row.parent].children.append(row)
    roots = [row for row in rows.values() if row.parent not in rows]
    for root in roots:
        _settle_family(root)
    shown = [row for row in _in_order(roots) if _shows(row, since)]
    short_ids = _short_ids(row.id.partition(":")[2] for row in shown)
    return [_session(row, short_ids[row.id.partition(":")[2]], settings) for row in shown]


def _rows(tracker: Tracker, now: float) -> Iterator[_Row]:
    for agent in tracker.agents:
        own = (known for known in tracker.followed.values() if known.agent is agent)
        agent.compare({known.log.session: known.trail.digest for known in own if known.trail})
    for key, known in tracker.followed.items():
        trail = known.trail
        # A file with no conversation in it, such as a list of summaries, is no session.
        if trail and (key in tracker.running or trail.digest.updated_at or trail.digest.activity):
            yield _Row(key, known.agent, trail.digest, known.log, known.stamp.modified, now)
    for key, agent in tracker.running.items():
        if key not in tracker.followed:
            row = _Row(key, agent, Digest(), None, None, now)
            if row.presence.project:
                yield row


def _settle_family(row: _Row) -> None:
    """A subagent ends with its parent, and a parent works while its subagent does."""
    for child in row.children:
        if row.activity.state == "ended" and not child.running:
            child.activity = Activity(child.updated, "ended")
        elif row.running and child.activity.state == "unknown" and states.is_busy(row.activity):
            child.activity = child.digest.activity or child.activity
        _settle_family(child)
    busy = [child.activity for child in row.children if states.is_busy(child.activity)]
    if busy and row.activity.state in ("idle", "unknown"):
        row.activity = Activity(busy[0].at, "working")


def _in_order(rows: list[_Row]) -> Iterator[_Row]:
    """By the last prompt and not the last line, so that working sessions keep their places."""

    def urgency(row: _Row) -> tuple[int, float, str]:
        spoken = row.digest.last_prompt_at or row.digest.started_at or row.updated
        return _URGENCY[row.activity.state], -spoken, row.id

    for row in sorted(rows, key=urgency):
        yield row
        yield from _in_order(row.children)


def _shows(row: _Row, since: float) -> bool:
    # An agent keeps finished subagents loaded for as long as their parent.
    open_now = row.running and (row.parent is None or states.is_busy(row.activity))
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


def _session(row: _Row, short_id: str, settings: Settings) -> Session:
    digest, presence, activity = row.digest, row.presence, row.activity
    context = measure(row.agent, digest, settings)
    titles = digest.titles | (
        {presence.title.source: presence.title.text} if presence.title else {}
    )
    return Session(
        id=printable(row.id),
        short_id=printable(short_id),
        agent=row.agent.name,
        title=titles.get("user") or titles.get("agent") or titles.get("prompt"),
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
