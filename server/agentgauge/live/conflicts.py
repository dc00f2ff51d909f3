"""Watches for files that two running sessions have both edited, and adds them to the sessions.

While fewer than two sessions run, it reads nothing and has no task.
"""

import asyncio
import logging
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from agentgauge.live import conflict_wording
from agentgauge.live.follower import Follower
from agentgauge.live.terminals import Terminals
from agentgauge.model import path_spellings
from agentgauge.model.session import Conflict, Detail, Session
from agentgauge.sessions.lookup import family
from agentgauge.sessions.scope import project_of, same_in_every_worktree
from agentgauge.system.slow_calls import settled

if TYPE_CHECKING:
    from agentgauge.edits.collisions import Collision
    from agentgauge.edits.tracker import EditTracker

# Changes are collected for this long before each look, so that the gauge comes first.
_GATHER_SECONDS = 0.4
# Sessions in separate projects seldom edit one file, so they are not worth as many looks.
_APART_GATHER_SECONDS = 5.0
# Nothing tells us of a commit, so a conflict is looked at again this often for as long as it lasts.
_RECHECK_SECONDS = 3.0
_MOST_LISTED = 50

logger = logging.getLogger(__name__)


class ConflictWatcher:
    """Calls `changed` whenever `collisions` has changed."""

    def __init__(
        self, follower: Follower, terminals: Terminals, changed: Callable[[], object]
    ) -> None:
        self.collisions: list[Collision] = []
        # These are the sessions that the collisions name.
        self.parties: dict[str, Session] = {}
        self._follower, self._terminals, self._changed = follower, terminals, changed
        self._tracker: EditTracker | None = None
        self._task: asyncio.Task[None] | None = None
        self._wake = asyncio.Event()
        self._is_on = True
        # This holds the folder of each running session.
        self._projects: dict[str, str] = {}
        self._are_close = False
        # This holds each session in conflict as it was last given, and as it was returned.
        self._results: dict[str, tuple[Session, Session]] = {}

    @property
    def tracker(self) -> "EditTracker":
        if self._tracker is None:
            from agentgauge.edits.tracker import EditTracker

            self._tracker = EditTracker(self._follower.agent_of, self._follower.log_of)
        return self._tracker

    def check(self) -> None:
        """Schedules a look, if one is needed. Call it when the sessions change."""
        sessions = self._follower.sessions or []
        if self._tracker:
            self._tracker.keep_only({session.id for session in sessions})
        running = [s for s in sessions if s.parent is None and s.state != "ended" and s.log_path]
        projects = {s.id: s.project for s in running if s.project and "\0" not in s.project}
        self._is_on = self._follower.settings.alerts.conflict
        if not self._is_on:
            projects = {}
        if projects != self._projects:
            self._projects, self._are_close = projects, _any_in_one_repository(projects.values())
        if len(projects) > 1 or self.collisions:
            self._wake.set()
            if self._task is None or self._task.done():
                self._task = asyncio.create_task(self._run())

    def check_settings(self) -> None:
        if self._is_on != self._follower.settings.alerts.conflict:
            self.check()

    def stop(self) -> None:
        if self._task:
            self._task.cancel()

    def added_to(self, sessions: list[Session]) -> list[Session]:
        """Returns the sessions with their conflicts. An unchanged one is the same object again."""
        if not self.collisions:
            return sessions
        return [self._with_conflicts(s) if s.id in self.parties else s for s in sessions]

    def others_by_file(self, key: str) -> dict[str, list[Session]]:
        """Returns the files in which a session has a conflict, each with the other sessions."""
        found: dict[str, list[Session]] = {}
        for one in self.collisions:
            if key in (one.earlier, one.later):
                other = one.later if key == one.earlier else one.earlier
                found.setdefault(one.file, []).append(self.parties[other])
        return found

    def _with_conflicts(self, session: Session) -> Session:
        if (last := self._results.get(session.id)) and last[0] is session:
            return last[1]
        others = self.others_by_file(session.id)
        conflicts = [Conflict(file=file, other=s.id) for file, some in others.items() for s in some]
        rows = (Detail(label="Conflict", value=row) for row in conflict_wording.details(others))
        text = replace(session.text, details=(*session.text.details, *rows))
        result = replace(session, conflicts=tuple(conflicts[:_MOST_LISTED]), text=text)
        self._results[session.id] = session, result
        return result

    async def _run(self) -> None:
        while self._wake.is_set() or self.collisions:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._wake.wait(), _RECHECK_SECONDS)
                await asyncio.sleep(
                    _GATHER_SECONDS if self._are_close or self.collisions else _APART_GATHER_SECONDS
                )
            self._wake.clear()
            try:
                await self._look()
            except Exception:
                # One unexpected file must not end the watch for the rest of the day.
                logger.exception("Could not look for conflicts")

    async def _look(self) -> None:
        sessions = self._follower.sessions or []
        by_id = {session.id: session for session in sessions}
        running = [by_id[key] for key in sorted(self._projects)]
        used = await settled(lambda: [one for one in running if not self._was_left(one, running)])
        families = [family(one.id, sessions) for one in used]
        found = await self.tracker.collisions(families) if len(families) > 1 else []
        parties = {key: by_id[key] for one in found for key in (one.earlier, one.later)}
        if found != self.collisions or _names(parties) != _names(self.parties):
            self.collisions, self.parties, self._results = found, parties, {}
            self._changed()

    def _was_left(self, session: Session, others: Sequence[Session]) -> bool:
        """Tells whether its terminal has gone on to another session, as after /clear.

        Not every agent shows that the old session has ended then.
        """
        if session.state in ("working", "waiting"):
            return False
        process = self._terminals.process_of(session)
        if process is None:
            open_now = self._follower.agent_of(session.id).presence.running()
            return bool(open_now) and session.own_id not in open_now
        return self._terminals.is_sure_of(session) and any(
            (other.started_at or "") > (session.last_prompt_at or session.started_at or "")
            and other is not session
            and self._terminals.process_of(other) == process
            for other in others
        )


def _any_in_one_repository(projects: Collection[str]) -> bool:
    roots = (same_in_every_worktree(project_of(Path(one))) for one in set(projects))
    repositories = {path_spellings.key(str(root)) for root in roots}
    return len(repositories) < len(projects)


def _names(parties: dict[str, Session]) -> dict[str, str]:
    return {key: conflict_wording.name_of(session) for key, session in parties.items()}
