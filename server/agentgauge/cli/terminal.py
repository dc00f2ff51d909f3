"""Handles keys and signals for a command that runs until it is stopped."""

import asyncio
import os
import re
import signal
import sys
import threading
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager, suppress

# This matches one key: an escape sequence, or else a character.
_KEY = re.compile(r"\x1b[\[O][0-9;]*[A-Za-z~]|.", re.DOTALL)
_KEY_NAMES = {
    "\r": "enter",
    "\n": "enter",
    "\x1b": "escape",
    **dict.fromkeys(["\x1b[A", "\x1bOA", "\xe0H"], "up"),
    **dict.fromkeys(["\x1b[B", "\x1bOB", "\xe0P"], "down"),
    **dict.fromkeys(["\x1b[5~", "\xe0I"], "pageup"),
    **dict.fromkeys(["\x1b[6~", "\xe0Q"], "pagedown"),
    **dict.fromkeys(["\x1b[H", "\x1bOH", "\x1b[1~", "\xe0G"], "home"),
    **dict.fromkeys(["\x1b[F", "\x1bOF", "\x1b[4~", "\xe0O"], "end"),
}


def run_until_stopped(job: Coroutine[None, None, None]) -> None:
    with suppress(KeyboardInterrupt, asyncio.CancelledError):
        asyncio.run(job)


def discard_output() -> None:
    """Sends stdout to the null device, or Python's last flush would fail and print an error."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def suspend() -> None:
    """Does what Ctrl-Z would have done, and returns when the shell continues this process."""
    if sys.platform != "win32":
        os.kill(os.getpid(), signal.SIGTSTP)


def stop_on_signals() -> Callable[[], object]:
    """Makes Ctrl-C, a hang-up and SIGTERM cancel the current task.

    Returns the function that cancels it.
    """
    task = asyncio.current_task()
    assert task is not None

    def stop() -> None:
        if not task.cancelling():
            task.cancel()

    if sys.platform != "win32":
        for number in _stop_signals():
            asyncio.get_running_loop().add_signal_handler(number, stop)
    return stop


@contextmanager
def stop_event() -> Iterator[threading.Event]:
    """Yields an event that Ctrl-C, a hang-up and SIGTERM set, for a command that uses threads."""
    stop = threading.Event()
    before = {number: signal.signal(number, lambda *_: stop.set()) for number in _stop_signals()}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _stop_signals() -> list[signal.Signals]:
    numbers = [signal.SIGINT, signal.SIGTERM]
    # Under nohup, a hang-up stays ignored.
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        numbers.append(signal.SIGHUP)
    return numbers


if sys.platform == "win32":
    import msvcrt

    @contextmanager
    def keys(
        press: Callable[[str], None], resized: Callable[[], None], suspended: Callable[[], None]
    ) -> Iterator[None]:
        async def poll() -> None:
            while True:
                while msvcrt.kbhit():
                    key = msvcrt.getch().decode("latin-1")
                    # A key such as an arrow comes as two bytes. A letter can have the first one's
                    # code, and waiting for a second would then stop the screen.
                    if key in ("\0", "\xe0") and msvcrt.kbhit():
                        key = "\xe0" + msvcrt.getch().decode("latin-1")
                    press(_KEY_NAMES.get(key, key))
                await asyncio.sleep(0.1)

        polling = asyncio.create_task(poll())
        try:
            yield
        finally:
            polling.cancel()

else:
    import termios
    import tty

    @contextmanager
    def keys(
        press: Callable[[str], None], resized: Callable[[], None], suspended: Callable[[], None]
    ) -> Iterator[None]:
        """Reports each key as it is pressed, without echo, and restores the terminal afterwards.

        A key is its character, or a name such as `up`. Ctrl-Z only calls `suspended`.
        """
        loop = asyncio.get_running_loop()
        loop.add_signal_handler(signal.SIGWINCH, resized)
        if not (sys.stdin and sys.stdin.isatty()):
            yield
            return
        terminal = sys.stdin.fileno()
        modes = termios.tcgetattr(terminal)

        def read() -> None:
            try:
                typed = os.read(terminal, 4096)
            except OSError:
                typed = b""
            # The end of input is a hang-up.
            for key in _KEY.findall(typed.decode("ascii", "ignore")) if typed else ["\x04"]:
                press(_KEY_NAMES.get(key, key))

        tty.setcbreak(terminal)
        loop.add_reader(terminal, read)
        loop.add_signal_handler(signal.SIGTSTP, suspended)
        try:
            yield
        finally:
            loop.remove_signal_handler(signal.SIGTSTP)
            loop.remove_reader(terminal)
            with suppress(termios.error):
                termios.tcsetattr(terminal, termios.TCSAFLUSH, modes)
