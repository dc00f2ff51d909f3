"""Brings history.db up to date from the bytes that were appended to the logs.

A request is stored under a key that all its copies share, and a log's cursor is stored only with or
after its rows. So reading anything twice, as after a kill or a move, changes nothing. Rows that a
log no longer has are removed in the same transaction that stores its cursor.
"""

import sqlite3
import time
from collections.abc import Callable, Collection
from contextlib import ExitStack, nullcontext
from typing import TYPE_CHECKING, NamedTuple

from agentgauge.agents import registry
from agentgauge.agents.base import Agent
from agentgauge.agents.parsing.jsonl import Cursor, JsonlLog
from agentgauge.agents.registry import rules_of
from agentgauge.config.settings import Settings
from agentgauge.history import limit_readings, lock, machines, requests, slots, sources
from agentgauge.history.findings import SPEND, Findings, findings_in, names_in
from agentgauge.history.prices import lacks_a_price, price_list
from agentgauge.history.repositories import Repositories
from agentgauge.history.requests import LoggedRequest, LogRead
from agentgauge.history.sources import IndexRequest, ListedSession, Source
from agentgauge.limits.samples import Account, LimitKey, Sample, samples_of
from agentgauge.model.digest import Digest
from agentgauge.model.events import Event, Topic, Unlogged
from agentgauge.model.session_id import SessionId
from agentgauge.system.sqlite import has_other_writer, transaction

if TYPE_CHECKING:
    from agentgauge.history.reader_process import Answer

_ROWS_AT_ONCE = 20_000
# For fewer bytes of changed logs, starting another process saves no time.
_PARALLEL_BYTES = 100_000_000
_EVENTS_AT_ONCE, _LARGEST_SHARED_LOG = 30_000, 2**26
# A log has this in place of its rules' number until `--reindex` has read it, so that a reindex that
# is killed is finished by the next run.
_REINDEX = "reindex"

_ADD_SESSION = """
    INSERT INTO sessions (id, parent, project, title, branch, main_project)
    VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE SET
        branch = coalesce(excluded.branch, branch),
        main_project = coalesce(main_project, excluded.main_project),
        parent = coalesce(parent, excluded.parent),
        project = coalesce(project, excluded.project),
        title = iif(?, coalesce(excluded.title, title), coalesce(title, excluded.title))
"""

Progress = Callable[[int, int], object]


class WholeLog(NamedTuple):
    """Holds the events of a log that was read from its start, in the profile's topics."""

    source: Source
    events: list[Event]
    cursor: Cursor


# Such a function gets logs once their requests are stored, so that it need not read them again.
LogSink = Callable[[list[WholeLog]], object]


def has_work(database: sqlite3.Connection, settings: Settings, request: IndexRequest) -> bool:
    """Tells, without reading a log, whether an indexer would find anything to do."""
    return (
        sources.last_full_pass(database, registry.agents(settings)) < request.full_pass_since
        or any(sources.changed_among(database, settings, request.sessions))
        or lacks_a_price(database, settings)
        or machines.has_work(database, settings)
    )


def update(
    database: sqlite3.Connection,
    settings: Settings,
    progress: Progress = lambda *_: None,
    from_the_start: bool = False,
    sink: LogSink | None = None,
    in_parallel: bool = False,
) -> list[str]:
    """Waits for any other indexer, and then does what is left of `index_all`."""
    listing = None if from_the_start else sources.changed_among_all(database, settings)
    # The lock's library is slow to import, and the lock only keeps two from reading one file.
    has_to_read = listing is None or listing.changed or settings.history.folder
    # An import holds it too, and can take longer than SQLite would wait.
    needs_lock = has_to_read or has_other_writer(database)
    with lock.held(lambda: progress(0, 0)) if needs_lock else nullcontext(False) as has_waited:
        if from_the_start:
            with transaction(database):
                database.execute("UPDATE sources SET stamp = '', rules = ?", [_REINDEX])
                sources.forget_full_passes(database)
                database.execute("UPDATE requests SET shared = 0 WHERE shared")
                database.execute("UPDATE parts SET rules = ''")
                database.execute("UPDATE git_work SET rules = 0")
                database.execute("DELETE FROM slots")
        listing = None if has_waited else listing
        warnings = index_all(database, settings, progress, sink, listing, in_parallel)
        warnings += machines.exchange(database, settings)
        slots.store(database, price_list(database, settings).thresholds)
        return warnings


