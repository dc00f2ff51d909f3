"""Fills in a template such as `{agent} {percent} · {cost}`.

Separators divide a template into pieces, and spaces divide a piece into words. A word or a piece
whose fields are all unknown is left out.
"""

import re

DEFAULT = "{agent} {context} · {cost} · {limit} · cache {cache} · ◆{waiting} waiting"
FIELDS = (
    *("agent", "percent", "tokens", "state", "title", "project", "branch", "model", "id"),
    *("context", "cost", "cache", "limit", "limits", "budget", "waiting", "working"),
)
_LONGEST = 1000
# A separator is a comma or semicolon before a space, or any symbols with a space on both sides.
_SEPARATOR = re.compile(r"([,;] +| +[^\w {}]+ +)")
_BRACES = re.compile(r"(\{\{|\}\}|\{[^{}]*\}|[{}])")

# A text, with the name of its colour or "".
Span = tuple[str, str]


class TemplateError(ValueError):
    """The message completes a sentence that starts with the template's name."""


def check(template: str) -> None:
    if len(template) > _LONGEST:
        raise TemplateError(f"is over the limit of {_LONGEST} characters")
    if any(character < " " for character in template):
        raise TemplateError("must be one line, with no control characters")
    for part in _BRACES.split(template)[1::2]:
        if part in ("{", "}"):
            raise TemplateError(f"has a {part} with no partner (write {part * 2} to show one)")
        if part in ("{{", "}}"):
            continue
        name, colon, width = part[1:-1].partition(":")
        if name not in FIELDS:
            raise TemplateError(f"has the unknown field {part} (known: {', '.join(FIELDS)})")
        if colon and not (width.isdecimal() and int(width) > 0):
            raise TemplateError(f"has {part}, but only a width can follow, as in {{{name}:20}}")


def fill(template: str, values: dict[str, Span]) -> list[Span]:
    """Returns nothing if no field is known. The template must have passed `check`."""
    parts = ["", *_SEPARATOR.split(template)]
    spans: list[Span] = []
    for separator, piece in zip(parts[::2], parts[1::2], strict=True):
        if not _has_only_unknown_fields(piece, values):
            spans += [(separator if spans else "", ""), *_fill_piece(piece, values)]
    return [] if _has_only_unknown_fields(template, values) else spans


def _fill_piece(piece: str, values: dict[str, Span]) -> list[Span]:
    words = [word for word in piece.split(" ") if not _has_only_unknown_fields(word, values)]
    # A piece takes its field's colour, so that "◆1 waiting" is one colour. Of several fields, each
    # has its own.
    names = names_in(piece)
    colour = values[names[0]][1] if len(names) == 1 else ""
    spans = []
    for index, part in enumerate(_BRACES.split(" ".join(words))):
        if index % 2 == 0:
            spans.append((part, colour))
        elif part in ("{{", "}}"):
            spans.append((part[0], colour))
        else:
            spans.append(_fill_field(part, values))
    return spans


def _fill_field(field: str, values: dict[str, Span]) -> Span:
    name, _, width = field[1:-1].partition(":")
    text, colour = values.get(name, ("", ""))
    if width and len(text) > int(width):
        text = text[: int(width) - 1].rstrip() + "…"
    return text, colour


def names_in(text: str) -> list[str]:
    fields = (part for part in _BRACES.split(text)[1::2] if part not in ("{{", "}}"))
    return [field[1:-1].partition(":")[0] for field in fields]


def _has_only_unknown_fields(text: str, values: dict[str, Span]) -> bool:
    names = names_in(text)
    return bool(names) and not any(name in values for name in names)
