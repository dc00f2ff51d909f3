"""Runs the test command and the set-up command, which run code that workers wrote."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple, TypeVar

from agentgauge.config.settings import Settings
from agentgauge.handoff.text import safe
from agentgauge.supervisor.runner import programs
from agentgauge.system import paths, process_guard

T = TypeVar("T")
_KEPT_OUTPUT = 6000
_POLL_SECONDS = 0.25
_SHELL: tuple[str, ...] = ("/bin/sh", "-c")
if sys.platform == "win32":
    # cmd misreads the quotes of a command that reaches it as one of a list of arguments.
    _RUN_IN_CMD = "import subprocess, sys; sys.exit(subprocess.call(sys.argv[1], shell=True))"
    _SHELL = (sys.executable, "-I", "-c", _RUN_IN_CMD)


class Result(NamedTuple):
    passed: bool
    # This is the end of the output.
    output: str


def for_folder(table: Mapping[str, T], folder: str) -> T | None:
    """Returns the folder's entry in a table of config.toml."""
    for name, entry in table.items():
        if os.path.realpath(paths.home() / os.path.expanduser(name)) == folder:
            return entry
    return None


def sandbox(settings: Settings, download_cache: Path | None = None) -> tuple[str, ...]:
    """Returns the command prefix of an agent's sandbox that works here, or () if there is none.

    With `download_cache`, the sandbox allows the network, and writing in that folder.
    """
    for program in programs.installed(settings):
        arguments = program.headless.sandbox_arguments(download_cache)
        if arguments and _works(command := (*program.command[:1], *arguments)):
            return command
    return ()


def run(
    command: str,
    folder: Path,
    *,
    guard_name: str,
    prefix: Sequence[str],
    variables: Mapping[str, str],
    seconds: float,
    carry_on: Callable[[], bool] = lambda: True,
) -> Result:
    """Runs the command with no secrets, until it ends, its time is up or `carry_on` says no."""
    environment = programs.test_environment() | dict(variables)
    with tempfile.TemporaryFile() as output:
        with process_guard.guarded(
            guard_name, [*prefix, *_SHELL, command], folder, environment, output, output
        ) as process:
            problem = _wait(process, seconds, carry_on)
        # More is read than is kept, so that a secret is masked before the cut could split it.
        output.seek(max(0, output.seek(0, os.SEEK_END) - 4 * _KEPT_OUTPUT))
        text = safe(output.read().decode(errors="replace"))[-_KEPT_OUTPUT:]
    return Result(not problem, f"{text.strip()}\n{problem}".strip())


def _wait(process: subprocess.Popen[bytes], seconds: float, carry_on: Callable[[], bool]) -> str:
    """Returns what went wrong, or "" if the command succeeded."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(subprocess.TimeoutExpired):
            code = process.wait(_POLL_SECONDS)
            return f"(It exited with code {code}.)" if code else ""
        if not carry_on():
            return "(It was stopped.)"
    return f"(It was stopped at the limit of {seconds:g} seconds.)"


@cache
def _works(prefix: tuple[str, ...]) -> bool:
    with tempfile.TemporaryDirectory(prefix="agentgauge-") as folder:
        try:
            subprocess.run(
                [*prefix, *_SHELL, "echo > probe"],
                cwd=folder,
                env=programs.test_environment(),
                input=b"",
                capture_output=True,
                timeout=60,
                check=True,
            )
        except (OSError, subprocess.SubprocessError):
            return False
        return Path(folder, "probe").exists()
