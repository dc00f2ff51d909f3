"""Adds and removes folders in config.toml, keeping all else that the user wrote there."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from agentgauge.agents.base import Agent
from agentgauge.setup import toml_hooks
from agentgauge.setup.editing import edits
from agentgauge.system import paths, plain_paths

# Comments are matched too, so that a quotation mark in one does not begin a string.
_STRING_OR_COMMENT = re.compile(
    r"""#.*|"{3}[\s\S]*?"{3}|'{3}[\s\S]*?'{3}|"(?:\\.|[^"\\])*"|'[^']*'"""
)


def is_added(agent: Agent) -> bool:
    """Tells whether the agent's folder is an extra one, and not one that it uses by default."""
    return os.path.realpath(agent.root) not in map(os.path.realpath, agent.usual_roots())


def add(agent: str, folder: Path) -> bool:
    """Adds a folder to the agent's list, and tells whether it was new."""
    plain_paths.make_folder()
    change = edits.add_to(paths.settings_file(), lambda text: _with(text, agent, folder), str)
    return change.changes_file


def remove(agent: str, folder: Path) -> bool:
    """Removes every spelling of a folder from the agent's list, and tells whether there was one."""
    if not paths.settings_file().exists():
        return False
    change = edits.add_to(paths.settings_file(), lambda text: _without(text, agent, folder), str)
    return change.changes_file


def _with(text: str, agent: str, folder: Path) -> str:
    listed = _listed(text, agent)
    if any(_is_same(name, folder) for name in listed):
        return text
    # Windows takes forward slashes too, and they need no escapes in TOML.
    name = Path(paths.shown(folder)).as_posix()
    newline = "\r\n" if "\r\n" in text else "\n"
    value = json.dumps(name, ensure_ascii=False)
    line = f"{agent} = [{value}]{newline}"
    # TOML allows the key in several forms. The first insertion that parses as wanted is used.
    openings = re.finditer(rf"\b{re.escape(agent)}[\"']?\s*=\s*\[", text)
    headings = re.finditer(r"\[\s*folders\s*\].*\n", text)
    start = len(text) - len(text.removeprefix("\ufeff"))
    separator = newline if text.strip() else ""
    insertions = [
        *((m.end(), f"{value}, " if listed else value) for m in openings),
        *((m.end(), line) for m in headings),
        (len(text), f"{separator}[folders]{newline}{line}"),
        (start, f"folders.{line}"),
    ]
    for place, added in insertions:
        if _differs_only_by(
            text, new := text[:place] + added + text[place:], agent, [name, *listed]
        ):
            return new
    raise ValueError(f"add {value} to folders.{agent} by hand")


def _without(text: str, agent: str, folder: Path) -> str:
    listed = _listed(text, agent)
    name = next((name for name in listed if _is_same(name, folder)), None)
    if name is None:
        return text
    listed.remove(name)
    for new in _cuts(text, name):
        if _differs_only_by(text, new, agent, listed):
            return _without(new, agent, folder)
    raise ValueError(f"take {name} out of folders.{agent} by hand")


def _cuts(text: str, name: str) -> Iterator[str]:
    """Yields the text without a string that has this value, in each way, the tidiest first."""
    for token in _STRING_OR_COMMENT.finditer(text):
        if token[0].startswith("#") or toml_hooks.parse(f"value = {token[0]}")["value"] != name:
            continue
        head, tail = text[: token.start()], text[token.end() :]
        if head.rstrip(" \t").endswith("\n") and (end := re.match(r"[ \t]*,?[ \t]*\r?\n", tail)):
            yield head.rstrip(" \t") + tail[end.end() :]
        if comma := re.match(r"((?:\s|#.*\n)*),[ \t]*", tail):
            yield head + comma[1] + tail[comma.end() :]
        yield head.rstrip(" \t").removesuffix(",") + tail
        yield head + tail


def _listed(text: str, agent: str) -> list[Any]:
    table = toml_hooks.parse(text).get("folders", {})
    listed = table.get(agent, []) if isinstance(table, dict) else None
    if not isinstance(listed, list):
        raise ValueError(f"folders.{agent} is not a list")
    return listed


def _is_same(name: object, folder: Path) -> bool:
    listed = paths.home() / os.path.expanduser(str(name))
    return os.path.realpath(listed) == os.path.realpath(folder)


def _differs_only_by(old: str, new: str, agent: str, listed: list[Any]) -> bool:
    """Tells whether the new text parses as the old one does, but with this list for the agent."""
    before = toml_hooks.parse(old)
    wanted = before | {"folders": before.get("folders", {}) | {agent: listed}}
    try:
        return toml_hooks.parse(new) == wanted
    except ValueError:
        return False
