"""Reads the context size and the session's state from a transcript."""

from typing import ClassVar, Literal

import msgspec

from agentgauge.agents.claude import prompts, transcript
from agentgauge.agents.claude.entrypoints import app_of, surface_of
from agentgauge.agents.claude.transcript import CompactMetadata, Line, Message, Usage
from agentgauge.agents.claude.work import WorkReader
from agentgauge.agents.parsing.records import Parser
from agentgauge.conversation.tokens import CHARACTERS_PER_TOKEN
from agentgauge.model.events import (
    Activity,
    Cached,
    Compaction,
    Event,
    Facts,
    Progress,
    PromptSent,
    Reading,
    StateDetail,
    Title,
)
from agentgauge.model.text import headline
from agentgauge.model.times import from_iso

# The usual size of the system prompt and the tools, which the client leaves out of its count after
# a compaction.
_OVERHEAD = 20_000
_REWINDABLE_PROMPTS = 200
_TURN_OVER = ("end_turn", "stop_sequence", "refusal")
# Older clients often log no reason for a reply's end, but write one of these after the turn.
_AFTER_A_TURN = ("turn_duration", "stop_hook_summary", "away_summary")
# These tools always wait for the user, but some clients do not report that in their registry.
_ASKING: dict[str, StateDetail] = {"AskUserQuestion": "question", "ExitPlanMode": "permission"}


