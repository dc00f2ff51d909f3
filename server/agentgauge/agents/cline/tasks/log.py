"""Reads a task from its `ui_messages.json`."""

from collections.abc import Collection, Iterator
from typing import Any

from agentgauge.agents.cline.tasks.task_list import Listed, TaskList
from agentgauge.agents.log import Batch
from agentgauge.agents.parsing import records
from agentgauge.agents.parsing.json_documents import DocumentLog, read_bytes
from agentgauge.agents.parsing.records import Parser
from agentgauge.model.events import Event, Topic

_ITEMS_IN_A_BATCH = 128


class TaskLog(DocumentLog):
    __slots__ = ("_tasks",)

    def __init__(self, session: str, path: str, tasks: TaskList) -> None:
        super().__init__(session, path)
        self._tasks = tasks

    def rank(self) -> tuple[Any, ...]:
        """Ranks the task below the session that a resume in the newer extension makes of it."""
        return (0, *super().rank())

    def read(
        self, topics: Collection[Topic], cursor: Any = None, reach: int | None = None
    ) -> Iterator[Batch]:
        from agentgauge.agents.cline.tasks import items

        raws, is_whole = items.split(read_bytes(self.path))
        yield Batch(events=[], cursor=None, restarted=True, broken=self.is_damaged(is_whole))
        parsers = parsers_for(topics, self.session, self._tasks.entry(self.session))
        for start in range(0, len(raws), _ITEMS_IN_A_BATCH):
            events: list[Event] = []
            some = raws[start : start + _ITEMS_IN_A_BATCH]
            broken = sum(not records.parse(parsers, bytes(raw), events) for raw in some)
            yield Batch(events=events, cursor=None, broken=broken)


def parsers_for(topics: Collection[Topic], task: str, listed: Listed) -> list[Parser]:
    parsers: list[Parser] = []
    if Topic.GAUGE in topics:
        from agentgauge.agents.cline.tasks.gauge import GaugeParser

        parsers.append(GaugeParser(listed.cwd_on_task_initialization, listed.model_id))
    if Topic.SPEND in topics:
        from agentgauge.agents.cline.tasks.spend import SpendParser

        parsers.append(SpendParser(task, listed.model_id))
    if Topic.CONVERSATION in topics:
        from agentgauge.agents.cline.tasks.conversation import ConversationParser

        parsers.append(ConversationParser())
    return parsers
