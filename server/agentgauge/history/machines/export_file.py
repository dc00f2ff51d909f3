"""Reads and writes an export line by line, so that a large one needs little memory."""

import codecs
import gzip
import hashlib
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from io import BufferedIOBase
from itertools import chain, islice
from pathlib import Path

import msgspec

from agentgauge.history.machines import records
from agentgauge.history.machines.records import End, Header, OriginRecord, Record
from agentgauge.model.errors import UserError
from agentgauge.model.text import headline
from agentgauge.system import atomic_files, paths

LONGEST_LINE, LARGEST_FILE = 4 * 2**20, 2 * 2**30
# Each model's price has to be looked up.
MOST_MODELS = 2000
_GZIP_MARK, _GZIP_WINDOW, _GZIP_LEVEL = b"\x1f\x8b", 31, 4
_START = f'{{"format":"{records.FORMAT}"'.encode()
# Windows PowerShell saves what is piped to a file this way.
_START_IN_UTF16 = codecs.BOM_UTF16_LE + _START.decode().encode("utf-16-le")
_LINES_AT_ONCE = 2000
_FOREIGN = "it is not an export of agentgauge's history"
_CUT_SHORT = "it is cut short, and may still be being copied"
_TOO_LARGE = "it is over the limit of 2 GiB"

_decoder = msgspec.json.Decoder(Record | End)


class RefusedFileError(UserError):
    def __init__(self, path: Path, reason: str, is_lasting: bool = True) -> None:
        super().__init__(f"Cannot import {paths.shown(path)}: {reason}.")
        self.reason = reason
        # The same bytes would be refused again, which need not be so after an I/O error.
        self.is_lasting = is_lasting


class _Version(msgspec.Struct):
    format: str
    version: int


def write(path: Path, header: Header, content: Iterable[Record]) -> None:
    """Compresses the file if its name ends in `.gz`."""
    chunks = _encoded(header, content)
    atomic_files.replace(path, _compressed(chunks) if path.suffix == ".gz" else chunks)


def _encoded(header: Header, content: Iterable[Record]) -> Iterator[bytes]:
    encoder, digest = msgspec.json.Encoder(), hashlib.sha256()
    lines = chain([header], content)
    while chunk := encoder.encode_lines(list(islice(lines, _LINES_AT_ONCE))):
        digest.update(chunk)
        yield chunk
    yield encoder.encode_lines([End(digest.hexdigest())])


def _compressed(chunks: Iterable[bytes]) -> Iterator[bytes]:
    compressor = zlib.compressobj(_GZIP_LEVEL, wbits=_GZIP_WINDOW)
    yield from map(compressor.compress, chunks)
    yield compressor.flush()


def is_export(path: Path) -> bool:
    """Looks only at the start, so a damaged or a newer export is one too."""
    try:
        with _opened(path) as stream:
            start = stream.read(len(_START_IN_UTF16))
            return start.startswith((_START, codecs.BOM_UTF8 + _START, _START_IN_UTF16))
    except RefusedFileError as error:
        return error.reason == _CUT_SHORT


def check(path: Path) -> int:
    """Counts the records. Raises RefusedFileError unless the whole file is sound."""
    return sum(1 for _ in read(path)[1])


def read(path: Path) -> tuple[Header, Iterator[Record]]:
    """The records can be trusted only once the iterator has ended without an error."""
    lines = _lines(path)
    first = next(lines, b"").removeprefix(codecs.BOM_UTF8)
    header = _header(path, first)
    return header, _records(path, header, first, lines)


