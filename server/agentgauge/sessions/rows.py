"""Combines what the log, the hooks and the agent's processes say about each session."""

from collections import Counter
from collections.abc import Mapping

from msgspec import Struct, field
from msgspec.structs import replace

from agentgauge.agents.base import Agent
from agentgauge.agents.capabilities.presence import Presence
from agentgauge.agents.log import Log
from agentgauge.model import path_spellings
from agentgauge.model.digest import Digest
from agentgauge.model.events import Activity
from agentgauge.model.session_id import SessionId
from agentgauge.sessions import states
from agentgauge.sessions.signals import HookState
from agentgauge.sessions.tracker import Tracker

_CLOCK_SLACK_SECONDS, _CLOCK_JITTER_SECONDS = 300, 2
# An exiting agent can still write to its log for this long after it stops counting as running.
_EXIT_SECONDS = 5


class Row(Struct, eq=False):
    id: str
    agent: Agent
    log: Log | None
    digest: Digest
    presence: Presence
    # `own_activity` comes from this session alone. `activity` also allows for its parent and
    # subagents.
    own_activity: Activity
    activity: Activity
    updated: float
    task: str | None
    permission_requests: tuple[tuple[float, str], ...]
    parent: str | None
    # This is when its process was first found to be missing.
    missing_since: float | None
    children: list["Row"] = field(default_factory=list)

    @property
    def own_id(self) -> str:
        return SessionId.parse(self.id).own


def link_families(rows: Mapping[str, Row]) -> list[Row]:
    """Links subagents to their parents, and returns the sessions that have no listed parent."""
    for row in rows.values():
        row.activity, row.children = row.own_activity, []
    _detect_approvals(rows)
    roots: list[Row] = []
    for row in rows.values():
        parent = rows.get(row.parent or "")
        (parent.children if parent else roots).append(row)
    for root in roots:
        _align_family_states(root)
    return roots


def read_row(tracker: Tracker, key: str, now: float, old: Row | None) -> Row | None:
    """Builds a session's row from its log, signals and presence. None means that it is not listed.

    `old` is the previous row, which tells since when the session's process has been missing.
    """
    tracked, hook_state = tracker.followed.get(key), tracker.signals.hook_states.get(key)
    digest = tracked.reader.digest if tracked and tracked.reader else Digest()
    # A file with no conversation in it, such as a list of summaries, is no session.
    if not (
        digest.updated_at
        or digest.activity
        or key in tracker.running
        or (hook_state and hook_state.has_turn)
    ):
        return None
    agent, log = tracker.agent_of(key), tracked.log if tracked else None
    if hook_state:
        digest = _with_signals(digest, hook_state)
        if hook_state.state_file:
            digest = _with_state_file(digest, hook_state.state_file)
    seen = tracked or key in tracker.running
    presence = agent.presence.of(SessionId.parse(key).own, digest, log) if seen else Presence()
    if presence.chosen_at and presence.chosen_at > (digest.last_prompt_at or 0):
        digest = replace(digest, last_prompt_at=presence.chosen_at)
    if not (tracked or digest.project or presence.project):
        return None
    # One line from a clock that was wrong must not keep the session fresh for ever.
    logged = digest.updated_at if (digest.updated_at or 0) < now + _CLOCK_SLACK_SECONDS else None
    written = logged or (tracked.stamp.modified if tracked else presence.opened_at) or now
    digest = _without_future_times(digest, tracked.stamp.modified if tracked else None, now)
    missing_since = ((old and old.missing_since) or now) if presence.running is False else None
    if missing_since and logged and missing_since + _EXIT_SECONDS < logged:
        # The log is still growing, so its agent runs where we cannot see it, as in a container.
        presence = replace(presence, running=None, activity=None)
    updated = max(written, (presence.activity.at if presence.activity else None) or 0)
    activity = states.decide(
        digest, hook_state.claim if hook_state else None, presence, updated, now
    )
    parent = str(SessionId(agent.name, digest.parent)) if digest.parent else None
    return Row(
        id=key,
        agent=agent,
        log=log,
        digest=digest,
        presence=presence,
        own_activity=activity,
        activity=activity,
        updated=updated,
        task=hook_state.task if hook_state else None,
        permission_requests=hook_state.permission_requests if hook_state else (),
        parent=None if parent == key else parent,
        missing_since=missing_since,
    )


