"""Describes the two tables whose rows are exchanged, and makes the triggers that watch them."""

import sqlite3
from typing import Literal, NamedTuple

from agentgauge.history.machines.records import RequestRecord, UnloggedRecord


class Table(NamedTuple):
    name: Literal["requests", "unlogged"]
    record: type[RequestRecord] | type[UnloggedRecord]
    # Of two rows with one key, that with the lower values of these expressions counts.
    rank: str

    @property
    def imported(self) -> str:
        return f"imported_{self.name}"

    @property
    def columns(self) -> tuple[str, ...]:
        """These follow the machine, the revision and the key in a record."""
        return self.record.__struct_fields__[3:]


REQUESTS = Table(
    "requests",
    RequestRecord,
    "-{row}.output, -{row}.credits, {row}.unfinished, -{row}.searches, {row}.model = '',"
    " {row}.copied",
)
UNLOGGED = Table("unlogged", UnloggedRecord, "-{row}.searches, -{row}.count, {row}.model = ''")
TABLES = (REQUESTS, UNLOGGED)


def watch(database: sqlite3.Connection) -> None:
    """Creates the triggers. A migration does not, since they would slow everyone's indexing."""
    for table in TABLES:
        for name in (table.name, table.imported):
            columns = ("key", *table.columns, *(("removed",) if name == table.imported else ()))
            differs = " OR ".join(f"old.{one} IS NOT new.{one}" for one in columns)
            for event, condition, rows in (
                ("insert", "1", ["new"]),
                ("update", differs, ["old", "new"]),
                ("delete", "1", ["old"]),
            ):
                body = "".join(_on_change(table, name, row) for row in rows)
                database.execute(
                    f"CREATE TRIGGER IF NOT EXISTS watch_{name}_{event} AFTER {event} ON {name}"
                    f" WHEN {condition} BEGIN {body} END"
                )


def _on_change(table: Table, name: str, row: str) -> str:
    body = f"INSERT INTO undecided VALUES ('{table.name}', {row}.key) ON CONFLICT DO NOTHING;"
    if name == table.name:
        body += (
            f" INSERT INTO revisions VALUES ('{table.name}', {row}.key, NULL)"
            " ON CONFLICT (kind, key) DO UPDATE SET revision = NULL;"
        )
    if table is REQUESTS:
        body += (
            " UPDATE fork_origins SET is_checked = 0"
            f" WHERE parent = {row}.session AND is_checked = 1 AND until >= {row}.at;"
        )
    return body
