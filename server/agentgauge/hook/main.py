"""Runs `agentgauge-hook AGENT [KIND [SESSION]]`.

It exits 0 after any error, since 2 would discard the user's prompt. As a hook it prints nothing but
a brief, since its output goes to the model. As the status line it prints our line. Only around the
user's own status line, where an exit code blocks nothing, does it use other codes.
"""

import os
import sys
import time

from agentgauge.agents import payloads
from agentgauge.hook import briefs, failures, payload, removals, task
from agentgauge.hook.deadline import LOGGING, WORKING, Deadline
from agentgauge.system import plain_paths, signal_files

KINDS = ("start", "pause", "end")
# The hook runs as the status line either on its own, or piped into the user's own command.
STATUS_LINE, STATUS_LINE_PIPED = "--statusline", "--statusline-through"
# In PowerShell it starts the user's command itself. The next argument is PowerShell's folder.
STATUS_LINE_AROUND = "--statusline-around"
_LONGEST_DELAY = 600


def main() -> None:
    at, arguments = time.time(), sys.argv[1:]
    is_around = len(arguments) == 3 and arguments[1] == STATUS_LINE_AROUND
    # Code 1 tells the wrapper that the user's status line has not run, so it runs that itself.
    code = 1 if is_around else 0
    try:
        deadline = Deadline()
        if is_around:
            code = _run_around(arguments, at, deadline)
        else:
            reader = payload.Reader(echo_to=1 if STATUS_LINE_PIPED in arguments else None)
            _run_and_log(arguments, at, reader, deadline)
            if reader.has_input_left:
                from agentgauge.hook import jobs

                jobs.start("input", stdin=None, stdout=None)
    except BaseException:
        # The system cannot start a thread or a process, which the log would need too.
        pass
    # An ordinary exit would flush files and run finalizers, which late work may still be using.
    os._exit(code)


def _run_around(arguments: list[str], at: float, deadline: Deadline) -> int:
    """Records the signal while the user's own status line runs, and returns the exit code."""
    from agentgauge.hook import own_status_line

    try:
        process, pipe = own_status_line.start(arguments[2])
    except (OSError, KeyError) as error:
        _log(arguments, error, deadline)
        return 1
    deadline.restart()
    reader = payload.Reader(echo_to=pipe, echoes_to_the_end=True)
    _run_and_log([arguments[0], STATUS_LINE_PIPED], at, reader, deadline)
    if not reader.has_started:
        os.close(pipe)
    # The agent would wait for the user's command anyway.
    deadline.cancel()
    return own_status_line.FAILED if process.wait() else 0


def _run_and_log(
    arguments: list[str], at: float, reader: payload.Reader, deadline: Deadline
) -> None:
    try:
        _run(arguments, at, reader, deadline)
    except BaseException as error:
        _log(arguments, error, deadline)


def _run(arguments: list[str], at: float, reader: payload.Reader, deadline: Deadline) -> None:
    agent, kind, session = [*arguments, "", "", ""][:3]
    is_name = agent.isascii() and agent.replace("-", "_").isidentifier()
    if not is_name or agent[0] == "-" or len(arguments) > 3:
        raise ValueError("usage: agentgauge-hook AGENT [start|pause|end [SESSION]]")
    if kind in KINDS:
        folder = os.getcwd()
        session_id = session or plain_paths.file_name(folder)[-8:]
        signal: dict[str, object] = {"kind": kind, "session_id": session_id, "cwd": folder}
    elif kind in ("", STATUS_LINE, STATUS_LINE_PIPED):
        fields = reader.read(deadline)
        if payloads.FOREIGN_FIELDS.get(agent) in fields:
            return
        signal, fired = payload.kept_fields(fields), fields.get(payloads.TIME_FIELD)
        if isinstance(fired, int | float) and at - _LONGEST_DELAY <= fired <= at + 1:
            at = fired
        if (pid := os.environ.get(payloads.PID_VARIABLES.get(agent, ""), "")).isdecimal():
            signal["pid"] = int(pid)
    else:
        raise ValueError(f"KIND must be one of {', '.join(KINDS)}")
    try:
        is_recorded = deadline.run(WORKING, lambda: _record(agent, kind, signal, at))
    finally:
        # A full disk loses the signal, but need not blank the status line.
        if kind == STATUS_LINE:
            from agentgauge.hook import status_line

            status_line.show(agent, fields, deadline)
    if is_recorded:
        briefs.deliver(agent, signal, at, deadline)
        if isinstance(cwd := signal.get("cwd"), str) and os.path.isabs(cwd):
            deadline.run(WORKING, lambda: task.provide(cwd, agent, at))


def _record(agent: str, kind: str, signal: dict[str, object], at: float) -> bool:
    """Appends the signal. Returns False if the call comes from a hook that was uninstalled."""
    if kind not in KINDS and removals.is_leftover_call(agent, signal):
        return False
    signal_files.append(agent, signal, at, unless_repeated=kind.startswith(STATUS_LINE))
    return True


def _log(arguments: list[str], error: BaseException, deadline: Deadline) -> None:
    try:
        deadline.run(LOGGING, lambda: failures.log(arguments, error))
    except TimeoutError:
        return
