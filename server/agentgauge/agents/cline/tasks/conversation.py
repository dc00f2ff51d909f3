"""Reads the conversation in a task's items. A call's result is in the text of the next request."""

import re
from collections.abc import Iterator

import msgspec

from agentgauge.agents.cline.results import between
from agentgauge.agents.cline.tasks import items, tools
from agentgauge.agents.cline.tasks.items import Item
from agentgauge.agents.parsing.records import Parser
from agentgauge.model.events import Event, Plan, Prompt, Reply, ToolCall, ToolResult
from agentgauge.model.handoff_events import Interruption, Summary

_HEADING = re.compile(r"^\[([a-z_]+)(?: for [^\0]{0,4000}?)?\] Result:$", re.MULTILINE)
_AFTER_RESULTS = re.compile(r"^(?:<environment_details>|# task_progress|# TODO LIST)", re.MULTILINE)
_REFUSED = "The user denied this operation."
_FAILED = re.compile(r"The tool execution failed|Command failed with exit code|Error ")


class ConversationParser(Parser):
    is_first: bool = True
    # Holds each call that has no result yet, with the names that can head that result.
    open: list[tuple[str, tuple[str, ...]]] = msgspec.field(default_factory=list)
    # The user's next words answer a call, and are no prompt.
    is_asking: bool = False

    def feed(self, record: bytes) -> list[Event]:
        item = items.decoder.decode(record)
        at, key, text = item.at, f"{item.ts:.0f}", item.text or ""
        is_first, self.is_first = self.is_first, False
        if item.is_prompt(is_first):
            is_answer = self.is_asking and item.say == "user_feedback"
            return (
                [Prompt(at, key, text, mid_turn=bool(self.open))] if text and not is_answer else []
            )
        if item.say == items.REQUEST:
            return list(self._results(item))
        if item.ask in ("resume_task", "resume_completed_task"):
            self.open, self.is_asking = [], False
            return [Interruption(at)] if item.ask == "resume_task" else []
        if (summary := tools.summary_in(item)) is not None:
            return [Summary(at, "compaction", summary)]
        if item.say == "task_progress":
            return [Plan(at, item.steps())]
        if not item.partial and (use := tools.use_in(item)):
            self.open.append((key, (use.name, *use.other_names)))
            self.is_asking = use.kind == "question"
            return [ToolCall(at, key, use.name, use.arguments, use.actions)]
        return [Reply(at, key, said)] if (said := _said(item)) else []

    def _results(self, item: Item) -> Iterator[Event]:
        calls, self.open, self.is_asking = self.open, [], False
        sent = item.details(items.sent) if calls else None
        pieces = _HEADING.split((sent.request or "") if sent else "")
        for name, body in zip(pieces[1::2], pieces[2::2], strict=True):
            # One patch has a row for each of its files, and a single result.
            matching = [call for call in calls if name in call[1]]
            for number, call in enumerate(matching if name == "apply_patch" else matching[:1]):
                calls.remove(call)
                yield _result(item.at, call[0], body, is_counted=number == 0)


def _result(at: float | None, key: str, body: str, is_counted: bool) -> ToolResult:
    text = _AFTER_RESULTS.split(body, maxsplit=1)[0].strip()
    refused = text.startswith(_REFUSED)
    return ToolResult(
        at,
        key,
        text,
        len(text) if is_counted else 0,
        failed=refused or bool(_FAILED.match(text)),
        refused=refused,
        user_words=between(text, "answer") if text.startswith("<answer>") else "",
    )


def _said(item: Item) -> str:
    if item.ask in ("plan_mode_respond", "act_mode_respond"):
        return (item.details(tools.details) or tools.Details()).response or item.text or ""
    is_reply = item.say in ("text", "completion_result")
    return (item.text or "").removesuffix("HAS_CHANGES") if is_reply else ""
