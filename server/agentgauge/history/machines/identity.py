"""Gives this machine its id, and every machine the name under which reports show it."""

import hashlib
import os
import sqlite3
import time
from collections import Counter

from agentgauge.config.settings import Settings
from agentgauge.history.machines import precedence, stored_id, tables
from agentgauge.history.machines.records import LONGEST_MACHINE_NAME, cleaned
from agentgauge.system import host, paths
from agentgauge.system.sqlite import transaction


def own_id(database: sqlite3.Connection, renew: bool = False) -> str:
    """Makes an id at the first call, and another if the history has been copied or moved."""
    query, place = "SELECT id FROM machines WHERE place = ?", _place()
    if not renew and (row := database.execute(query, [place]).fetchone()):
        return str(row[0])
    with transaction(database):
        # Another process may have made one while this one waited for the transaction.
        if not renew and (row := database.execute(query, [place]).fetchone()):
            return str(row[0])
        # An id begins with its time, so the original comes before a copy wherever ids are compared.
        made = f"{time.time_ns() // 10**6:012x}{os.urandom(4).hex()}"
        database.execute("UPDATE machines SET place = NULL")
        database.execute("INSERT INTO machines VALUES (?, ?, 0, ?)", (made, made, place))
        # A file that was exported under the former id is now another machine's.
        database.execute("DELETE FROM folder_files WHERE revision IS NOT NULL")
        tables.watch(database)
        for table in tables.TABLES:
            database.execute(
                f"INSERT OR IGNORE INTO undecided SELECT ?, key FROM {table.imported}", [table.name]
            )
        precedence.decide(database, made)
    return made


def own_name(settings: Settings) -> str:
    return cleaned(settings.history.machine or host.name())[:LONGEST_MACHINE_NAME] or "unnamed"


def short_id(machine: str) -> str:
    """Takes the end, which is random."""
    return machine[-8:]


def labels(database: sqlite3.Connection, settings: Settings) -> dict[str, str]:
    """Maps each id to a name that no other machine has. The id "" stands for this machine."""
    names = dict(database.execute("SELECT id, name FROM machines WHERE revision > 0"))
    own = stored_id(database)
    names[own] = own_name(settings)
    uses = Counter(names.values())
    found = {
        key: f"{name} ({short_id(key)})" if uses[name] > 1 else name for key, name in names.items()
    }
    return found | {"": found[own]}


def machines_with(database: sqlite3.Connection, settings: Settings, session: str) -> list[str]:
    """Names the other machines that have exported a session."""
    rows = database.execute(
        "SELECT machines.id FROM imported_sessions JOIN machines ON machines.id = machine"
        " WHERE imported_sessions.id = ? AND place IS NULL",
        [session],
    )
    names = labels(database, settings)
    return sorted(names[machine] for (machine,) in rows)


def _place() -> str:
    """Leaves out the hostname, so that a renamed machine stays the same one."""
    folder = os.fsencode(os.path.normcase(os.path.realpath(paths.home())))
    return hashlib.sha256(host.system_id().encode() + b"\0" + folder).hexdigest()
