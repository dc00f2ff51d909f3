"""Reads logs from their start in a process of its own, for `history/parallel_reading.py`.

Its input is a list of jobs in MessagePack. For each job in turn, it writes a length and then that
many bytes of MessagePack. It never opens the history.
"""

import gc
import os
import sys
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from pathlib import Path

import msgspec
from msgspec import Struct

from agentgauge.agents import registry
from agentgauge.agents.base import Agent
from agentgauge.history.findings import SPEND, Findings, findings_in, names_in
from agentgauge.model.digest import Digest

LENGTH_BYTES = 4
# A log with more is left to the indexer, which stores rows as it goes and so needs less memory.
_MOST_ROWS = 50_000
# Reading pauses when this many bytes of answers are waiting for the indexer.
_MOST_UNSENT = 2**23


class Job(Struct, array_like=True):
    agent: str
    root: bytes
    path: bytes
    size: int
    is_reread: bool


class Answer(Struct, array_like=True):
    path: bytes
    names: Digest
    findings: list[Findings]
    cursor: bytes | None


def answer(job: Job) -> Answer | None:
    """Returns None if the indexer has to read the log itself."""
    (log,) = _agent(job.agent, job.root).logs_at(os.fsdecode(job.path))
    names, findings, cursor, rows = names_in(log, job.size, job.is_reread), [], None, 0
    for batch in log.read(SPEND):
        cursor, found = batch.cursor, findings_in(batch)
        findings.append(found)
        rows += 1 + len(found.requests) + len(found.unlogged) + len(found.limits)
        if rows > _MOST_ROWS:
            return None
    return Answer(job.path, names, findings, log.save(cursor))


@cache
def _agent(name: str, root: bytes) -> Agent:
    kind = registry.kind_of(name)
    assert kind
    agent = kind(Path(os.fsdecode(root)))
    agent.refresh()
    return agent


def _encoded_answer(job: Job) -> bytes:
    try:
        return msgspec.msgpack.encode(answer(job))
    except (OSError, ValueError):
        # The indexer will meet the same problem, and can tell the user about it.
        return msgspec.msgpack.encode(None)


def _send(encoded: bytes) -> int:
    sys.stdout.buffer.write(len(encoded).to_bytes(LENGTH_BYTES) + encoded)
    sys.stdout.buffer.flush()
    return len(encoded)


def _answer_all() -> None:
    jobs = msgspec.msgpack.decode(sys.stdin.buffer.read(), type=list[Job])
    sending: deque[Future[int]] = deque()
    unsent = 0
    # A pipe holds little, so a thread waits on it while the indexer is busy with its database.
    with ThreadPoolExecutor(1) as sender:
        for job in jobs:
            encoded = _encoded_answer(job)
            sending.append(sender.submit(_send, encoded))
            unsent += len(encoded)
            # If the indexer has gone, this raises the pipe's error and so ends the process.
            while sending and (sending[0].done() or unsent > _MOST_UNSENT):
                unsent -= sending.popleft().result()


if __name__ == "__main__":
    # Reading makes many objects and no cycles, so a search for garbage would only cost time.
    gc.disable()
    gc.freeze()
    _answer_all()
