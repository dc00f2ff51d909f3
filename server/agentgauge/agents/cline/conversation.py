"""Reads the conversation in a session's messages.

A call that lists several files or commands becomes one call for each, since each has its own
result and can fail alone.
"""

from collections.abc import Iterator

from agentgauge.agents.cline import results, tools
from agentgauge.agents.cline.messages import Block, Compacted, Message
from agentgauge.agents.cline.parser import MessageParser, Setting
from agentgauge.model.events import Event, Prompt, Reply, ToolCall
from agentgauge.model.handoff_events import Interruption, Summary


class ConversationParser(MessageParser):
    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        # Maps the id of each call that has no result yet to its tool and the keys of its items.
        self._open: dict[str | None, tuple[str, list[str]]] = {}
        self._is_in_turn = False
        self._last_at: float | None = None

    def feed(self, message: Message, number: int) -> list[Event]:
        at = self._last_at = message.at or self._last_at
        key = message.id or str(number)
        if message.role == "assistant":
            calls = [block for block in message.blocks if block.type == "tool_use"]
            self._is_in_turn = any(call.name != tools.SUBMIT for call in calls)
            text = message.text if message.is_reply else ""
            events: list[Event] = [Reply(at, key, text, goes_on=bool(calls))] if text else []
            for place, call in enumerate(calls):
                events += self._calls(at, f"{key}/{place}", call)
            return events
        events = []
        for block in message.blocks:
            if block.type == "tool_result" and block.tool_use_id in self._open:
                events += results.of_call(at, block, *self._open.pop(block.tool_use_id))
        if typed := message.typed_text():
            has_picture = any(block.type == "image" for block in message.blocks)
            events.append(Prompt(at, key, typed, has_picture=has_picture))
            self._is_in_turn = True
        return events

    def compact(self, compacted: Compacted) -> list[Event]:
        text = compacted.summary.summary
        return [Summary(compacted.at, "compaction", text)] if text else []

    def finish(self) -> list[Event]:
        is_stopped = self.setting.manifest.status == "idle" and not self.setting.parent
        return [Interruption(self._last_at)] if is_stopped and self._is_in_turn else []

    def _calls(self, at: float | None, key: str, call: Block) -> Iterator[Event]:
        uses, name = tools.uses_in(call), tools.name_of(call)
        keys = [f"{key}/{place}" for place in range(len(uses))]
        self._open[call.id] = (name, keys)
        folder = self.setting.manifest.cwd or ""
        for own, use in zip(keys, uses, strict=True):
            yield ToolCall(at, own, name, use.arguments_text, use.actions, folder)
            match name, use.arguments:
                # An unattended run gives its answer in this call.
                case tools.SUBMIT, {"summary": str(summary)}:
                    yield Reply(at, f"{own}/summary", summary)
