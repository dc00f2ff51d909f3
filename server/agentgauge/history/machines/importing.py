"""Adds exports to the history: all of them or, if one is bad, none."""

import sqlite3
from collections.abc import Iterable, Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec.structs import astuple

from agentgauge.history.database import count_requests
from agentgauge.history.machines import export_file, git_steps, identity, precedence
from agentgauge.history.machines.records import (
    GitRecord,
    Machine,
    OriginRecord,
    Record,
    RemovalRecord,
    RequestRecord,
    SessionRecord,
    UnloggedRecord,
)
from agentgauge.history.machines.tables import REQUESTS, TABLES, UNLOGGED, Table
from agentgauge.system.sqlite import transaction

_ADD_MACHINE = """
    INSERT INTO machines VALUES (?, ?, ?, NULL) ON CONFLICT (id) DO UPDATE
    SET name = excluded.name, revision = excluded.revision
    WHERE (excluded.revision, excluded.name) > (revision, name)
"""
_TABLES: dict[object, Table] = {key: one for one in TABLES for key in (one.name, one.record)}
_ADD_ORIGIN = "INSERT OR IGNORE INTO fork_origins VALUES (?, ?, ?, ?, ?, ?, ?, 0, 0)"


class Imported(NamedTuple):
    path: Path
    # This is the id of the machine that wrote the file.
    machine: str
    # The history counts this many more requests than before. Corrections can make it negative.
    added: int
    # This many of the file's requests and removals were new to the history, or newer than its own.
    changed: int


def import_checked(database: sqlite3.Connection, files: Sequence[Path]) -> list[Imported]:
    """Takes files that `export_file.check` has passed. If one has changed since, it rolls back."""
    results = []
    # Each row's triggers would otherwise write a journal to a temporary file.
    database.execute("PRAGMA temp_store = MEMORY")
    with transaction(database):
        own = identity.own_id(database)
        before = count_requests(database)
        for path in files:
            header, records = export_file.read(path)
            database.executemany(_ADD_MACHINE, map(_machine_row, header.machines))
            changed = _add(database, records, [one.id for one in header.machines], own)
            precedence.decide(database, own)
            after = count_requests(database)
            results.append(Imported(path, header.machines[0].id, after - before, changed))
            before = after
    database.execute("PRAGMA temp_store = DEFAULT")
    return results


def _machine_row(machine: Machine) -> tuple[object, ...]:
    # Revision 0 marks a machine that has never exported, which one in a file has.
    return machine.id, machine.name, max(1, machine.revision)


def _add(database: sqlite3.Connection, records: Iterable[Record], ids: list[str], own: str) -> int:
    models: set[str] = set()

    def row(record: Record) -> tuple[object, ...]:
        if isinstance(record, RequestRecord | UnloggedRecord):
            models.add(record.model)
        elif isinstance(record, OriginRecord):
            return astuple(record)
        elif isinstance(record, RemovalRecord):
            return ids[record.machine], record.revision, record.key
        elif isinstance(record, GitRecord):
            work = msgspec.msgpack.encode(git_steps.work_of(record.until, record.steps))
            return ids[record.machine], record.revision, record.session, work
        return ids[record.machine], *astuple(record)[1:]

    def is_needed(record: Record) -> bool:
        if (
            isinstance(record, OriginRecord | SessionRecord | GitRecord)
            or ids[record.machine] != own
        ):
            return True
        query = f"SELECT {precedence.is_known_here(_TABLES[_kind_of(record)], '?1')}"
        return not database.execute(query, [record.key]).fetchone()[0]

    statements: dict[object, str] = {
        RequestRecord: _add_row(REQUESTS),
        UnloggedRecord: _add_row(UNLOGGED),
        REQUESTS.name: _add_row(REQUESTS, is_removal=True),
        UNLOGGED.name: _add_row(UNLOGGED, is_removal=True),
        OriginRecord: _ADD_ORIGIN,
        SessionRecord: _add_session(),
        GitRecord: _upsert("imported_git_work", "session", ("work",), ("?4",)),
    }
    changed = 0
    for kind, group in groupby(filter(is_needed, records), _kind_of):
        written = database.executemany(statements[kind], map(row, group)).rowcount
        changed += written if kind in (RequestRecord, REQUESTS.name) else 0
    database.executemany("INSERT OR IGNORE INTO prices VALUES (?, '', '')", zip(models))
    return changed


def _kind_of(record: Record) -> object:
    return record.of if isinstance(record, RemovalRecord) else type(record)


def _add_row(table: Table, is_removal: bool = False) -> str:
    values = ["0" if is_removal else f"?{n + 4}" for n in range(len(table.columns))]
    return _upsert(
        table.imported,
        "key",
        ("removed", *table.columns),
        (str(int(is_removal)), *values),
    )


def _add_session() -> str:
    """An export without names never erases those that another export gave."""
    columns = SessionRecord.__struct_fields__[3:]
    values = [f"?{n + 4}" for n in range(len(columns))]
    has_names = "{row}.title || {row}.project || {row}.branch != '', "
    return _upsert("imported_sessions", "id", columns, values, first_by=has_names)


def _upsert(
    table: str,
    key: str,
    columns: Sequence[str],
    values: Sequence[str],
    first_by: str = "",
) -> str:
    """Returns SQL that keeps the row with the higher revision.

    Its first values are the machine, the revision and the key. At the same revision the content
    decides, so that the order of imports never does.
    """
    changing = ("revision", *columns)
    rank = first_by + ", ".join(f"{{row}}.{name}" for name in changing)
    return (
        f"INSERT INTO {table} (machine, revision, {key}, {', '.join(columns)})"
        f" VALUES (?1, ?2, ?3, {', '.join(values)})"
        f" ON CONFLICT ({key}, machine) DO UPDATE"
        f" SET {', '.join(f'{name} = excluded.{name}' for name in changing)}"
        f" WHERE ({rank.format(row='excluded')}) > ({rank.format(row=table)})"
    )
