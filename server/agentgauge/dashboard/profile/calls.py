"""Divides one part's cost among the calls that brought it in, by reading the logs again.

The history knows what the part cost in each session, but it stores no call. So a session's cost is
shared among its calls by what each one added to the requests. The server runs this in a child
process.
"""

import sqlite3
import sys
import time
from collections import Counter
from collections.abc import Iterator

import msgspec
from msgspec import Struct

from agentgauge.config import settings
from agentgauge.conversation.requests import ExplainedRequest, RequestExplainer
from agentgauge.conversation.turns import numbered
from agentgauge.conversation.window import Entry
from agentgauge.dashboard.profile.flame import Frame, PartInProject, frame_id, rest_frame
from agentgauge.dashboard.profile.view import query_for
from agentgauge.dashboard.subjects import Subjects
from agentgauge.history import database
from agentgauge.history.prices import PriceList, price_list
from agentgauge.history.rates import Rate
from agentgauge.history.usage import SessionNames
from agentgauge.model import path_spellings
from agentgauge.model.errors import UserError
from agentgauge.model.events import Topic
from agentgauge.model.text import path_within, plural
from agentgauge.profile.costs import Costs, costs_of
from agentgauge.profile.selection import selection_for
from agentgauge.sessions import selection
from agentgauge.sessions.selection import SessionRef
from agentgauge.sessions.tracker import Tracker
from agentgauge.system import child_process

_MOST_LOGS, _MOST_CALLS = 20, 40
# Where nothing has a price, the graph counts sent tokens.
_SENT_TOKENS = Rate(0, 0, input=1, cache_read=1, cache_write=1, cache_write_long=1, output=0)


class Call(Struct, kw_only=True):
    """Describes a call, a prompt or a cache miss. With no key, it stands for a whole session."""

    session: str
    title: str = ""
    key: str = ""
    subject: str = ""
    turn: int | None = None
    at: float | None = None
    # It entered the window with this many tokens, and this many requests carried it.
    tokens: int = 0
    requests: int = 0
    value: float = 0


class Calls(Struct):
    dearest: list[Call]
    # The frames add up to the part's own, so the last one may stand for all the other calls.
    frames: list[Frame]
    # Each of these is a sentence about sessions that could not be divided.
    notes: list[str]


def calls_of(since: str, session: str, part: PartInProject) -> Calls:
    config = settings.load()[0]
    tracker = Tracker.listing(config)
    calls: list[Call] = []
    gone = unread = 0
    with database.opened() as history:
        names = SessionNames(history)
        wanted = selection_for(query_for(since, session), names)
        costs = costs_of(history, config, wanted)
        prices = price_list(history, config) if costs.total.cost > 0 else None
        for rank, whole in enumerate(_sessions_with(part, costs, names)):
            if whole.session not in tracker.known:
                gone += 1
                calls.append(whole)
            elif rank >= _MOST_LOGS:
                unread += 1
                calls.append(whole)
            else:
                log = selection.by_id(tracker, whole.session)
                billed = _billed_requests(history, whole.session, wanted.since)
                try:
                    calls += _divided(whole, log, _Weigher(part, billed, prices))
                except UserError:
                    gone += 1
                    calls.append(whole)
    for call in calls:
        # The subject of a plain read is only the part's own name.
        if call.subject == path_within(part.name, part.project):
            call.subject = ""
    calls.sort(key=lambda call: -call.value)
    return Calls(calls[:_MOST_CALLS], _frames(calls, part), list(_notes(gone, unread)))


def _sessions_with(part: PartInProject, costs: Costs, names: SessionNames) -> list[Call]:
    """Returns the part's cost in each session of its project, the dearest first."""
    cost = costs.parts.get((part.kind, part.name))
    found = [
        Call(
            session=session,
            title=names.title(session) or names.title(names.root(session)) or "Untitled session",
            tokens=share.entered,
            value=share.cost if costs.total.cost > 0 else share.sent,
        )
        for session, share in (cost.sessions.items() if cost else ())
        if names.project(session) == part.project
    ]
    return sorted((call for call in found if call.value > 0), key=lambda call: -call.value)


def _billed_requests(history: sqlite3.Connection, session: str, since: float) -> set[str]:
    """Leaves out the requests before the range, and those that a fork only repeats."""
    rows = history.execute(
        "SELECT key FROM requests WHERE session = ? AND at >= ?", (session, since)
    )
    return {key.partition(":")[2] for (key,) in rows}