def _header(path: Path, line: bytes) -> Header:
    try:
        stated = msgspec.json.decode(line, type=_Version)
    except (ValueError, RecursionError):
        # Some tools make a file of zeros first, and fill it as they copy.
        if not line.strip(b"\0"):
            raise RefusedFileError(path, "it is empty, and may still be being copied") from None
        if line.startswith(_START_IN_UTF16):
            raise RefusedFileError(path, "it was saved as UTF-16. Export it again") from None
        if not _START.startswith(line[: len(_START)]):
            raise RefusedFileError(path, _FOREIGN) from None
        raise _unreadable(path, line, 1, "it is not valid JSON") from None
    if stated.format != records.FORMAT:
        raise RefusedFileError(path, _FOREIGN)
    if stated.version > records.VERSION:
        raise RefusedFileError(
            path,
            f"a newer agentgauge wrote it in format {stated.version}, and this one reads up to"
            f" {records.VERSION}. Update agentgauge",
        )
    try:
        header = msgspec.json.decode(line, type=Header)
    except ValueError as error:
        raise _unreadable(path, line, 1, str(error)) from None
    if header.records > records.MOST_RECORDS:
        raise RefusedFileError(path, f"it is over the limit of {records.MOST_RECORDS:,} records")
    return header


def _records(path: Path, header: Header, first: bytes, lines: Iterator[bytes]) -> Iterator[Record]:
    digest, machines, models = hashlib.sha256(first), len(header.machines), set()
    for count, line in enumerate(lines):
        try:
            record = _decoder.decode(line)
        except (ValueError, RecursionError) as error:
            raise _unreadable(path, line, count + 2, str(error)) from None
        if isinstance(record, End):
            if (record.sha256, count) != (digest.hexdigest(), header.records):
                raise RefusedFileError(path, "it is damaged (its checksum does not match)")
            # Reading on also makes gzip check its own trailer.
            if any(map(bytes.strip, lines)):
                raise RefusedFileError(path, "it is damaged (something follows its last line)")
            return
        if count >= header.records:
            raise RefusedFileError(path, "it is damaged (it has more records than it states)")
        if not isinstance(record, OriginRecord) and record.machine >= machines:
            raise _unreadable(path, line, count + 2, "its machine is not listed")
        models.add(getattr(record, "model", ""))
        if len(models) > MOST_MODELS:
            raise RefusedFileError(path, f"it is over the limit of {MOST_MODELS:,} models")
        digest.update(line)
        yield record
    raise RefusedFileError(path, _CUT_SHORT)


def _unreadable(path: Path, line: bytes, number: int, cause: str) -> RefusedFileError:
    if len(line) > LONGEST_LINE:
        return RefusedFileError(path, f"line {number:,} is over the limit of 4 MiB")
    if not line.endswith(b"\n"):
        return RefusedFileError(path, _CUT_SHORT)
    return RefusedFileError(path, f"it is damaged (line {number:,}: {headline(cause)})")


def _lines(path: Path) -> Iterator[bytes]:
    """Cuts a line that is too long, which then fails to decode."""
    size = 0
    with _opened(path) as stream:
        while line := stream.readline(LONGEST_LINE + 1):
            if (size := size + len(line)) > LARGEST_FILE:
                raise RefusedFileError(path, _TOO_LARGE)
            # Git and editors change line ends on Windows, which must not spoil the checksum.
            yield line[:-2] + b"\n" if line.endswith(b"\r\n") else line


@contextmanager
def _opened(path: Path) -> Iterator[BufferedIOBase]:
    try:
        size = path.stat().st_size
        # Opening a pipe could block for ever, and the file has to be read twice.
        if not path.is_file():
            raise RefusedFileError(path, "it is not a regular file")
        if size > LARGEST_FILE:
            raise RefusedFileError(path, _TOO_LARGE)
        with path.open("rb") as file:
            yield gzip.GzipFile(fileobj=file) if file.peek(2).startswith(_GZIP_MARK) else file
    except EOFError:
        raise RefusedFileError(path, _CUT_SHORT) from None
    except (gzip.BadGzipFile, zlib.error) as error:
        raise RefusedFileError(path, f"it is damaged ({headline(str(error))})") from None
    except OSError as error:
        raise RefusedFileError(path, str(error.strerror), is_lasting=False) from None
