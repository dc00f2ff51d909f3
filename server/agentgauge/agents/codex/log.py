"""Reads a rollout, which is Codex's log of a thread.

After a fork or a rewind, a rollout may continue another one.
"""

import os
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from agentgauge.agents.log import Batch
from agentgauge.agents.parsing import lines, records
from agentgauge.agents.parsing.jsonl import LONGEST_COMPRESSED_LINE, Cursor, JsonlLog
from agentgauge.agents.parsing.records import Parser
from agentgauge.model.events import Event, Request, Topic

if TYPE_CHECKING:
    from agentgauge.agents.codex.spend import SpendParser

_NAME = re.compile(
    r"rollout-\d{4}-\d\d-\d\d(?:T\d\d-\d\d-\d\d)?-([^_.]+)(?:_([^_.]+))?\.jsonl(?:\.zst)?"
)
_STORE = re.compile(r"[\\/](?:archived_)?sessions(?:[\\/]\d+)*[\\/][^\\/]+$")
_LONGEST_CHAIN = 32
_FIRST_LINE_STEP = 2**13


class Rollout(JsonlLog):
    __slots__ = ("_depth", "_find", "id")
    title_mark = b'"thread_name'

    def __init__(self, thread: str, own_id: str, path: str, find: "Finder") -> None:
        super().__init__(thread, path)
        # After a rewind a thread goes on in a new file, which has an id of its own.
        self.id = own_id
        self._find = find
        self._depth = 0

    @classmethod
    def at(cls, path: str, find: "Finder") -> "Rollout | None":
        name = _NAME.fullmatch(os.path.basename(path))
        return cls(name[1], name[2] or name[1], path, find) if name else None

    def rank(self) -> tuple[Any, ...]:
        """Ranks by id, which begins with the time. A plain file ranks above its compressed copy."""
        stamp = self.stamp()
        return (self.id != self.session, self.id, not self.compressed, stamp) if stamp else ()

    def parsers(self, topics: Collection[Topic]) -> list[Parser]:
        parsers: list[Parser] = []
        if Topic.GAUGE in topics:
            from agentgauge.agents.codex.gauge import GaugeParser

            parsers.append(GaugeParser())
        if Topic.CONVERSATION in topics:
            from agentgauge.agents.codex.conversation import ConversationParser

            parsers.append(ConversationParser())
        if Topic.SPEND in topics:
            from agentgauge.agents.codex.spend import SpendParser

            parsers.append(SpendParser(thread_in_name=self.session))
        if Topic.PARTS in topics:
            from agentgauge.agents.codex.parts import PartsParser

            parsers.append(PartsParser(home=_STORE.sub("", self.path)))
        if Topic.LIMITS in topics:
            from agentgauge.agents.codex.limits import LimitParser

            parsers.append(LimitParser())
        return parsers

    def inherited_batches(self, cursor: Cursor, reach: int | None) -> Iterator[Batch]:
        """Yields the events of the rollout that this one continues.

        Until a fork's first request, its context size is recorded only there.
        """
        from agentgauge.agents.codex import rollout
        from agentgauge.agents.codex.limits import LimitParser
        from agentgauge.agents.codex.spend import SpendParser

        for parser in cursor.parsers:
            if isinstance(parser, SpendParser):
                self._give_parent_counters(parser)
        # Spend and limits are left out, because they count for the rollout that they are in.
        parsers = [one for one in cursor.parsers if not isinstance(one, SpendParser | LimitParser)]
        first = self._first_line() if parsers else b""
        try:
            line = rollout.envelope(first)
            start = line.decode(first, rollout.SessionMeta).history_base
        except (ValueError, RecursionError):
            return
        base = self._find(start.thread_id) if start else None
        if start is None or base is None or self._depth >= _LONGEST_CHAIN:
            return
        base._depth = self._depth + 1
        for parser in parsers:
            yield Batch(events=parser.feed(first), cursor=cursor)
        # The inherited parts can be measured only by the requests that carried them.
        plain = set(map(type, self.parsers({Topic.GAUGE, Topic.CONVERSATION})))
        has_parts = any(type(parser) not in plain for parser in parsers)
        inherited = Cursor([SpendParser(), *parsers] if has_parts else parsers)
        with suppress(OSError), base.open() as stream:
            for part in (
                base.join(stream, inherited, reach, start.end_byte_offset),
                base.batches(stream, inherited, reach, start.end_byte_offset),
            ):
                for batch in part:
                    events = list(map(_as_copy, batch.events)) if has_parts else batch.events
                    yield Batch(events=events, cursor=cursor, gap=batch.gap)

    def _give_parent_counters(self, parser: "SpendParser") -> None:
        """Gives the parser the token counters of a fork's parent.

        An old fork repeats its parent's counts, and its turn ids may not show which are copies.
        """
        from agentgauge.agents.codex.spend import CounterParser, SpendParser

        if b"forked_from_id" not in self._first_line():
            return
        probe = SpendParser()
        with self.open() as stream:
            for line in (
                line for part in lines.split(stream, 0, False, None) for line in part.lines
            ):
                records.parse([probe], line, [])
                if probe.total or not probe.parent:
                    break
        parent = self._find(probe.parent) if probe.parent else None
        if parent is None or probe.forked_at is None:
            return
        collector = CounterParser(probe.forked_at)
        with suppress(OSError), parent.open() as stream:
            for _ in parent.batches(stream, Cursor([collector]), None):
                pass
            parser.parent_counters = collector.counters or None

    def _first_line(self) -> bytes:
        with self.open() as stream:
            chunks = lines.split(stream, 0, False, None, _FIRST_LINE_STEP, LONGEST_COMPRESSED_LINE)
            chunk = next(chunks, None)
        return chunk.lines[0] if chunk and chunk.lines else b""


def _as_copy(event: Event) -> Event:
    return replace(event, copied=True) if isinstance(event, Request) else event


Finder = Callable[[str], Rollout | None]
