"""Runs heavy work in a child process, so that the server stays small and responsive."""

import asyncio
import gc
import os
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress

import msgspec

import agentgauge
from agentgauge.model.errors import UserError
from agentgauge.system import windows_streams
from agentgauge.system.files import Stamp
from agentgauge.system.sqlite import RESTART

UPDATED = f"agentgauge was updated or removed while it was running. To go on, {RESTART}."
_CODE_AT_START = Stamp.of(agentgauge.__file__)


async def run(module: str, *arguments: str, stdin: bytes = b"") -> bytes:
    """Runs a Python module and returns its output.

    If the module fails, this raises UserError with the last line of its stderr.
    """
    try:
        return await _run(module, arguments, stdin)
    except (UserError, OSError):
        # After an update, the child's error would only be about a missing module or an unknown
        # option.
        if Stamp.of(agentgauge.__file__) != _CODE_AT_START:
            raise UserError(UPDATED) from None
        raise


async def _run(module: str, arguments: Sequence[str], stdin: bytes) -> bytes:
    # Without -P, a package in the workspace could be imported in place of ours.
    command = (sys.executable, "-P", "-m", module, *arguments)
    source = subprocess.PIPE if stdin else subprocess.DEVNULL
    child = await asyncio.create_subprocess_exec(
        *command, stdin=source, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    )
    try:
        result, stderr = await child.communicate(stdin or None)
    finally:
        with suppress(ProcessLookupError):
            child.kill()
    if child.returncode:
        last = stderr.decode("utf-8", "replace").strip().rpartition("\n")[2]
        last = last.removeprefix("agentgauge: ").removeprefix("Error: ")
        raise UserError(last or f"{module} ended with code {child.returncode}.")
    return result


def serve(work: Callable[..., object]) -> None:
    """Runs `work` as the child process, at a low priority, and prints its result as JSON."""
    if sys.platform == "win32":
        windows_streams.prepare()
    else:
        os.nice(5)
    try:
        sys.stdout.buffer.write(msgspec.json.encode(work(*sys.argv[1:])))
    except UserError as error:
        sys.exit(str(error))
    finally:
        # Spares the interpreter a last search for garbage, which is a fifth of a short run.
        gc.freeze()
