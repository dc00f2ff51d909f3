"""Reads the billed requests from a task's items."""

from agentgauge.agents.cline.tasks import items
from agentgauge.agents.parsing.records import Parser
from agentgauge.model.events import Event, Request, Unlogged

_SUBAGENTS, _DELETED = "subagent_usage", "deleted_api_reqs"
_WITH_USAGE = (items.REQUEST, _SUBAGENTS, _DELETED)
# This is the id of the OpenAI-compatible provider, whose input includes the cached tokens.
_INCLUDES_CACHE = "openai"


class SpendParser(Parser):
    task: str
    model: str | None

    def feed(self, record: bytes) -> list[Event]:
        item = items.decoder.decode(record)
        self.model = item.model or self.model
        usage = item.details(items.usage) if item.say in _WITH_USAGE else None
        if usage is None or not usage.total:
            return []
        key = f"{self.task}/{item.ts:.0f}"
        if item.say == _DELETED:
            # This is a sum of requests, and the history may hold any of them already.
            return [Unlogged(item.at, key, "restore")]
        sent, read = usage.tokens_in or 0, usage.cache_reads or 0
        if item.model_info and item.model_info.provider_id == _INCLUDES_CACHE:
            sent = max(0, sent - read)
        request = Request(
            item.at,
            key=key,
            model=self.model,
            input=sent,
            cache_read=read,
            cache_write=usage.cache_writes or 0,
            output=usage.tokens_out or 0,
            aside=item.say == _SUBAGENTS,
        )
        return [request]