class _Weigher:
    """Follows one part through a log's requests, and prices what each of its calls added."""

    def __init__(self, part: PartInProject, billed: set[str], prices: PriceList | None) -> None:
        self._part, self._billed, self._prices = part, billed, prices
        self._held = Counter[str]()
        self.calls: dict[str, Call] = {}

    def take(self, explained: ExplainedRequest) -> None:
        request, change = explained.request, explained.change
        added = self._own(change.added) if change else []
        for entry in self._own(change.removed) if change else ():
            self._held[entry.key] -= entry.tokens
        for entry in added:
            self._held[entry.key] += entry.tokens
            self._call(entry.key, request.at).tokens += entry.tokens
        if request.key not in self._billed or not (rate := self._rate(explained)):
            return
        fresh = rate.cache_write if request.cache_write else rate.input
        for key, tokens in (+self._held).items() if change else ():
            call = self._call(key, request.at)
            call.requests += 1
            call.value += tokens * rate.cache_read
        for entry in added:
            self.calls[entry.key].value += entry.tokens * (fresh - rate.cache_read)
        for entry in self._own(explained.output):
            self._call(entry.key, request.at).value += entry.tokens * rate.output
        if (self._part.kind, self._part.name) == ("cache-miss", explained.miss_cause):
            miss = self._call(request.key, request.at)
            miss.tokens, miss.requests = explained.missed, 1
            miss.value = explained.missed * (fresh - rate.cache_read)

    def _own(self, entries: list[Entry]) -> list[Entry]:
        kind, name = self._part.kind, self._part.name
        if kind == "read" and path_spellings.is_of_windows(name):
            # The profile has joined the spellings of this file.
            return [e for e in entries if e.kind == kind and path_spellings.same(e.name, name)]
        return [one for one in entries if one.kind == kind and one.name == name]

    def _call(self, key: str, at: float | None) -> Call:
        if key not in self.calls:
            self.calls[key] = Call(session="", key=key, at=at)
        return self.calls[key]

    def _rate(self, explained: ExplainedRequest) -> Rate | None:
        if self._prices is None:
            return _SENT_TOKENS
        request = explained.request
        return self._prices.rate(request.model or "", request.at or time.time(), request.sent)


def _divided(whole: Call, log: SessionRef, weigher: _Weigher) -> list[Call]:
    """Shares a session's cost among its calls, so that they add up to what the history has."""
    explainer = RequestExplainer()
    for explained in explainer.feed(log.events(*log.agent.profile_topics)):
        weigher.take(explained)
    for explained in explainer.finish():
        weigher.take(explained)
    calls = [call for call in weigher.calls.values() if call.value > 0]
    subjects = Subjects(log.digest.project or "")
    if any(call.key for call in calls):
        for item in numbered(log.events(Topic.CONVERSATION)):
            subjects.note(item)
    weight = sum(call.value for call in calls)
    for call in calls:
        call.session, call.title = whole.session, whole.title
        call.value = whole.value * call.value / weight
        if call.key in subjects:
            call.turn, call.subject = subjects[call.key]
    return calls or [whole]


def _frames(calls: list[Call], part: PartInProject) -> list[Frame]:
    frames, parent = [], frame_id(part.project, part.kind, part.name)
    for call in calls[:_MOST_CALLS]:
        where = f"turn {call.turn} of {call.title}" if call.turn else call.title
        label = call.subject or (f"turn {call.turn}" if call.turn else call.title)
        detail = f"{call.subject}, in {where}" if call.subject else where
        own_id = f"{parent}.{frame_id(call.session, call.key)}"
        frames.append(
            Frame(id=own_id, label=label, detail=detail, value=call.value, kind=part.kind)
        )
    if rest := [call.value for call in calls[_MOST_CALLS:]]:
        frames.append(rest_frame(f"{parent}.calls", rest, part.kind))
    return frames


def _notes(gone: int, unread: int) -> Iterator[str]:
    if gone == 1:
        yield "The log of 1 session is gone, so its cost is shown whole, without its calls."
    elif gone:
        yield f"The logs of {gone:,} sessions are gone, so each is shown whole, without its calls."
    if unread:
        yield (
            f"Only the {_MOST_LOGS} dearest sessions are divided into calls, which leaves"
            f" {plural(unread, 'session')} whole."
        )


def _serve(since: str, session: str, _frame: str) -> Calls:
    """The frame's id only tells one job from another. Its part comes on the standard input."""
    part = msgspec.json.decode(sys.stdin.buffer.read(), type=PartInProject)
    return calls_of(since, session, part)


if __name__ == "__main__":
    child_process.serve(_serve)
