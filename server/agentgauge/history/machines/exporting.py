"""Writes the history to an export."""

import os
import re
import sqlite3
import time
from collections.abc import Callable, Iterator
from itertools import starmap
from pathlib import Path
from typing import NamedTuple

import msgspec

from agentgauge.config.settings import Settings
from agentgauge.history.branches.records import GitWork
from agentgauge.history.database import count_requests
from agentgauge.history.machines import export_file, git_steps, identity, records
from agentgauge.history.machines.records import (
    Header,
    Machine,
    Record,
    RequestRecord,
    UnloggedRecord,
)
from agentgauge.history.machines.tables import REQUESTS, TABLES, Table
from agentgauge.model import model_names
from agentgauge.model.errors import UserError
from agentgauge.system import paths
from agentgauge.system.files import entries
from agentgauge.system.sqlite import transaction

_TEXTS = ("session", "model", "tier", "branch", "kind")
# The header lists the machines, and a record has its machine's place in that list.
_LISTED = "JOIN temp.listed ON listed.id = machine"


class Contents(NamedTuple):
    # These are titles, folders, branches, commits and pull requests.
    names: bool = True
    other_machines: bool = True


class Exported(NamedTuple):
    path: Path
    machines: list[Machine]
    requests: int


class _Query(NamedTuple):
    sql: str
    to_record: Callable[..., Record]


def file_in(folder: Path, machine: str, name: str) -> Path:
    """Keeps the file's name after the machine is renamed, so that no stale file is left."""
    ending = f"-{identity.short_id(machine)}.jsonl.gz"
    found = sorted(one.name for one in entries(folder) if one.name.endswith(ending))
    found = [one for one in found if not one.startswith(".")]
    stem = re.sub("[^A-Za-z0-9]+", "-", name).strip("-") or "machine"
    return folder / (found[0] if found else stem + ending)


def export(
    database: sqlite3.Connection, settings: Settings, target: Path, contents: Contents
) -> Exported:
    """Writes to the file `target`, or to this machine's file if that is a folder."""
    own, name = identity.own_id(database), identity.own_name(settings)
    path = file_in(target, own, name) if os.path.isdir(target) else target
    try:
        _check_replaceable(path)
        values = {"revision": _next_revision(database, own, name)}
        # A transaction that only reads gives one state of the history, and holds nobody up.
        database.execute("BEGIN")
        with database:
            machines = _list_machines(database, own, contents)
            queries = list(_queries(contents))
            counts = [
                database.execute(f"SELECT count(*) FROM ({query.sql})", values).fetchone()[0]
                for query in queries
            ]
            if sum(counts) > records.MOST_RECORDS or len(machines) > records.MOST_MACHINES:
                raise UserError(
                    f"An export holds at most {records.MOST_RECORDS:,} records of"
                    f" {records.MOST_MACHINES:,} machines",
                    fix="--own-only leaves out what was imported.",
                )
            header = Header("agentgauge-history", 1, sum(counts), machines)
            content = (
                record if contents.names else _without_path(record)
                for query in queries
                for record in starmap(query.to_record, database.execute(query.sql, values))
            )
            export_file.write(Path(os.path.realpath(path)), header, content)
            # A request that several machines have is a record of each, but counts once.
            requests = (
                count_requests(database)
                if len(machines) > 1
                else sum(
                    count
                    for query, count in zip(queries, counts, strict=True)
                    if query.to_record is REQUESTS.record
                )
            )
    except OSError as error:
        raise UserError(f"Cannot write {paths.shown(path)}: {error.strerror}.") from None
    return Exported(path, machines, requests)


def _without_path(record: Record) -> Record:
    """Leaves the name empty, so that it never replaces one that another export gave."""
    if isinstance(record, RequestRecord | UnloggedRecord) and model_names.is_path(record.model):
        record.model = ""
    return record


def _check_replaceable(path: Path) -> None:
    is_free = not path.exists() or (path.is_file() and not path.stat().st_size)
    if not (is_free or export_file.is_export(path)):
        raise UserError(
            f"{paths.shown(path)} is not an export, and was left as it is", fix="Name another file."
        )


