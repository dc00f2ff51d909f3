"""Reads a Qoder transcript, whose format derives from Claude Code's."""

from collections.abc import Collection

from agentgauge.agents.claude import log as claude
from agentgauge.agents.parsing.records import Parser
from agentgauge.model.events import Topic


class Transcript(claude.Transcript):
    __slots__ = ()

    outline_topics = (Topic.GAUGE, Topic.CONVERSATION)

    def parsers(self, topics: Collection[Topic]) -> list[Parser]:
        parsers: list[Parser] = []
        if Topic.GAUGE in topics:
            from agentgauge.agents.qoder.gauge import GaugeParser

            parsers.append(GaugeParser(self.subagent))
        if Topic.SPEND in topics:
            from agentgauge.agents.qoder.spend import SpendParser

            parsers.append(SpendParser(self.subagent))
        if Topic.CONVERSATION in topics:
            from agentgauge.agents.qoder.conversation import ConversationParser

            parsers.append(ConversationParser(self.subagent))
        return parsers
