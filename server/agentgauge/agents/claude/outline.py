"""Reads the conversation with its place and its compactions, at far less cost than the gauge."""

from agentgauge.agents.claude.conversation import ConversationParser, Line
from agentgauge.agents.claude.transcript import CompactMetadata
from agentgauge.model.events import Compaction, Event, Facts
from agentgauge.model.times import from_iso


class OutlineParser(ConversationParser):
    # The place changes when it does for the gauge, so that both give the same branches.
    place: tuple[str | None, ...] = ()

    def events_of(self, line: Line) -> list[Event]:
        if line.is_sidechain and not self.subagent:
            return super().events_of(line)
        events: list[Event] = []
        version = line.version if isinstance(line.version, str) else None
        place = (line.git_branch, line.entrypoint, version)
        if line.cwd and place != self.place:
            self.place = place
            events.append(Facts(from_iso(line.timestamp), project=line.cwd, branch=line.git_branch))
        if line.subtype == "compact_boundary" and line.type == "system":
            sizes = line.compact_metadata or CompactMetadata()
            at = from_iso(line.timestamp)
            events.append(Compaction(at, sizes.trigger == "auto", sizes.pre_tokens))
        return events + super().events_of(line)
