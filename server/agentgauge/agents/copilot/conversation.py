"""Reads the conversation in the log."""

import re

from msgspec import Struct, field
from msgspec.structs import replace

from agentgauge.agents.copilot import lines, tools
from agentgauge.agents.copilot.lines import Line
from agentgauge.agents.copilot.references import TodoList
from agentgauge.agents.copilot.turns import remember
from agentgauge.model.actions import Edit
from agentgauge.model.events import Event, Prompt, Reply
from agentgauge.model.handoff_events import BackgroundEnd, BackgroundStart, Interruption, Summary

_NEXT_STEPS = re.compile(r"<next_steps>(.*?)(?:</next_steps>|\Z)", re.DOTALL)
_SECTION_TAG = re.compile(
    r"</?(?:overview|history|work_done|technical_details|important_files|checkpoint_title)>"
)
_STARTED = re.compile(
    r"(?:Agent|<command) started in background with (?:agent_id|shellId): ([\w-]+)"
)


class _Subject(Struct, rename="camel"):
    agent_id: str | None = None
    shell_id: str | None = None


class _Notification(Struct):
    kind: _Subject | None = None


class _Summaries(Struct, rename="camel"):
    """Holds the text of `session.compaction_complete` or `session.task_complete`."""

    summary_content: str | None = None
    summary: str | None = None


class ConversationParser(lines.LineParser):
    folder: str = ""
    # These calls ask the user, change the to-do list, or are edits by subagents. The values are
    # unused.
    questions: dict[str, str] = field(default_factory=dict)
    planning: dict[str, str] = field(default_factory=dict)
    delegated_edits: dict[str, str] = field(default_factory=dict)

    def feed(self, record: bytes) -> list[Event]:
        line = lines.decode(record)
        return self._subagent(line) if line.agent_id else self.events_of(line)

    def events_of(self, line: Line) -> list[Event]:
        """Reads a line of the main agent."""
        at, key = line.at, line.id or str(line.timestamp)
        match line.kind:
            case "session.start" | "session.resume" if place := line.read(lines.Opening).context:
                self.folder = place.cwd or self.folder
            case "session.context_changed":
                self.folder = line.read(lines.Place).cwd or self.folder
            case "user.message" if (message := line.read(lines.UserMessage)).is_typed:
                text = message.content or ""
                return [Prompt(at, key, text, message.mid_turn)] if text.strip() else []
            case "assistant.message":
                return self._reply(line, key)
            case "tool.execution_complete":
                return self._result(line.read(tools.Outcome), at)
            case "system.notification" if about := line.read(_Notification).kind:
                ended = about.agent_id or about.shell_id
                return [BackgroundEnd(at, ended)] if ended else []
            case "session.compaction_complete" if said := line.read(_Summaries).summary_content:
                return [_summary(said, at)]
            case "session.task_complete" if said := line.read(_Summaries).summary:
                return [Reply(at, key, said)]
            case "abort":
                return [Interruption(at)]
        return []

    def _reply(self, line: Line, key: str) -> list[Event]:
        reply, text = line.read(lines.Reply), line.read(lines.Text).content
        events: list[Event] = [Reply(line.at, key, text, reply.goes_on)] if text else []
        for call in reply.tool_requests or ():
            events.append(tools.call_of(call, line.at, self.folder))
            if call.tool in tools.QUESTIONS:
                remember(self.questions, call.tool_call_id, "")
            if tools.changes_todos(call):
                remember(self.planning, call.tool_call_id, "")
        return events

    def _result(self, outcome: tools.Outcome, at: float | None) -> list[Event]:
        if outcome.is_user_requested:
            return []
        is_answer = self.questions.pop(outcome.tool_call_id, None) is not None
        result = tools.result_of(outcome, at, is_answer)
        events: list[Event] = [result]
        if started := _STARTED.match(result.text):
            events.append(BackgroundStart(at, started[1], result.key))
        if self.planning.pop(result.key, None) is not None:
            events.append(TodoList(at, "steps"))
        return events

    def _subagent(self, line: Line) -> list[Event]:
        """A subagent has no session of its own, so its edits count as its parent's.

        None of its text entered the parent's context, so these calls have no size.
        """
        if line.kind == "assistant.message":
            requested = line.read(lines.Reply).tool_requests or ()
            calls = [tools.call_of(call, line.at, self.folder) for call in requested]
            edits = [call for call in calls if any(isinstance(a, Edit) for a in call.actions)]
            for call in edits:
                remember(self.delegated_edits, call.key, "")
            return [replace(call, arguments="") for call in edits]
        if line.kind == "tool.execution_complete" and self.delegated_edits:
            outcome = line.read(tools.Outcome)
            if self.delegated_edits.pop(outcome.tool_call_id, None) is not None:
                return [replace(tools.result_of(outcome, line.at), size=0)]
        return []


def _summary(text: str, at: float | None) -> Summary:
    steps = _NEXT_STEPS.search(text)
    rest = _SECTION_TAG.sub("", _NEXT_STEPS.sub("", text))
    return Summary(at, "compaction", rest.strip(), steps[1].strip() if steps else "")
