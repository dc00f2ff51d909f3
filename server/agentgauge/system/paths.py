"""Locates our own files: the home folder, the settings and the bundled data."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath, PureWindowsPath

from agentgauge.model.path_spellings import is_of_windows
from agentgauge.system import plain_paths

_PACKAGE = Path(__file__).parent.parent


def home() -> Path:
    return Path(plain_paths.home())


@contextmanager
def moved_home(folder: str) -> Iterator[None]:
    """Uses another folder as our home until the block ends."""
    before = plain_paths.home()
    os.environ[plain_paths.VARIABLE] = folder
    try:
        yield
    finally:
        os.environ[plain_paths.VARIABLE] = before


def shown(path: Path) -> str:
    """Formats a path as users write it, with `~` for their home folder."""
    user = Path.home()
    return str("~" / path.relative_to(user)) if path.is_relative_to(user) else str(path)


def shown_from_log(start: str, *names: str) -> str:
    """Is like `shown`, but a path of WSL keeps its separators on Windows, and the reverse."""
    path = (PureWindowsPath if is_of_windows(start) else PurePosixPath)(start, *names)
    return shown(Path(path)) if is_of_windows(start) == (os.name == "nt") else str(path)


def search_index() -> Path:
    return home() / "search.db"


def supervisor_database() -> Path:
    return home() / "supervisor.db"


def settings_file() -> Path:
    return home() / plain_paths.SETTINGS


def bundled(folder: str) -> Path:
    """Finds a data folder: inside the package in a wheel, at the repository's top in a checkout."""
    packaged = _PACKAGE / folder
    return packaged if packaged.is_dir() else _PACKAGE.parent.parent / folder
