"""Reads the context size from a session's messages, and its state from those and its manifest."""

import re

from agentgauge.agents.cline import tools
from agentgauge.agents.cline.messages import Block, Compacted, Message
from agentgauge.agents.cline.parser import MessageParser, Setting
from agentgauge.agents.cline.windows import SESSION_SOURCE
from agentgauge.model.events import (
    Activity,
    App,
    Compaction,
    Event,
    Facts,
    PromptSent,
    Reading,
    Surface,
    Title,
)
from agentgauge.model.text import headline

_APPS: dict[str | None, App] = {"vscode": "vscode", "jetbrains": "jetbrains", "desktop": "desktop"}
_LIMIT = re.compile(r"\b429\b|rate.?limit|quota|usage limit|insufficient (?:credit|balance)", re.I)
_CHARACTERS_IN_A_TOKEN = 4


def failure(at: float | None, text: str) -> Activity:
    return Activity(at, "idle", "error", limited=bool(_LIMIT.search(text[:2000])))


class GaugeParser(MessageParser):
    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        self._state: Activity | None = None
        self._last_at: float | None = None
        self._calls: list[Block] = []
        self._model: str | None = None
        self._first_prompt = ""
        # This is the first request less its prompt, and so the system prompt and the tools.
        self._overhead: int | None = None

    def begin(self) -> list[Event]:
        found, parent = self.setting.manifest, self.setting.parent
        details, app = found.details, _APPS.get(found.source)
        surface: Surface = "panel" if app else "terminal" if found.interactive else "headless"
        origin = details.session_history_origin
        facts = Facts(
            None if parent else found.began,
            project=found.cwd,
            parent=parent,
            branch=details.git.branch if details.git else None,
            surface=surface if found.status else None,
            app=app,
            # The extension's releases have other numbers than the CLI's, which are the tested ones.
            client_version=origin.version if origin and found.source == "cli" else None,
        )
        title = None if parent else details.title
        return [facts, Title(None, headline(title), "agent")] if title else [facts]

    def feed(self, message: Message, number: int) -> list[Event]:
        at = self._last_at = message.at or self._last_at
        if message.is_error:
            self._calls = []
            return self._enter(failure(at, message.text))
        if message.is_reply:
            self._calls = [block for block in message.blocks if block.type == "tool_use"]
            counts = self._counts(message) if number >= self.setting.from_task else []
            return [*counts, *self._enter(Activity(at, "working" if self._calls else "idle"))]
        if typed := message.typed_text():
            title = [] if self._first_prompt else [Title(at, headline(typed), "prompt")]
            self._first_prompt = self._first_prompt or typed
            # An interrupted turn has no end in the log, and the next one must not continue it.
            ended = [Activity(at, "idle")] if self._is_in_turn() and not self._calls else []
            self._calls = []
            return [PromptSent(at), *title, *ended, *self._enter(Activity(at, "working"))]
        results = {block.tool_use_id: block for block in message.blocks if block.tool_use_id}
        self._calls = [call for call in self._calls if call.id not in results]
        if any(one.name == tools.SUBMIT and not one.is_error for one in results.values()):
            return self._enter(Activity(at, "idle"))
        return [Event(at)]

    def compact(self, compacted: Compacted) -> list[Event]:
        # Nothing records what asked for it, but only an automatic one comes in mid-turn.
        events: list[Event] = [Compaction(compacted.at, automatic=self._is_in_turn())]
        if self._overhead is not None:
            tokens = self._overhead + compacted.size // _CHARACTERS_IN_A_TOKEN
            events.append(Reading(compacted.at, tokens, SESSION_SOURCE, estimated=True))
        return events

    def finish(self) -> list[Event]:
        found = self.setting.manifest
        events: list[Event] = [Facts(None, model=found.model)] if self._model is None else []
        calls = [tools.open_call_of(block, str(place)) for place, block in enumerate(self._calls)]
        events += calls
        if self.setting.parent:
            return events
        changed_at = max(self.setting.manifest_written_at or 0, self._last_at or 0) or None
        if found.status == "pending":
            return [*events, Activity(changed_at, "waiting", "permission")]
        if calls and calls[0].kind == "question" and found.status in ("running", None):
            return [*events, Activity(self._last_at, "waiting", "question")]
        if found.status == "running" and not self._is_in_turn():
            # A prompt is written only with its first reply.
            return [*events, PromptSent(changed_at), Activity(changed_at, "working")]
        if found.is_closed:
            return [*events, Activity(self._last_at, "ended")]
        if found.status == "idle" and self._is_in_turn():
            return [*events, Activity(self._last_at, "idle", "interrupted")]
        return events

    def _counts(self, reply: Message) -> list[Event]:
        events: list[Event] = []
        if reply.model and reply.model != self._model:
            self._model = reply.model
            events.append(Facts(reply.at, model=reply.model))
        if tokens := reply.metrics.input_tokens if reply.metrics else None:
            if self._overhead is None:
                self._overhead = max(0, tokens - len(self._first_prompt) // _CHARACTERS_IN_A_TOKEN)
            events.append(Reading(reply.at, tokens, SESSION_SOURCE))
        return events

    def _enter(self, state: Activity) -> list[Event]:
        self._state = state
        return [state]

    def _is_in_turn(self) -> bool:
        return self._state is not None and self._state.state == "working"
