"""Replays a journal, whose first line is a whole chat and whose other lines each change one value.

Tool output makes up most of a journal, so only the fields in a given `Shape` are decoded and kept.
"""

from collections.abc import Mapping
from typing import Any, TypeAlias

import msgspec
from msgspec import Raw, Struct

from agentgauge.agents.parsing.records import Parser
from agentgauge.model.events import Event

# A mapping names the fields to keep of an object, or of each object in a list. None keeps all.
Shape: TypeAlias = Mapping[str, "Shape"] | None
Path: TypeAlias = list[str | int]

_WHOLE, _SET, _PUSH, _UNSET = range(4)
# After a damaged line, a later one can name an item that is missing. More than this is damage too.
_MOST_MISSING_ITEMS = 1000


class _Entry(Struct):
    kind: int
    path: Path = msgspec.field(default_factory=list, name="k")
    value: Raw = msgspec.field(default=Raw(b"null"), name="v")
    keep: int | None = msgspec.field(default=None, name="i")


_entry = msgspec.json.Decoder(_Entry)
_members = msgspec.json.Decoder(dict[str, Raw])
_items = msgspec.json.Decoder(list[Raw])


class Replay(Parser):
    """Gives no events, because any line can change what an earlier one said."""

    shape: Shape = None
    chat: dict[str, Any] = msgspec.field(default_factory=dict)
    # These turns were cut from the chat, as when the user edits a prompt. They were still paid for.
    removed: list[Any] = msgspec.field(default_factory=list)

    def feed(self, record: bytes) -> list[Event]:
        entry = _entry.decode(record)
        shape = self.shape
        for step in entry.path:
            if shape is not None and isinstance(step, str):
                if step not in shape:
                    return []
                shape = shape[step]
        if entry.kind == _WHOLE:
            if not isinstance(chat := pruned(entry.value, self.shape), dict):
                raise ValueError("the chat is not an object")
            self.chat = chat
        elif entry.path and entry.kind in (_SET, _PUSH, _UNSET):
            self._change(entry, None if entry.kind == _UNSET else pruned(entry.value, shape))
        return []

    def _change(self, entry: _Entry, value: Any) -> None:
        holder, last = _holder_of(self.chat, entry.path), entry.path[-1]
        if entry.kind != _PUSH:
            holder[last] = value
            return
        if not isinstance(holder[last], list):
            holder[last] = []
        items = holder[last]
        if entry.keep is not None and entry.keep >= 0:
            if entry.path == ["requests"]:
                self.removed += items[entry.keep :]
            del items[entry.keep :]
        items += value if isinstance(value, list) else ()


def pruned(value: Raw, shape: Shape) -> Any:
    opening = bytes(memoryview(value)[:1])
    if shape is not None and opening == b"{":
        members = _members.decode(value)
        return {key: pruned(raw, shape[key]) for key, raw in members.items() if key in shape}
    if shape is not None and opening == b"[":
        return [pruned(item, shape) for item in _items.decode(value)]
    return msgspec.json.decode(value)


def _holder_of(chat: dict[str, Any], path: Path) -> Any:
    """Returns the object or list that has the path's last step, and makes whatever is missing."""
    top: list[Any] = [chat]
    holder: Any = top
    place: str | int = 0
    if not isinstance(path[0], str):
        raise ValueError("the chat is not a list")
    for step in path:
        kind = dict if isinstance(step, str) else list
        if not isinstance(holder[place], kind):
            holder[place] = kind()
        holder, place = holder[place], step
        if isinstance(step, str):
            holder.setdefault(step, None)
        elif 0 <= step < len(holder) + _MOST_MISSING_ITEMS:
            holder += [None] * (step + 1 - len(holder))
        else:
            raise ValueError("the list has no such item")
    return holder
