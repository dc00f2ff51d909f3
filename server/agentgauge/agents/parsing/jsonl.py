"""Follows a session that is logged as JSON Lines, plain or compressed."""

import errno
import os
import zlib
from abc import abstractmethod
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import IO, ClassVar

import msgspec
from msgspec import Raw, Struct
from msgspec.structs import replace

from agentgauge.agents.log import Batch, Log
from agentgauge.agents.parsing import lines, records
from agentgauge.agents.parsing.records import Parser
from agentgauge.model.events import Event, Facts, Title, Topic
from agentgauge.system.files import Stamp

# The first lines identify a session, but its first prompt can follow 100 KB of instructions.
_HEAD = 2**18
_LONGEST_HEAD = 2**23
_MARK = 4096
_LINES_IN_A_BATCH = 512
# A few compressed bytes can expand to a huge line, so a read with a `reach` skips lines longer than
# this.
LONGEST_COMPRESSED_LINE = 2**22


class Cursor(Struct):
    parsers: list[Parser]
    offset: int = 0
    skipping: bool = False
    # The file's stamp at the last read, and a checksum of the bytes before `offset`. Together they
    # tell an append from a rewrite.
    stamp: Stamp | None = None
    mark: int = 0


class JsonlLog(Log):
    __slots__ = ()
    # Each record that gives a session a new title has these bytes.
    title_mark: ClassVar[bytes] = b'title"'

    @abstractmethod
    def parsers(self, topics: Collection[Topic]) -> list[Parser]:
        """Imports each parser only when it is wanted, since every command loads every agent."""

    def inherited_batches(self, cursor: Cursor, reach: int | None) -> Iterator[Batch]:
        """Yields the events that this log inherits from another log without copying them."""
        return iter(())

    @property
    def compressed(self) -> bool:
        return self.path.endswith(".zst")

    def save(self, cursor: Cursor) -> bytes:
        return msgspec.json.encode((cursor.parsers, replace(cursor, parsers=[])))

    def narrowed(self, cursor: Cursor, topics: Collection[Topic]) -> Cursor:
        """Returns a cursor for only some of the topics that `cursor` was read with."""
        kinds = set(map(type, self.parsers(topics)))
        return replace(cursor, parsers=[one for one in cursor.parsers if type(one) in kinds])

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
            yield from self.batches(stream, cursor, reach)
            if not self.compressed:
                cursor.mark = _mark(stream, cursor.offset)

    def names(self, reach: int) -> Iterator[Event]:
        """Yields the session's identifying facts, and titles from about the last `reach` bytes."""
        cursor = Cursor(self.parsers({Topic.GAUGE}))
        with self.open() as stream:
            for batch in self._head(stream, cursor):
                yield from batch.events
            if self.compressed:
                # A compressed stream cannot go back, and its end is not known.
                with self.open() as again:
                    yield from _titles(again, cursor, self.title_mark)
                return
            if (size := stream.seek(0, os.SEEK_END)) > 2 * reach:
                _jump(stream, cursor, size - reach)
            else:
                stream.seek(0)
            yield from _titles(stream, cursor, self.title_mark)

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
                raise OSError(errno.EILSEQ, f"it is not valid zstd ({error})", self.path) from error

    def join(
        self, stream: IO[bytes], cursor: Cursor, reach: int | None, end: int | None = None
    ) -> Iterator[Batch]:
        """Moves a new cursor to the point from which every line should be read."""
        size = 0 if self.compressed else stream.seek(0, os.SEEK_END)
        size = size if end is None else min(size, end)
        if reach is None or size <= 2 * reach:
            yield from self.inherited_batches(cursor, reach and max(1, reach - size))
            stream.seek(0)
            return
        stream.seek(0)
        yield from self._head(stream, cursor)
        _jump(stream, cursor, size - reach)

    def batches(
        self, stream: IO[bytes], cursor: Cursor, reach: int | None, end: int | None = None
    ) -> Iterator[Batch]:
        limit = LONGEST_COMPRESSED_LINE if self.compressed and reach else 0
        parsers = cursor.parsers
        for chunk in lines.split(stream, cursor.offset, cursor.skipping, end, limit=limit):
            wanted = _sifted(chunk.lines, parsers)
            while len(wanted) > _LINES_IN_A_BATCH:
                yield _parsed(wanted[:_LINES_IN_A_BATCH], cursor)
                wanted = wanted[_LINES_IN_A_BATCH:]
            cursor.offset, cursor.skipping = chunk.offset, chunk.skipping
            yield _parsed(wanted, cursor, chunk.dropped)

    def _head(self, stream: IO[bytes], cursor: Cursor) -> Iterator[Batch]:
        """Yields only the facts and titles in the first lines, since the rest is out of date."""
        for parser in cursor.parsers:
            parser.jump()
        identity: list[Event] = []
        placed = titled = False
        for chunk in lines.split(stream, 0, False, _LONGEST_HEAD, _HEAD // 8):
            for line in chunk.lines:
                events: list[Event] = []
                records.parse(cursor.parsers, line, events)
                for event in events:
                    if isinstance(event, Facts | Title):
                        identity.append(event)
                        titled |= isinstance(event, Title)
                        placed |= isinstance(event, Facts) and bool(event.project)
                if placed and titled:
                    break
            if placed and (titled or chunk.offset >= _HEAD):
                break
            yield Batch(events=identity, cursor=cursor, gap=True)
            identity = []
        yield Batch(events=identity, cursor=cursor, gap=True)

    def _seek(self, stream: IO[bytes], cursor: Cursor, stamp: Stamp | None) -> bool:
        """Seeks to the cursor and returns True, if the file has only grown since the last read."""
        old = cursor.stamp
        if self.compressed or stamp is None or old is None or stamp.identity != old.identity:
            return False
        if stamp != old and stamp.size <= old.size:
            return False
        return _mark(stream, cursor.offset) == cursor.mark


def _sifted(found: list[bytes], parsers: list[Parser]) -> list[tuple[bytes, list[Parser]]]:
    """Pairs each line that any parser wants with the parsers that want it."""
    if len(parsers) == 1:
        return [(line, parsers) for line in parsers[0].sift(found)]
    takers: dict[int, list[Parser]] = {}
    for parser in parsers:
        for line in parser.sift(found):
            takers.setdefault(id(line), []).append(parser)
    return [(line, some) for line in found if (some := takers.pop(id(line), None))]


def _parsed(wanted: list[tuple[bytes, list[Parser]]], cursor: Cursor, dropped: int = 0) -> Batch:
    events: list[Event] = []
    broken = [records.parse(parsers, line, events) for line, parsers in wanted].count(False)
    return Batch(events=events, cursor=cursor, broken=broken + dropped)


def _titles(stream: IO[bytes], cursor: Cursor, mark: bytes) -> Iterator[Event]:
    for chunk in lines.split(stream, cursor.offset, cursor.skipping, None):
        wanted = [(line, cursor.parsers) for line in chunk.lines if mark in line]
        yield from (event for event in _parsed(wanted, cursor).events if isinstance(event, Title))


def _jump(stream: IO[bytes], cursor: Cursor, offset: int) -> None:
    for parser in cursor.parsers:
        parser.jump()
    # Start one byte early, so that a line that begins exactly at the offset is not skipped as a
    # partial line.
    cursor.offset, cursor.skipping = stream.seek(offset - 1), True


def _mark(stream: IO[bytes], offset: int) -> int:
    start = stream.seek(max(0, offset - _MARK))
    return zlib.crc32(stream.read(offset - start))
