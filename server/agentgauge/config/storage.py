"""Writes files so that a crash or a second writer never leaves half of one."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from agentgauge.config import places
from agentgauge.model.errors import UserError

T = TypeVar("T")
_LOCK_SECONDS = 4


def replace(path: Path, data: bytes, new_mode: int = 0o600, durable: bool = True) -> None:
    """Keeps the file's mode and owner. Give it a real path, or a link would be replaced."""
    descriptor, temporary = tempfile.mkstemp(dir=path.parent, prefix=".agentgauge-", suffix=".tmp")
    try:
        with open(descriptor, "wb") as file:
            file.write(data)
            if durable:
                file.flush()
                os.fsync(descriptor)
        if path.exists():
            shutil.copymode(path, temporary)
            with suppress(PermissionError, AttributeError):
                os.chown(temporary, path.stat().st_uid, path.stat().st_gid)
        else:
            os.chmod(temporary, new_mode)
        os.replace(temporary, path)
    finally:
        Path(temporary).unlink(missing_ok=True)


def load(path: Path, shape: type[T]) -> T | None:
    """One of our own small records. None if it is absent or damaged."""
    try:
        return msgspec.json.decode(path.read_bytes(), type=shape)
    except (OSError, ValueError):
        return None


@contextmanager
def lock(name: str, seconds: float = _LOCK_SECONDS) -> Iterator[None]:
    """Against our other processes. The system frees it if its holder is killed."""
    from filelock import FileLock, Timeout

    path = Path(places.make_folder("run", "locks"), places.file_name(name))
    try:
        with FileLock(path, timeout=seconds):
            yield
    except Timeout:
        raise UserError(f"Another agentgauge is changing {name}. Try again.") from None
