"""Finds the logs that have changed since they were indexed, among all logs or a few sessions'."""

import os
import sqlite3
import time
from collections.abc import Collection, Iterator
from typing import NamedTuple

from msgspec import Struct

from agentgauge.agents import registry
from agentgauge.agents.base import Agent
from agentgauge.agents.companions import companions
from agentgauge.agents.log import Log
from agentgauge.agents.registry import rules_of
from agentgauge.config.settings import Settings
from agentgauge.model.session_id import SessionId
from agentgauge.sessions.named_roots import with_named_roots, with_roots_of
from agentgauge.system.files import Stamp

# This is a session and a path, as the table `sources` has them.
Key = tuple[str, bytes]
# This is the id of a listed session, and the path of its log.
ListedSession = tuple[str, str]

# The time of the last full pass is kept in `sources` under this session.
_FULL_PASS = ""


class Source(NamedTuple):
    """Pairs a log with its agent and its current stamp. The table `sources` has a row for each."""

    agent: Agent
    log: Log
    stamp: Stamp
    is_side_log: bool

    @property
    def key(self) -> Key:
        session = (
            str(SessionId(self.agent.name, self.log.session)).encode("utf-8", "replace").decode()
        )
        return session, os.fsencode(self.log.path)

    @property
    def rules(self) -> str:
        return str(rules_of(self.agent.name).number)


class IndexRequest(Struct, forbid_unknown_fields=True):
    """Says what a front end wants indexed."""

    sessions: list[ListedSession]
    # All other logs are checked too, unless a full pass has begun since this time.
    full_pass_since: float


class Listing(NamedTuple):
    began: float
    changed: list[Source]
    gone: list[Key]
    # These are the agents of the settings, without the folders that only hooks have named.
    agents: list[Agent]


def changed_among_all(database: sqlite3.Connection, settings: Settings) -> Listing:
    began = time.time()
    rows = database.execute(
        "SELECT session, path, stamp, rules FROM sources WHERE session != ?", [_FULL_PASS]
    )
    indexed = {(session, path): (stamp, rules) for session, path, stamp, rules in rows}
    configured = registry.agents(settings)
    agents = with_named_roots(configured)
    changed = [s for s in _all(agents) if indexed.pop(s.key, None) != (str(s.stamp), s.rules)]
    # A window with another environment indexes folders that this process does not know.
    roots = tuple(os.fsencode(f"{agent.root}{os.sep}") for agent in agents)
    gone = [key for key in indexed if key[1].startswith(roots) or not os.path.exists(key[1])]
    return Listing(began, changed, gone, configured)


def digest_of_all(settings: Settings) -> bytes:
    """Returns a value that changes when any log does. It does not open the history."""
    # It loads OpenSSL, which a report with nothing to index can do without.
    import hashlib

    digest = hashlib.blake2b()
    for source in _all(with_named_roots(registry.agents(settings))):
        digest.update(f"{source.key} {source.stamp}".encode())
    return digest.digest()


def changed_among(
    database: sqlite3.Connection, settings: Settings, listed: Collection[ListedSession]
) -> Iterator[Source]:
    """Yields those of these sessions' logs, side logs and subagents that need indexing again."""
    query = "SELECT stamp FROM sources WHERE session = ? AND path = ? AND rules = ?"
    seen: set[Key] = set()
    for source in of_sessions(settings, listed):
        if (key := source.key) not in seen:
            seen.add(key)
            if database.execute(query, (*key, source.rules)).fetchone() != (str(source.stamp),):
                yield source


def stored_rules(database: sqlite3.Connection) -> dict[Key, str]:
    """Returns the rules by which each indexed log was read."""
    query = "SELECT session, path, rules FROM sources WHERE session != ?"
    return {
        (session, path): rules for session, path, rules in database.execute(query, [_FULL_PASS])
    }


def last_full_pass(database: sqlite3.Connection, agents: list[Agent]) -> float:
    """Returns when a full pass last began with these folders and rules, or 0 if none has."""
    query = "SELECT stamp FROM sources WHERE session = ? AND path = ?"
    row = database.execute(query, _full_pass_key(agents)).fetchone()
    # A time in the future means that the clock has been set back since.
    return float(row[0]) if row and float(row[0]) <= time.time() else 0


def record_full_pass(database: sqlite3.Connection, listing: Listing) -> None:
    row = (*_full_pass_key(listing.agents), str(listing.began))
    database.execute("REPLACE INTO sources VALUES (?, ?, ?, '', NULL)", row)


def forget_full_passes(database: sqlite3.Connection) -> None:
    database.execute("DELETE FROM sources WHERE session = ?", [_FULL_PASS])


def _full_pass_key(agents: list[Agent]) -> Key:
    folders = [f"{agent.name} {rules_of(agent.name).number} {agent.root}" for agent in agents]
    return _FULL_PASS, os.fsencode("\n".join(folders))


def _all(agents: list[Agent]) -> Iterator[Source]:
    for agent in agents:
        if not agent.root.exists():
            continue
        for logs, is_side_log in ((agent.logs(), False), (agent.side_logs(), True)):
            for log in logs:
                if stamp := log.stamp():
                    yield Source(agent, log, stamp, is_side_log)


def of_sessions(settings: Settings, listed: Collection[ListedSession]) -> Iterator[Source]:
    """Yields these sessions' logs, side logs and subagents. It may yield a log twice."""
    wanted = {session for session, _ in listed}
    files = {(SessionId.parse(session).agent, path) for session, path in listed}
    for agent in with_roots_of(registry.agents(settings), files):
        # One file can hold many sessions, as a database does.
        found = [log for name, path in files if name == agent.name for log in agent.logs_at(path)]
        for own in (log for log in found if str(SessionId(agent.name, log.session)) in wanted):
            for log, is_side_log in ((own, False), *companions(agent, own)):
                if stamp := log.stamp():
                    yield Source(agent, log, stamp, is_side_log)
        # A side log can be listed without its conversation, which may even be gone.
        for name, path in files:
            side_log = agent.side_log_at(path) if name == agent.name else None
            if side_log and (stamp := side_log.stamp()):
                yield Source(agent, side_log, stamp, True)
