"""Tells what pi's tools do."""

from contextlib import suppress

from agentgauge.agents.parsing.open_calls import COMMAND, Phrase
from agentgauge.agents.parsing.records import decode_text
from agentgauge.model.actions import Action, Edit, Read, Search, Shell

PHRASES = {
    "bash": COMMAND,
    "powershell": COMMAND,
    "read": Phrase("read", ("path",)),
    "edit": Phrase("edit", ("path",)),
    "write": Phrase("write", ("path",)),
    "grep": Phrase("search for", ("pattern",)),
    "find": Phrase("list", ("pattern",)),
    "ls": Phrase("list", ("path",)),
}


def actions_of(tool: str, given: dict[str, object]) -> tuple[Action, ...]:
    # pi accepts a path as the user would mention it, after an `@`.
    path = str(given.get("path") or "").removeprefix("@")
    match tool, given:
        case "read", _ if path:
            part = " ".join(f"{key}={given[key]}" for key in ("offset", "limit") if given.get(key))
            return (Read(path, part),)
        case "grep" | "find", {"pattern": str(pattern)}:
            return (Search(f"{tool} {pattern} {given.get('glob') or ''}".strip(), path),)
        case "ls", _:
            return (Search("*", path),)
        case "bash" | "powershell", {"command": str(command)}:
            return (Shell(command),)
        case "edit", _ if path:
            return _edits(path, given)
        case "write", {"content": str(content)} if path:
            return (Edit(path, None, content),)
    return ()


def _edits(path: str, given: dict[str, object]) -> tuple[Edit, ...]:
    """pi also takes one replacement beside the path, and a list that a model wrote as a text."""
    listed = given.get("edits")
    if isinstance(listed, str):
        with suppress(ValueError, RecursionError):
            listed = decode_text(listed, object)
    edits = []
    for one in [*(listed if isinstance(listed, list) else [listed]), given]:
        match one:
            case {"oldText": str(old), "newText": str(new)}:
                edits.append(Edit(path, old, new))
    return tuple(edits) or (Edit(path, "", ""),)
