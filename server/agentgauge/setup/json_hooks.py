"""Adds and removes our handlers in the `hooks` object of a JSON settings file."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any

from agentgauge.agents.capabilities.hooks import InstalledHook
from agentgauge.setup import commands
from agentgauge.setup.editing.jsonc import Document, Route

Handlers = Mapping[str, Mapping[str, object]]
IsBroken = Callable[[InstalledHook], bool]


def handlers_in(data: Any, file: Path = Path()) -> Iterator[InstalledHook]:
    """Yields all handlers in parsed settings, ours or not.

    The shape is the same in JSON and TOML.
    """
    events = data.get("hooks")
    for event, groups in events.items() if isinstance(events, dict) else ():
        for number, group in enumerate(groups if isinstance(groups, list) else ()):
            handlers = group.get("hooks") if isinstance(group, dict) else None
            for position, handler in enumerate(handlers if isinstance(handlers, list) else ()):
                if isinstance(handler, dict):
                    yield InstalledHook(file, event, number, position, handler)


def ours_in(data: Any, file: Path = Path()) -> list[InstalledHook]:
    return [hook for hook in handlers_in(data, file) if program_of(hook)]


def program_of(hook: InstalledHook) -> str | None:
    match hook.handler:
        case {"command": str(program), "args": list(arguments)} if commands.is_hook_call(
            program, arguments
        ):
            return program
    return commands.hook_program(hook.handler.get("command"))


def is_gone(hook: InstalledHook) -> bool:
    """Tells whether the program that a handler runs no longer exists."""
    return not commands.exists(program_of(hook) or "")


def add(text: str, wanted: Handlers, is_broken: IsBroken = is_gone) -> str:
    """Appends the missing handlers and fixes the broken ones.

    A handler that works is never rewritten, because Codex would stop trusting it.
    """
    document = Document(text)
    for event, handler in wanted.items():
        present = [hook for hook in ours_in(document.data) if hook.event == event]
        document = _repair(document, list(filter(is_broken, present)), handler)
        if not present:
            document = _append(document, event, {"hooks": [handler]})
    return document.text


def strip(text: str) -> str:
    document = Document(text)
    # Removing a repeated key can uncover an earlier one.
    while ours := ours_in(document.data):
        gone = set(map(_route, ours))
        # A group, an event's list and `hooks` go too if they hold nothing else, not even a comment.
        for length, list_length in ((3, 4), (2, 2), (1, 1)):
            counts = Counter(route[:list_length] for route in gone if len(route) == list_length + 1)
            emptied = {
                route[:length]
                for route, count in counts.items()
                if count == len(reduce(getitem, route, document.data))
                and not document.has_comment(route[:length])
            }
            gone = {route for route in gone if route[:length] not in emptied} | emptied
        document = document.remove(*gone)
    return document.text


def _route(hook: InstalledHook) -> Route:
    return ("hooks", hook.event, hook.group, "hooks", hook.position)


def _repair(
    document: Document, broken: list[InstalledHook], wanted: Mapping[str, object]
) -> Document:
    """Changes what the handlers run, and leaves their other fields to the user."""
    values: dict[Route, str] = {}
    for hook in broken:
        route = _route(hook)
        values[*route, "command"] = str(wanted["command"])
        if "args" in hook.handler:
            document = document.remove((*route, "args"))
        if "shell" in wanted and "shell" in hook.handler:
            values[*route, "shell"] = str(wanted["shell"])
        elif "shell" in wanted:
            document = document.add(route, wanted["shell"], "shell")
    return document.set_values(values)


def _append(document: Document, event: str, group: object) -> Document:
    if "hooks" not in document.data:
        return document.add((), {event: [group]}, "hooks")
    events = document.data["hooks"]
    if not isinstance(events, dict):
        raise ValueError('"hooks" is not an object')
    if event not in events:
        return document.add(("hooks",), [group], event)
    if not isinstance(events[event], list):
        raise ValueError(f'"hooks.{event}" is not a list')
    return document.add(("hooks", event), group)
