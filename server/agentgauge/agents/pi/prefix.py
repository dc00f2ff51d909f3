"""Follows the system prompt and the tools, which pi logs once and then as changes."""

import re

import msgspec
from msgspec import Raw, Struct, field

from agentgauge.conversation.tokens import weighted_size
from agentgauge.model import path_spellings
from agentgauge.model.events import Part, Prefix
from agentgauge.model.parts import PartKind, definition_name

# Each of these sections lists elements, which are named by the pattern's group.
_LISTS: dict[str, tuple[PartKind, re.Pattern[str]]] = {
    "project_context": ("instructions", re.compile(r'<project_instructions path="([^"\n]+)">\n')),
    "skills": ("skills", re.compile(r"<skill>\s{0,20}<name>([^<\n]{1,100})</name>")),
}
_SKILL_FILE = re.compile(
    r"<name>([^<\n]{1,100})</name>[^<]*<description>[^<]*</description>\s*<location>([^<\n]+)<"
)


class Tool(Struct):
    name: str = ""


class SystemMessage(Struct, rename="camel"):
    content: Raw = Raw()
    # A section that is null has been removed.
    sections: dict[str, str | None] | None = None
    tools_added: list[Raw] | None = None
    tools_removed: list[Tool] | None = None


class Line(Struct, rename="camel"):
    message: SystemMessage | None = None
    # A compaction states the whole prompt again.
    system_message: SystemMessage | None = None


_line, _tool = msgspec.json.Decoder(Line), msgspec.json.Decoder(Tool)


class PromptState(Struct):
    # This is the size of the text that belongs to no section.
    loose: int = 0
    sections: dict[str, list[Part]] = field(default_factory=dict)
    tools: dict[str, int] = field(default_factory=dict)
    # The model uses a skill by reading its file, so each name is kept under its path's key.
    skills: dict[str, str] = field(default_factory=dict)

    def apply(self, record: bytes) -> list[Prefix]:
        """Takes a system message or a compaction. If it raises ValueError, nothing has changed."""
        line = _line.decode(record)
        if (change := line.message or line.system_message) is None:
            return []
        added = {_tool.decode(raw).name: weighted_size(raw) for raw in change.tools_added or ()}
        if line.system_message:
            self.loose, self.sections, self.tools = 0, {}, {}
        self.loose += max(0, weighted_size(change.content) - len('""'))
        for name, text in (change.sections or {}).items():
            self.sections[name] = _parts_of(name, text) if text else []
            if name == "skills":
                files = _SKILL_FILE.findall(text or "")
                self.skills = {path_spellings.key(path): skill for skill, path in files}
        for tool in change.tools_removed or ():
            self.tools.pop(tool.name, None)
        self.tools |= added
        parts = [Part(None, "system", "", self.loose)] if self.loose else []
        parts += [part for section in self.sections.values() for part in section]
        parts += [Part(None, "tools", definition_name(n), size) for n, size in self.tools.items()]
        return [Prefix(None, tuple(parts))]


def _parts_of(section: str, text: str) -> list[Part]:
    if section not in _LISTS:
        return [Part(None, "system", "", weighted_size(text.encode()))]
    kind, opening = _LISTS[section]
    head, *rest = opening.split(text)
    listed = zip(rest[::2], rest[1::2], strict=True)
    return [
        Part(None, "skills" if kind == "skills" else "system", "", weighted_size(head.encode())),
        *(Part(None, kind, name, weighted_size((name + body).encode())) for name, body in listed),
    ]
