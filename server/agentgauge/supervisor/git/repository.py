"""Runs git for the supervisor, never changing the user's checkout, index or current branch."""

import hashlib
import os
import re
import shutil
import subprocess
import tempfile
import time
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from agentgauge.model.errors import ConflictError, UserError
from agentgauge.sessions.scope import checkout_of
from agentgauge.system import programs, short_commands
from agentgauge.system.plain_paths import is_checkout

_SECONDS = 600
# Hooks are disabled, because a worker could have written them and we run outside its sandbox.
_OPTIONS = (
    f"core.hooksPath={os.devnull}",
    "core.fsmonitor=false",
    "core.quotePath=false",
    "commit.gpgSign=false",
    "merge.verifySignatures=false",
    "gc.auto=0",
    "maintenance.auto=false",
    "rerere.enabled=false",
)
# These variables, which are set inside a git hook, would point git at another repository.
_REDIRECTS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")
_FALLBACK_IDENTITY = ("-c", "user.name=agentgauge", "-c", "user.email=agentgauge@localhost")
_DIFF = ("diff", "--no-ext-diff", "--no-textconv", "--no-color", "--no-relative")
# Commands such as fetch and branch look at every worktree, and give up before they change anything
# if one is being added or removed just then. A lock would not help, since users add worktrees too.
_HALF_MADE_WORKTREE = re.compile(
    r"bad object worktrees/|failed to read .*worktrees/.*/commondir"
    r"|(Invalid path|could not create directory of) '.*\.git/worktrees"
)
_RETRY_PAUSES = (0.1, 0.4, 1.5)


class GitError(ConflictError):
    """A git command failed. The message includes the end of git's output."""


def environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in _REDIRECTS}


