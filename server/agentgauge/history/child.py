"""Runs heavy work in a child process, so that the server stays small and responsive."""

import asyncio
import os
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress

import msgspec

from agentgauge.model.errors import UserError


async def run(module: str, *arguments: str) -> bytes:
    """What the module prints. Raises UserError with its last words if it fails."""
    # With -P, since otherwise a package in the workspace could stand in for ours.
    command = (sys.executable, "-P", "-m", module, *arguments)
    child = await asyncio.create_subprocess_exec(
        *command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    )
    try:
        result, said = await child.communicate()
    finally:
        with suppress(ProcessLookupError):
            child.kill()
    if child.returncode:
        last = said.decode("utf-8", "replace").strip().rpartition("\n")[2]
        last = last.removeprefix("agentgauge: ").removeprefix("Error: ")
        raise UserError(last or f"{module} ended with code {child.returncode}.")
    return result


def serve(work: Callable[..., object]) -> None:
    """The child's side: gives way to the user's programs, and prints its result as JSON."""
    if hasattr(os, "nice"):
        os.nice(5)
    try:
        sys.stdout.buffer.write(msgspec.json.encode(work(*sys.argv[1:])))
    except UserError as error:
        sys.exit(str(error))