def _next_revision(database: sqlite3.Connection, own: str, name: str) -> int:
    """A revision is a time in milliseconds, which rises even if the clock is set back."""
    with transaction(database):
        (last,) = database.execute("SELECT revision FROM machines WHERE id = ?", [own]).fetchone()
        revision: int = max(last + 1, time.time_ns() // 10**6)
        query = "UPDATE machines SET name = ?, revision = ? WHERE id = ?"
        database.execute(query, (name, revision, own))
        database.execute("UPDATE revisions SET revision = ? WHERE revision IS NULL", [revision])
    return revision


def _list_machines(database: sqlite3.Connection, own: str, contents: Contents) -> list[Machine]:
    rows = database.execute(
        "SELECT id, name, revision FROM machines WHERE id = ?1 OR (?2 AND revision > 0)"
        " ORDER BY id != ?1, id",
        (own, contents.other_machines),
    ).fetchall()
    database.execute("CREATE TEMP TABLE IF NOT EXISTS listed (position, id TEXT PRIMARY KEY)")
    database.execute("DELETE FROM temp.listed")
    database.executemany("INSERT INTO temp.listed VALUES (?, ?)", enumerate(r[0] for r in rows))
    return list(starmap(Machine, rows))


def _queries(contents: Contents) -> Iterator[_Query]:
    for table in TABLES:
        yield from _rows_of(table, contents)
    origins = ", ".join(map(_bounded, ("until", "total", "input", "cache_read", "output")))
    wanted = "1" if contents.other_machines else "key IN (SELECT key FROM requests)"
    yield _Query(
        f"SELECT {_cut('key')}, {_cut('parent')}, {origins} FROM fork_origins WHERE {wanted}",
        records.OriginRecord,
    )
    names = ("title", "project", "main_project", "branch") if contents.names else ()
    for start, table_name, source in (
        ("0, :revision", "sessions", "sessions"),
        ("position, revision", "imported_sessions", f"imported_sessions {_LISTED}"),
    ):
        columns = ", ".join(map(_cut, (f"{table_name}.id", "parent", *names)))
        yield _Query(f"SELECT {start}, {columns} FROM {source}", records.SessionRecord)
    if contents.names:
        # A session can have several logs, and has one record.
        yield _Query(
            f"SELECT 0, :revision, {_cut('session')}, group_concat(hex(work))"
            " FROM git_work GROUP BY session",
            _git_record,
        )
        yield _Query(
            f"SELECT position, revision, session, hex(work) FROM imported_git_work {_LISTED}",
            _git_record,
        )


def _rows_of(table: Table, contents: Contents) -> Iterator[_Query]:
    columns = [one for one in table.columns if contents.names or one != "branch"]
    figures = ", ".join(map(_bounded, columns))
    # A row that has not changed since the machine got its id has revision 0.
    revision = "ifnull(revision, :revision)"
    own_revision = (
        f"SELECT {revision} FROM revisions WHERE kind = '{table.name}' AND key = this.key"
    )
    yield _Query(
        f"SELECT 0, ifnull(({own_revision}), 0), {_cut('key')}, {figures}"
        f" FROM {table.name} AS this",
        table.record,
    )
    yield _Query(
        f"SELECT position, revision, key, {figures} FROM {table.imported} {_LISTED}"
        " WHERE NOT removed",
        table.record,
    )
    yield _Query(
        f"SELECT 0, {revision}, {_cut('key')}, kind FROM revisions WHERE kind = '{table.name}'"
        f" AND key NOT IN (SELECT key FROM {table.name})"
        f" UNION ALL SELECT position, revision, key, '{table.name}'"
        f" FROM {table.imported} {_LISTED} WHERE removed",
        records.RemovalRecord,
    )


def _bounded(column: str) -> str:
    """Keeps a value within what an import accepts, since a broken log can have any."""
    if column in (*_TEXTS, "total"):
        return _cut(column)
    most = records.LATEST_TIME if column in ("at", "until") else records.MOST_TOKENS
    return f"max({-1 if column == 'count' else 0}, min({most}, {column}))"


def _cut(column: str) -> str:
    return f"substr(ifnull({column}, ''), 1, {records.LONGEST_TEXT})"


def _git_record(machine: int, revision: int, session: str, stored: str) -> records.GitRecord:
    works = [msgspec.msgpack.decode(bytes.fromhex(one), type=GitWork) for one in stored.split(",")]
    steps = [step for work in works for step in git_steps.steps_of(work)]
    while len(msgspec.json.encode(steps)) > export_file.LONGEST_LINE // 2:
        steps = sorted(steps, key=lambda step: step.at)[len(steps) // 2 :]
    until = min(max(0, *(work.until for work in works)), records.LATEST_TIME)
    return records.GitRecord(machine, revision, session, until, steps)
