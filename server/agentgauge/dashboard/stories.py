"""What the page needs from whole logs. The server has a child process work these out."""

import heapq
from collections.abc import Callable, Iterator
from typing import Literal

from msgspec import Struct

from agentgauge.agents.base import Log
from agentgauge.config import settings
from agentgauge.history import child
from agentgauge.live.tracker import Tracker
from agentgauge.live.trail import LONGEST_REACH
from agentgauge.model import actions
from agentgauge.model.digest import Digest
from agentgauge.model.errors import UserError
from agentgauge.model.events import Compaction, Event, Reading, ToolCall, ToolResult, Topic
from agentgauge.model.text import CHARACTERS_PER_TOKEN, headline
from agentgauge.model.times import midnight
from agentgauge.waste import selection
from agentgauge.waste.analysis import Finding, Report
from agentgauge.waste.selection import Chosen

_COMPARED = 10
_MOST_POINTS, _MOST_OUTPUTS, _MOST_MOMENTS = 600, 8, 12
Kind = Literal["started", "finished", "failed", "interrupted", "compacted"]
_ENDINGS: dict[str | None, Kind] = {
    None: "finished",
    "error": "failed",
    "interrupted": "interrupted",
}


class Point(Struct, array_like=True):
    at: float | None
    tokens: int
    after_compaction: bool


class Output(Struct, order=True):
    tokens: int
    tool: str
    subject: str


class Story(Struct):
    points: list[Point]
    outputs: list[Output]
    findings: list[Finding]


class Moment(Struct):
    at: float
    kind: Kind
    session: str
    agent: str
    title: str | None


class Today(Struct):
    finished: int
    latest: list[Moment]


def story_of(session: str) -> Story:
    tracker = _tracker()
    if session not in tracker.known:
        return Story([], [], [])
    points: list[Point] = []
    outputs: dict[str, Output] = {}
    calls: dict[str, ToolCall] = {}
    compacted = False
    for event in _events(tracker.known[session].log, {Topic.GAUGE, Topic.TALK}, None):
        match event:
            case Compaction():
                compacted = True
            case Reading(tokens=int(tokens)) if (
                compacted or not points or tokens != points[-1].tokens
            ):
                points.append(Point(event.at, tokens, compacted))
                compacted = False
            case ToolCall():
                calls[event.key] = event
            case ToolResult() if call := calls.pop(event.key, None):
                size = event.size // CHARACTERS_PER_TOKEN
                outputs[event.key] = Output(size, headline(call.name), _subject(call))
    largest = heapq.nlargest(
        _MOST_OUTPUTS, (output for output in outputs.values() if output.tokens)
    )
    findings = selection.report_on([Chosen(session, None, tracker.known[session].log)]).findings
    return Story(_thinned(points), largest, list(findings))


def today() -> Today:
    day_began = midnight()
    # A fork repeats its parent's lines with their times.
    moments: dict[tuple[float, Kind], Moment] = {}
    for key, known in _tracker().known.items():
        if known.stamp.modified < day_began:
            continue
        digest = Digest()
        try:
            found = list(_turning_points(known.log, digest))
        except UserError:
            continue
        title = digest.title(known.agent.presence(known.log.session, digest, known.log).title)
        for at, kind in found if digest.parent is None else ():
            if at >= day_began:
                moments.setdefault((at, kind), Moment(at, kind, key, known.agent.label, title))
    latest = heapq.nlargest(_MOST_MOMENTS, moments.values(), key=lambda moment: moment.at)
    return Today(sum(kind == "finished" for _, kind in moments), latest)


def recent_waste() -> Report:
    return selection.report_on(selection.latest(settings.load()[0], _COMPARED, scope=None))


def _turning_points(log: Log, digest: Digest) -> Iterator[tuple[float, Kind]]:
    for event in _events(log, {Topic.GAUGE}, LONGEST_REACH):
        was_busy = digest.activity is not None and digest.activity.state in ("working", "waiting")
        digest.fold([event])
        if event.at and isinstance(event, Compaction):
            yield event.at, "compacted"
        elif event.at and (now := digest.activity) is event:
            if now.state == "idle" and was_busy:
                yield event.at, _ENDINGS.get(now.detail, "finished")
            elif now.state == "working" and not was_busy:
                yield event.at, "started"


def _tracker() -> Tracker:
    return Tracker.listing(settings.load()[0])


def _events(log: Log, topics: set[Topic], reach: int | None) -> Iterator[Event]:
    try:
        for batch in log.read(topics, reach=reach):
            yield from batch.events
    except OSError as error:
        raise UserError(f"Cannot read {log.path}: {error.strerror}.") from None


def _subject(call: ToolCall) -> str:
    match call.actions:
        case [
            actions.Read(text) | actions.Edit(text) | actions.Shell(text) | actions.Search(text),
            *_,
        ]:
            return headline(text)
    return headline(call.arguments)


def _thinned(points: list[Point]) -> list[Point]:
    """Keeps the ends, and both sides of each compaction."""
    step, last = -(-len(points) // _MOST_POINTS), len(points) - 1
    return [
        point
        for n, point in enumerate(points)
        if n % step == 0 or n == last or point.after_compaction or points[n + 1].after_compaction
    ]


_SUBJECTS: dict[str, Callable[[], object]] = {"today": today, "waste": recent_waste}

if __name__ == "__main__":
    child.serve(lambda subject: _SUBJECTS[subject]() if subject in _SUBJECTS else story_of(subject))
