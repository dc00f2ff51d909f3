"""Declares the items of `ui_messages.json`, which are the rows of a task's chat."""

import re
from contextlib import suppress
from typing import TypeVar

import msgspec
from msgspec import Raw, Struct

from agentgauge.agents.parsing.json_documents import complete_items
from agentgauge.agents.parsing.records import Count, decode_line
from agentgauge.model.events import Step
from agentgauge.model.times import from_millis

T = TypeVar("T")
REQUEST = "api_req_started"
_STEP = re.compile(r"^[ \t]*- \[([ xX])\] *(.+)$", re.MULTILINE)


class ModelInfo(Struct, rename="camel"):
    model_id: str | None = None
    provider_id: str | None = None


class Item(Struct, rename="camel"):
    ts: float
    # An item either asks the user something or says something, and one of these names what.
    ask: str | None = None
    say: str | None = None
    # For many kinds, this is JSON.
    text: str | None = None
    partial: bool | None = None
    command_completed: bool | None = None
    model_info: ModelInfo | None = None

    @property
    def at(self) -> float | None:
        return from_millis(self.ts)

    @property
    def kind(self) -> str | None:
        return self.ask or self.say

    @property
    def model(self) -> str | None:
        return self.model_info.model_id if self.model_info else None

    def is_prompt(self, is_first: bool) -> bool:
        """Older releases gave the task itself as a plain text."""
        return self.say in ("task", "user_feedback") or (is_first and self.say == "text")

    def details(self, decoder: msgspec.json.Decoder[T]) -> T | None:
        return next(iter(decode_line(decoder, (self.text or "").encode())), None)

    def steps(self) -> tuple[Step, ...]:
        """Reads a checklist, in which the first step that is not done is the current one."""
        found = _STEP.findall(self.text or "")
        current = next((place for place, (mark, _) in enumerate(found) if mark == " "), None)
        return tuple(
            Step(text.strip(), mark != " ", place == current)
            for place, (mark, text) in enumerate(found)
        )


class Usage(Struct, rename="camel"):
    tokens_in: Count | None = None
    tokens_out: Count | None = None
    cache_reads: Count | None = None
    cache_writes: Count | None = None
    cancel_reason: str | None = None

    @property
    def total(self) -> int:
        counts = (self.tokens_in, self.tokens_out, self.cache_reads, self.cache_writes)
        return sum(filter(None, counts))


class Sent(Struct):
    # This is what the request added to the conversation, such as the results of tools.
    request: str | None = None


decoder = msgspec.json.Decoder(Item)
usage = msgspec.json.Decoder(Usage)
sent = msgspec.json.Decoder(Sent)
_document = msgspec.json.Decoder(list[Raw])


def split(data: bytes) -> tuple[list[Raw], bool]:
    """Returns a document's complete items, and whether those are all of them."""
    with suppress(ValueError, RecursionError):
        return _document.decode(data), True
    text = data.decode("utf-8-sig", "replace").lstrip()
    return complete_items(text, 1) if text.startswith("[") else ([], False)
