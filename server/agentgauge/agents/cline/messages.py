"""Declares a session's messages, `<id>.messages.json`, and its last compaction."""

import re
from contextlib import suppress

import msgspec
from msgspec import Raw, Struct

from agentgauge.agents.parsing.json_documents import complete_items
from agentgauge.agents.parsing.records import Count, decode_line
from agentgauge.model.times import from_iso, from_millis

_OPENING = re.compile(r'"messages"\s*:\s*\[')
_WRAPPER = re.compile(r"<(user_input|user_command|task)\b([^<>]{0,200})>")
_SLASH = re.compile(r'slash="([^"]+)"')
# When the extension resumes an older task, it converts the task's messages and then adds this one.
_END_OF_TASK = "Warning: this is a legacy conversation"
_NOT_TYPED = (
    _END_OF_TASK,
    "[TASK RESUMPTION]",
    "[SYSTEM]",
    "<hook_context",
    "<environment_details>",
    "The user approved switching to act mode.",
)


class Block(Struct):
    """Leaves a call's arguments and its result undecoded, since they can be large."""

    type: str | None = None
    text: str | None = None
    id: str | None = None
    name: str | None = None
    input: Raw = Raw()
    tool_use_id: str | None = None
    content: Raw = Raw()
    is_error: bool | None = None


class Metrics(Struct, rename="camel"):
    # This includes the tokens that were read from the cache or written to it.
    input_tokens: Count | None = None
    cache_read_tokens: Count | None = None
    cache_write_tokens: Count | None = None
    output_tokens: Count | None = None


class ModelInfo(Struct):
    id: str | None = None
    provider: str | None = None


class Notes(Struct, rename="camel"):
    display_role: str | None = None
    display_only: bool | None = None
    user_run_span: int | None = None
    summary: str | None = None
    generated_at: float | None = None


class Message(Struct, rename="camel"):
    role: str
    id: str | None = None
    ts: float | None = None
    content: list[Block] | str | None = None
    model_info: ModelInfo | None = None
    metrics: Metrics | None = None
    metadata: Notes | None = None

    @property
    def at(self) -> float | None:
        return from_millis(self.ts)

    @property
    def blocks(self) -> list[Block]:
        given = self.content
        return [Block("text", given)] if isinstance(given, str) else given or []

    @property
    def text(self) -> str:
        return "\n".join(one.text for one in self.blocks if one.type == "text" and one.text)

    @property
    def model(self) -> str | None:
        return self.model_info.id if self.model_info else None

    @property
    def is_error(self) -> bool:
        return self.metadata is not None and self.metadata.display_role == "error"

    @property
    def is_reply(self) -> bool:
        return self.role == "assistant" and not (self.metadata and self.metadata.display_only)

    def typed_text(self) -> str:
        """Returns what the user typed, or what a subagent was asked, or else nothing."""
        notes = self.metadata or Notes()
        if self.role != "user" or notes.user_run_span == 0 or notes.display_role == "system":
            return ""
        text = self.text
        if (wrapper := _WRAPPER.search(text)) and f"</{wrapper[1]}>" in text:
            text = text[wrapper.end() :].rsplit(f"</{wrapper[1]}>", 1)[0]
            if slash := _SLASH.search(wrapper[2]):
                return f"/{slash[1]}"
        elif any(block.type == "tool_result" for block in self.blocks):
            return ""
        if text.startswith("<mode_notice>"):
            text = text.partition("</mode_notice>")[2]
        return "" if (text := text.strip()).startswith(_NOT_TYPED) else text


class Document(Struct):
    messages: list[Raw]


class Compacted(Struct):
    """Holds the summary, and copies of the messages that were kept beside it."""

    updated_at: str | None = None
    messages: list[Message] = []

    @property
    def summary(self) -> Notes:
        found = (one.metadata for one in self.messages if one.metadata and one.metadata.summary)
        return next(found, Notes())

    @property
    def at(self) -> float | None:
        return from_millis(self.summary.generated_at) or from_iso(self.updated_at)

    @property
    def size(self) -> int:
        blocks = (block for message in self.messages for block in message.blocks)
        return sum(len(one.text or "") + len(one.input) + len(one.content) for one in blocks)


decoder = msgspec.json.Decoder(Message)
_document = msgspec.json.Decoder(Document)


def split(data: bytes) -> tuple[list[Raw], bool]:
    """Returns a document's complete messages, and whether those are all of them."""
    with suppress(ValueError, RecursionError):
        return _document.decode(data).messages, True
    text = data.decode("utf-8-sig", "replace")
    opening = _OPENING.search(text)
    return complete_items(text, opening.end()) if opening else ([], False)


def count_from_task(data: bytes, raws: list[Raw]) -> int:
    """Counts the first messages, which were converted from an older task."""
    mark = _END_OF_TASK.encode()
    for number, raw in enumerate(raws if mark in data else ()):
        for message in decode_line(decoder, bytes(raw)) if mark in bytes(raw) else ():
            if message.role == "user" and message.text.startswith(_END_OF_TASK):
                return number
    return 0
