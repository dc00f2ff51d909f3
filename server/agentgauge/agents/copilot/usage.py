"""Turns a request's usage into events, whether it comes from the log or from the table."""

from agentgauge.agents.copilot.lines import Usage
from agentgauge.model.events import Reading, Request

_NANO_UNITS_IN_A_CREDIT = 1e9


def request_of(
    usage: Usage, at: float | None, key: str, aside: bool, copied: bool = False
) -> Request:
    read, written = usage.cache_read_tokens or 0, usage.cache_write_tokens or 0
    billed = usage.copilot_usage.total_nano_aiu if usage.copilot_usage else None
    return Request(
        at,
        key=key,
        model=usage.model,
        input=max(0, (usage.input_tokens or 0) - read - written),
        cache_read=read,
        cache_write=written,
        output=usage.output_tokens or 0,
        reasoning=usage.reasoning_tokens or 0,
        credits=(billed or 0) / _NANO_UNITS_IN_A_CREDIT,
        aside=aside,
        copied=copied,
    )


def reading_of(usage: Usage, at: float | None) -> list[Reading]:
    return [Reading(at, usage.input_tokens, "copilot-usage")] if usage.input_tokens else []
