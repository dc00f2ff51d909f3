"""Reads the context size, the state and the title from a task's items."""

import re

from agentgauge.agents.cline.gauge import failure
from agentgauge.agents.cline.tasks import items, tools
from agentgauge.agents.cline.tasks.items import Item
from agentgauge.agents.cline.windows import TASK_SOURCE
from agentgauge.agents.parsing.open_calls import kept_start
from agentgauge.agents.parsing.records import Parser
from agentgauge.model.events import Activity, Compaction, Event, Facts, PromptSent, Reading, Title
from agentgauge.model.text import headline
from agentgauge.model.work_events import CallClosed, OpenCall, PlanStatus

_FOLDER = re.compile(r"^# Current Working Directory \((.{1,1000})\) Files$", re.MULTILINE)
_APPROVALS = ("tool", "command", "use_mcp_server", "browser_action_launch", "use_subagents")
_ENDINGS = ("completion_result", "plan_mode_respond", "resume_completed_task")
# These show that the task goes on. Other rows, such as a checkpoint, can follow its end.
_STEPS = (
    *_APPROVALS,
    *("task", "user_feedback", "text", "reasoning", "command_output", "act_mode_respond"),
    *("error_retry", "api_req_retried", "mcp_server_request_started", "browser_action", "subagent"),
)


class GaugeParser(Parser):
    project: str | None
    model: str | None
    is_first: bool = True

    def feed(self, record: bytes) -> list[Event]:
        item = items.decoder.decode(record)
        at, events = item.at, self._facts(item)
        if item.is_prompt(self.is_first):
            events += [PromptSent(at), Title(at, headline(item.text or ""), "prompt")]
        self.is_first = False
        if item.say == items.REQUEST:
            return [*events, CallClosed(None), *self._request(item)]
        if item.say == "task_progress":
            events.append(PlanStatus.of(item.steps()))
        if tools.summary_in(item) is not None:
            events.append(Compaction(at, automatic=True, by_last_request=True))
        if not item.partial and (use := tools.use_in(item)):
            call = OpenCall(None, key="call", kind=use.kind, text=kept_start(use.words))
            events += [CallClosed(None), call]
        return [*events, state] if (state := _state(item)) else events

    def _facts(self, item: Item) -> list[Event]:
        model = item.model or self.model
        if not self.is_first and model == self.model:
            return []
        self.model = model
        return [Facts(item.at, project=self.project, model=model, surface="panel", app="vscode")]

    def _request(self, item: Item) -> list[Event]:
        events: list[Event] = [Activity(item.at, "working")]
        # A task can be missing from the list, and its first request names the folder too.
        sent = None if self.project else item.details(items.sent)
        if found := _FOLDER.search(sent.request or "") if sent else None:
            self.project = found[1]
            events.append(Facts(item.at, project=self.project))
        usage = item.details(items.usage) or items.Usage()
        if usage.total:
            events.append(Reading(item.at, usage.total, TASK_SOURCE))
        if usage.cancel_reason == "user_cancelled":
            events.append(Activity(item.at, "idle", "interrupted"))
        return events


def _state(item: Item) -> Activity | None:
    at = item.at
    if item.partial or item.command_completed:
        return Activity(at, "working")
    if item.kind in _ENDINGS:
        return Activity(at, "idle")
    match item.ask:
        case "resume_task":
            return Activity(at, "idle", "interrupted")
        case "api_req_failed":
            return failure(at, item.text or "")
        case asked if asked in _APPROVALS:
            return Activity(at, "waiting", "permission")
        case asked if asked and asked not in _STEPS:
            return Activity(at, "waiting", "question")
    return Activity(at, "working") if item.kind in _STEPS else None
