"""Shares out the reading of many new logs among other processes, while a user waits.

The indexer still stores every log, in its own order, so the history is the same as without them.
It reads any log itself for which it gets no answer.
"""

import os
import sqlite3
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress

import msgspec

from agentgauge.agents.parsing.jsonl import JsonlLog
from agentgauge.history import list_prices, reader_process, sources
from agentgauge.history.reader_process import Answer, Job
from agentgauge.history.sources import Key, Source
from agentgauge.system import detached_process

# Starting a reader takes as long as reading this many bytes, so a smaller share saves nothing.
_SMALLEST_SHARE = 40_000_000
# Storing a log's findings takes about this part of the time that reading it does.
_STORING_COST = 0.25
# With more readers, the indexer could not store their findings fast enough.
_MOST_READERS = 3

_decoder = msgspec.msgpack.Decoder(Answer | None)


class Readers:
    def __init__(self) -> None:
        self.by_log: dict[Key, subprocess.Popen[bytes]] = {}

    def answer_for(self, source: Source) -> Answer | None:
        """Waits for a log's findings. It must be called once for each log, in their order."""
        reader = self.by_log.pop(source.key, None)
        if reader is None or reader.stdout is None:
            return None
        try:
            length = int.from_bytes(reader.stdout.read(reader_process.LENGTH_BYTES))
            answer = _decoder.decode(reader.stdout.read(length))
        except ValueError:
            return None
        # Findings that were stored under another log's session could not be told apart again.
        return answer if answer and answer.path == source.key[1] else None


@contextmanager
def started(database: sqlite3.Connection, logs: Sequence[Source]) -> Iterator[Readers]:
    """Starts as many readers as will save time, and ends them when the block does."""
    stored_rules = sources.stored_rules(database)
    readers, inputs = Readers(), []
    with ExitStack() as stack:
        # If no process can be started, the indexer reads those logs too.
        with suppress(OSError):
            for share in _shares(logs, stored_rules, _spare_cores()):
                reader = detached_process.start(
                    reader_process.__name__, stdin=subprocess.PIPE, stdout=subprocess.PIPE
                )
                stack.callback(_end, reader)
                inputs.append((reader, share))
        for reader, share in inputs:
            jobs = [_job(source, source.key in stored_rules) for source in share]
            assert reader.stdin
            with suppress(OSError), reader.stdin:
                reader.stdin.write(msgspec.msgpack.encode(jobs))
            readers.by_log |= {source.key: reader for source in share}
        if inputs and not stored_rules:
            # A new history has no prices. Loading them last would leave the other cores idle.
            list_prices.load_library()
        yield readers


def _spare_cores() -> int:
    if sys.platform == "linux":
        cores = len(os.sched_getaffinity(0))
    else:
        cores = os.cpu_count() or 1
    return min(cores - 1, _MOST_READERS)


def _shares(
    logs: Sequence[Source], stored_rules: Mapping[Key, str], count: int
) -> list[list[Source]]:
    """Gives each log to the process that will be free first. The indexer is one of them."""
    if not count:
        return []
    shares: list[list[Source]] = [[] for _ in range(count)]
    costs, own_cost = [0] * count, 0.0
    seen: set[Key] = set()
    for source in logs:
        # Two folders can lead to one log. Of a log with a cursor, only the new lines are read.
        if (key := source.key) in seen or stored_rules.get(key) == source.rules:
            continue
        seen.add(key)
        size, free = source.stamp.size, costs.index(min(costs))
        can_share = isinstance(source.log, JsonlLog) and not source.is_side_log
        if can_share and costs[free] <= own_cost:
            shares[free].append(source)
            costs[free] += size
        else:
            own_cost += size
        own_cost += size * _STORING_COST
    return [share for share, cost in zip(shares, costs, strict=True) if cost >= _SMALLEST_SHARE]


def _job(source: Source, is_reread: bool) -> Job:
    root = os.fsencode(source.agent.root)
    return Job(source.agent.name, root, source.key[1], source.stamp.size, is_reread)


def _end(reader: subprocess.Popen[bytes]) -> None:
    with reader:
        reader.kill()
