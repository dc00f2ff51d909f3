"""Asks git about files, without writing to a repository or running a program that it names.

No command here looks at the working files, since git would run the repository's filters on them.
"""

import os
import re
import subprocess
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from agentgauge.model.errors import UserError
from agentgauge.sessions.scope import Checkout
from agentgauge.system import programs, short_commands, small_files
from agentgauge.system.files import Stamp

_OPTIONS = ("--no-pager", "--no-optional-locks", "-c", "core.fsmonitor=false")
_LOG = (
    "--literal-pathspecs",
    "-c",
    "log.follow=false",
    "log",
    "--format=%H %at %ct",
    "--raw",
    "-z",
)
_LOG_OPTIONS = ("--root", "--no-abbrev", "--no-renames", "--no-color", "--encoding=UTF-8")
NO_PROGRAMS = ("--no-show-signature", "--no-ext-diff", "--no-textconv")
# A partial clone would otherwise fetch a missing object, with whatever program its settings name.
_OFFLINE = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "", "GIT_TERMINAL_PROMPT": "0"}
_BLOB = re.compile(rb"([0-9a-f]{40,64}) blob (\d+)")
_TIMEOUT_SECONDS = 20
_NAMES_AT_ONCE = 100


class Commit(NamedTuple):
    """Holds one commit's change to one file."""

    # A rebase keeps the first of these times, and renews the second.
    authored_at: float
    committed_at: float
    # This is the id of the file's content before it, or None if there was no such file.
    before: str | None


def head_mark(checkout: Checkout) -> object:
    """Returns a value that changes with each commit or checkout, without starting git."""
    own = checkout.root / ".git"
    if pointer := os.fsdecode(small_files.read(str(own))):
        own = checkout.root / pointer.removeprefix("gitdir:").strip()
    head = os.fsdecode(small_files.read(str(own / "HEAD")))
    shared = [head.removeprefix("ref:").strip(), "packed-refs", "reftable/tables.list"]
    files = [checkout.repository / name for name in shared] + [own / "reftable/tables.list"]
    return head, small_files.read(str(files[0])), *map(Stamp.of, files[1:])


def committed_ids(root: Path, names: Sequence[str]) -> dict[str, str | None]:
    """Returns the id of each file's content in the last commit."""
    sizes = _look_up(root, [f"HEAD:{name}" for name in names])
    return {name: found[0] if found else None for name, found in zip(names, sizes, strict=True)}


def contents(root: Path, ids: Collection[str], limit: int) -> dict[str, bytes]:
    """Returns the contents that the repository has, unless they are longer than `limit`."""
    wanted = [found for found in _look_up(root, list(ids)) if found and found[1] <= limit]
    given = "".join(f"{one}\n" for one, _ in wanted)
    output = run_git(root, "cat-file", "--batch", given=given) if wanted else b""
    texts, end = {}, -1
    for one, size in wanted:
        start = output.index(b"\n", end + 1) + 1
        texts[one] = output[start : (end := start + size)]
    return texts


def ignored(root: Path, names: Sequence[str]) -> set[str]:
    # The prefix keeps a name that starts with a colon from being read as a pattern.
    given = "".join(f"./{name}\0" for name in names)
    output = run_git(root, "check-ignore", "--no-index", "--stdin", "-z", given=given, also_fine=1)
    return {name.removeprefix("./") for name in os.fsdecode(output).split("\0")}


def commits_since(
    checkout: Checkout, names: Sequence[str], since: float
) -> dict[str, list[Commit]]:
    """Returns the commits that changed each file, the newest first."""
    found: dict[str, list[Commit]] = {name: [] for name in names}
    if not run_git(checkout.root, "rev-parse", "--quiet", "--verify", "HEAD", also_fine=1):
        return found
    options = (*_LOG, *_LOG_OPTIONS, *NO_PROGRAMS, f"--max-age={int(since)}", "HEAD", "--")
    for start in range(0, len(names), _NAMES_AT_ONCE):
        output = run_git(checkout.root, *options, *names[start : start + _NAMES_AT_ONCE])
        for name, commit in _changes(output, checkout):
            if name in found:
                found[name].append(commit)
    return found


def _changes(output: bytes, checkout: Checkout) -> Iterator[tuple[str, Commit]]:
    fields = iter(os.fsdecode(output).split("\0"))
    times = [0.0, 0.0]
    for field in fields:
        words = field.split()
        if words and words[0].startswith(":"):
            before = words[2] if words[2].strip("0") else None
            yield next(fields), Commit(times[0], times[1], before)
        elif len(words) == 3:
            written = Stamp.of(checkout.repository / "objects" / words[0][:2] / words[0][2:])
            times = [_refined(int(word), written) for word in words[1:]]


def _refined(second: int, written: Stamp | None) -> float:
    """git dates a commit to the second, and its file often tells when in that second it was."""
    return written.modified if written and 0 <= written.modified - second < 2 else second


def _look_up(root: Path, objects: Sequence[str]) -> list[tuple[str, int] | None]:
    """Returns the id and size of each object that is a file's content."""
    given = "".join(f"{one}\n" for one in objects)
    lines = run_git(root, "cat-file", "--batch-check", given=given).splitlines() if objects else []
    matches = map(_BLOB.fullmatch, lines)
    return [(match[1].decode(), int(match[2])) if match else None for match in matches]


def run_git(
    root: Path,
    *arguments: str,
    given: str = "",
    also_fine: int = 0,
    seconds: float = _TIMEOUT_SECONDS,
) -> bytes:
    # An editor that git started has variables that name another repository.
    plain = {key: value for key, value in os.environ.items() if not key.startswith("GIT_")}
    try:
        command = [programs.to_start("git"), "-C", str(root), *_OPTIONS, *arguments]
        done = short_commands.run(
            command, seconds, os.fsencode(given), environment=plain | _OFFLINE
        )
    except (OSError, subprocess.SubprocessError) as error:
        raise UserError(f"git cannot read {root}: {error}") from None
    if done.returncode not in (0, also_fine):
        cause = done.stderr.decode("utf-8", "replace").strip().partition("\n")[0]
        raise UserError(f"git cannot read {root}: {cause.removeprefix('fatal: ')}")
    return done.stdout
