"""Follows a session that is logged as JSON Lines, plain or compressed."""

import os
import zlib
from abc import abstractmethod
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import IO

import msgspec
from msgspec import Raw, Struct
from msgspec.structs import replace

from agentgauge.agents import lines, records
from agentgauge.agents.base import Batch, Log, Stamp
from agentgauge.agents.records import Parser
from agentgauge.model.events import Event, Facts, Title, Topic

# Who a session is stands in its first lines; its first prompt can follow 100 KB of instructions.
_HEAD = 2**18
_LONGEST_HEAD = 2**23
_MARK = 4096


class Cursor(Struct):
    parsers: list[Parser]
    offset: int = 0
    skipping: bool = False
    # The file as it was, and a checksum of the bytes before `offset`: they tell an append from
    # a rewrite.
    stamp: Stamp | None = None
    mark: int = 0


class JsonlLog(Log):
    __slots__ = ()

    @abstractmethod
    def parsers(self, topics: Collection[Topic]) -> list[Parser]: ...

    def prelude(self, cursor: Cursor, reach: int | None) -> Iterator[Batch]:
        """The history that this log takes over from another without copying it."""
        return iter(())

    @property
    def compressed(self) -> bool:
        return self.path.endswith(".zst")

    def save(self, cursor: Cursor) -> bytes:
        return msgspec.json.encode((cursor.parsers, replace(cursor, parsers=[])))

    def restore(self, topics: Collection[Topic], saved: bytes | None) -> Cursor | None:
        try:
            states, cursor = msgspec.json.decode(saved or b"", type=tuple[list[Raw], Cursor])
            kinds = zip(states, map(type, self.parsers(topics)), strict=True)
            return replace(cursor, parsers=[msgspec.json.decode(s, type=kind) for s, kind in kinds])
        except ValueError:
            return None

    def read(
        self, topics: Collection[Topic], cursor: Cursor | None = None, reach: int | None = None
    ) -> Iterator[Batch]:
        with self.open() as stream:
            stamp = self.stamp()
            if cursor is None or not self._seek(stream, cursor, stamp):
                cursor = Cursor(self.parsers(topics))
                yield Batch(events=[], cursor=cursor, restarted=True)
                yield from self.join(stream, cursor, reach)
            elif reach is not None and stamp and stamp.size - cursor.offset > reach:
                yield Batch(events=[], cursor=cursor, gap=True)
                _jump(stream, cursor, stamp.size - reach)
            cursor.stamp = stamp
            yield from self.batches(stream, cursor)
            if not self.compressed:
                cursor.mark = _mark(stream, cursor.offset)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        with open(self.path, "rb") as file:
            if not self.compressed:
                yield file
                return
            import zstandard

            try:
                yield zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)
            except zstandard.ZstdError as error:
                raise OSError(0, f"it is not valid zstd ({error})", self.path) from error

    def join(
        self, stream: IO[bytes], cursor: Cursor, reach: int | None, end: int | None = None
    ) -> Iterator[Batch]:
        """Brings a new reader to the point from which it should read every line."""
        size = 0 if self.compressed else stream.seek(0, os.SEEK_END)
        size = size if end is None else min(size, end)
        if reach is None or size <= 2 * reach:
            yield from self.prelude(cursor, reach and max(1, reach - size))
            stream.seek(0)
            return
        stream.seek(0)
        for parser in cursor.parsers:
            parser.jump()
        yield Batch(events=self._head(stream, cursor), cursor=cursor, gap=True)
        _jump(stream, cursor, size - reach)

    def batches(self, stream: IO[bytes], cursor: Cursor, end: int | None = None) -> Iterator[Batch]:
        for chunk in lines.split(stream, cursor.offset, cursor.skipping, end):
            events: list[Event] = []
            wanted = (
                cursor.parsers[0].sift(chunk.lines) if len(cursor.parsers) == 1 else chunk.lines
            )
            broken = [records.parse(cursor.parsers, line, events) for line in wanted].count(False)
            cursor.offset, cursor.skipping = chunk.offset, chunk.skipping
            yield Batch(events=events, cursor=cursor, broken=broken + chunk.too_long)

    def _head(self, stream: IO[bytes], cursor: Cursor) -> list[Event]:
        """Who the session is. The rest of what its first lines say is long out of date."""
        identity: list[Event] = []
        placed = titled = False
        for chunk in lines.split(stream, 0, False, _LONGEST_HEAD, _HEAD // 8):
            for line in chunk.lines:
                events: list[Event] = []
                records.parse(cursor.parsers, line, events)
                identity += [event for event in events if isinstance(event, Facts | Title)]
                placed |= any(isinstance(event, Facts) and event.project for event in events)
                titled |= any(isinstance(event, Title) for event in events)
                if placed and titled:
                    return identity
            if placed and chunk.offset >= _HEAD:
                break
        return identity

    def _seek(self, stream: IO[bytes], cursor: Cursor, stamp: Stamp | None) -> bool:
        """Goes to the cursor, if the file has only grown since."""
        old = cursor.stamp
        if self.compressed or stamp is None or old is None or stamp.identity != old.identity:
            return False
        if stamp != old and stamp.size <= old.size:
            return False
        return _mark(stream, cursor.offset) == cursor.mark


def _jump(stream: IO[bytes], cursor: Cursor, offset: int) -> None:
    for parser in cursor.parsers:
        parser.jump()
    # One byte early, so that a line that starts at the very place is not taken for a part.
    cursor.offset, cursor.skipping = stream.seek(offset - 1), True


def _mark(stream: IO[bytes], offset: int) -> int:
    start = stream.seek(max(0, offset - _MARK))
    return zlib.crc32(stream.read(offset - start))
