"""Remembers who holds each writer lock, on a system that has no cheap list of all locks.

Codex deletes a lock file when it lets go of it. So a lock keeps its holder for as long as the file
and the process last, and only new files and those with no known holder are asked about.
"""

import time
from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

from agentgauge.system import pids
from agentgauge.system.files import Stamp
from agentgauge.system.slow_calls import SlowCalls

# Codex can take a file that was left, without changing it. So such files are asked about again
# after this long, or later if that would use more than this share of a core.
_AGAIN_SECONDS, _AGAIN_SHARE = 3.0, 0.0005
# This applies instead once the thread has been used.
_AGAIN_AFTER_USE_SECONDS = 1.0
# One call stops after this long, so that with hundreds of subagents the newest are answered soon.
_CALL_SECONDS = 1.0


class _Answer(NamedTuple):
    stamp: Stamp
    at: float
    # This is None if the system could not tell.
    holders: set[int] | None
    cost: float


class LockHolders:
    def __init__(self) -> None:
        self._answers: dict[str, _Answer] = {}
        self._calls = SlowCalls[dict[str, _Answer]]()
        self._doubted: set[str] = set()

    def of(self, paths: list[str]) -> dict[str, int | None]:
        """Maps lock files to their holder or to None, and leaves out those that are in doubt."""
        stamps = {path: stamp for path in paths if (stamp := Stamp.of(path))}
        self._keep_valid(stamps)
        due = self._due(stamps)
        if due and (answers := self._calls.answer("holders", partial(_ask, due))):
            self._take(answers)
            self._keep_valid(stamps)
        return {
            path: min(answer.holders, default=None)
            for path, answer in self._answers.items()
            if answer.holders is not None
        }

    def doubt(self, path: str, used_at: float) -> None:
        """Has a file asked about again, if its thread was used since it had no known holder."""
        answer = self._answers.get(path)
        if answer and not answer.holders and answer.at < used_at <= time.time():
            self._doubted.add(path)

    def _keep_valid(self, stamps: Mapping[str, Stamp]) -> None:
        holders = {pid: one.at for one in self._answers.values() for pid in one.holders or ()}
        gone = {pid for pid, at in holders.items() if pids.is_alive(pid, at) is False}
        self._answers = {
            path: answer
            for path, answer in self._answers.items()
            if answer.stamp == stamps.get(path) and gone.isdisjoint(answer.holders or ())
        }
        self._doubted &= self._answers.keys()

    def _due(self, stamps: Mapping[str, Stamp]) -> dict[str, Stamp]:
        unheld = {path: answer for path, answer in self._answers.items() if not answer.holders}
        rest = max(_AGAIN_SECONDS, sum(answer.cost for answer in unheld.values()) / _AGAIN_SHARE)
        now, due = time.time(), stamps.keys() - self._answers.keys()
        for path, answer in unheld.items():
            if abs(now - answer.at) > (_AGAIN_AFTER_USE_SECONDS if path in self._doubted else rest):
                due.add(path)
        return {path: stamps[path] for path in sorted(due, key=stamps.__getitem__, reverse=True)}

    def _take(self, answers: Mapping[str, _Answer]) -> None:
        for path, answer in answers.items():
            old = self._answers.get(path)
            # One question that fails, as when a scanner has the file open, changes nothing.
            if old and answer.holders is None and path not in self._doubted:
                self._answers[path] = old._replace(at=answer.at)
            else:
                self._answers[path] = answer
        self._doubted -= answers.keys()


def _ask(stamps: Mapping[str, Stamp]) -> dict[str, _Answer]:
    from agentgauge.system.holders import lookup

    answers, deadline = {}, time.monotonic() + _CALL_SECONDS
    for path, stamp in stamps.items():
        at, began = time.time(), time.perf_counter()
        holders = lookup.holders_of(path, "codex")
        answers[path] = _Answer(stamp, at, holders, time.perf_counter() - began)
        if time.monotonic() > deadline:
            break
    return answers
