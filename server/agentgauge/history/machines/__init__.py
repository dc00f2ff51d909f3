"""Joins the histories of several machines.

The tables `requests` and `unlogged` hold only what this machine's logs showed. What other machines
say is kept beside them, with a row for each machine and key. Three rules make the result
independent of the order of imports:

- Only a machine itself changes or removes its rows, and gives each change a higher revision.
- An import keeps the highest revision of each row. A row that a file lacks stays as it is.
- Of the rows that stand for one request, `precedence.py` picks one by their content alone.

The user can also drop all rows of a machine at once, which is as if it had never been imported.
"""

import sqlite3

from agentgauge.config.settings import Settings

# The indexer calls the functions below. They load nothing more unless the feature is in use.


def stored_id(database: sqlite3.Connection) -> str:
    """Returns this machine's id, or "" before its first export or import."""
    row = database.execute("SELECT id FROM machines WHERE place IS NOT NULL").fetchone()
    return row[0] if row else ""


def decide_precedence(database: sqlite3.Connection) -> None:
    """Must end each transaction that changes `requests` or `unlogged`."""
    if own := stored_id(database):
        from agentgauge.history.machines import precedence

        precedence.decide(database, own)


def has_work(database: sqlite3.Connection, settings: Settings) -> bool:
    if not settings.history.folder:
        return False
    from agentgauge.history.machines import folder

    return folder.has_work(database, settings)


def exchange(
    database: sqlite3.Connection, settings: Settings, in_background: bool = False
) -> list[str]:
    if not settings.history.folder:
        return []
    from agentgauge.history.machines import folder

    return folder.exchange(database, settings, in_background)


def latest_revisions(database: sqlite3.Connection) -> list[tuple[str, int]]:
    """Returns a value that changes when a newer export is imported."""
    return database.execute("SELECT id, revision FROM machines WHERE place IS NULL").fetchall()
