"""Keeps a file of ours out of a repository, where an agent would commit it."""

import ast
import os
import re
import subprocess
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from agentgauge.model.errors import UserError
from agentgauge.sessions.scope import checkout_of
from agentgauge.setup.editing import edits
from agentgauge.system import programs, short_commands

_EXCLUDE = "info/exclude"
_ENTRY = re.compile(r"^# agentgauge's monitor task in (['\"].*)\n/.*\n", re.MULTILINE)


def is_tracked(file: Path) -> bool:
    """Tells whether git tracks the file, or any link on the way to it."""
    spellings = {file, Path(os.path.realpath(file))}
    spellings |= {file.parent} if file.parent.is_symlink() else set()
    return any(_is_listed(path) for path in spellings)


def is_committed(file: Path) -> bool:
    """Tells whether git has the file as it is now."""
    return _is_listed(file) and not _is_listed(file, "--modified")


def _is_listed(path: Path, *options: str) -> bool:
    checkout = checkout_of(path.parent)
    if checkout is None:
        return False
    name = path.relative_to(checkout.root).as_posix()
    if (git := programs.find("git")) is None:
        raise UserError(f"git cannot tell whether it tracks {path}: git is not on PATH")
    command = [git, "-c", "core.fsmonitor=false", "--literal-pathspecs", "ls-files", *options]
    command += ["--", name]
    # A hook that git started has variables that name another repository.
    plain = {key: value for key, value in os.environ.items() if not key.startswith("GIT_")}
    try:
        done = short_commands.run(command, 5, folder=str(checkout.root), environment=plain)
        done.check_returncode()
    except (OSError, subprocess.SubprocessError) as error:
        raise UserError(f"git cannot tell whether it tracks {path}: {error}") from None
    return bool(done.stdout)


def exclude_files(roots: Iterable[Path]) -> list[Path]:
    return [checkout.repository / _EXCLUDE for checkout in map(checkout_of, roots) if checkout]


def set_excluded(file: Path, excluded: bool) -> None:
    checkout = checkout_of(file.parent)
    if checkout is None:
        return
    name = file.relative_to(checkout.root).as_posix()
    # Worktrees share the list, so each entry says whose it is.
    comment = f"# agentgauge's monitor task in {str(checkout.root)!a}"
    entry = f"{comment}\n/" + re.sub(r"[\\*?\[]", r"\\\g<0>", name) + "\n"
    exclude = checkout.repository / _EXCLUDE

    def add(text: str) -> str:
        text = _ENTRY.sub(_unless_stale, text)
        separator = "\n" if text and not text.endswith("\n") else ""
        return text if entry in text else text + separator + entry

    def strip(text: str) -> str:
        return _ENTRY.sub(_unless_stale, text.replace(entry, ""))

    if excluded:
        edits.add_to(exclude, add, strip)
    else:
        edits.remove_from(exclude, strip)


def _unless_stale(entry: re.Match[str]) -> str:
    """Drops an entry whose folder was renamed or removed, as it would hide the user's own file."""
    with suppress(ValueError, SyntaxError):
        if not os.path.isdir(ast.literal_eval(entry[1])):
            return ""
    return entry[0]
