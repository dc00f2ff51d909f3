"""Runs calls that may be slow or may hang, such as a look at every process, each in a thread.

A command waits for the answer, up to a limit. An event loop waits only for a moment, and is woken
when a later answer is ready. Until then there is no answer, which must never be taken for "no".
"""

import threading
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, suppress
from typing import Generic, TypeVar

T = TypeVar("T")

# Nobody waits for a call that has run this long.
LIMIT_SECONDS = 3.0
# In each period, an event loop waits this long for all its calls together.
_LOOP_WAIT_SECONDS, _LOOP_PERIOD_SECONDS = 0.1, 1.0
# An answer that nobody has fetched after this long is out of date.
_KEPT_SECONDS = 5.0
# A thread cannot be stopped, so this bounds the number of those that hang.
_MOST_AT_ONCE = 4
_POLL_SECONDS = 0.02


class _Caller(threading.local):
    """Holds the state of the thread that asks."""

    # This is set if the thread runs an event loop.
    wake: Callable[[], object] | None = None
    period_began = 0.0
    waited = 0.0
    unanswered = 0


_caller = _Caller()


@contextmanager
def on_event_loop(wake: Callable[[], object]) -> Iterator[None]:
    """Keeps this thread's waits short. Another thread calls `wake` when a late answer is ready."""
    before, _caller.wake = _caller.wake, wake
    try:
        yield
    finally:
        _caller.wake = before


def unanswered() -> int:
    """Counts this thread's questions that got no answer, to tell whether a result is complete."""
    return _caller.unanswered


async def settled(work: Callable[[], T]) -> T:
    """Repeats some work until its slow calls have answered, while the event loop goes on."""
    import asyncio

    deadline = time.monotonic() + LIMIT_SECONDS
    while True:
        before, result = unanswered(), work()
        if unanswered() == before or time.monotonic() > deadline:
            return result
        await asyncio.sleep(_POLL_SECONDS)


class _Call(Generic[T]):
    def __init__(self, function: Callable[[], T]) -> None:
        self.result: T | None = None
        self.error: Exception | None = None
        self.ended_at = 0.0
        self.done = threading.Event()
        self.wake: Callable[[], object] | None = None
        # A daemon thread that hangs does not keep the process from exiting.
        threading.Thread(target=self._run, args=(function,), daemon=True).start()

    def _run(self, function: Callable[[], T]) -> None:
        try:
            self.result = function()
        except Exception as error:
            self.error = error
        self.ended_at = time.monotonic()
        self.done.set()
        if self.wake:
            # The loop may have closed meanwhile.
            with suppress(RuntimeError):
                self.wake()


class SlowCalls(Generic[T]):
    """Holds one kind of call, for one thread that asks."""

    def __init__(self, is_polled: bool = False) -> None:
        """With `is_polled`, the caller asks again soon in any case, and the loop is not woken."""
        self._is_polled = is_polled
        self._calls: dict[Hashable, _Call[T]] = {}

    def answer(self, question: Hashable, function: Callable[[], T]) -> T | None:
        """Returns what the function returns, or None if it has not finished yet.

        Asking the same question again then fetches the answer, and starts no second call.
        """
        for old, call in list(self._calls.items()):
            if call.done.is_set() and time.monotonic() - call.ended_at > _KEPT_SECONDS:
                del self._calls[old]
        if question not in self._calls and self._running() < _MOST_AT_ONCE:
            self._calls[question] = _Call(function)
            self._wait(self._calls[question])
        if question not in self._calls or not self._calls[question].done.is_set():
            _caller.unanswered += 1
            return None
        call = self._calls.pop(question)
        if call.error:
            raise call.error
        return call.result

    def _running(self) -> int:
        return sum(not call.done.is_set() for call in self._calls.values())

    def _wait(self, call: _Call[T]) -> None:
        if _caller.wake is None:
            call.done.wait(LIMIT_SECONDS)
            return
        began = time.monotonic()
        if began - _caller.period_began > _LOOP_PERIOD_SECONDS:
            _caller.period_began, _caller.waited = began, 0
        # The loop does not wait for a poll, since the next one fetches the answer.
        if not self._is_polled and not call.done.wait(max(0, _LOOP_WAIT_SECONDS - _caller.waited)):
            call.wake = _caller.wake
        _caller.waited += time.monotonic() - began
