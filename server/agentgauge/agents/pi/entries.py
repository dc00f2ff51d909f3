"""Defines the lines of a session file, which pi calls entries. Long texts stay undecoded."""

import re

import msgspec
from msgspec import Raw, Struct

from agentgauge.agents.parsing.client_text import Elements
from agentgauge.agents.parsing.records import Count
from agentgauge.model.times import from_iso

# pi logs `/skill:name words` as the skill's text in this element, followed by the words.
SKILL = re.compile(r'<skill name="([^"\n]{1,100})" location="[^"\n]*">\n')
_SKILL_END = "\n</skill>"
_ABORT = re.compile(r"(?:This operation|The operation|Request) was aborted")
_ATTACHMENTS = Elements("file")
_text = msgspec.json.Decoder(str | None)


class Usage(Struct, rename="camel", gc=False):
    # The count leaves out the cached tokens.
    input: Count = 0
    cache_read: Count = 0
    cache_write: Count = 0
    cache_write_1h: Count | None = msgspec.field(default=None, name="cacheWrite1h")
    # The count includes the reasoning.
    output: Count = 0
    reasoning: Count | None = None
    total_tokens: Count | None = None

    @property
    def total(self) -> int:
        return self.total_tokens or self.input + self.cache_read + self.cache_write + self.output


class Block(Struct, gc=False):
    type: str | None = None
    text: Raw = Raw()
    thinking: Raw = Raw()
    id: str = ""
    name: str = ""
    arguments: Raw = Raw()


class Message(Struct, rename="camel", gc=False):
    role: str | None = None
    content: str | list[Block] | None = None
    # A reply has these.
    provider: str | None = None
    model: str | None = None
    usage: Usage | None = None
    stop_reason: str | None = None
    error_message: str | None = None
    # A tool's result has these.
    tool_call_id: str = ""
    is_error: bool | None = None
    details: Raw = Raw()
    # A command that the user ran with `!` has these.
    output: Raw = Raw()
    exclude_from_context: bool | None = None

    @property
    def blocks(self) -> list[Block]:
        return self.content if isinstance(self.content, list) else []

    @property
    def has_failed(self) -> bool:
        """Tells whether a reply broke off. pi runs none of its calls, and never sends it again."""
        return self.stop_reason in ("error", "aborted")

    @property
    def was_interrupted(self) -> bool:
        """An interrupt during a call can be logged as an error of the next request."""
        return self.stop_reason == "aborted" or bool(_ABORT.match(self.error_message or ""))

    @property
    def calls(self) -> list[Block]:
        return [] if self.has_failed else [one for one in self.blocks if one.type == "toolCall"]

    def text(self) -> str:
        """Raises ValueError if the text cannot be decoded."""
        if isinstance(self.content, str):
            return self.content
        return "\n".join(filter(None, (text_in(block.text) for block in self.blocks)))


class Entry(Struct, rename="camel", gc=False):
    type: str | None = None
    # The first version of the format has no ids.
    id: str | None = None
    parent_id: str | None = None
    timestamp: str | None = None
    message: Message | None = None
    # The first line has these. Its id is the session's, and no entry follows from it.
    cwd: str | None = None
    parent_session: str | None = None
    # The other types of entry have some of these.
    provider: str | None = None
    model: str | None = None
    model_id: str | None = None
    usage: Usage | None = None
    summary: Raw = Raw()
    tokens_before: Count | None = None
    name: str | None = None
    custom_type: str | None = None
    content: Raw = Raw()

    @property
    def at(self) -> float | None:
        return from_iso(self.timestamp)

    @property
    def key(self) -> str:
        """Adds the time, since an id has only eight digits. A fork's copy keeps both."""
        return f"{self.id or ''}@{self.timestamp}"

    @property
    def role(self) -> str | None:
        return self.message.role if self.message else None

    def is_copied(self, forked_at: float | None) -> bool:
        """Tells whether it is part of the history that a fork, made at that time, begins with."""
        return forked_at is not None and (self.at or forked_at) < forked_at


decode = msgspec.json.Decoder(Entry).decode


def text_in(value: Raw) -> str:
    """Raises ValueError if the value is not a text."""
    return (_text.decode(value) or "") if value else ""


def typed_text(text: str) -> str:
    """Returns what the user wrote, without the skill or the files that pi put in its place."""
    if skill := SKILL.match(text):
        return f"/skill:{skill[1]} {after_skill(text)}".strip()
    return _ATTACHMENTS.removed_from(text)


def after_skill(text: str) -> str:
    return text.partition(_SKILL_END)[2].strip()
