"""Splits a byte stream into lines, in memory that depends on neither its size nor theirs."""

from collections.abc import Iterator
from typing import IO, NamedTuple

from agentgauge.agents.records import is_whole

LINE_LIMIT = 64 * 2**20
_CHUNK = 2**18


class Lines(NamedTuple):
    lines: list[bytes]
    # Where to read on, and whether that is inside a line that is being passed over.
    offset: int
    skipping: bool
    too_long: int = 0


def split(stream: IO[bytes], offset: int, skipping: bool, end: int | None) -> Iterator[Lines]:
    """The lines from `offset`, where the stream stands. An unfinished last one is left."""
    pieces: list[bytes] = []
    position = offset
    while chunk := stream.read(_CHUNK if end is None else max(0, min(_CHUNK, end - position))):
        first, *lines = chunk.split(b"\n")
        too_long = not skipping and position + len(first) - offset > LINE_LIMIT
        skipping = skipping or too_long
        position += len(chunk)
        if lines:
            rest = lines.pop()
            if not skipping:
                lines.insert(0, b"".join([*pieces, first]))
            pieces, offset, skipping = [rest], position - len(rest), False
        elif skipping:
            pieces, offset = [], position
        else:
            pieces.append(first)
            continue
        yield Lines(lines, offset, skipping, too_long)
    if is_whole(tail := b"".join(pieces)):
        yield Lines([tail], position, False)
