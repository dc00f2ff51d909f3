"""Sets one key of a table in TOML to a number or a truth value, and keeps every other byte."""

import json
from collections.abc import Iterator

import tomli

from agentgauge.setup.editing import toml_inline


def with_value(text: str, table: str, key: str, value: float | bool) -> str:
    before = tomli.loads(text.removeprefix("\ufeff"))
    wanted = before | {table: before.get(table, {}) | {key: value}}
    written = json.dumps(int(value) if isinstance(value, float) and value.is_integer() else value)
    # TOML allows a table in several forms. The first text that parses as wanted is used.
    for new in _candidates(text, table, key, written):
        try:
            if tomli.loads(new.removeprefix("\ufeff")) == wanted:
                return new
        except ValueError:
            continue
    raise ValueError(f"set {table}.{key} to {written} by hand")


def _candidates(text: str, table: str, key: str, value: str) -> Iterator[str]:
    newline, pair = "\r\n" if "\r\n" in text else "\n", f"{key} = {value}"
    items = list(toml_inline.items(text))
    for item in items:
        if item.path == (table, key):
            yield text[: item.value_start] + value + text[item.end :]
        elif item.path == (table,):
            yield toml_inline.append(text, item, pair)
    ends = [end for keys, _, end in toml_inline.headers(text) if keys == (table,)]
    ends += [item.end for item in items if item.path[0] == table and item.parent is None]
    if ends:
        head, line_break, tail = text[max(ends) :].partition("\n")
        start = text[: max(ends)] + head + (line_break or newline)
        yield f"{start}{pair}{newline}{tail}"
        yield f"{start}{table}.{pair}{newline}{tail}"
    gap = "" if not text.strip("\ufeff") else newline if text.endswith("\n") else newline * 2
    yield f"{text}{gap}[{table}]{newline}{pair}{newline}"
