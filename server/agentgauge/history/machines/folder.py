"""Imports the exports in the folder that config.toml names, and keeps this machine's current.

An unchanged file costs a `stat`. The code that reads and writes exports is loaded only when needed.
"""

import os
import sqlite3
import stat
import time
from pathlib import Path
from typing import NamedTuple

from agentgauge import __version__
from agentgauge.config.settings import Settings
from agentgauge.model.errors import UserError
from agentgauge.model.text import printable
from agentgauge.system import paths

# Systems and sync tools leave such files in any folder.
_IGNORED_STARTS = (".", "~", "desktop.ini", "thumbs.db", "icon\r")
_IGNORED_ENDINGS = (".tmp", ".part", ".partial", ".!sync")
# An export is written whole, so the next waits for a second for each this many requests.
_REQUESTS_PER_SECOND_OF_REST = 1000
# An editor window indexes after every turn, and each export is a file to sync.
_BACKGROUND_REST_SECONDS = 300


class _Seen(NamedTuple):
    stamp: str = ""
    problem: str | None = None
    # Only a file that was exported from here has these: its revision, and the settings used.
    revision: int | None = None
    options: str | None = None


def files_in(folder: Path) -> dict[Path, str]:
    """Returns the files that may be exports, each with a text that changes when it does."""
    try:
        names = sorted(os.listdir(folder))
    except FileNotFoundError:
        raise UserError(
            f"The folder of exports, {paths.shown(folder)}, does not exist",
            fix="Create or mount it, or correct history.folder in config.toml."
            " What was imported before still counts.",
        ) from None
    except OSError as error:
        raise UserError(
            f"Cannot read the folder of exports, {paths.shown(folder)}: {error.strerror}",
            fix="What was imported before still counts.",
        ) from None
    return {
        folder / name: stamp
        for name in names
        if not name.lower().startswith(_IGNORED_STARTS)
        and not name.lower().endswith(_IGNORED_ENDINGS)
        and (stamp := _stamp(folder / name))
    }


def has_work(database: sqlite3.Connection, settings: Settings) -> bool:
    """Tells whether `exchange` would read or write a file in the background."""
    if (folder := settings.history.folder_path) is None:
        return False
    try:
        files = files_in(folder)
    except UserError:
        return False
    seen = _seen(database, files)
    return any(seen[path].stamp != stamp for path, stamp in files.items()) or _is_export_due(
        database, settings, seen, in_background=True
    )


def exchange(database: sqlite3.Connection, settings: Settings, in_background: bool) -> list[str]:
    """Imports and exports what is due, and returns a warning for each file that cannot be used."""
    if (folder := settings.history.folder_path) is None:
        return []
    try:
        files = files_in(folder)
    except UserError as error:
        return [str(error)]
    seen = _seen(database, files)
    for path, stamp in files.items():
        if seen[path].stamp != stamp:
            seen[path] = _import(database, path, stamp)
    warnings = []
    if _is_export_due(database, settings, seen, in_background):
        try:
            seen.pop(_export(database, settings, folder), None)
        except UserError as error:
            warnings.append(str(error))
    return warnings + [one.problem for one in seen.values() if one.problem]


def problems(database: sqlite3.Connection, files: dict[Path, str]) -> list[str]:
    """Says why each bad file is refused, and imports nothing."""
    from agentgauge.history.machines import export_file

    found = []
    for path, seen in _seen(database, files).items():
        try:
            if seen.stamp != files[path]:
                export_file.check(path)
            elif seen.problem:
                found.append(seen.problem)
        except UserError as error:
            found.append(str(error))
    return found


def _stamp(path: Path) -> str | None:
    """Includes the release, since a later one may read a file that this one refuses."""
    try:
        status = path.stat()
    except OSError:
        return None
    # The inode is left out, because some synced and network folders give a new one at each mount.
    is_file = stat.S_ISREG(status.st_mode)
    return f"{status.st_mtime_ns} {status.st_size} {__version__}" if is_file else None


def _seen(database: sqlite3.Connection, files: dict[Path, str]) -> dict[Path, _Seen]:
    stored = {path: _Seen(*rest) for path, *rest in database.execute("SELECT * FROM folder_files")}
    return {path: stored.get(os.fsencode(path), _Seen()) for path in files}


def _remember(database: sqlite3.Connection, path: Path, seen: _Seen) -> None:
    database.execute("REPLACE INTO folder_files VALUES (?, ?, ?, ?, ?)", (os.fsencode(path), *seen))


def _import(database: sqlite3.Connection, path: Path, stamp: str) -> _Seen:
    from agentgauge.history.machines import export_file, importing

    seen = _Seen(stamp)
    try:
        export_file.check(path)
        importing.import_checked(database, [path])
    except export_file.RefusedFileError as error:
        seen = _Seen(stamp, printable(str(error)))
        if not error.is_lasting:
            return seen
    _remember(database, path, seen)
    return seen


def _is_export_due(
    database: sqlite3.Connection, settings: Settings, seen: dict[Path, _Seen], in_background: bool
) -> bool:
    if not settings.history.export:
        return False
    written = max((one for one in seen.values() if one.revision), default=None, key=_revision)
    if written is None or written.options != _options(settings):
        return True
    has_changed, requests = database.execute(
        "SELECT EXISTS (SELECT 1 FROM revisions WHERE revision IS NULL)"
        " OR EXISTS (SELECT 1 FROM revisions WHERE revision > ?),"
        " (SELECT ifnull(max(rowid), 0) FROM requests)",
        [written.revision],
    ).fetchone()
    rest = _BACKGROUND_REST_SECONDS if in_background else 0
    age = abs(time.time() - _revision(written) / 1000)
    return bool(has_changed and age >= max(rest, requests // _REQUESTS_PER_SECOND_OF_REST))


def _revision(seen: _Seen) -> int:
    return seen.revision or 0


def _options(settings: Settings) -> str:
    return f"{settings.history.export_names} {settings.history.machine}"


def _export(database: sqlite3.Connection, settings: Settings, folder: Path) -> Path:
    from agentgauge.history.machines import exporting

    # The other machines write their own files, so repeating them would only multiply the work.
    contents = exporting.Contents(settings.history.export_names, other_machines=False)
    path, machines, _ = exporting.export(database, settings, folder, contents)
    written = _Seen(_stamp(path) or "", None, machines[0].revision, _options(settings))
    _remember(database, path, written)
    return path