class GaugeParser(Parser):
    decoder: ClassVar[msgspec.json.Decoder[Line]] = msgspec.json.Decoder(Line)

    subagent: bool
    place: tuple[str | None, ...] = ()
    reading: Reading | None = None
    caches_long: bool = False
    # Holds the reading before each recent prompt, under the id of the line that the prompt follows.
    # A rewind writes nothing, but the next prompt then follows the same line as the prompt that it
    # replaces.
    before_prompt: dict[str, Reading | None] = msgspec.field(default_factory=dict)
    # The size before a compaction whose boundary line gave no size after it.
    unsized_compaction: int | None = None
    # The call that waits for the user's answer.
    open_question: str | None = None
    # The last thing logged is a reply with no reason for its end, or a slash command.
    last: Literal["unfinished reply", "command"] | None = None
    work: WorkReader = msgspec.field(default_factory=WorkReader)

    def sift(self, lines: list[bytes]) -> list[bytes]:
        return transcript.without_bookkeeping(lines)

    def feed(self, record: bytes) -> list[Event]:
        line = transcript.decode(self.decoder, record)
        # Old clients wrote their subagents' lines into the parent's file.
        if line is None or (line.is_sidechain and not self.subagent):
            return []
        at = from_iso(line.timestamp)
        events = self._place(line, at)
        match line.type:
            case "assistant" if line.message:
                events += self.work.on_reply(line, line.message.id, at)
                events += self._reply(line, line.message, at)
            case "user":
                events += self._user(line, record, at)
            case "system":
                events += self._system(line, at)
            case "attachment":
                events += self._attachment(line, record, at)
            case "ai-title" if line.ai_title:
                events.append(Title(None, headline(line.ai_title), "agent"))
            case "custom-title" if line.custom_title:
                events.append(Title(None, headline(line.custom_title), "user"))
            case "call-started":
                events += [Progress(at), *self.work.on_call_started(record, at)]
            case "cost-state":
                events.append(Activity(None, "ended"))
        return events

    def jump(self) -> None:
        self.place, self.reading, self.unsized_compaction = (), None, None
        self.open_question = self.last = None
        self.before_prompt.clear()
        self.work = WorkReader(lacks_calls=True, lacks_tasks=True)

    def _place(self, line: Line, at: float | None) -> list[Event]:
        version = line.version if isinstance(line.version, str) else None
        place = (line.git_branch, line.entrypoint, version)
        if not line.cwd or place == self.place:
            return []
        self.place = place
        facts = Facts(
            at,
            project=line.cwd,
            parent=line.session_id if self.subagent else None,
            branch=line.git_branch,
            surface=surface_of(line.entrypoint),
            app=app_of(line.entrypoint),
            client_version=version,
        )
        return [facts]

    def _reply(self, line: Line, message: Message, at: float | None) -> list[Event]:
        if line.is_api_error_message:
            self.open_question = self.last = None
            return [Activity(at, "idle", "error", limited=line.error == "rate_limit")]
        if message.model == transcript.SYNTHETIC:
            return [Activity(at, "idle")] if message.stop_reason in _TURN_OVER else []
        facts = Facts(
            at, model=message.model, requested_model=line.requested_model, provider=message.provider
        )
        events: list[Event] = [facts]
        if message.usage:
            events += self._measure(line, message.usage, at)
        return [*events, *self._state_after(line, message, at)]

    def _state_after(self, line: Line, message: Message, at: float | None) -> list[Event]:
        if message.stop_reason in _TURN_OVER:
            self.open_question = self.last = None
            return [Activity(at, "idle")]
        self.last = "unfinished reply"
        for block in line.blocks:
            if block.type == "tool_use" and (detail := _ASKING.get(str(block.name))):
                self.open_question = str(block.id)
                return [Activity(at, "waiting", detail)]
        return [] if self.open_question else [Activity(at, "working")]

    def _measure(self, line: Line, usage: Usage, at: float | None) -> list[Event]:
        if not usage.context:
            return []
        reading = self._read(Reading(at, usage.context, "claude-usage"))
        return [reading, *self._cached(line, usage, at)]

    def _cached(self, line: Line, usage: Usage, at: float | None) -> list[Event]:
        """Reports how long the prompt cache will last.

        A request that only reads the cache renews it for the lifetime that it was written with.
        """
        if line.prompt_cache_requested or usage.cache_creation_input_tokens:
            written = usage.cache_creation and usage.cache_creation.ephemeral_1h_input_tokens
            self.caches_long = bool(written) or line.prompt_cache_requested == "1h"
        used = usage.cache_creation_input_tokens or usage.cache_read_input_tokens
        return [Cached(at, 3600 if self.caches_long else 300)] if used else []

    def _user(self, line: Line, record: bytes, at: float | None) -> list[Event]:
        if line.is_compact_summary:
            before, self.unsized_compaction = self.unsized_compaction, None
            summary = len(line.text) // CHARACTERS_PER_TOKEN
            return [] if before is None else [self._estimate(summary, before, at)]
        if line.is_tool_result:
            return self.work.on_results(line, record) + self._result(line, at)
        return self._user_text(line, at)

    def _result(self, line: Line, at: float | None) -> list[Event]:
        # The reply's other calls can finish while its question is still open.
        if self.open_question not in (None, *(block.tool_use_id for block in line.blocks)):
            return [Event(at)]
        self.open_question = self.last = None
        interrupted = line.text.startswith(prompts.INTERRUPTED)
        return [Activity(at, "idle", "interrupted")] if interrupted else _working(at)

    def _user_text(self, line: Line, at: float | None) -> list[Event]:
        text = line.text
        if text.startswith(prompts.INTERRUPTED):
            self.open_question = self.last = None
            return [Activity(at, "idle", "interrupted")]
        if line.is_prompt:
            self.open_question = None
            self.last = "command" if text.startswith("<command-") else None
            events = [*self._rewind(line), *self.work.on_prompt(), PromptSent(at)]
            return [*events, *_title(line), *_working(at)]
        if line.is_instruction:
            return [PromptSent(at), *_title(line)]
        if line.is_message:
            self.open_question = self.last = None
            return _working(at)
        return self._end_of("command", at) if text.startswith("<local-command-std") else []

    def _end_of(self, last: str, at: float | None) -> list[Event]:
        """Ends the turn, unless a line that says more, such as an error, has already done so."""
        if self.last != last:
            return []
        self.open_question = self.last = None
        return [Activity(at, "idle")]

    def _rewind(self, line: Line) -> list[Event]:
        follows = line.parent_uuid
        if follows in self.before_prompt and (earlier := self.before_prompt[follows]):
            return [self._read(earlier)]
        if follows:
            self.before_prompt[follows] = self.reading
            if len(self.before_prompt) > _REWINDABLE_PROMPTS:
                del self.before_prompt[next(iter(self.before_prompt))]
        return []

    def _system(self, line: Line, at: float | None) -> list[Event]:
        if line.subtype in _AFTER_A_TURN:
            return self._end_of("unfinished reply", at)
        if line.subtype == "local_command":
            return self._end_of("command", at)
        if line.subtype != "compact_boundary":
            return []
        sizes = line.compact_metadata or CompactMetadata()
        before = sizes.pre_tokens or 0
        self.unsized_compaction = before if sizes.post_tokens is None else None
        return [
            Compaction(at, sizes.trigger == "auto", sizes.pre_tokens),
            self._estimate(sizes.post_tokens or 0, before, at),
        ]

    def _attachment(self, line: Line, record: bytes, at: float | None) -> list[Event]:
        attachment = line.attachment
        if attachment is None:
            return []
        if attachment.identity and (name := attachment.identity.model_id):
            return [Facts(at, model=name.removesuffix("[1m]"), requested_model=name)]
        # A subagent is reminded of its parent's list.
        if attachment.type == "task_reminder" and not self.subagent:
            return self.work.on_task_reminder(record)
        return [PromptSent(at)] if attachment.is_prompt else []

    def _estimate(self, kept: int, before: int, at: float | None) -> Reading:
        tokens = kept + _OVERHEAD
        if 0 < before <= tokens:
            # This session's prompt and tools must be smaller than the usual ones.
            tokens = kept or before // 2
        return self._read(Reading(at, tokens, "claude-compaction-estimate", estimated=True))

    def _read(self, reading: Reading) -> Reading:
        self.reading = reading
        return reading


def _working(at: float | None) -> list[Event]:
    return [Progress(at), Activity(at, "working")]


def _title(line: Line) -> list[Event]:
    text = headline(line.typed_text)
    return [Title(None, text, "prompt")] if text else []
