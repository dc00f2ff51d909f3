"""Sessions that really edit files in a repository, and log it as the agents do."""

import itertools
import shutil
import subprocess
import time

from agentgauge.config.settings import Settings
from agentgauge.edits.tracker import EditTracker
from agentgauge.sessions import lookup
from agentgauge.sessions.tracker import Tracker
from tests.support.logs import ClaudeLog
from tests.support.systems import WINDOWS

CART = "price = 1\ntax = 2\ntotal = price\n"
_keys = (f"call-{number}" for number in itertools.count())


def git(folder, *arguments):
    author = ["-c", "user.name=Dev", "-c", "user.email=dev@example.com"]
    done = subprocess.run(["git", *author, *arguments], cwd=folder, capture_output=True, check=True)
    # A log's times are rounded to milliseconds, and Windows' clock is coarser still.
    time.sleep(0.03 if WINDOWS else 0.002)
    return done.stdout.decode()


def commit(folder, *names):
    git(folder, "add", *(names or ["--all"]))
    git(folder, "commit", "--message=Work")


def repository(folder, **files):
    (folder / "src").mkdir(parents=True)
    for name, text in {"cart": CART, **files}.items():
        (folder / f"src/{name}.py").write_bytes(text.encode())
    git(folder, "init", "--initial-branch=main")
    commit(folder)
    return folder.resolve()


def remove_repository(folder):
    """git makes its objects read-only, and Windows does not delete such a file."""
    for path in (folder / ".git").rglob("*"):
        path.chmod(0o700)
    shutil.rmtree(folder / ".git")


def tracing_program(folder):
    """Returns a program for git's settings, and the file that it makes when it is run."""
    program, trace = folder / ("program.cmd" if WINDOWS else "program"), folder / "ran"
    program.write_text('@echo ran> "%~dp0ran"\n' if WINDOWS else f"#!/bin/sh\ntouch {trace}\ncat\n")
    program.chmod(0o755)
    # git would need a shell for a path with a backslash.
    return program.as_posix(), trace


def edit(log, file, old, new, spelled=None):
    """Replaces whole lines, through Claude's Edit or Codex's apply_patch."""
    key, path = next(_keys), str(spelled or file)
    if isinstance(log, ClaudeLog):
        log.call(1000, "Edit", key, file_path=path, old_string=old, new_string=new)
    else:
        patch = f"*** Begin Patch\n*** Update File: {path}\n@@\n-{old}\n+{new}\n*** End Patch"
        log.call("apply_patch", key, input=patch)
    assert old.encode() in file.read_bytes()
    file.write_bytes(file.read_bytes().replace(old.encode(), new.encode()))
    return _finish(log, key)


def write(log, file, text):
    log.call(1000, "Write", key := next(_keys), file_path=str(file), content=text)
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(text.encode())
    return _finish(log, key)


def run(log, command, leaves, **outcome):
    """Logs a command for bash. `leaves` gives each file's text after it, or None if it is gone."""
    log.call(1000, "Bash", key := next(_keys), command=command)
    for file, text in leaves.items():
        if text is None:
            file.unlink()
        else:
            file.write_bytes(text.encode())
    return _finish(log, key, **outcome)


def _finish(log, key, **outcome):
    log.result(key=key, **outcome)
    # Files are dated by a coarse clock, and whatever comes next must get a later time.
    time.sleep(0.015)
    return log


class Observer:
    """Asks an EditTracker about the sessions, as one window does."""

    def __init__(self):
        self._logs = None
        self.tracker = EditTracker(
            lambda key: self._logs.agent_of(key), lambda key: self._logs.known[key].log
        )

    def families(self):
        self._logs = Tracker.of(Settings())
        sessions = lookup.read_all(Settings(), time.time() - 900, self._logs)
        return {one.id: lookup.family(one.id, sessions) for one in sessions if not one.parent}

    async def collisions(self):
        found = await self.tracker.collisions(list(self.families().values()))
        return [(one.file, one.earlier, one.later) for one in found]

    async def changes(self, log):
        found = await self.tracker.changed_files(self.families()[log.id], {})
        return [(one.label, one.status, one.description) for one in found.files]

    async def original(self, log, file):
        return (await self.tracker.original_file(self.families()[log.id], str(file))).text
