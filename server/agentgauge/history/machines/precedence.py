"""Decides which row counts where several machines have one request, and overrules the others.

It runs in the transaction that changed the rows, so no reader ever sees a request twice.
"""

import sqlite3

from agentgauge.history.machines.tables import REQUESTS, TABLES, Table
from agentgauge.history.requests import running_total_in

# SQLite holds a statement's keys in memory.
_KEYS_AT_ONCE = 10_000


def decide(database: sqlite3.Connection, own_id: str) -> None:
    """Looks at the keys that the triggers have listed in `undecided`."""
    _check_forks(database)
    _add_former_keys(database)
    query = "SELECT max(key) FROM (SELECT key FROM undecided WHERE kind = ? ORDER BY key LIMIT ?)"
    for table in TABLES:
        while (
            last := database.execute(query, (table.name, _KEYS_AT_ONCE)).fetchone()[0]
        ) is not None:
            _decide_up_to(database, table, {"own": own_id, "last": last})


def _decide_up_to(database: sqlite3.Connection, table: Table, values: dict[str, str]) -> None:
    batch = f"FROM undecided WHERE kind = '{table.name}' AND key <= :last"
    database.execute(
        f"DELETE FROM {table.imported} AS this WHERE key IN (SELECT key {batch})"
        f" AND machine = :own AND {is_known_here(table, 'this.key')}",
        values,
    )
    for name, machine, removed in (
        (table.name, ":own", "0"),
        (table.imported, "this.machine", "this.removed"),
    ):
        database.execute(
            f"UPDATE {name} AS this SET overruled = NOT overruled WHERE key IN (SELECT key {batch})"
            f" AND overruled != ({removed} OR {_is_overruled(table, machine)})",
            values,
        )
    database.execute(f"DELETE {batch}", values)


def is_known_here(table: Table, key: str) -> str:
    """Returns SQL that tells whether this machine has the key or has removed it.

    Its own exports then have nothing to add. They do for a history that was restored from a backup.
    """
    return (
        f"(EXISTS (SELECT 1 FROM {table.name} WHERE key = {key})"
        f" OR EXISTS (SELECT 1 FROM revisions WHERE kind = '{table.name}' AND key = {key}))"
    )


def _is_overruled(table: Table, machine: str) -> str:
    """A tie goes to the lower id, which is that of the machine that joined first."""
    own_rank = f"({table.rank.format(row='this')}, {machine})"
    causes = []
    for name, rival_machine, stands in (
        (table.name, ":own", "1"),
        (table.imported, "rival.machine", "NOT rival.removed"),
    ):
        rivals = f"SELECT 1 FROM {name} AS rival WHERE {stands}"
        rank = f"({table.rank.format(row='rival')}, {rival_machine})"
        causes.append(f"{rivals} AND rival.key = this.key AND {rank} < {own_rank}")
        if table is REQUESTS:
            # Format 1's keys lack the part from `#`, and a row keeps one if its log has gone.
            causes.append(
                f"{rivals} AND instr(this.key, '#') = 0 AND {rival_machine} != {machine}"
                " AND rival.key > this.key || '#' AND rival.key < this.key || '$'"
                " AND (+rival.input, rival.cache_read, rival.cache_write)"
                " = (this.input, this.cache_read, this.cache_write)"
            )
    if table is REQUESTS:
        causes.append("SELECT 1 FROM fork_origins WHERE key = this.key AND is_repeat")
    return " OR ".join(f"EXISTS ({cause})" for cause in causes)


def _add_former_keys(database: sqlite3.Connection) -> None:
    database.execute(
        """
        INSERT OR IGNORE INTO undecided SELECT 'requests', former FROM (
            SELECT substr(key, 1, instr(key, '#') - 1) AS former FROM undecided
            WHERE kind = 'requests' AND instr(key, '#')
        ) WHERE EXISTS (SELECT 1 FROM requests WHERE key = former)
            OR EXISTS (SELECT 1 FROM imported_requests WHERE key = former)
        """
    )


def _check_forks(database: sqlite3.Connection) -> None:
    """Finds the requests that a fork repeats from a parent, whichever machine has each."""
    query = "SELECT DISTINCT parent, until FROM fork_origins WHERE is_checked = 0"
    originals = "SELECT key, input, cache_read, output FROM {} WHERE session = ?1 AND at <= ?2"
    for fork in database.execute(query).fetchall():
        rows = database.execute(
            f"{originals.format('requests')} UNION ALL {originals.format('imported_requests')}",
            fork,
        )
        known = {(running_total_in(key), *counts) for key, *counts in rows}
        candidates = database.execute(
            "SELECT key, total, input, cache_read, output FROM fork_origins"
            " WHERE parent = ? AND is_checked = 0 AND until = ?",
            fork,
        ).fetchall()
        for key, *counts in candidates:
            database.execute(
                "UPDATE fork_origins SET is_checked = 1, is_repeat = ? WHERE key = ?",
                (tuple(counts) in known, key),
            )
            database.execute("INSERT OR IGNORE INTO undecided VALUES ('requests', ?)", [key])
