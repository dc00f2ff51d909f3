"""Chooses the requests of a profile, and makes sure that their logs have been read."""

import math
import sqlite3
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from agentgauge.config.settings import Settings
from agentgauge.history import index
from agentgauge.history.parts import index as parts_index
from agentgauge.history.totals import Selection
from agentgauge.history.usage import SessionNames


class ProfileQuery(NamedTuple):
    since: float = 0
    until: float = math.inf
    agent: str | None = None
    # Each of these is a session's id, or the start of one.
    sessions: Sequence[str] = ()
    project: Path | None = None
    # Outcomes need the logs' commands and git's history, which take a while to read.
    with_outcomes: bool = False


def selection_for(query: ProfileQuery, names: SessionNames) -> Selection:
    """A session comes with its subagents, and a project with its subfolders and worktrees."""
    sessions = None
    if query.sessions:
        from agentgauge.sessions import lookup

        hint = "`agentgauge usage --by session` lists them."
        named = {lookup.resolve(prefix, names.sessions(), hint) for prefix in query.sessions}
        sessions = {key for key in names.sessions() if named.intersection(names.lineage(key))}
    if query.project:
        from agentgauge.sessions.scope import Scope

        # The folder may be a worktree that has been removed.
        main = names.repositories.in_main_checkout(str(query.project))
        scope = Scope([query.project, Path(main or query.project)])
        candidates = names.sessions() if sessions is None else sessions
        sessions = {
            key
            for key in candidates
            if scope.holds(names.project(key)) or scope.holds(names.main_project(key))
        }
    return Selection(query.since, query.until, query.agent, sessions)


def update_history(
    database: sqlite3.Connection,
    settings: Settings,
    query: ProfileQuery,
    progress: index.Progress = lambda *_: None,
) -> list[str]:
    """Reads what is new in the logs, and returns a warning for each that could not be read."""
    # Where only some sessions are wanted, dividing all the others would take too long.
    sink = (
        None if query.sessions or query.project else partial(parts_index.add_whole_logs, database)
    )
    warnings = index.update(database, settings, progress, sink=sink)
    sessions = selection_for(query, SessionNames(database)).sessions
    warnings += parts_index.update(database, settings, sessions, progress)
    if query.with_outcomes:
        from agentgauge.history.branches import index as branches

        warnings += branches.update(database, settings, Selection(query.since), progress)
    # A large cache helps only with writing, and the report needs the memory.
    database.execute("PRAGMA cache_size = -1000")
    database.execute("PRAGMA shrink_memory")
    return list(dict.fromkeys(warnings))
