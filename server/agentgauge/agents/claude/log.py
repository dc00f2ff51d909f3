"""Reads a Claude Code transcript, and the side file that describes a subagent."""

import os
from collections.abc import Collection
from typing import ClassVar

from msgspec import Struct

from agentgauge.agents.parsing.jsonl import JsonlLog
from agentgauge.agents.parsing.records import Parser, decode_text
from agentgauge.model.events import Topic
from agentgauge.system.files import SideFile, Stamp

SUBAGENT_PREFIX = "agent-"
_META = ".meta.json"
COMPACTION_CALLS = os.path.join("subagents", "model-calls", "calls.jsonl.record")


class SubagentMeta(Struct, frozen=True):
    description: str | None = None
    finished: bool | None = None


class Transcript(JsonlLog):
    __slots__ = ()

    outline_topics: ClassVar[tuple[Topic, ...]] = (Topic.OUTLINE,)

    @property
    def subagent(self) -> bool:
        return os.path.basename(self.path).startswith(SUBAGENT_PREFIX)

    def parsers(self, topics: Collection[Topic]) -> list[Parser]:
        if self.path.endswith(COMPACTION_CALLS):
            from agentgauge.agents.claude.spend import SpendParser

            return [SpendParser(True, side_log=True)] if Topic.SPEND in topics else []
        parsers: list[Parser] = []
        if Topic.GAUGE in topics:
            from agentgauge.agents.claude.gauge import GaugeParser

            parsers.append(GaugeParser(self.subagent))
        if Topic.SPEND in topics:
            from agentgauge.agents.claude.spend import SpendParser

            parsers.append(SpendParser(self.subagent))
        if Topic.CONVERSATION in topics:
            from agentgauge.agents.claude.conversation import ConversationParser

            parsers.append(ConversationParser(self.subagent))
        elif Topic.OUTLINE in topics:
            from agentgauge.agents.claude.outline import OutlineParser

            parsers.append(OutlineParser(self.subagent))
        if Topic.PARTS in topics:
            from agentgauge.agents.claude.parts import PartsParser

            parsers.append(PartsParser(self.subagent))
        return parsers

    def meta(self) -> SubagentMeta:
        path = self.path.removesuffix(".jsonl") + _META
        file = SideFile(path, lambda text: decode_text(text, SubagentMeta))
        meta, written, noted = file.value or SubagentMeta(), self.stamp(), Stamp.of(path)
        # A finished subagent can be given more work.
        stale = written and noted and written.modified > noted.modified + 1
        return SubagentMeta(meta.description) if stale else meta


def log_described_by(path: str) -> str:
    """Maps a subagent's side file to that subagent's log. Any other path is returned as it is."""
    return path.removesuffix(_META) + ".jsonl" if path.endswith(_META) else path
