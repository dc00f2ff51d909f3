"""Builds the list of sessions from what a tracker has read."""

from collections.abc import Iterator

from msgspec.structs import replace

from agentgauge.config.settings import Settings
from agentgauge.model.digest import Digest
from agentgauge.model.events import Activity
from agentgauge.model.session import RateLimit, Session
from agentgauge.model.session_id import short_ids
from agentgauge.model.text import printable
from agentgauge.model.times import to_iso
from agentgauge.sessions import states, timed_wording, wording
from agentgauge.sessions.changes import Changes
from agentgauge.sessions.context import measure
from agentgauge.sessions.doing import with_doing
from agentgauge.sessions.rows import Row, link_families, read_row
from agentgauge.sessions.tracker import Tracker

_URGENCY = {"waiting": 0, "working": 1, "idle": 2, "unknown": 3, "ended": 4}


def list_sessions(tracker: Tracker, settings: Settings, since: float, now: float) -> list[Session]:
    return SessionList(tracker).update(Changes(everything=True), settings, since, now)


class SessionList:
    """Lists every project's sessions: the most urgent first, and each subagent after its parent.

    A session that has not changed stays the same object, and so does the list while none has
    changed. Callers can therefore skip them with an `is` test.
    """

    def __init__(self, tracker: Tracker) -> None:
        self._tracker = tracker
        self._sessions: list[Session] = []
        self._rows: dict[str, Row] = {}
        self._placements: dict[str, object] = {}
        # This holds each listed session's index in the list, its state and its short id.
        self._listed: dict[str, tuple[int, Activity, str]] = {}

    def update(
        self,
        changes: Changes,
        settings: Settings,
        since: float,
        now: float,
        force_sort: bool = False,
    ) -> list[Session]:
        """Returns the list after these changes.

        `force_sort` sorts it even if nothing has changed, which also checks the agents' processes
        for commands that the user has approved.
        """
        keys, needs_sort = self._affected(changes), force_sort
        for key in keys:
            needs_sort |= self._rebuild_row(key, since, now)
        if waiting := self._waiting_ancestors(keys):
            # What a session is waiting for depends on its subagents' calls.
            keys, needs_sort = keys | waiting, True
        if needs_sort or changes.everything:
            sessions = self._sorted_sessions(keys, settings, since)
        else:
            sessions = self._sessions.copy()
            for key in keys & self._listed.keys():
                index, _, short_id = self._listed[key]
                sessions[index] = self._build_or_reuse(self._rows[key], short_id, settings)
        if sessions != self._sessions:
            self._sessions = sessions
        return self._sessions

    def _affected(self, changes: Changes) -> set[str]:
        tracker, keys = self._tracker, set(changes.sessions)
        if changes.everything:
            keys.update(self._rows, tracker.followed, tracker.running, tracker.signals.hook_states)
        unvisited = list(changes.families)
        while unvisited:
            keys.add(key := unvisited.pop())
            children = self._rows[key].children if key in self._rows else ()
            unvisited += [child.id for child in children if child.id not in keys]
        for agent in tracker.agents:
            prefix = f"{agent.name}:"
            if changed := {key.removeprefix(prefix) for key in keys if key.startswith(prefix)}:
                digests = {
                    tracked.log.session: tracked.reader.digest
                    for tracked in tracker.followed.values()
                    if tracked.agent is agent and tracked.reader
                }
                keys.update(prefix + own for own in agent.relate_sessions(digests, changed))
        return keys

    def _waiting_ancestors(self, keys: set[str]) -> set[str]:
        ancestors: set[str] = set()
        for key in keys:
            row = self._rows.get(key)
            while row and row.parent in self._rows and row.parent not in ancestors:
                row = self._rows[row.parent]
                ancestors.add(row.id)
        return {key for key in ancestors if self._rows[key].activity.state == "waiting"}

    def _rebuild_row(self, key: str, since: float, now: float) -> bool:
        """Rebuilds one row, and tells whether the list has to be sorted again."""
        old, before = self._rows.pop(key, None), self._placements.pop(key, None)
        row = read_row(self._tracker, key, now, old)
        if row is None:
            return old is not None
        if old:
            row.activity, row.children = old.activity, old.children
        self._rows[key], self._placements[key] = row, _placement(row, since)
        return self._placements[key] != before

    def _sorted_sessions(
        self, changed: set[str], settings: Settings, since: float
    ) -> list[Session]:
        shown = [row for row in _in_order(link_families(self._rows)) if _is_listed(row, since)]
        short = short_ids(row.id for row in shown)
        sessions, listed = [], {}
        for index, row in enumerate(shown):
            short_id, old = short[row.id], self._listed.get(row.id)
            if old and row.id not in changed and old[1:] == (row.activity, short_id):
                sessions.append(self._sessions[old[0]])
            else:
                sessions.append(self._build_or_reuse(row, short_id, settings))
            listed[row.id] = index, row.activity, short_id
        self._listed = listed
        return sessions

    def _build_or_reuse(self, row: Row, short_id: str, settings: Settings) -> Session:
        session, old = _session(row, short_id, settings), self._listed.get(row.id)
        return self._sessions[old[0]] if old and self._sessions[old[0]] == session else session