def index_all(
    database: sqlite3.Connection,
    settings: Settings,
    progress: Progress = lambda *_: None,
    sink: LogSink | None = None,
    listing: sources.Listing | None = None,
    in_parallel: bool = False,
) -> list[str]:
    """Indexes every log that has changed, and returns a warning for each unreadable one.

    `progress` gets the bytes done and the total. With `in_parallel`, other cores may read logs too,
    and `sink` does not get those.
    """
    listing = listing or sources.changed_among_all(database, settings)
    # This comes first, so that a log that has moved can take its requests along.
    with transaction(database):
        requests.mark_gone(database, listing.gone)
        database.executemany("DELETE FROM sources WHERE session = ? AND path = ?", listing.gone)
    warnings = _index(database, listing.changed, progress, sink, in_parallel)
    signalled = limit_readings.signalled_since(
        listing.agents, sources.last_full_pass(database, listing.agents)
    )
    with transaction(database):
        limit_readings.add(database, signalled)
        sources.record_full_pass(database, listing)
    return warnings


def index_sessions(
    database: sqlite3.Connection, settings: Settings, sessions: Collection[ListedSession]
) -> None:
    _index(database, list(sources.changed_among(database, settings, sessions)), lambda *_: None)


def _index(
    database: sqlite3.Connection,
    changed: list[Source],
    progress: Progress,
    sink: LogSink | None = None,
    in_parallel: bool = False,
) -> list[str]:
    # Some agents keep titles outside their logs.
    for agent in {source.agent for source in changed}:
        agent.refresh()
    writer, warnings = _Writer(database, sink), []
    done, total = 0, sum(source.stamp.size for source in changed)
    ordered = sorted(changed, key=lambda source: source.stamp)
    with ExitStack() as stack:
        readers = None
        if in_parallel and total >= _PARALLEL_BYTES:
            from agentgauge.history import parallel_reading

            readers = stack.enter_context(parallel_reading.started(database, ordered))
        for source in ordered:
            try:
                writer.add(source, readers.answer_for(source) if readers else None)
            except OSError as error:
                warnings.append(f"Cannot read {source.log.path}: {error.strerror}")
            progress(done := done + source.stamp.size, total)
    writer.flush()
    return warnings


