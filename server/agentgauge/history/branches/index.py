"""Brings the table `git_work` up to date with the logs whose requests have been indexed."""

import os
import sqlite3
from collections.abc import Iterable, Sequence

import msgspec

from agentgauge.config.settings import Settings
from agentgauge.conversation.git_checkouts import Checkout
from agentgauge.conversation.git_facts import GitFacts
from agentgauge.history import sources
from agentgauge.history.branches.due import RULES, due_logs
from agentgauge.history.branches.moves import Moves
from agentgauge.history.branches.records import GitWork, MadeCommit, OpenedPullRequest, Place, Stay
from agentgauge.history.index import Progress
from agentgauge.history.parts.due import DueLog
from agentgauge.history.repositories import Repositories
from agentgauge.history.totals import Selection
from agentgauge.model import path_spellings
from agentgauge.model.events import Event, Topic
from agentgauge.model.secrets import masked
from agentgauge.system.sqlite import transaction

_TOPICS = {Topic.GAUGE, Topic.CONVERSATION}
_ROWS_AT_ONCE = 200


def update(
    database: sqlite3.Connection,
    settings: Settings,
    wanted: Selection,
    progress: Progress = lambda *_: None,
) -> list[str]:
    """Reads the logs that have changed since the period began, and warns of unreadable ones.

    Other sessions' logs are read too, since one of them may have opened the pull request.
    """
    due = [log for log in due_logs(database) if float(log.stamp.split()[0]) >= wanted.since]
    return read_logs(database, settings, due, progress)


def read_logs(
    database: sqlite3.Connection,
    settings: Settings,
    due: Sequence[DueLog],
    progress: Progress = lambda *_: None,
) -> list[str]:
    """It takes no lock. Each row is written whole, so two processes only repeat some work."""
    stamps = {(log.session, log.path): log.stamp for log in due}
    listed = [(session, os.fsdecode(path)) for session, path in stamps]
    found = {one.key: one for one in sources.of_sessions(settings, listed) if one.key in stamps}
    repositories = Repositories(database)
    done, total = 0, sum(source.stamp.size for source in found.values())
    rows: list[tuple[object, ...]] = []
    warnings = []
    for key, source in found.items():
        try:
            batches = () if source.is_side_log else source.log.read(_TOPICS)
            work = _work_in((event for batch in batches for event in batch.events), repositories)
            rows.append((*key, stamps[key], RULES, msgspec.msgpack.encode(work)))
        except OSError as error:
            warnings.append(f"Cannot read {source.log.path}: {error.strerror}")
        progress(done := done + source.stamp.size, total)
        if len(rows) >= _ROWS_AT_ONCE:
            _write(database, rows, repositories)
            rows = []
    if rows:
        _write(database, rows, repositories)
    return warnings


def _write(
    database: sqlite3.Connection, rows: list[tuple[object, ...]], repositories: Repositories
) -> None:
    with transaction(database):
        database.executemany("REPLACE INTO git_work VALUES (?, ?, ?, ?, ?)", rows)
        repositories.save(database)


def _work_in(events: Iterable[Event], repositories: Repositories) -> GitWork:
    moves = Moves()
    for event in events:
        moves.feed(event)
    facts, now = moves.facts, moves.now

    def place(checkout: Checkout, branch: str | None) -> Place:
        return Place(_repository(checkout, facts, repositories), branch)

    for checkout in facts.checkouts.others.values():
        if checkout.added_to and os.path.isabs(checkout.folder):
            repositories.note(checkout.folder, _repository(checkout, facts, repositories))
    return GitWork(
        now,
        [Stay(at, place(checkout, branch), shown) for at, checkout, branch, shown in moves.made],
        [
            MadeCommit(c.at or now, place(c.checkout, c.branch), c.hash, c.subject)
            for c in facts.commits
        ],
        [
            OpenedPullRequest(p.at or now, place(p.checkout, p.branch), p.number, p.url)
            for p in (*facts.pull_requests, *facts.linked)
        ],
    )


def _repository(checkout: Checkout, facts: GitFacts, repositories: Repositories) -> str:
    while checkout.added_to:
        checkout = checkout.added_to
    # A folder that a command works out as it runs is most often a worktree of the same repository.
    folder = os.path.expanduser(checkout.folder or facts.checkouts.home.folder)
    found = repositories.repository(path_spellings.clean(folder))
    return masked(found.encode("utf-8", "replace").decode())
