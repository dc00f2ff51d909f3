"""Edits JSON with comments by splicing, so that every byte that is not ours stays."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from agentgauge.config import jsonc

DEPTH_LIMIT = 200
_BLANK = " \t\r\n"
Route = Sequence[str | int]

_BRACKET = re.compile(jsonc.STRING + r"|[\[\]{}]")
_SPACE = re.compile(r"\s*")
_INDENT = re.compile(r"^[ \t]+(?=\S)", re.MULTILINE)
_decoder = json.JSONDecoder()


class _Item(NamedTuple):
    key: str | int
    start: int
    value: int
    end: int


class Document:
    """Raises ValueError, naming the line, on text that is not a JSON object."""

    def __init__(self, text: str) -> None:
        self.text = text
        # Both as long as the text, so that an offset in one is an offset in all.
        self._uncommented = jsonc.uncommented(text)
        self._strict = jsonc.strict(self._uncommented)
        self._newline = "\r\n" if "\r\n" in text else "\n"
        _check_depth(self._strict)
        try:
            self.data: Any = json.loads(self._strict) if self._strict.strip(_BLANK) else {}
        except json.JSONDecodeError as error:
            raise ValueError(f"line {error.lineno}: {error.msg.lower()}") from None
        if not isinstance(self.data, dict):
            raise ValueError("line 1: it is not a JSON object")

    def add(self, route: Route, value: object, key: str | None = None) -> "Document":
        """Appends to the array at `route` or, with a key, to the object there."""
        text, newline = self.text, self._newline
        if not self._strict.strip():
            apart = newline if text.lstrip("\ufeff") and not text.endswith("\n") else ""
            return Document(f"{text}{apart}{{}}{newline}").add(route, value, key)
        start = self._find(route)
        items, close = self._items(start)
        label = "" if key is None else f"{json.dumps(key)}: "
        # After any comment on the last item, and before the space that leads to the bracket.
        place = len(text[:close].rstrip())
        broken = "\n" in text[start:close]
        if items and not broken:
            added = f" {label}{json.dumps(value, ensure_ascii=False)}"
        else:
            outer, step = self._indent_at(start), self._step()
            own_line = items and "\n" in text[start : items[-1].start]
            indent = self._indent_at(items[-1].start) if own_line else outer + step
            body = label + json.dumps(value, indent=step, ensure_ascii=False)
            added = ("\n" + body).replace("\n", newline + indent) + (
                "" if broken else newline + outer
            )
        if not items:
            return Document(text[:place] + added + text[place:])
        end = items[-1].end
        if "," in self._uncommented[end:close]:
            return Document(f"{text[:place]}{added},{text[place:]}")
        return Document(f"{text[:end]},{text[end:place]}{added}{text[place:]}")

    def remove(self, route: Route) -> "Document":
        """The inverse of `add`."""
        text, start = self.text, self._find(route[:-1])
        items, close = self._items(start)
        item = _pick(items, route[-1])
        at = items.index(item)
        following = items[at + 1].start if at + 1 < len(items) else close
        comma = self._uncommented.find(",", item.end, following)
        if comma < 0 and at:
            comma = self._uncommented.find(",", items[at - 1].end, item.start)
        first, last = len(text[: item.start].rstrip()), item.end
        rest_of_line = self._strict[last:].partition("\n")[0].strip(", \t\r")
        if rest_of_line and jsonc.uncommented(text[:first] + "x").endswith(" "):
            # The newline before the item ends a comment, which must not swallow what follows.
            first = item.start
        kept = ((start + 1, first), (last, close))
        inside = "".join(
            text[a:comma] + text[comma + 1 : b] if a <= comma < b else text[a:b] for a, b in kept
        )
        return Document(text[: start + 1] + (inside if inside.strip() else "") + text[close:])

    def has_comment(self, route: Route) -> bool:
        item = _pick(self._items(self._find(route[:-1]))[0], route[-1])
        return self.text[item.start : item.end] != self._uncommented[item.start : item.end]

    def set(self, route: Route, value: str | bool) -> "Document":
        item = _pick(self._items(self._find(route[:-1]))[0], route[-1])
        new = json.dumps(value, ensure_ascii=False)
        return Document(self.text[: item.value] + new + self.text[item.end :])

    def _find(self, route: Route) -> int:
        position = self._skip(0)
        for key in route:
            position = _pick(self._items(position)[0], key).value
        return position

    def _items(self, start: int) -> tuple[list[_Item], int]:
        """The members of the container that opens at `start`, and where it closes."""
        strict, position = self._strict, self._skip(start + 1)
        items: list[_Item] = []
        while strict[position] not in "]}":
            key: str | int = len(items)
            value = position
            if strict[start] == "{":
                key, after = _decoder.raw_decode(strict, position)
                value = self._skip(self._skip(after) + 1)
            end = _decoder.raw_decode(strict, value)[1]
            items.append(_Item(key, position, value, end))
            position = self._skip(end)
            position = self._skip(position + 1) if strict[position] == "," else position
        return items, position

    def _skip(self, position: int) -> int:
        space = _SPACE.match(self._strict, position)
        return space.end() if space else position

    def _indent_at(self, position: int) -> str:
        line = self.text[self.text.rfind("\n", 0, position) + 1 : position]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def _step(self) -> str:
        first = _INDENT.search(self._strict, self._skip(0) + 1)
        return self._indent_at(first.end()) or "  " if first else "  "


def _pick(items: list[_Item], key: str | int) -> _Item:
    """Of a repeated key the last one counts, as it does for the programs that read the file."""
    return next(item for item in reversed(items) if item.key == key)


def _check_depth(strict: str) -> None:
    depth = 0
    for match in _BRACKET.finditer(strict):
        depth += (match[0] in "[{") - (match[0] in "]}")
        if depth > DEPTH_LIMIT:
            line = strict.count("\n", 0, match.start()) + 1
            raise ValueError(f"line {line}: it is nested past the limit of {DEPTH_LIMIT} levels")
