"""Encodes the JSON that people and programs get, so that it is safe to print in a terminal."""

import re

import msgspec

# JSON allows these as they are: DEL, the C1 controls, line separators and bidirectional controls.
_CONTROLS = "[\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]"


def encode(document: object, indented: bool = False) -> bytes:
    """Writes control characters as escapes. A program that parses the JSON gets the same values."""
    data = msgspec.json.encode(document)
    if indented:
        data = msgspec.json.format(data)
    if data.isascii() and b"\x7f" not in data:
        return data
    return re.sub(_CONTROLS, lambda match: f"\\u{ord(match[0]):04x}", data.decode()).encode()
