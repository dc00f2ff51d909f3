"""Reads the agent's payload from stdin, in little time and memory whatever its size."""

import errno
import os

from agentgauge.agents import payloads
from agentgauge.hook.deadline import SETTLING, WAITING, Deadline
from agentgauge.system import quick_json, small_files

LIMIT = 64 * 2**20
# A payload up to this size is parsed whole. A larger one holds a long prompt or tool input, and the
# fields that we keep stand before or after that, so only its two ends are parsed.
_WHOLE = 2**20
_END = 2**16
_LONGEST_FIELD = 4096
_MOST_TRIES = 20


class Reader:
    def __init__(self, echo_to: int | None = None, echoes_to_the_end: bool = False) -> None:
        """Passes the input on to the descriptor `echo_to`, if there is one, and then closes that.

        With `echoes_to_the_end`, the process stays for input that comes after the deadline.
        """
        self._echo = echo_to is not None
        self._output = echo_to or 1
        self._echoes_to_the_end = echoes_to_the_end
        self.has_started = False
        self._start, self._end, self._size = bytearray(), b"", 0
        self._is_writing = self._is_late = False
        # This is set if some input has yet to be passed on to the user's own status line.
        self.has_input_left = False

    def read(self, deadline: Deadline) -> dict[str, object]:
        if os.isatty(0):
            raise ValueError("no payload on stdin")
        wait = deadline.start(self._receive)
        self.has_started = True
        try:
            return wait(WAITING) or self._parse()
        except TimeoutError:
            self._is_late = True
        # A chunk that was read must be passed on before another process takes over the rest.
        while self._echo and not self._echoes_to_the_end:
            try:
                wait(SETTLING)
                break
            except TimeoutError:
                if not self._is_writing:
                    break
                # The agent waits for the user's status line anyway, which must get all its input.
                deadline.restart()
        return self._parse_unfinished()

    def _receive(self) -> dict[str, object] | None:
        """Reads stdin.

        Returns the payload as soon as it is complete, since stdin may never close.
        """
        while (self._echo or self._size <= LIMIT) and (chunk := _next_chunk()):
            self._size += len(chunk)
            self._start += chunk[: _WHOLE - len(self._start)]
            self._end = (self._end + chunk)[-_END:]
            if self._echo:
                self._pass_on(chunk)
            may_be_complete = not self._echo and self._size <= _WHOLE and _ends_an_object(chunk)
            if may_be_complete and (complete := small_files.parse_object(bytes(self._start))):
                return complete
            if self._is_late and not self._echoes_to_the_end:
                return None
        if self._echo:
            self._echo = False
            # Closing lets the user's command start at once.
            os.close(self._output)
        return None

    def _pass_on(self, chunk: bytes) -> None:
        self._is_writing = True
        try:
            while chunk:
                chunk = chunk[os.write(self._output, chunk) :]
        except OSError as error:
            # The user's command does not read its input. Windows reports that as EINVAL.
            if error.errno not in (errno.EPIPE, errno.EINVAL):
                raise
            self._echo = False
        finally:
            self._is_writing = False

    def _parse(self) -> dict[str, object]:
        if self._size > LIMIT:
            raise ValueError("the payload is over the limit of 64 MiB")
        if self._size <= _WHOLE:
            document = quick_json.loads(self._start)
            return document if isinstance(document, dict) else {}
        if not _ends_an_object(self._end):
            raise ValueError("the payload is cut short")
        return _first_members(self._start[:_END]) | _last_members(self._end)

    def _parse_unfinished(self) -> dict[str, object]:
        """Parses what has arrived so far, because the sender is slow or has left stdin open."""
        start = bytes(self._start)
        if complete := small_files.parse_object(start):
            return complete
        self.has_input_left = self._echo
        found = _first_members(start[:_END]) | _last_members(self._end)
        if "hook_event_name" not in found:
            raise TimeoutError("the payload did not arrive in time")
        return found


def kept_fields(payload: dict[str, object]) -> dict[str, object]:
    """Picks the fields that go into a signal."""
    kept = {name: payload[name] for name in payloads.FIELDS if payload.get(name) is not None}
    for outer, inner in payloads.INNER_FIELDS:
        if isinstance(holder := payload.get(outer), dict):
            kept[outer] = holder.get(inner)
    kept = {name: value for name, value in kept.items() if len(str(value)) <= _LONGEST_FIELD}
    if not isinstance(kept.get("session_id"), str):
        raise ValueError("the payload has no session_id")
    return kept


def _next_chunk() -> bytes:
    """Takes a stdin that cannot be read for an empty one, so that nobody waits for its end."""
    try:
        return os.read(0, _END)
    except OSError:
        return b""


def _ends_an_object(data: bytes) -> bool:
    return data.rstrip().endswith(b"}")


def _first_members(start: bytes | bytearray) -> dict[str, object]:
    """Returns the members of an object up to the one in which the text breaks off."""
    import json
    import re

    text, position, decoder = start.decode("utf-8-sig", "replace"), 0, json.JSONDecoder()
    key, members = re.compile(r'\s*[{,]\s*"([^"]*)"\s*:\s*'), {}
    while match := key.match(text, position):
        try:
            members[match[1]], position = decoder.raw_decode(text, match.end())
        except (ValueError, RecursionError):
            break
    return members


def _last_members(end: bytes) -> dict[str, object]:
    """Returns the last members of an object whose start is missing.

    The text from a key to the end parses only if that key belongs to the outermost object.
    """
    import re

    names = "|".join((*payloads.FIELDS, *dict(payloads.INNER_FIELDS), payloads.TIME_FIELD))
    keys = list(re.finditer(f',(?=\\s*"(?:{names})")'.encode(), end))[-_MOST_TRIES:]
    tries = (small_files.parse_object(b"{" + end[key.end() :]) for key in keys)
    return next(filter(None, tries), {})
