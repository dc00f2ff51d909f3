"""Splits a byte stream into lines, in memory that depends on neither its size nor theirs."""

from collections.abc import Iterator
from io import BytesIO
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


def split(
    stream: IO[bytes], offset: int, skipping: bool, end: int | None, step: int = 0
) -> Iterator[Lines]:
    """The lines from `offset`, where the stream stands. An unfinished last one is left."""
    pieces: list[bytes] = []
    position, size = offset, step or _CHUNK
    while chunk := stream.read(size if end is None else max(0, min(size, end - position))):
        # Five times as fast as bytes.split, which looks at each byte in turn.
        lines = BytesIO(chunk).readlines()
        too_long = not skipping and position + len(lines[0]) - offset > LINE_LIMIT + 1
        skipping = skipping or too_long
        position += len(chunk)
        rest = b"" if chunk.endswith(b"\n") else lines.pop()
        if lines:
            lines[:1] = [] if skipping else [b"".join([*pieces, lines[0]])]
            pieces, offset, skipping = [rest], position - len(rest), False
        elif skipping:
            pieces, offset = [], position
        else:
            pieces.append(rest)
            continue
        yield Lines(lines, offset, skipping, too_long)
    if is_whole(tail := b"".join(pieces)):
        yield Lines([tail], position, False)
