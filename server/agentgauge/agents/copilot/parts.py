"""Finds the parts of each request: those of the conversation, and the logged system prompt."""

import re

from msgspec import Struct, field

from agentgauge.agents.copilot import lines
from agentgauge.agents.copilot.conversation import ConversationParser
from agentgauge.conversation.parts import PartsOfConversation
from agentgauge.conversation.tokens import weighted_size
from agentgauge.model.events import Compaction, Event, Part, Prefix
from agentgauge.model.parts import PartKind

_SKILL_NAME = re.compile(r"\s*<name>([^<\n]{1,100})</name>")


class _Skill(Struct):
    name: str | None = None
    content: str | None = None


class PartsParser(lines.LineParser):
    conversation: ConversationParser = field(default_factory=ConversationParser)
    converter: PartsOfConversation = field(default_factory=PartsOfConversation)

    def feed(self, record: bytes) -> list[Event]:
        line = lines.decode(record)
        if line.agent_id:
            return []
        match line.kind:
            case "system.message":
                return [Prefix(None, _prompt_parts(line.read(lines.Text).content or ""))]
            case "skill.invoked":
                skill = line.read(_Skill)
                return [_part("skills", skill.name or "", skill.content or "")]
            case "system.notification":
                return [_part("injected", "notification", line.read(lines.Text).content or "")]
            case "session.compaction_complete" if (
                line.read(lines.CompactionLine).success is not False
            ):
                return [Compaction(None, automatic=False)]
        events = self.conversation.events_of(line)
        self.converter.folder = self.conversation.folder
        return [part for event in events for part in self.converter.convert(event)]


def _prompt_parts(prompt: str) -> tuple[Part, ...]:
    """The prompt holds the instruction files without their names, and a list of the skills."""
    prompt, instructions = _taken_out(prompt, "custom_instruction")
    head, listed, tail = prompt.partition("<available_skills>")
    tail, skills = _taken_out(tail, "skill")
    parts = [_part("system", "", head + listed + tail)]
    parts += [_part("instructions", "", "".join(instructions))] if instructions else []
    for entry in skills:
        named = _SKILL_NAME.match(entry)
        parts.append(_part("skills", named[1] if named else "", entry))
    return tuple(parts)


def _taken_out(text: str, tag: str) -> tuple[str, list[str]]:
    """Returns the text without the elements of this name, and their contents."""
    first, *pieces = text.split(f"<{tag}>")
    rest, contents = [first], []
    for piece in pieces:
        content, closed, after = piece.partition(f"</{tag}>")
        rest.append(after if closed else piece)
        contents += [content] if closed else []
    return "".join(rest), contents


def _part(kind: PartKind, name: str, text: str) -> Part:
    return Part(None, kind, name, weighted_size(text.encode()))
