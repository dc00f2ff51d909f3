"""Changes a file that is not ours: backed up first, replaced in one step, and undone exactly."""

import difflib
import hashlib
import os
import stat
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import Struct

from agentgauge.config import paths, places, storage
from agentgauge.model.errors import UserError

SIZE_LIMIT = 8 * 2**20
_KEPT_BACKUPS = 10

# Takes a file's text and gives the new one. Raises ValueError on text that it cannot parse.
Splice = Callable[[str], str]


class Change(NamedTuple):
    """None stands for a file that does not exist."""

    path: Path
    before: str | None
    after: str | None

    @property
    def is_real(self) -> bool:
        return self.before != self.after

    def diff(self) -> Iterator[str]:
        sides = [(text or "").splitlines() for text in (self.before, self.after)]
        names = [
            os.devnull if text is None else str(self.path) for text in (self.before, self.after)
        ]
        return difflib.unified_diff(sides[0], sides[1], names[0], names[1], lineterm="")


class Receipt(Struct, kw_only=True):
    """Taking our part out cannot tell an empty list that we made from one that was there.

    So if what is left is what it would have been straight after we came, the original goes back.
    """

    version: int = 1
    original: str | None
    residue: str
    made_folder: bool


def read(path: Path) -> str | None:
    with explained(path):
        try:
            status = path.stat()
        except FileNotFoundError:
            return None
        if not stat.S_ISREG(status.st_mode):
            raise ValueError("it is not a file")
        if status.st_size > SIZE_LIMIT:
            raise ValueError("it is over the limit of 8 MiB")
        return path.read_bytes().decode()


def put_in(path: Path, add: Splice, strip: Splice, dry_run: bool = False) -> Change:
    with explained(path), _lock(path, dry_run):
        before = read(path)
        change = Change(path, before, add(before or ""))
        if change.is_real and not dry_run:
            _check_writable(path)
            if strip(before or "") == (before or ""):
                residue = _digest(strip(change.after or ""))
                receipt = Receipt(
                    original=before, residue=residue, made_folder=not path.parent.exists()
                )
                storage.replace(_backups(path) / "receipt.json", msgspec.json.encode(receipt))
            _write(change)
        return change


def take_out(path: Path, strip: Splice, dry_run: bool = False) -> Change:
    with explained(path), _lock(path, dry_run):
        before = read(path)
        after = None if before is None else strip(before)
        if after is None or after == before:
            return Change(path, before, before)
        receipt = _receipt(path)
        untouched = receipt is not None and receipt.residue == _digest(after)
        change = Change(path, before, receipt.original if receipt and untouched else after)
        if not dry_run:
            _check_writable(path)
            _write(change)
            if change.after is None and receipt and receipt.made_folder:
                with suppress(OSError):
                    path.parent.rmdir()
        return change


def delete(path: Path, dry_run: bool = False) -> Change:
    """For a file that is wholly ours."""
    change = take_out(path, lambda _: "", dry_run)
    if not dry_run:
        # With no receipt, as for a file that came with someone's dotfiles, it is only emptied.
        with explained(path):
            path.unlink(missing_ok=True)
    return change._replace(after=None)


def is_all_ours(path: Path, add: Splice, strip: Splice) -> bool:
    """Whether we made the file, and nobody has added to it."""
    if _receipt(path) is None:
        # In a folder that was renamed, only its text can tell.
        return read(path) == add("")
    change = take_out(path, strip, dry_run=True)
    return change.is_real and change.after is None


@contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError:
        raise UserError(f"{path} was left as it is: it is not saved as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path} was left as it is: {error}.") from None
    except OSError as error:
        where = f" ({error.filename})" if error.filename not in (None, str(path)) else ""
        raise UserError(f"{path} was left as it is: {error.strerror}{where}.") from None


def _lock(path: Path, dry_run: bool) -> AbstractContextManager[None]:
    return nullcontext() if dry_run else storage.lock(os.path.realpath(path))


def _check_writable(path: Path) -> None:
    """A rename would get around the file's own protection."""
    if path.exists() and not (path.stat().st_mode & 0o222 and os.access(path, os.W_OK)):
        raise ValueError("it is read-only")


def _write(change: Change) -> None:
    real = Path(os.path.realpath(change.path))
    if change.before is not None:
        _back_up(change.path, change.before)
    # The program that owns the file takes no lock of ours.
    if read(change.path) != change.before:
        raise ValueError("another program is writing to it; try again")
    if change.after is None:
        real.unlink()
    else:
        real.parent.mkdir(parents=True, exist_ok=True)
        storage.remove_drafts(real)
        storage.replace(real, change.after.encode(), new_mode=0o644)


def _back_up(path: Path, text: str) -> None:
    folder = _backups(path)
    when = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
    storage.replace(folder / f"{when}-{_digest(text)[:8]}.bak", text.encode())
    # The oldest is from before we first came.
    for old in sorted(folder.glob("*.bak"))[1:-_KEPT_BACKUPS]:
        old.unlink()


def _backups(path: Path) -> Path:
    return Path(places.make_folder("backups", places.file_name(os.path.realpath(path))))


def _receipt(path: Path) -> Receipt | None:
    name = places.file_name(os.path.realpath(path))
    return storage.load(paths.home() / "backups" / name / "receipt.json", Receipt)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