class Git:
    """Runs git commands in one folder of a repository."""

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)

    def __call__(self, *arguments: str | Path, text: str = "", **variables: str) -> str:
        for pause in _RETRY_PAUSES:
            try:
                return self._run(arguments, text, variables)
            except GitError as error:
                if not _HALF_MADE_WORKTREE.search(str(error)):
                    raise
            time.sleep(pause)
        return self._run(arguments, text, variables)

    def _run(self, arguments: tuple[str | Path, ...], text: str, variables: dict[str, str]) -> str:
        options = (word for option in _OPTIONS for word in ("-c", option))
        try:
            done = short_commands.run(
                [programs.to_start("git"), "-C", str(self.folder), *options, *map(str, arguments)],
                _SECONDS,
                text.encode(),
                environment=environment() | {"GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"} | variables,
                # Ctrl-C must not stop it halfway, with its lock files left behind.
                new_session=True,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise GitError(f"Cannot run git: {error}") from None
        if done.returncode:
            said = (done.stderr or done.stdout).decode(errors="replace").strip()
            raise GitError(f"git failed: {said[-600:]} (in {self.folder})")
        return done.stdout.decode(errors="replace").rstrip("\n")

    def tries(self, *arguments: str | Path) -> str | None:
        """Returns the command's output, or None if it failed."""
        try:
            return self(*arguments)
        except GitError:
            return None

    def require(self) -> None:
        """Raises UserError unless git can track the files in the folder."""
        if not os.path.isdir(self.folder):
            raise UserError(f"{self.folder} is not a folder.")
        if checkout_of(self.folder) is None:
            raise UserError(f"{self.folder} is not in a git repository. Run `git init` there.")
        if self("rev-parse", "--is-inside-work-tree") != "true":
            raise UserError(f"{self.folder} is git's own folder. Name the one that has the files.")
        if (
            self.prefix
            and self.tries("check-ignore", "--quiet", self.folder.absolute()) is not None
        ):
            raise UserError(f"git ignores {self.folder}, so no work in it could be tracked.")

    @property
    def prefix(self) -> str:
        """Returns the folder's path relative to the top of the repository."""
        return self("rev-parse", "--show-prefix")

    @property
    def top(self) -> "Git":
        return Git(self("rev-parse", "--show-toplevel"))

    def commit_of(self, name: str) -> str | None:
        return self.tries("rev-parse", "--verify", "--quiet", f"{name}^{{commit}}")

    def tip(self, branch: str) -> str:
        if commit := self.commit_of(f"refs/heads/{branch}"):
            return commit
        raise ConflictError(f"The branch {branch} is gone from {self.folder}. Restore it.")

    def contains(self, commit: str, ancestor: str) -> bool:
        return self.tries("merge-base", "--is-ancestor", ancestor, commit) is not None

    def first_commit(self, name: str) -> str:
        """Returns the root commit, which identifies the repository in every clone."""
        return self("rev-list", "--max-parents=0", "--first-parent", name).split()[0]

    def is_dirty(self) -> bool:
        return bool(
            self("--no-optional-locks", "status", "--porcelain", "--untracked-files=normal")
        )

    def snapshot(self) -> str:
        """Returns a git tree of the files as they are now, committed or not.

        It works on a copy of the index, so the user's index is not changed.
        """
        index = self.folder / self("rev-parse", "--git-path", "index")
        with tempfile.TemporaryDirectory(prefix="agentgauge-") as scratch:
            own = os.path.join(scratch, "index")
            if index.exists():
                # The copy keeps the index's modification time, which git uses to decide which files
                # to read again.
                shutil.copy2(index, own)
            # git skips a nested repository that has no commit, adds the rest, and reports a
            # failure.
            with suppress(GitError):
                self("add", "--all", "--sparse", "--ignore-errors", GIT_INDEX_FILE=own)
            return self("write-tree", GIT_INDEX_FILE=own)

    def fingerprint(self) -> str:
        """Returns a hash of the current files, including those of nested repositories.

        A snapshot alone leaves out the files of submodules and nested repositories.
        """
        top, names = self.top, [tree := self.snapshot()]
        inside = {*top.submodules(tree), *top.nested()}
        names += [Git(path).fingerprint() for path in sorted(inside) if is_checkout(path)]
        return tree if len(names) == 1 else hashlib.sha256(" ".join(names).encode()).hexdigest()

    def submodules(self, tree: str) -> list[Path]:
        entries = self("ls-tree", "-r", "-d", "-z", tree).split("\0")
        return [self.folder / one.partition("\t")[2] for one in entries if one.startswith("160000")]

    def nested(self) -> list[Path]:
        """Returns the untracked repositories inside this one."""
        return [self.folder / name for name in self.untracked() if name.endswith("/")]

    def untracked(self) -> list[str]:
        return self("ls-files", "-z", "--others", "--exclude-standard").split("\0")[:-1]

    def diff(self, base: str, head: str, *options: str) -> str:
        return self(*_DIFF, *options, base, head, "--")

    def commit_all(self, message: str) -> str:
        """Commits every change, which also concludes a merge in progress. Returns the new HEAD."""
        self("add", "--all", "--sparse")
        if self.commit_of("MERGE_HEAD") or self.is_dirty_index():
            self(*self._identity, "commit", "--quiet", "--file=-", text=message)
        return self("rev-parse", "HEAD")

    def is_dirty_index(self) -> bool:
        return bool(self(*_DIFF, "--cached", "--name-only"))

    def merge(self, name: str, message: str, *options: str) -> list[str]:
        """Merges `name`, and returns the files that conflict. They keep their conflict markers."""
        try:
            self(*self._identity, "merge", "--quiet", *options, "--message", message, name)
        except GitError:
            if conflicts := self(*_DIFF, "--name-only", "--diff-filter=U").splitlines():
                return conflicts
            raise
        return []

    @cached_property
    def _identity(self) -> tuple[str, ...]:
        return () if self.tries("var", "GIT_COMMITTER_IDENT") else _FALLBACK_IDENTITY
