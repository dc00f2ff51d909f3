"""Reads the billed requests from a session's messages."""

from agentgauge.agents.opencode.messages import Message
from agentgauge.model.events import Event, Request


def requests_in(message: Message) -> list[Event]:
    tokens = message.tokens
    if tokens is None or not tokens.sent + tokens.received:
        return []
    # A fork copies messages under new ids, but with their times and counts.
    began = int((message.began or 0) * 1000 + 0.5)
    # Every export has the key, so it must not hold a path. history/database.py has the same rule.
    name = message.model_name
    name = "" if name and ("/" in name or "\\" in name) else name
    return [
        Request(
            message.began,
            key=f"{began}/{name}/{tokens.sent}/{tokens.output}",
            model=message.model_name,
            input=tokens.input,
            cache_read=tokens.cache.read,
            cache_write=tokens.cache.write,
            output=tokens.received,
            reasoning=tokens.reasoning,
            aside=message.is_summary,
        )
    ]
