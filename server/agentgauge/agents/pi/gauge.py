"""Reads the context size and the session's state from a session file."""

import re

from agentgauge.agents.parsing.open_calls import open_call
from agentgauge.agents.parsing.rewinds import RewindingParser
from agentgauge.agents.pi import entries
from agentgauge.agents.pi.entries import Entry, Message
from agentgauge.agents.pi.tools import PHRASES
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
from agentgauge.model.work_events import CallClosed

_LIMIT = re.compile(r"\b429\b|rate.?limit|usage.?limit|quota", re.IGNORECASE)
_UNKNOWN = Reading(None, None, "rewind")


class GaugeParser(RewindingParser):
    leaf: str | None = None
    forked_at: float | None = None
    # The last entry is a reply that failed.
    has_failed: bool = False

    def feed(self, record: bytes) -> list[Event]:
        entry = entries.decode(record)
        if entry.type == "session":
            self.forked_at = entry.at if entry.parent_session else None
            return [Facts(entry.at, project=entry.cwd)]
        prompt = entry.message if entry.role == "user" else None
        typed = entries.typed_text(prompt.text()) if prompt else ""
        events = [*self._change_of_branch(entry), *self._events_of(entry, typed)]
        if entry.id:
            self.leaf = entry.id
            self.mark(entry.id)
        self.has_failed = bool(entry.message and entry.message.stop_reason == "error")
        if entry.is_copied(self.forked_at):
            # A fork does not go on with a turn that it has copied the start of.
            events = [event for event in events if not isinstance(event, Activity)]
            events.append(Activity(self.forked_at, "idle"))
        return events

    def jump(self) -> None:
        super().jump()
        self.leaf, self.has_failed = None, False

    def _change_of_branch(self, entry: Entry) -> list[Event]:
        if entry.id is None or self.leaf in (None, entry.parent_id):
            return []
        return self.rewind(entry.parent_id or "") or [self.read(_UNKNOWN)]

    def _events_of(self, entry: Entry, typed: str) -> list[Event]:
        at, message = entry.at, entry.message or Message()
        match entry.role or entry.type:
            case "user":
                title = [Title(None, text, "prompt")] if (text := headline(typed)) else []
                begun = [Progress(at), Activity(at, "working")]
                return [CallClosed(None), PromptSent(at), *title, *begun]
            case "assistant":
                return self._reply(message, at)
            case "toolResult":
                closed = CallClosed(None, message.tool_call_id)
                return [closed, Progress(at), Activity(at, "working")]
            case "model_change":
                return [_model(at, entry.provider, entry.model_id)]
            case "compaction":
                self.reading = None
                # The log does not say who asked for it, so it cannot correct the compaction point.
                return [Compaction(at, automatic=False, tokens_before=entry.tokens_before)]
            case "context_edit" if self.has_failed:
                # pi takes a failed reply out of the context just before it tries again.
                return [Activity(at, "working")]
            case "session_info":
                return [Title(None, headline(entry.name or ""), "user")]
        return []

    def _reply(self, message: Message, at: float | None) -> list[Event]:
        events: list[Event] = [CallClosed(None), _model(at, message.provider, message.model)]
        if message.has_failed:
            return [*events, _failure(message, at)]
        if message.usage and message.usage.total:
            events.append(self.read(Reading(at, message.usage.total, "pi-usage")))
        calls = message.calls
        events += [open_call(at, call.id, call.name, call.arguments, PHRASES) for call in calls]
        goes_on = calls or message.stop_reason == "deferred"
        return [*events, Activity(at, "working" if goes_on else "idle")]


def _model(at: float | None, provider: str | None, model: str | None) -> Facts:
    asked = f"{provider}/{model}" if provider and model else None
    return Facts(at, model=model, requested_model=asked)


def _failure(message: Message, at: float | None) -> Activity:
    if message.was_interrupted:
        return Activity(at, "idle", "interrupted")
    return Activity(at, "idle", "error", limited=bool(_LIMIT.search(message.error_message or "")))
