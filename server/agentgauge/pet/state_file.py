"""Reads and writes pet.json, which any number of windows share.

It takes no lock, because a window that was suspended while it held one would stop all the others.
"""

import os
from contextlib import suppress
from pathlib import Path

import msgspec

from agentgauge.model.errors import UnavailableError
from agentgauge.pet.energy import NEW, PetState
from agentgauge.system import atomic_files, paths, plain_paths, small_files

_SIZE_LIMIT = 2**20


class _OvertakenError(Exception):
    """Another window has saved, or is about to."""


def path() -> Path:
    return paths.home() / "pet.json"


def read() -> PetState:
    """Returns a new pet if there is no file. Raises UnavailableError if the file is not usable."""
    name = paths.shown(path())
    try:
        with open(path(), "rb", opener=small_files.opener) as file:
            data = file.read(_SIZE_LIMIT)
        return msgspec.json.decode(data, type=PetState)
    except FileNotFoundError:
        return NEW
    except OSError as error:
        cause = error.strerror or "it is not a file"
        raise UnavailableError(f"The pet is paused, as {name} cannot be read: {cause}.") from None
    except (ValueError, RecursionError):
        version = small_files.parse_object(data).get("version")
    if isinstance(version, int) and version > NEW.version:
        raise UnavailableError(
            f"The pet is paused, as a newer agentgauge wrote {name}", fix="Update this one."
        )
    raise UnavailableError(
        f"The pet is paused, as {name} is damaged",
        fix="Repair it, or move it away to start a new pet.",
    )


def replace(old: PetState, new: PetState) -> bool:
    """Saves `new` if the file still holds `old`, and tells whether it did."""

    def rename(temporary: str, target: Path) -> None:
        # A writer that is stopped after the check below cannot undo our work when it goes on,
        # since its file is gone. This also tidies up after one that was killed.
        for other in atomic_files.temporary_files_of(target):
            if other.name != os.path.basename(temporary):
                with suppress(OSError):
                    other.unlink()
        if read() != old:
            raise _OvertakenError
        os.replace(temporary, target)

    try:
        plain_paths.make_folder()
        atomic_files.replace(
            Path(os.path.realpath(path())), msgspec.json.encode(new), rename=rename
        )
    except (_OvertakenError, FileNotFoundError):
        return False
    except OSError as error:
        name = paths.shown(path())
        raise UnavailableError(f"The pet cannot be saved in {name}: {error.strerror}.") from None
    return True
