"""Reads the context size and the session's state from the log."""

from msgspec import field
from msgspec.structs import replace

from agentgauge.agents.copilot import lines, tools
from agentgauge.agents.copilot.lines import Line
from agentgauge.agents.copilot.references import TableRows, TableSpans, TodoList
from agentgauge.agents.copilot.turns import MAIN, Turn, remember
from agentgauge.agents.copilot.usage import reading_of
from agentgauge.model.events import Activity, Compaction, Event, Facts, PromptSent, Reading, Title
from agentgauge.model.text import headline
from agentgauge.model.work_events import CallClosed, OpenCall

# Only the start of the system prompt tells a run with `-p` from one in a terminal.
_HEADLESS, _OPENING_BYTES = b"running in non-interactive mode", 400
_LIMITS = ("quota", "rate_limit")
_MOST_CALLS = 40


class GaugeParser(lines.LineParser):
    turn: Turn = field(default_factory=Turn)
    spans: TableSpans = field(default_factory=TableSpans)
    calls: dict[str, OpenCall] = field(default_factory=dict)
    # These calls change the to-do list. The values are unused.
    planning: dict[str, str] = field(default_factory=dict)
    # This outlasts a resume, which logs the system prompt again only if it has changed.
    is_headless: bool = False

    def feed(self, record: bytes) -> list[Event]:
        line = lines.decode(record)
        events = self._events(line) if not line.agent_id else []
        events += self._work(line, line.agent_id or MAIN)
        since = self.spans.uncovered_since(line)
        # A row that no reply follows is of a turn that was taken back.
        if since is not None and line.kind == "assistant.message":
            events.append(TableRows(line.at, since, "reading"))
        return events

    def jump(self) -> None:
        self.turn, self.spans, self.calls, self.planning = Turn(), TableSpans(), {}, {}
        self.is_headless = False

    def _events(self, line: Line) -> list[Event]:
        """Reads the lines that matter only where they are the main agent's."""
        at = line.at
        match line.kind:
            case "session.start" | "session.resume":
                opening = line.read(lines.Opening)
                facts = replace(
                    _place(opening.context or lines.Place(), at),
                    model=opening.selected_model,
                    client_version=opening.copilot_version,
                )
                return [facts, *self._end_all(), *self.turn.activity(at)]
            case "session.context_changed":
                return [_place(line.read(lines.Place), at)]
            case "session.model_change":
                return [Facts(at, model=line.read(lines.ModelChange).new_model)]
            case "system.message":
                self.is_headless = _HEADLESS in bytes(line.data)[:_OPENING_BYTES]
                return [Facts(None, surface="headless" if self.is_headless else "terminal")]
            case "user.message" if (message := line.read(lines.UserMessage)).is_typed:
                text = headline(message.content or "")
                return [PromptSent(at), *([Title(None, text, "prompt")] if text else [])]
            case "session.usage_record" if not (
                usage := line.read(lines.UsageRecord).usage
            ).is_aside:
                facts = Facts(at, model=usage.model, window=usage.max_prompt_tokens)
                return [facts, *reading_of(usage, at)]
            case "session.compaction_start" | "session.compaction_complete":
                return self._compaction(line.read(lines.CompactionLine), line)
            case "session.context_cleared":
                return [Reading(at, None, "copilot-cleared")]
            case "abort":
                events = self._end_all()
                self.turn.ending = "interrupted"
                return [*events, *self.turn.activity(at)]
            case "session.shutdown":
                return [*self._end_all(), Activity(at, "ended")]
        return []

    def _end_all(self) -> list[Event]:
        self.turn, self.calls, self.planning = Turn(is_known=True), {}, {}
        return [CallClosed(None)]

    def _compaction(self, compaction: lines.CompactionLine, line: Line) -> list[Event]:
        at, is_start = line.at, line.kind == "session.compaction_start"
        # An automatic one runs in the background, and the session can take a prompt meanwhile.
        self.turn.is_compacting = is_start and compaction.trigger == "manual"
        events: list[Event] = [Facts(at, window=compaction.token_limit)]
        if not is_start and compaction.success is not False:
            after = Reading(at, compaction.tokens_after, "copilot-compaction-estimate", True)
            events += [Compaction(at, automatic=compaction.trigger == "threshold"), after]
        return [*events, *self.turn.activity(at)]

    def _work(self, line: Line, agent: str) -> list[Event]:
        """Reads the lines that show what the main agent or a subagent is doing."""
        events: list[Event] = []
        match line.kind:
            case "user.message" | "assistant.turn_start":
                self.turn.go_on(agent)
            case "assistant.message":
                events = self._reply(line.read(lines.Reply), agent, line.at)
            case "tool.execution_complete":
                events = self._result(line.read(lines.CallEnd).tool_call_id, line.at)
            case "permission.requested":
                events = self._ask(line.read(lines.Permission))
            case "permission.completed":
                self.turn.prompts.pop(line.read(lines.Permission).request_id, None)
                events = self._open_calls()
            case "session.error":
                failure = line.read(lines.Failure)
                limited = failure.error_type in _LIMITS or failure.status_code == 429
                self.turn.stop(agent, "error", limited)
            # The autopilot ends its turn with a call, and not with a reply.
            case "session.task_complete" if line.read(lines.CallEnd).success is not False:
                self.turn.stop(agent)
            case "subagent.completed" | "subagent.failed" | "abort" if agent != MAIN:
                self.turn.stop(agent)
            case _:
                return []
        return [*events, *self.turn.activity(line.at)]

    def _reply(self, reply: lines.Reply, agent: str, at: float | None) -> list[Event]:
        if reply.goes_on:
            self.turn.go_on(agent)
        else:
            self.turn.stop(agent)
        for call in reply.tool_requests or ():
            self.calls[call.tool_call_id] = tools.as_open_call(call, at)
            if call.tool in tools.QUESTIONS:
                remember(self.turn.questions, call.tool_call_id, agent)
            if agent == MAIN and tools.changes_todos(call):
                remember(self.planning, call.tool_call_id, "")
        self.calls = dict(list(self.calls.items())[-_MOST_CALLS:]) if self.turn.busy else {}
        named = [Facts(at, model=reply.model)] if agent == MAIN else []
        return [*named, *self._open_calls()]

    def _ask(self, asked: lines.Permission) -> list[Event]:
        # A headless run logs the request too, and refuses it a moment later.
        if not (asked.resolved_by_hook or self.is_headless):
            call = asked.permission_request.tool_call_id if asked.permission_request else ""
            remember(self.turn.prompts, asked.request_id, call or asked.request_id)
        return self._open_calls()

    def _result(self, call: str, at: float | None) -> list[Event]:
        self.turn.close_call(call)
        self.calls.pop(call, None)
        planned = [TodoList(at, "status")] if self.planning.pop(call, None) is not None else []
        return [*self._open_calls(), *planned]

    def _open_calls(self) -> list[Event]:
        """Gives the open calls anew. While a prompt is open, only those that it is about count."""
        asking = self.turn.prompts.values()
        calls = [call for key, call in self.calls.items() if key in asking or not asking]
        return [CallClosed(None), *calls]


def _place(place: lines.Place, at: float | None) -> Facts:
    return Facts(at, project=place.cwd, branch=place.branch)
