"""Finds the parts of each request in a session file. Long texts are measured, and not decoded."""

from msgspec import field

from agentgauge.agents.parsing.open_calls import all_arguments
from agentgauge.agents.parsing.records import Parser
from agentgauge.agents.pi import entries, tools
from agentgauge.agents.pi.entries import Entry, Message
from agentgauge.agents.pi.prefix import PromptState
from agentgauge.agents.pi.tree import Tree
from agentgauge.conversation.parts import OpenCalls
from agentgauge.conversation.tokens import IMAGE_SIZE, weighted_size
from agentgauge.model import path_spellings
from agentgauge.model.events import Compaction, Event, Part


class PartsParser(Parser):
    folder: str = ""
    tree: Tree = field(default_factory=Tree)
    prompt: PromptState = field(default_factory=PromptState)
    calls: OpenCalls = field(default_factory=OpenCalls)

    def feed(self, record: bytes) -> list[Event]:
        entry = entries.decode(record)
        # The tree is told last, since a text that cannot be decoded must leave it unchanged.
        events = self._events_of(entry, entry.message or Message(), record)
        return [*self.tree.add(entry), *events]

    def _events_of(self, entry: Entry, message: Message, record: bytes) -> list[Event]:
        match entry.role or entry.type:
            case "session":
                self.folder = entry.cwd or ""
            case "system":
                return [*self.prompt.apply(record)]
            case "user":
                return _prompt(entry.key, message)
            case "assistant" if not message.has_failed:
                return self._reply(message)
            case "toolResult":
                return [*self.calls.close(message.tool_call_id, _size_of(message))]
            case "bashExecution" if not message.exclude_from_context:
                return [Part(None, "injected", "shell", weighted_size(message.output))]
            case "custom_message":
                name = entry.custom_type or "note"
                return [Part(None, "injected", name, weighted_size(entry.content))]
            case "compaction":
                summary = Part(None, "summary", "", weighted_size(entry.summary))
                return [Compaction(None, automatic=False), *self.prompt.apply(record), summary]
            case "branch_summary":
                return [Part(None, "summary", "", weighted_size(entry.summary))]
        return []

    def _reply(self, message: Message) -> list[Event]:
        events: list[Event] = []
        for block in message.blocks:
            if block.type == "toolCall":
                actions = tools.actions_of(block.name, all_arguments(block.arguments))
                kind, name = self.calls.open(block.id, block.name, "", actions, self.folder)[0]
                if kind == "read" and (skill := self.prompt.skills.get(path_spellings.key(name))):
                    self.calls.expect(block.id, [("skills", skill)])
                size = weighted_size(block.arguments)
                events.append(Part(None, "call", block.name, size, block.id))
            elif block.type == "thinking":
                events.append(Part(None, "thinking", "", max(0, weighted_size(block.thinking) - 2)))
            elif block.text:
                events.append(Part(None, "reply", "", weighted_size(block.text)))
        return events


def _prompt(key: str, message: Message) -> list[Event]:
    size, text = _size_of(message), message.text()
    if (skill := entries.SKILL.match(text)) is None:
        return [Part(None, "prompt", "", size or 1, key)]
    typed = weighted_size(entries.after_skill(text).encode()) or 1
    return [
        Part(None, "prompt", "", typed, key),
        Part(None, "skills", skill[1], max(1, size - typed), key),
    ]


def _size_of(message: Message) -> int:
    if isinstance(message.content, str):
        return weighted_size(message.content.encode())
    return sum(IMAGE_SIZE if b.type == "image" else weighted_size(b.text) for b in message.blocks)