def _placement(row: Row, since: float) -> object:
    """Returns all that decides a session's position, and its parent's and subagents' states."""
    digest = row.digest
    return (
        (row.parent, row.own_activity, row.presence, _last_prompt_time(row), row.updated >= since),
        (digest.activity, digest.project, digest.surface),
        # A subagent that ended with its parent did so at the time of its last line.
        row.updated if row.activity.state == "ended" else None,
    )


def _last_prompt_time(row: Row) -> float:
    return row.digest.last_prompt_at or row.digest.started_at or row.updated


def _in_order(rows: list[Row]) -> Iterator[Row]:
    """Sorts by state and then by the last prompt, so that working sessions keep their positions.

    Sorting by the last line would move them with every line.
    """

    def urgency(row: Row) -> tuple[int, float, str]:
        return _URGENCY[row.activity.state], -_last_prompt_time(row), row.id

    for row in sorted(rows, key=urgency):
        yield row
        if row.children:
            yield from _in_order(row.children)


def _is_listed(row: Row, since: float) -> bool:
    # An agent keeps finished subagents loaded for as long as their parent.
    open_now = row.presence.running and (row.parent is None or states.is_busy(row.activity))
    return (
        open_now or row.updated >= since or any(_is_listed(child, since) for child in row.children)
    )


def _session(row: Row, short_id: str, settings: Settings) -> Session:
    digest, presence, activity = row.digest, row.presence, row.activity
    context, cached = measure(row.agent, digest, settings), digest.cached
    cache_expires_at = to_iso(cached.at + cached.seconds) if cached and cached.at else None
    text = wording.describe(row.agent, activity, context, digest.model)
    if as_of := timed_wording.describe_age(to_iso(row.updated), row.agent.delay_note):
        text = replace(text, as_of=as_of)
    session = Session(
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
        cache_expires_at=cache_expires_at,
        cache_seconds=cached.seconds if cached else None,
        rate_limits=tuple(_rate_limits(digest)),
        text=replace(text, cache=timed_wording.describe_cache(activity.state, cache_expires_at)),
    )
    return with_doing(session, row) if settings.show.activity else session


def _rate_limits(digest: Digest) -> Iterator[RateLimit]:
    for _, allowance in sorted(digest.rate_limits.items()):
        for limit in allowance.limits:
            resets_at, seen_at = to_iso(limit.resets_at), to_iso(allowance.at)
            yield RateLimit(
                id=allowance.key,
                name=allowance.name,
                window_minutes=limit.window_minutes,
                used_percent=limit.used_percent,
                resets_at=resets_at,
                seen_at=seen_at,
                text=timed_wording.describe_rate_limit(
                    allowance.name, limit.window_minutes, limit.used_percent, resets_at, seen_at
                ),
            )
