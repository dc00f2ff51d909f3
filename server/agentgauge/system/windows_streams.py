"""Makes the standard streams behave on Windows as they do elsewhere."""

import errno
import io
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TextIO

    from _typeshed import ReadableBuffer


class _Redirected(io.FileIO):
    """Stands for a pipe, a file or the null device."""

    def isatty(self) -> bool:
        return False

    def write(self, data: "ReadableBuffer", /) -> int:
        try:
            return super().write(data)
        except OSError as error:
            # This is how Windows says that the pipe's reader has gone.
            if error.errno == errno.EINVAL:
                raise BrokenPipeError(errno.EPIPE, os.strerror(errno.EPIPE)) from None
            raise


def prepare() -> None:
    """A pipe or a file would get a legacy code page, which has neither the gauge nor most text."""
    if sys.stdin and sys.stdin.isatty() and not _is_console(sys.stdin):
        source = _Redirected(sys.stdin.fileno(), "rb", closefd=False)
        sys.stdin = io.TextIOWrapper(io.BufferedReader(source), "utf-8")
    if sys.stdout and not _is_console(sys.stdout):
        sys.stdout = io.TextIOWrapper(_writer(sys.stdout), "utf-8", "replace")
    if sys.stderr and not _is_console(sys.stderr):
        errors = _writer(sys.stderr)
        sys.stderr = io.TextIOWrapper(errors, "utf-8", "backslashreplace", line_buffering=True)


def _writer(stream: "TextIO") -> io.BufferedWriter:
    return io.BufferedWriter(_Redirected(stream.fileno(), "wb", closefd=False))


def _is_console(stream: "TextIO") -> bool:
    """`isatty` is true of the null device too, which is the stdin of an agent's commands."""
    if sys.platform == "win32" and stream.isatty():
        import ctypes
        import msvcrt

        handle = ctypes.c_void_p(msvcrt.get_osfhandle(stream.fileno()))
        return bool(ctypes.windll.kernel32.GetConsoleMode(handle, ctypes.byref(ctypes.c_uint32())))
    return False
