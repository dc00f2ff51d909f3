"""Lays a session out as the calls and requests that shared a context.

Results are measured and hashed, but their text is not kept, so a long session needs little memory.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from msgspec import Struct

from agentgauge.conversation.calls import Purpose, meaning_of
from agentgauge.conversation.git_facts import GitFacts
from agentgauge.conversation.tokens import CHARACTERS_PER_TOKEN, estimated_tokens
from agentgauge.conversation.turns import numbered
from agentgauge.model.actions import Edit, Note
from agentgauge.model.events import (
    Compaction,
    Event,
    Facts,
    Interjection,
    Prompt,
    PullRequestLink,
    Reply,
    Request,
    Rewind,
    ToolCall,
    ToolResult,
    Unlogged,
)
from agentgauge.model.secrets import uncut_start
from agentgauge.model.text import path_within

_VENDORED_LINE = re.compile(
    r"^(?:[^\s:]*?[\\/])??(node_modules|vendor|site-packages|\.venv|\.git|dist|target)[\\/].*"
    # A hidden folder can hold source, but then its lines are not this long.
    r"|^(?:\.[\\/])?(\.[\w-]+)[\\/].{500,}",
    re.MULTILINE,
)
# A shorter search result costs too little for the source of its lines to matter.
_LARGE_SEARCH_RESULT = 4000
_LONGEST_TEXT = 2000
_COMPARED_END = 1000
_QUESTION = (Note(asks=True),)
_USED = {Compaction, Interjection, Prompt, PullRequestLink, Reply, Request, Rewind}
_USED |= {ToolCall, ToolResult, Unlogged}


class MeasuredCall(Struct, gc=False):
    key: str
    turn: int
    # The user had spoken this many times when the call was made: in a prompt, in mid-turn, by
    # refusing a call or by answering a question.
    exchange: int
    # These are positions among the span's requests. One wrote the call. The other was the first
    # to send its result, and lies past the end if no request has done so yet.
    written_by: int
    first_request: int
    purpose: Purpose
    subject: str
    # Two calls that ask the same thing have the same identity.
    identity: int
    paths: tuple[str, ...]
    # An edit has an entry for each change: the path, and hashes of the old and the new text.
    changes: tuple[tuple[str, int, int], ...]
    tokens: int
    argument_tokens: int
    output_hash: int
    is_empty: bool
    failed: bool
    truncated: bool
    pruned: bool
    still_running: bool
    # Where most of a search's result comes from a vendored folder, this names it and its tokens.
    vendored: tuple[str, int] | None

    @property
    def may_write(self) -> bool:
        return self.purpose in ("other", "restore", "build") or (
            self.purpose == "edit" and not self.failed
        )


@dataclass(slots=True)
class ContextSpan:
    """Holds what was in the context together. A compaction or a rewind starts a new span."""

    calls: list[MeasuredCall] = field(default_factory=list)
    # Each request is paired with its turn.
    requests: list[tuple[int, Request]] = field(default_factory=list)
    # All spans share this map from a turn to the start of what the user said in it, in lower case.
    prompts: dict[int, str] = field(default_factory=dict)
    # These are the calls that made commits. One whose commit was reverted has that commit's name.
    commits: dict[str, str | None] = field(default_factory=dict)


class Timeline:
    def __init__(self, events: Iterable[Event]) -> None:
        self.spans = [ContextSpan()]
        self.turns = 0
        # This has every billed request by its key, also those made beside the conversation.
        self.requests: dict[str, Request] = {}
        # These web searches were billed outside any request.
        self.searches: dict[str, Unlogged] = {}
        self.git = GitFacts()
        self._project = ""
        self._exchange = 0
        # A call that awaits its result has its `written_by` and its `exchange` here.
        self._open_calls: dict[str, tuple[int, int]] = {}
        self._request_positions: dict[str, int] = {}
        # Some logs give a request before the calls that it wrote, and some after them. Whichever
        # comes first after a prompt shows which kind this log is.
        self._is_request_first: bool | None = None
        for self.turns, event, _, call in numbered(_used(events)):
            self._add(event, call)

    def _add(self, event: Event, answered: ToolCall | None) -> None:
        # A `match` on the classes would take several times as long as these tests.
        if isinstance(event, Request):
            if event.is_billed:
                self._add_request(event)
            return
        self.git.feed(event)
        if isinstance(event, ToolCall):
            self._open_call(event)
        elif isinstance(event, ToolResult) and answered:
            self._add_result(answered, event)
        elif isinstance(event, Reply):
            self._is_request_first = bool(self._is_request_first)
        elif isinstance(event, Prompt):
            self._add_words(event.text)
            if not event.mid_turn:
                self._is_request_first = None
        elif isinstance(event, Interjection):
            self._exchange += 1
        elif isinstance(event, Compaction | Rewind):
            self._request_positions, self._open_calls = {}, {}
            self.spans.append(ContextSpan(prompts=self.spans[-1].prompts))
        elif isinstance(event, Facts):
            self._project = self._project or event.project or ""
        elif isinstance(event, Unlogged) and event.searches:
            self.searches[event.key] = event

    def _add_request(self, request: Request) -> None:
        self.requests[request.key] = request
        if not request.aside:
            requests = self.spans[-1].requests
            position = self._request_positions.setdefault(request.key, len(requests))
            requests[position : position + 1] = [(self.turns, request)]
            self._is_request_first = self._is_request_first is not False

    def _open_call(self, call: ToolCall) -> None:
        self._is_request_first = bool(self._is_request_first)
        logged = len(self.spans[-1].requests)
        writer = max(0, logged - 1) if self._is_request_first else logged
        self._open_calls.setdefault(call.key, (writer, self._exchange))

    def _add_result(self, call: ToolCall, result: ToolResult) -> None:
        """Leaves out a call that was refused or never ran, since it is no evidence."""
        if result.refused or result.never_ran:
            self._open_calls.pop(call.key, None)
        else:
            self.spans[-1].calls.append(self._measured(call, result))
        if result.refused:
            self._add_words(result.user_words)
        elif call.actions == _QUESTION and not result.failed:
            self._add_words(result.text)

    def _add_words(self, text: str) -> None:
        self._exchange += 1
        prompts = self.spans[-1].prompts
        said = f"{prompts.get(self.turns, '')} {text[:_LONGEST_TEXT].lower()}"
        prompts[self.turns] = said[: 4 * _LONGEST_TEXT]

    def _measured(self, call: ToolCall, result: ToolResult) -> MeasuredCall:
        purpose, subject, paths = meaning_of(call, self._project)
        text = result.text
        is_large_search = purpose == "search" and len(text) > _LARGE_SEARCH_RESULT
        writer, exchange = self._open_calls.pop(call.key, (0, self._exchange))
        return MeasuredCall(
            key=call.key,
            turn=self.turns,
            exchange=exchange,
            written_by=writer,
            first_request=max(writer + 1, len(self.spans[-1].requests)),
            purpose=purpose,
            subject=uncut_start(subject, _LONGEST_TEXT),
            identity=hash(
                call.actions if purpose not in ("poll", "note") and call.actions else call.arguments
            ),
            paths=paths,
            changes=self._changes(call) if purpose == "edit" else (),
            tokens=estimated_tokens(result.size),
            argument_tokens=len(call.arguments) // CHARACTERS_PER_TOKEN,
            output_hash=_hash_of(result),
            is_empty=not text or text.isspace(),
            failed=result.failed,
            truncated=result.truncated,
            pruned=result.pruned,
            still_running=result.still_running,
            vendored=_vendored(text) if is_large_search else None,
        )

    def _changes(self, call: ToolCall) -> tuple[tuple[str, int, int], ...]:
        return tuple(
            (path_within(edit.path, self._project), hash(edit.old), hash(edit.new))
            for edit in call.actions
            if isinstance(edit, Edit) and edit.old is not None
        )


def _used(events: Iterable[Event]) -> Iterator[Event]:
    """Most of a log's events mean nothing here, so leaving them out at once saves time."""
    for event in events:
        if type(event) in _USED or (type(event) is Facts and (event.project or event.branch)):
            yield event


def _hash_of(result: ToolResult) -> int:
    """Compares only the ends of a result that was cut, since the cut moves from run to run."""
    text = result.text
    return hash((text[:_COMPARED_END], text[-_COMPARED_END:]) if result.truncated else text)


def _vendored(text: str) -> tuple[str, int] | None:
    sizes = Counter[str]()
    for line in _VENDORED_LINE.finditer(text):
        sizes[line[1] or line[2]] += len(line[0])
    if sizes.total() * 2 <= len(text):
        return None
    return sizes.most_common(1)[0][0], sizes.total() // CHARACTERS_PER_TOKEN
