"""Runs installed lines as their agent would, for `doctor --selftest`."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from functools import partial

from agentgauge.setup import status_line
from agentgauge.setup.checks import Check
from agentgauge.system import paths, plain_paths, short_commands
from agentgauge.system.shells import Shell

_STAND_IN_SAYS = "agentgauge-selftest"


def hook_line(subject: str, command: str, shell: Shell) -> Check:
    if shell.program is None:
        return _no_shell(subject, "selftest", shell)
    cause = _try([shell.program, *shell.options, command], expected="")
    return _result(subject, "selftest", f"`{command}`", cause, "The hook", shell)


def hook_program(subject: str, words: Sequence[str]) -> Check:
    cause = _try(words, expected="")
    return _result(subject, "selftest", f"`{' '.join(words)}`", cause, "The hook", None)


def status_line_command(subject: str, command: str, shell: Shell, is_wrapper: bool) -> Check:
    """The user's own command is replaced, since it may do anything with a made-up session."""
    if shell.program is None:
        return _no_shell(subject, "statusline", shell)
    line = status_line.with_other_command(command, f"echo {_STAND_IN_SAYS}")
    cause = _try([shell.program, *shell.options, line], _STAND_IN_SAYS if is_wrapper else None)
    return _result(subject, "statusline", "The status line", cause, "The status line", shell)


def _no_shell(subject: str, topic: str, shell: Shell) -> Check:
    message = f"The line was not tried, because {shell.name} was not found"
    fix = f"The agent runs it in {shell.name}. Install that, unless the agent brings its own."
    return Check(subject=subject, topic=topic, status="note", message=message, fix=fix)


def _result(
    subject: str, topic: str, failing: str, cause: str | None, passing: str, shell: Shell | None
) -> Check:
    check = partial(Check, subject=subject, topic=topic)
    where = f" in {shell.name}" if shell else ""
    if cause:
        fix = f"Run `agentgauge install {subject}`."
        return check(status="fault", message=f"{failing}{where} {cause}", fix=fix)
    return check(message=f"{passing} ran{where} and its signal arrived")


def _try(words: Sequence[str], expected: str | None) -> str | None:
    """Runs a command, and returns what went wrong, if anything. With None it may print anything.

    The event is a made-up one, so no session appears.
    """
    session = f"selftest-{os.urandom(6).hex()}"
    payload = json.dumps({"session_id": session, "hook_event_name": "SelfTest"}).encode()
    flags = 0
    if sys.platform == "win32":
        # Agents give it a hidden console. With no console at all, PowerShell runs nothing.
        flags = subprocess.CREATE_NO_WINDOW
    try:
        done = short_commands.run(words, 20, payload, tempfile.gettempdir(), creation_flags=flags)
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"did not run: {error}"
    arrived = list((paths.home() / plain_paths.SIGNALS).glob(f"*{session}*"))
    for signal in arrived:
        signal.unlink()
    output, errors = (
        text.decode("utf-8", "replace").strip() for text in (done.stdout, done.stderr)
    )
    if done.returncode or expected not in (None, output):
        last_line = (errors or output).rpartition("\n")[2]
        return f"exited with {done.returncode} and said: {last_line or 'nothing'}"
    return None if arrived else f"left no signal: is {paths.shown(paths.home())} writable?"
