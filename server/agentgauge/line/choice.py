"""Chooses the session that a line is about: the pane's, or else the folder's."""

import os

from agentgauge.line.tmux import Pane
from agentgauge.model import path_spellings
from agentgauge.system import checkouts

TYPE_CHECKING = False
if TYPE_CHECKING:
    from agentgauge.line.documents import Entry


def choose(sessions: "list[Entry]", pane: Pane | None, everywhere: bool) -> "Entry | None":
    candidates = [session for session in sessions if session["interactive"]]
    in_pane = [session for session in candidates if pane and pane.pid in session["pids"]]
    if in_pane:
        return in_pane[0]
    if not everywhere:
        places = _places(pane)
        candidates = [session for session in candidates if _lies_in(session["places"], places)]
    return candidates[0] if candidates else None


def _places(pane: Pane | None) -> list[str]:
    try:
        folder = pane.folder if pane else os.getcwd()
    except FileNotFoundError:
        # A shell keeps showing prompts in a folder that was deleted.
        return []
    return checkouts.comparable_paths(checkouts.project_of(folder)) if folder else []


def _lies_in(paths: list[str], folders: list[str]) -> bool:
    return any(path_spellings.lies_in(path, folder) for path in paths for folder in folders)
