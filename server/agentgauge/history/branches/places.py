"""Says in which repository and on which branch each request was made, and for what."""

import sqlite3
from bisect import bisect_right
from collections.abc import Iterator
from operator import attrgetter

import msgspec

from agentgauge.history.branches.moves import SHARED_BRANCHES
from agentgauge.history.branches.records import GitWork, MadeCommit, OpenedPullRequest, Place, Stay
from agentgauge.history.totals import Slot
from agentgauge.history.usage import SessionNames

_since = attrgetter("since")


class Places:
    def __init__(self, database: sqlite3.Connection, names: SessionNames) -> None:
        self._database, self._names = database, names
        self._work: dict[str, list[GitWork]] = {}
        self._stays: dict[str, list[Stay]] = {}
        self._cuts: dict[str, list[float]] = {}
        # These are sorted by time. Each has the top-level sessions whose logs show it.
        self.commits: dict[Place, dict[MadeCommit, set[str]]] = {}
        self.pull_requests: dict[Place, dict[OpenedPullRequest, set[str]]] = {}
        for session, blob in database.execute("SELECT session, work FROM git_work"):
            work = msgspec.msgpack.decode(blob, type=GitWork)
            self._work.setdefault(session, []).append(work)
        imported: dict[str, GitWork] = {}
        query = "SELECT session, work FROM imported_git_work ORDER BY machine"
        for session, blob in database.execute(query):
            work = msgspec.msgpack.decode(blob, type=GitWork)
            if session not in imported or work.until > imported[session].until:
                imported[session] = work
        # Where several machines have a session's log, the one that has most of it is believed.
        for session, work in imported.items():
            if all(work.until > own.until for own in self._work.get(session, ())):
                self._work[session] = [work]
        logs = [(names.root(key), one) for key, works in self._work.items() for one in works]
        commits = [(commit, root) for root, work in logs for commit in work.commits]
        originals: dict[object, MadeCommit] = {}
        for commit, root in sorted(commits, key=lambda pair: pair[0].at):
            # A fork's log can repeat a commit with the time of the fork.
            identity = (commit.place, commit.hash) if commit.hash else commit
            made = self.commits.setdefault(self._resolved(commit.place), {})
            made.setdefault(originals.setdefault(identity, commit), set()).add(root)
        requests = [(request, root) for root, work in logs for request in work.pull_requests]
        for request, root in sorted(requests, key=lambda pair: pair[0].at):
            opened = self.pull_requests.setdefault(self._resolved(request.place), {})
            opened.setdefault(request, set()).add(root)

    def last_change(self, session: str, at: float) -> float:
        """Returns the time since which the session's requests have had the same answers here."""
        if session not in self._cuts:
            stays = [stay for key in self._names.lineage(session) for stay in self._stays_of(key)]
            times = {0.0, *map(_since, stays)}
            for place in {self._start(session), *(stay.place for stay in stays)}:
                times.update(one.at for one in self.commits.get(place, ()))
                times.update(one.at for one in self.pull_requests.get(place, ()))
            self._cuts[session] = sorted(times)
        cuts = self._cuts[session]
        return cuts[max(0, bisect_right(cuts, at) - 1)]

    def place(self, slot: Slot) -> Place:
        """A subagent works where its parent does, unless it shows otherwise."""
        found = None
        lineage = self._names.lineage(slot.session)
        for session, parent in zip(lineage, [*lineage[1:], None], strict=True):
            if stays := self._stays_of(session):
                stay = stays[max(0, bisect_right(stays, slot.at, key=_since) - 1)]
                found = stay.place
                is_apart = parent and self._names.folder(parent) != self._names.folder(session)
                if stay.is_shown or is_apart:
                    break
        return found or self._start(slot.session)

    def commit(self, slot: Slot, place: Place) -> MadeCommit | None:
        """Returns the commit that the requests led to, or else the last before them."""
        made = self.commits.get(place, {})
        root = self._names.root(slot.session)
        own = [commit for commit, roots in made.items() if root in roots]
        if not own and place.branch not in SHARED_BRANCHES:
            own = list(made)
        return next((one for one in own if one.at > slot.at), own[-1] if own else None)

    def pull_request(self, slot: Slot, place: Place) -> OpenedPullRequest | None:
        """Returns the next pull request from the branch, or else the last."""
        opened = self.pull_requests.get(place, {})
        root = self._names.root(slot.session)
        is_shared = place.branch in SHARED_BRANCHES
        own = [one for one, roots in opened.items() if root in roots or not is_shared]
        return next((one for one in own if one.at > slot.at), own[-1] if own else None)

    def _start(self, session: str) -> Place:
        return self._resolved(Place(self._names.main_project(session), None))

    def _resolved(self, place: Place) -> Place:
        """Another session may since have shown whose worktree a folder was."""
        repository = self._names.repositories.repository(place.repository)
        return Place(self._names.spellings.of(repository), place.branch)

    def _stays_of(self, session: str) -> list[Stay]:
        if session not in self._stays:
            works = self._work.get(session, [])
            read = sorted((stay for work in works for stay in work.stays), key=_since)
            stays = [Stay(one.since, self._resolved(one.place), one.is_shown) for one in read]
            until = max((work.until for work in works), default=0)
            self._stays[session] = [*stays, *self._logged_after(session, until)]
        return self._stays[session]

    def _logged_after(self, session: str, until: float) -> Iterator[Stay]:
        """Gives the branch that the agent logged, where the log went before it was read."""
        rows = self._database.execute(
            "SELECT at, branch FROM requests WHERE session = ?1 AND at > ?2 UNION ALL"
            " SELECT at, branch FROM imported_requests WHERE session = ?1 AND at > ?2 ORDER BY at",
            (session, until),
        ).fetchall()
        if not until and not any(branch for _, branch in rows):
            query = (
                "SELECT 0, branch FROM sessions WHERE id = ?1 UNION ALL"
                " SELECT 0, max(branch) FROM imported_sessions WHERE id = ?1"
            )
            rows = self._database.execute(query, [session]).fetchall()
        last = None
        for at, branch in rows:
            if branch not in (None, "", "HEAD", last):
                last = branch
                yield Stay(at, Place(self._start(session).repository, branch))
