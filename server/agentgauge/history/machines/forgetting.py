"""Takes all that was imported of one machine out of the history."""

import sqlite3
from contextlib import suppress
from pathlib import Path

from agentgauge.config.settings import Settings
from agentgauge.history.database import count_requests
from agentgauge.history.machines import export_file, folder, identity, precedence, stored_id
from agentgauge.history.machines.tables import REQUESTS, TABLES
from agentgauge.model.errors import UserError
from agentgauge.system import paths
from agentgauge.system.sqlite import transaction


def machine_named(database: sqlite3.Connection, settings: Settings, name: str) -> str:
    """Takes the name that reports show or the short id, and returns another machine's id."""
    labels, own = identity.labels(database, settings), ("", stored_id(database))
    others = {key: label for key, label in labels.items() if key not in own}
    found = [key for key, label in others.items() if name in (label, identity.short_id(key))]
    if len(found) == 1:
        return found[0]
    raise UserError(
        f"{name} is this machine" if name == labels[""] else f"No machine is named {name}",
        fix=f"These have been imported: {', '.join(sorted(others.values()))}."
        if others
        else "None has been imported.",
    )


def check_folder(settings: Settings, machine: str) -> None:
    """Raises UserError if the folder of exports would bring the machine back."""
    if (path := settings.history.folder_path) is None:
        return
    files: list[Path] = []
    with suppress(UserError):
        files = list(folder.files_in(path))
    if found := [paths.shown(file) for file in files if machine in _machines_in(file)]:
        raise UserError(
            f"That machine would be imported again from {', '.join(found)}",
            fix="First take its exports out of that folder. Nothing was changed.",
        )


def _machines_in(file: Path) -> list[str]:
    try:
        return [one.id for one in export_file.read(file)[0].machines]
    except export_file.RefusedFileError:
        return []


def requests_of(database: sqlite3.Connection, machine: str) -> int:
    query = f"SELECT count(*) FROM {REQUESTS.imported} WHERE machine = ? AND NOT removed"
    return int(database.execute(query, [machine]).fetchone()[0])


def forget(database: sqlite3.Connection, machine: str) -> int:
    """Returns how many fewer requests count. One that another machine has too still does."""
    # Each row's triggers would otherwise write a journal to a temporary file.
    database.execute("PRAGMA temp_store = MEMORY")
    with transaction(database):
        own, before = identity.own_id(database), count_requests(database)
        for table in (*(one.imported for one in TABLES), "imported_sessions", "imported_git_work"):
            database.execute(f"DELETE FROM {table} WHERE machine = ?", [machine])
        database.execute("DELETE FROM machines WHERE id = ?", [machine])
        database.execute(
            "DELETE FROM fork_origins WHERE key NOT IN (SELECT key FROM requests)"
            " AND key NOT IN (SELECT key FROM imported_requests)"
        )
        # A file that is put back into the folder unchanged must be read again.
        database.execute("DELETE FROM folder_files WHERE revision IS NULL")
        precedence.decide(database, own)
        fewer = before - count_requests(database)
    database.execute("PRAGMA temp_store = DEFAULT")
    return fewer
