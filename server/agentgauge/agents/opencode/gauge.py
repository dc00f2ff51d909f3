"""Reads the context size, the state and the title from a session's messages."""

import re

from agentgauge.agents.opencode.messages import (
    Failure,
    Head,
    Message,
    Part,
    Row,
    parts_in,
    typed_text,
)
from agentgauge.agents.opencode.work import work_in
from agentgauge.model.events import (
    Activity,
    Compaction,
    Event,
    Facts,
    Progress,
    PromptSent,
    Reading,
    Title,
)
from agentgauge.model.text import headline
from agentgauge.model.times import from_millis

_PLACEHOLDER = re.compile(r"(New|Child) session - \d{4}-\d\d-\d\dT\S+")
# 1.x ends a turn after these errors, and marks that in no other way.
_REFUSALS = ("The user rejected permission", "The user dismissed this question")


def identity(head: Head) -> list[Event]:
    events: list[Event] = [
        Facts(
            from_millis(head.created),
            project=head.directory,
            parent=head.parent,
            client_version=head.version,
        )
    ]
    if head.title and not _PLACEHOLDER.fullmatch(head.title):
        events.append(Title(None, headline(head.title), "agent"))
    return events


class GaugeParser:
    def __init__(self) -> None:
        self._in_step = False
        self._automatic = False

    def feed(self, row: Row, message: Message, newest: bool) -> list[Event]:
        """Returns a message's events.

        `newest` marks the last reply, which is the only one whose tools show the current state.
        """
        match message.role:
            case "user":
                return self._prompt(message, parts_in(row, Part))
            case "assistant":
                return self._step(row, message, newest)
            case "compaction" if message.status == "completed":
                compaction = Compaction(message.began, automatic=message.reason == "auto")
                return [compaction, Activity(message.began, "working")]
            case "compaction" if message.status != "failed":
                return [Activity(message.began, "working", "compacting")]
            case "idle":
                self._in_step = False
                if message.outcome == "interrupted":
                    return [Activity(message.began, "idle", "interrupted")]
                if message.outcome == "failed":
                    return [_failed(message.began, message.error or Failure())]
                return [Activity(message.began, "idle")]
        return []

    def _prompt(self, message: Message, parts: list[Part]) -> list[Event]:
        at = message.began
        if request := next((part for part in parts if part.type == "compaction"), None):
            self._automatic = bool(request.auto)
            return [Activity(at, "working", "compacting")]
        if parts and all(part.is_note for part in parts):
            # Such a message asks for no reply, as when the session moves to another folder.
            return []
        events: list[Event] = []
        if text := typed_text(message, parts):
            events += [PromptSent(at), Title(at, headline(text), "prompt")]
        # A prompt that is queued behind an open question does not answer it.
        return events if self._in_step else [*events, Activity(at, "working")]

    def _step(self, row: Row, message: Message, newest: bool) -> list[Event]:
        at = message.ended or message.began
        self._in_step = not (message.ended or message.error)
        events: list[Event] = []
        tokens = message.tokens
        if not message.is_summary:
            name = message.model_name
            asked = f"{message.provider}/{name}" if name and message.provider else None
            events.append(Facts(message.began, model=name, requested_model=asked))
            if tokens and tokens.sent + tokens.received:
                events.append(Reading(at, tokens.sent + tokens.received, "opencode-usage"))
        elif message.ended and not message.error:
            # Its own tokens measure the request for the summary, and not what is left.
            events.append(Compaction(at, automatic=self._automatic))
        parts = parts_in(row, Part) if newest else None
        return [*events, *work_in(row, parts), Progress(at), _state(message, parts or [], at)]


def _state(message: Message, parts: list[Part], at: float | None) -> Activity:
    if message.error:
        return _failed(at, message.error)
    # Some providers finish a reply with "stop" although it calls a tool. A command that the user
    # ran is stored as a reply with a call and no finish.
    calls = message.finish and not message.structured and any(p.needs_another_step for p in parts)
    # 2.x ends a turn with a row of its own, but has none in what it copied from 1.x.
    if message.ends_turn and not calls:
        return Activity(at, "idle")
    if message.is_summary:
        return Activity(at, "working", "compacting")
    for part in parts:
        if part.state is None:
            continue
        if "question" in (part.tool, part.name) and part.state.status == "running":
            return Activity(part.began or at, "waiting", "question")
        if part.tool == "suggest" and part.state.status == "running":
            # Kilo offers a review once the work is done. It is idle while that call stays open.
            return Activity(part.began or at, "idle")
        if message.ended and str(part.state.error).startswith(_REFUSALS):
            return Activity(at, "idle", "interrupted")
    return Activity(at, "working")


def _failed(at: float | None, error: Failure) -> Activity:
    if error.is_abort:
        return Activity(at, "idle", "interrupted")
    return Activity(at, "idle", "error", limited=error.is_limit)
