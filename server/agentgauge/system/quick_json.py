"""Reads and writes JSON for the hook, with the C part of the standard library's json alone.

The package json imports re, which takes longer than all the rest of a hook. So it is imported only
for what the C part refuses, and then also words the error.
"""

import _json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class _Defaults:
    strict = True
    object_hook = object_pairs_hook = None
    parse_float = parse_constant = float
    parse_int = int


def loads(data: bytes | bytearray) -> object:
    try:
        defaults: Any = _Defaults
        text = data.decode().strip(" \t\r\n")
        value, end = _json.make_scanner(defaults)(text, 0)
        if end == len(text):
            return value
    except Exception:
        # Without json, the scanner reports a syntax error in a different way in each release.
        pass
    import json

    return json.loads(data)


def dumps(value: object) -> str:
    """Returns compact JSON in ASCII."""
    try:
        escape = _json.encode_basestring_ascii
        encode = _json.make_encoder(None, str, escape, None, ":", ",", False, False, True)
    except TypeError:
        # These arguments are not a public interface, so a later Python may change them.
        import json

        return json.dumps(value, separators=(",", ":"))
    return "".join(encode(value, 0))
