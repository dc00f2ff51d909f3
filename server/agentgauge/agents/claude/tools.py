"""Tells what Claude Code's tools do."""

import json
from typing import Any

from agentgauge.agents.parsing.open_calls import COMMAND, DELEGATION, PLANNING, QUESTION, Phrase
from agentgauge.model.actions import Action, Edit, Note, Poll, Read, Search, Shell

# With an option, `json.dumps` would build an encoder at every call.
_sorted_json = json.JSONEncoder(sort_keys=True).encode
_POLLS = ("BashOutput", "TaskOutput")
_NOTES = (
    "AskUserQuestion",
    "EnterPlanMode",
    "ExitPlanMode",
    "Skill",
    "TaskCreate",
    "TaskGet",
    "TaskList",
    "TaskUpdate",
    "TodoWrite",
    "ToolSearch",
    "WebFetch",
    "WebSearch",
)
PHRASES = {
    "Bash": COMMAND,
    "PowerShell": COMMAND,
    "Monitor": COMMAND,
    "Read": Phrase("read", ("file_path",)),
    "Edit": Phrase("edit", ("file_path",), runs_alone=True),
    "MultiEdit": Phrase("edit", ("file_path",), runs_alone=True),
    "NotebookEdit": Phrase("edit", ("notebook_path",), runs_alone=True),
    "Write": Phrase("write", ("file_path",), runs_alone=True),
    "Grep": Phrase("search for", ("pattern",)),
    "Glob": Phrase("list", ("pattern",)),
    "LS": Phrase("list", ("path",)),
    "WebFetch": Phrase("fetch", ("url",)),
    "WebSearch": Phrase("search the web for", ("query",)),
    "Skill": Phrase("use the skill", ("skill", "command")),
    "ToolSearch": Phrase("look for a tool"),
    "BashOutput": Phrase("wait for a command"),
    "TaskOutput": Phrase("wait for a background task"),
    "Agent": DELEGATION,
    "Task": DELEGATION,
    "AskUserQuestion": QUESTION,
    "EnterPlanMode": Phrase("enter plan mode"),
    "ExitPlanMode": Phrase("carry out its plan"),
    "TodoWrite": PLANNING,
    "TaskCreate": PLANNING,
    "TaskUpdate": PLANNING,
}


def actions_of(name: str, given: dict[str, Any]) -> tuple[Action, ...]:
    match name, given:
        case "Read", {"file_path": str(path), **rest}:
            return (Read(path, _sorted_json(rest) if rest else ""),)
        case "Grep" | "Glob" | "LS", _:
            query = {key: value for key, value in given.items() if key != "path"}
            return (Search(f"{name} {_sorted_json(query)}", str(given.get("path", ""))),)
        case "Bash" | "PowerShell", {"command": str(command)}:
            return (Shell(command, background=given.get("run_in_background") is True),)
        case "Edit", {"file_path": str(path), "old_string": str(old), "new_string": str(new)}:
            return (Edit(path, old, new),)
        case "MultiEdit", {"file_path": str(path), "edits": list(edits)}:
            whole = (edit | {"file_path": path} for edit in edits if isinstance(edit, dict))
            return tuple(action for edit in whole for action in actions_of("Edit", edit))
        case ("Write", {"file_path": str(path), "content": str(new)}) | (
            "NotebookEdit",
            {"notebook_path": str(path), "new_source": str(new)},
        ):
            return (Edit(path, None, new),)
    if name in _POLLS:
        return (Poll(),)
    return (Note(name == "AskUserQuestion"),) if name in _NOTES else ()
