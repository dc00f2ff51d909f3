"""Reads one of pi's session files."""

from collections.abc import Collection

from agentgauge.agents.parsing.jsonl import JsonlLog
from agentgauge.agents.parsing.records import Parser
from agentgauge.model.events import Topic


class SessionFile(JsonlLog):
    __slots__ = ()
    title_mark = b'"session_info"'

    def parsers(self, topics: Collection[Topic]) -> list[Parser]:
        parsers: list[Parser] = []
        if Topic.GAUGE in topics:
            from agentgauge.agents.pi.gauge import GaugeParser

            parsers.append(GaugeParser())
        if Topic.SPEND in topics:
            from agentgauge.agents.pi.spend import SpendParser

            parsers.append(SpendParser())
        if Topic.CONVERSATION in topics:
            from agentgauge.agents.pi.conversation import ConversationParser

            parsers.append(ConversationParser())
        if Topic.PARTS in topics:
            from agentgauge.agents.pi.parts import PartsParser

            parsers.append(PartsParser())
        return parsers