class _Writer:
    """Writes rows in batches, so that the database is locked only briefly."""

    def __init__(self, database: sqlite3.Connection, sink: LogSink | None) -> None:
        self._database, self._sink = database, sink
        self._whole_logs: list[WholeLog] = []
        self._held_events = 0
        self._repositories = Repositories(database)
        self._run = time.time_ns() // 1000
        self._has_rows = bool(database.execute("SELECT 1 FROM requests LIMIT 1").fetchone())
        self._requests: list[LoggedRequest] = []
        self._unlogged: list[tuple[LogRead, Unlogged]] = []
        self._limits: list[tuple[LimitKey, Sample]] = []
        self._accounts: dict[Agent, Account] = {}
        self._sessions: list[tuple[object, ...]] = []
        self._sources: list[tuple[object, ...]] = []
        # These logs are being read again because the rules for reading them have changed.
        self._reread: list[LogRead] = []
        # These logs have been read from start to end. The flag is set for `--reindex`.
        self._finished: list[tuple[LogRead, bool]] = []

    def add(self, source: Source, answer: "Answer | None") -> None:
        """Adds the `answer` of the process that has read the log, or else reads the log."""
        log, key = source.log, source.key
        query = "SELECT rules, cursor FROM sources WHERE session = ? AND path = ?"
        rules, saved = self._database.execute(query, key).fetchone() or (None, None)
        read = LogRead(source.agent.name, key[0], requests.log_number(key), source.stamp.modified)
        is_reread = rules not in (None, source.rules)
        if not source.is_side_log:
            names = answer.names if answer else names_in(log, source.stamp.size, is_reread)
            self._sessions.append(_session_row(source, names, is_reread, self._repositories))
        if answer:
            for found in answer.findings:
                self._gather(source.agent, read, found, is_reread)
            saved = answer.cursor
        else:
            saved = self._read(source, read, saved if rules == source.rules else None, is_reread)
        if read.run and self._has_rows:
            self._finished.append((read, rules == _REINDEX))
        self._sources.append((*key, str(source.stamp), source.rules, saved))
        if self._held_events > _EVENTS_AT_ONCE:
            self.flush()

    def _read(
        self, source: Source, read: LogRead, saved: bytes | None, is_reread: bool
    ) -> bytes | None:
        """Reads a log from a saved cursor, and returns the cursor to save next."""
        log = source.log
        cursor = log.restore(SPEND, saved) if saved else None
        is_shared = self._sink is not None and cursor is None and _can_be_shared(source)
        events: list[Event] = []
        for batch in log.read(source.agent.profile_topics if is_shared else SPEND, cursor):
            cursor = batch.cursor
            if is_shared:
                events += batch.events
            self._gather(source.agent, read, findings_in(batch), is_reread)
        if is_shared and cursor and isinstance(log, JsonlLog):
            self._whole_logs.append(WholeLog(source, events, cursor))
            cursor = log.narrowed(cursor, SPEND)
        self._held_events += len(events)
        return log.save(cursor)

    def _gather(self, agent: Agent, read: LogRead, found: Findings, is_reread: bool) -> None:
        if found.restarted:
            read.run = self._run
            self._reread += [read] if is_reread else []
        self._requests += [(read, request) for request in found.requests]
        self._unlogged += [(read, unlogged) for unlogged in found.unlogged]
        for limits in found.limits:
            if agent not in self._accounts:
                self._accounts[agent] = Account.at(agent.name, agent.root)
            self._limits += samples_of(limits, self._accounts[agent], read.session)
        read.first, read.last = min(read.first, found.first), max(read.last, found.last)
        if len(self._requests) + len(self._sources) > _ROWS_AT_ONCE:
            self.flush()

    def flush(self) -> None:
        if not (self._requests or self._sessions or self._sources):
            return
        database = self._database
        with transaction(database):
            for read in self._reread:
                requests.forget_unlogged(database, read)
            requests.add(database, self._requests)
            requests.add_unlogged(database, self._unlogged)
            limit_readings.add(database, self._limits)
            for read, whole in self._finished:
                requests.remove_disproved(database, read, rules_of(read.agent), whole)
            machines.decide_precedence(database)
            database.executemany(_ADD_SESSION, self._sessions)
            self._repositories.save(database)
            database.executemany("REPLACE INTO sources VALUES (?, ?, ?, ?, ?)", self._sources)
        self._requests, self._unlogged, self._sessions, self._sources = [], [], [], []
        self._reread, self._finished, self._limits = [], [], []
        if self._sink and self._whole_logs:
            self._sink(self._whole_logs)
        self._whole_logs, self._held_events = [], 0


def _can_be_shared(source: Source) -> bool:
    """Tells whether a log's events are small enough to be held in memory. Parts hold no text."""
    has_parts = Topic.PARTS in source.agent.profile_topics and not source.is_side_log
    return has_parts and source.stamp.size < _LARGEST_SHARED_LOG


def _session_row(
    source: Source, digest: Digest, is_reread: bool, repositories: Repositories
) -> tuple[object, ...]:
    session, log = source.key[0], source.log
    presence = source.agent.presence.of(log.session, digest, log)
    title = digest.title(presence.title)
    parent = str(SessionId(source.agent.name, digest.parent)) if digest.parent else None
    project = digest.project or presence.project
    main_project = repositories.in_main_checkout(project) if project else None
    replaces_title = is_reread or title != digest.titles.get("prompt")
    return session, parent, project, title, digest.branch, main_project, replaces_title
