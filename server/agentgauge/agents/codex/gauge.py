"""Reads the context size and the session's state from a rollout."""

import re
from typing import Any

import msgspec

from agentgauge.agents.codex import rollout
from agentgauge.agents.codex.limits import end_of_copies, rate_limits
from agentgauge.agents.codex.rollout import Envelope
from agentgauge.agents.codex.work import WorkReader
from agentgauge.agents.parsing.records import Parser
from agentgauge.conversation.tokens import CHARACTERS_PER_TOKEN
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
from agentgauge.model.times import from_iso
from agentgauge.model.work_events import CallClosed, PlanStatus

# These keys of an item hold text that the model sees.
_SEEN = ("content", "text", "summary", "arguments", "input", "output", "tools", "description")
_LIMITED = re.compile(r"usage_limit|rate_limit|\b429\b")
_WORKING_FOLDER = re.compile(r"<cwd>(.+?)</cwd>|Current working directory: (.+)")


class GaugeParser(Parser):
    identified: bool = False
    # A subagent's lines before this ordinal are copies of its parent's.
    own_from: int = 0
    copies_until: float = 0
    # Only later clients mark where a turn starts and ends.
    marks_turns: bool = False
    prompted_this_turn: bool = False
    open_question: str | None = None
    # Counts the characters sent to the model. It becomes None once the provider reports usage.
    characters: int | None = 0
    measured: bool = False
    work: WorkReader = msgspec.field(default_factory=WorkReader)

    def feed(self, record: bytes) -> list[Event]:
        line = rollout.envelope(record)
        at = from_iso(line.timestamp)
        inherited = line.ordinal is not None and line.ordinal < self.own_from
        if line.is_item:
            events = [] if inherited else self._item(line, record, at)
            return events + self._estimate(line, record, at)
        if line.kind == "session_meta":
            return [] if self.identified else self._identify(line, record)
        if inherited:
            return []
        return (
            self._usage(line, record, at)
            or self._turn(line, record, at)
            or _facts(line, record, at)
        )

    def jump(self) -> None:
        self.characters, self.open_question, self.prompted_this_turn = None, None, False
        self.work = WorkReader(lacks_calls=True)

    def _identify(self, line: Envelope, record: bytes) -> list[Event]:
        """Reads the thread's own `session_meta`, which is the first.

        Forks repeat their parent's.
        """
        meta = line.decode(record, rollout.SessionMeta)
        at = from_iso(meta.timestamp) or from_iso(line.timestamp)
        self.identified = True
        written_at = from_iso(line.timestamp)
        self.copies_until = end_of_copies(meta.forked_from_id, meta.history_base, written_at)
        self.own_from = meta.subagent_history_start_ordinal or 0
        if self.characters is not None:
            self.characters = _characters(meta.base_instructions)
        facts = Facts(
            at,
            project=meta.cwd,
            parent=meta.parent,
            branch=meta.git.branch if meta.git else None,
            surface=meta.surface,
            app=meta.app,
            client_version=meta.cli_version,
            announces_itself=meta.history_mode == "paginated",
        )
        task = (meta.agent_path or "").rpartition("/")[2]
        name = ": ".join(filter(None, (meta.agent_nickname, task)))
        return [facts, Title(None, headline(name), "agent")] if name else [facts]

    def _usage(self, line: Envelope, record: bytes, at: float | None) -> list[Event]:
        match line.kind:
            case "token_usage_record":
                request = line.decode(record, rollout.UsageRecord)
                reading = self._reading(request.usage, "codex-usage-record", at)
                return [Facts(at, model=request.model), *reading]
            case "token_count":
                count = line.decode(record, rollout.TokenCount)
                # It is written only once the request's tools have finished.
                events = [Progress(at), *rate_limits(count.rate_limits, at, self.copies_until)]
                if (info := count.info) and not info.is_filler:
                    events.append(Facts(at, window=info.model_context_window))
                    events += self._reading(info.last_token_usage, "codex-token-count", at)
                return events
            case "compacted":
                return self._compaction(line, record, at)
        return []

    def _reading(self, usage: rollout.Usage | None, source: str, at: float | None) -> list[Event]:
        if usage is None or not usage.total_tokens:
            return []
        # With no input it is not a request, but the client's estimate after a compaction.
        estimated = usage.input_tokens == 0
        self.measured = self.measured or not estimated
        self.characters = None if self.measured else usage.total_tokens * CHARACTERS_PER_TOKEN
        return [Reading(at, usage.total_tokens, source, estimated)]

    def _compaction(self, line: Envelope, record: bytes, at: float | None) -> list[Event]:
        # No line names the trigger, but /compact runs as a turn of its own, with no prompt.
        events: list[Event] = [Compaction(at, automatic=self.prompted_this_turn)]
        kept: dict[str, Any] = line.decode(record, dict)
        characters = _characters(kept.get("replacement_history") or kept.get("message"))
        self.characters = None if self.measured else characters
        return [*events, _from_characters(characters, at)]

    def _estimate(self, line: Envelope, record: bytes, at: float | None) -> list[Event]:
        if self.characters is None:
            return []
        self.characters += _characters(line.decode(record, dict))
        return [_from_characters(self.characters, at)]

    def _turn(self, line: Envelope, record: bytes, at: float | None) -> list[Event]:
        match line.kind:
            case "task_started" | "turn_started":
                window = line.decode(record, rollout.TaskStarted).model_context_window
                self.marks_turns, self.prompted_this_turn = True, False
                self.work = WorkReader()
                events = [Facts(at, window=window), CallClosed(None)]
                return [*events, Progress(at), Activity(at, "working")]
            case "task_complete" | "turn_complete":
                error = line.decode(record, rollout.TaskComplete).error
                limited = bool(_LIMITED.search(str(error)))
                return self._end(Activity(at, "idle", None if error is None else "error", limited))
            case "turn_aborted":
                return self._end(Activity(at, "idle", "interrupted"))
            case "agent_message" if not self.marks_turns:
                return self._end(Activity(at, "idle"))
            case "user_message":
                return self._prompt(line.decode(record, rollout.UserMessage).message or "", at)
            case "item_completed":
                item = line.decode(record, rollout.ItemCompleted[rollout.Completed]).item
                if item.type == "UserMessage":
                    message = line.decode(record, rollout.ItemCompleted[rollout.Message]).item
                    return self._prompt(message.text, at)
                return self.work.on_item_completed(item)
        return []

    def _end(self, activity: Activity) -> list[Event]:
        self.prompted_this_turn, self.open_question = False, None
        self.work = WorkReader()
        return [activity]

    def _prompt(self, text: str, at: float | None) -> list[Event]:
        starts_turn, self.prompted_this_turn = not self.prompted_this_turn, True
        if (typed := rollout.typed(text)) is None:
            # Where turns are marked, the mark has already said whether this starts one.
            return [Event(at)]
        events: list[Event] = [PromptSent(at), Activity(at, "working")]
        if starts_turn:
            # A plan belongs to its turn, and Codex often leaves the last steps unmarked.
            events.append(PlanStatus(None))
        title = headline(typed)
        return [*events, Title(None, title, "prompt")] if title else events

    def _item(self, line: Envelope, record: bytes, at: float | None) -> list[Event]:
        if line.kind in rollout.CALLS:
            call = line.decode(record, rollout.CallWithArguments)
            events = self.work.on_call(call, at)
            if call.name == "request_user_input":
                self.open_question = call.call_id
                return [*events, Activity(at, "waiting", "question")]
            return events if self.open_question else [*events, Activity(at, "working")]
        if line.kind in rollout.OUTPUTS:
            call_id = line.decode(record, rollout.Call).call_id
            events = [*self.work.on_output(call_id, record), Progress(at)]
            if self.open_question and call_id == self.open_question:
                self.open_question = None
                return [*events, Activity(at, "working")]
            return events
        if line.kind == "message" and line.payload is None:
            return self._bare_message(line.decode(record, rollout.Message))
        # Any item shows that the session is active.
        return [Event(at)]

    def _bare_message(self, message: rollout.Message) -> list[Event]:
        """Derives the state from a message, because the oldest files have no turn events."""
        if message.role == "assistant":
            return self._end(Activity(None, "idle"))
        if message.text.startswith("<"):
            folder = _WORKING_FOLDER.search(message.text)
            return [Facts(None, project=folder[1] or folder[2])] if folder else []
        return self._prompt(message.text, None) if message.role == "user" else []


def _facts(line: Envelope, record: bytes, at: float | None) -> list[Event]:
    match line.kind:
        case "turn_context":
            turn = line.decode(record, rollout.TurnContext)
            asks = turn.approval_policy != "never" and turn.approvals_reviewer in (None, "user")
            return [Facts(at, model=turn.model, project=turn.cwd, asks_user=asks)]
        case "thread_settings_applied":
            settings = line.decode(record, rollout.SettingsApplied).thread_settings
            return [Facts(at, model=settings.model if settings else None)]
        case "thread_name_updated":
            name = line.decode(record, rollout.ThreadName).thread_name
            return [Title(at, headline(name), "user")] if name else []
    return []


def _characters(value: object) -> int:
    if isinstance(value, list):
        return sum(map(_characters, value))
    if isinstance(value, dict):
        return sum(_characters(value.get(key)) for key in _SEEN)
    return len(value) if isinstance(value, str) else 0


def _from_characters(characters: int, at: float | None) -> Reading:
    tokens = -(-characters // CHARACTERS_PER_TOKEN) or None
    return Reading(at, tokens, "codex-rollout-chars-div-4", estimated=True)