def _without_future_times(digest: Digest, modified: float | None, now: float) -> Digest:
    """Replaces times in the future, or such a prompt would count as newer than all later ones."""
    if max(digest.last_prompt_at or 0, digest.started_at or 0) <= now + _CLOCK_JITTER_SECONDS:
        return digest
    latest = modified if modified and modified <= now + _CLOCK_JITTER_SECONDS else None

    def bounded(moment: float | None) -> float | None:
        return latest if moment and moment > now else moment

    started_at, last_prompt_at = bounded(digest.started_at), bounded(digest.last_prompt_at)
    return replace(digest, started_at=started_at, last_prompt_at=last_prompt_at)


def _with_signals(logged: Digest, hook_state: HookState) -> Digest:
    """Fills the log's gaps from the hooks. For rate limits and the last update, the newer wins."""
    signalled, window = hook_state.digest, hook_state.window
    window_applies = (
        window is not None
        and (window.at or 0) >= (logged.resized_at or 0)
        and (logged.model is None or window.model in (None, logged.model))
    )
    limits = [*logged.rate_limits.values(), *signalled.rate_limits.values()]
    return replace(
        logged,
        project=logged.project or signalled.project,
        model=logged.model or signalled.model,
        window=logged.window or (window.window if window and window_applies else None),
        rate_limits={seen.key: seen for seen in sorted(limits, key=lambda seen: seen.at or 0)},
        started_at=logged.started_at or signalled.started_at,
        last_prompt_at=logged.last_prompt_at or signalled.last_prompt_at,
        updated_at=max(logged.updated_at or 0, signalled.moved_at or 0) or None,
    )


def _with_state_file(logged: Digest, state_file: Digest) -> Digest:
    """Adds a state file's figures, unless the log has a measured reading of its own."""
    # The log's estimate also wins if it is newer than the file, as it is after a compaction.
    own = logged.reading
    keeps_own_reading = own and (not own.estimated or (own.at or 0) > (state_file.updated_at or 0))
    takes_window = logged.window is None and not (keeps_own_reading and state_file.window_assumed)
    window_source = state_file if takes_window else logged
    return replace(
        logged,
        project=logged.project or state_file.project,
        model=logged.model or state_file.model,
        reading=own if keeps_own_reading else state_file.reading or own,
        window=window_source.window,
        window_assumed=window_source.window_assumed,
        activity=logged.activity or state_file.activity,
    )


def _detect_approvals(rows: Mapping[str, Row]) -> None:
    """Marks a session as working once the command that it asked to run has started.

    Some agents record nothing else when the user approves a command.
    """
    asking = [row for row in rows.values() if row.activity.detail == "permission"]
    if not asking:
        return
    busy = Counter(
        (row.agent, path_spellings.key(row.digest.project or ""))
        for row in rows.values()
        if states.is_busy(row.activity)
    )
    for row in asking:
        project, since = row.digest.project, row.activity.at
        # A command of another busy session in the same project would look the same.
        alone = busy[row.agent, path_spellings.key(project or "")] == 1
        if (
            project
            and since
            and alone
            and row.agent.presence.has_started_command(row.own_id, since, project)
        ):
            row.activity = Activity(since, "working")


def _align_family_states(row: Row) -> None:
    """Ends subagents with their parent, and makes a parent work or wait while a subagent does."""
    if not row.children:
        return
    for child in row.children:
        if row.activity.state == "ended" and not child.presence.running:
            child.activity = Activity(child.updated, "ended")
        elif child.activity.state == "unknown" and row.presence.running:
            busy = states.is_busy(row.activity)
            child.activity = (busy and child.digest.activity) or child.activity
        elif child.activity.state == "waiting" and _cannot_be_waiting(row):
            child.activity = Activity(child.activity.at, "working")
        _align_family_states(child)
    # The children are sorted so that every window picks the same one, and so the same time.
    children = sorted(row.children, key=lambda child: child.id)
    by_state = {child.activity.state: child.activity for child in children}
    if "waiting" in by_state and row.activity.state not in ("waiting", "ended"):
        row.activity = by_state["waiting"]
    elif "working" in by_state and row.activity.state in ("idle", "unknown"):
        row.activity = Activity(by_state["working"].at, "working")


def _cannot_be_waiting(parent: Row) -> bool:
    """Tells whether a subagent's prompt cannot be waiting for the user.

    The state that the agent reports covers its subagents' prompts, so that decides. If the agent
    reports none, only a headless session is known to ask nobody.
    """
    if own := parent.presence.activity:
        return own.state != "waiting"
    return (parent.presence.surface or parent.digest.surface) == "headless"
