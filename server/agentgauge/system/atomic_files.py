"""Writes files so that a crash or a second writer never leaves half of one."""

import glob
import os
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

TEMPORARY_FILES = ".*.agentgauge-*.tmp"
_RETRY_PAUSES = (0.01, 0.05, 0.2, 0.5)


def replace(
    path: Path,
    data: bytes | Iterable[bytes],
    new_mode: int = 0o600,
    durable: bool = True,
    rename: Callable[[str, Path], None] | None = None,
) -> None:
    """Writes a temporary file and renames it to `path`, keeping the old file's mode and owner.

    Resolve symlinks first, or the link itself is replaced. `rename` takes the place of
    `os.replace`, for a caller that must check something just before it.
    """
    # These are slow to import, and most commands write no file.
    import shutil
    import tempfile

    descriptor, temporary = tempfile.mkstemp(
        dir=path.parent, prefix=_temporary_prefix(path), suffix=".tmp"
    )
    try:
        with open(descriptor, "wb") as file:
            file.writelines([data] if isinstance(data, bytes) else data)
            if durable:
                file.flush()
                os.fsync(descriptor)
        if path.exists():
            shutil.copymode(path, temporary)
            if sys.platform != "win32":
                with suppress(PermissionError):
                    os.chown(temporary, path.stat().st_uid, path.stat().st_gid)
        else:
            os.chmod(temporary, new_mode)
        _rename_with_retries(rename or os.replace, temporary, path)
    finally:
        Path(temporary).unlink(missing_ok=True)


def temporary_files_of(path: Path) -> list[Path]:
    """Lists the temporary files of processes that are writing this file, or were killed then."""
    return list(path.parent.glob(f"{glob.escape(_temporary_prefix(path))}*.tmp"))


def _temporary_prefix(path: Path) -> str:
    return f".{path.name[:40]}.agentgauge-"


def _rename_with_retries(rename: Callable[[str, Path], None], source: str, target: Path) -> None:
    """Retries, because Windows refuses while another program has the target open."""
    for pause in _RETRY_PAUSES:
        with suppress(PermissionError):
            return rename(source, target)
        time.sleep(pause)
    return rename(source, target)
