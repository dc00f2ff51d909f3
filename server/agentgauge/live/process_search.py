"""Searches the processes for an agent's program, where no session names one."""

import sys
import time
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import psutil

from agentgauge.agents.base import Agent
from agentgauge.agents.registry import KINDS, kind_of
from agentgauge.model.session import Session
from agentgauge.model.times import from_iso
from agentgauge.system import pids
from agentgauge.system.checkouts import real_path
from agentgauge.system.slow_calls import SlowCalls

_SCAN_INTERVAL_SECONDS = 2


class Guess(NamedTuple):
    process: psutil.Process
    # This is true if no other process was a candidate.
    is_sure: bool


class _Client(NamedTuple):
    process: psutil.Process
    kind: type[Agent]


class TerminalAgent:
    """Finds the agent that runs in a terminal, for when no session is known to be there."""

    def __init__(self) -> None:
        self._terminal: int | None = None
        self._found: _Client | None = None
        self._scans = SlowCalls[list[_Client]]()
        self._work_done: object = None
        self._scans_due, self._scanned_at = 0, 0.0

    def label_in(self, terminal: int) -> str | None:
        if terminal != self._terminal or (self._found and not self._found.process.is_running()):
            self._terminal, self._found, self._work_done, self._scanned_at = terminal, None, None, 0
        if self._found is None and time.monotonic() - self._scanned_at > _SCAN_INTERVAL_SECONDS:
            with suppress(psutil.Error, OSError, ValueError):
                self._scan(psutil.Process(terminal))
        return self._found.kind.label if self._found else None

    def _scan(self, shell: psutil.Process) -> None:
        """Looks for an agent under the shell.

        A scan reads every process, so it is made only if the shell has run since the last one.
        """
        if (work_done := _work_done_by(shell)) != self._work_done:
            # The second scan sees the program that a launcher has gone on to start.
            self._work_done, self._scans_due = work_done, 2
        if not self._scans_due:
            return
        if (clients := self._scans.answer(shell.pid, partial(_clients_under, shell))) is not None:
            self._scans_due, self._scanned_at = self._scans_due - 1, time.monotonic()
            self._found = next(iter(clients), None)


def _work_done_by(shell: psutil.Process) -> object:
    """Returns counters that move whenever the shell runs."""
    if sys.platform == "win32":
        # psutil would list every process there to count context switches.
        return shell.cpu_times(), shell.io_counters()
    return shell.num_ctx_switches()


def _clients_under(shell: psutil.Process) -> list[_Client]:
    found = []
    for process in (shell, *shell.children(recursive=True)):
        with suppress(psutil.Error, OSError):
            arguments = process.cmdline()
            found += [_Client(process, kind) for kind in KINDS if _is_client(arguments, kind)]
    return found


def guess_client(session: Session, assigned_pids: frozenset[int]) -> list[Guess]:
    """Guesses the process of a session whose agent uses a shared server or names no process.

    The candidates are the agent's interactive programs in the session's folder. The best is one
    that was given the session's id, then the last to start before the session did, then the last to
    start before its latest prompt.
    """
    kind = kind_of(session.agent)
    if kind is None or session.project is None or "\0" in session.project:
        return []
    folder = real_path(session.project)
    began = from_iso(session.started_at) or 0
    last_prompt = from_iso(session.last_prompt_at or session.updated_at) or 0
    ranked, launchers = {}, set()
    for process in pids.every_process():
        with suppress(psutil.Error, OSError):
            arguments = process.cmdline()
            if not _is_client(arguments, kind) or not pids.works_in(process, folder):
                continue
            launchers.add(process.ppid())
            started, named = pids.start_of(process), session.own_id in arguments
            if named or started <= last_prompt:
                ranked[process] = (named, started <= began, started, process.pid)
    # An npm launcher has the same arguments as the program that it starts.
    possible = [process for process in ranked if process.pid not in launchers]
    free = [process for process in possible if process.pid not in assigned_pids]
    if not free:
        return []
    best = max(free, key=ranked.__getitem__)
    return [Guess(best, is_sure=len(possible) == 1)]


def _is_client(arguments: list[str], kind: type[Agent]) -> bool:
    """Tells whether a command runs the agent interactively, directly or by an interpreter."""
    return pids.runs(arguments, kind.program) and not set(arguments) & set(kind.unattended_words)
