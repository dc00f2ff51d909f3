"""Recognises a call from a running agent that still has a hook that was since uninstalled."""

import os

from agentgauge.agents import payloads
from agentgauge.system import plain_paths, small_files

_PROGRAM = "agentgauge-hook"
_LONGEST_SETTINGS = 8 * 2**20


def is_leftover_call(agent: str, signal: dict[str, object]) -> bool:
    """Tells whether this call comes from an uninstalled hook, and not from one of the user's.

    The user's own call is either in the agent's settings or in a script. A script starts anew for
    each call, so its process is younger than the removal.
    """
    folder = os.path.join(plain_paths.home(), plain_paths.REMOVED, agent)
    removed_at, files = 0.0, set[str]()
    for name in os.listdir(folder) if os.path.isdir(folder) else ():
        match small_files.read_object(os.path.join(folder, name)):
            case {"at": float(at), "files": list(listed)}:
                removed_at = max(removed_at, at)
                files.update(listed)
    if not files or any(map(_calls_our_hook, files | _other_settings(agent, signal))):
        return False
    return _caller_started_at() < removed_at


def _other_settings(agent: str, signal: dict[str, object]) -> set[str]:
    """Lists the project's settings files, and those of the folder that holds the session's log."""
    in_project = (os.path.join(folder, f".{agent}") for folder in _with_parents(signal.get("cwd")))
    folders = (*in_project, *_with_parents(signal.get("transcript_path")))
    return {os.path.join(folder, name) for folder in folders for name in payloads.SETTINGS_FILES}


def _with_parents(path: object) -> list[str]:
    folders = []
    while isinstance(path, str) and os.path.isabs(path) and path != os.path.dirname(path):
        folders.append(path)
        path = os.path.dirname(path)
    return folders


def _calls_our_hook(file: str) -> bool:
    """Looks for a hook's `command` or the plugin's `HOOK`, outside of comments."""
    text = small_files.read(file, _LONGEST_SETTINGS).decode(errors="replace")
    return _PROGRAM in text and any(
        _PROGRAM in line and ("command" in line or "HOOK" in line)
        for line in text.splitlines()
        if not line.lstrip().startswith(("#", "//"))
    )


def _caller_started_at() -> float:
    """Returns when the process that called the hook started.

    It skips shells and launchers that were started only to run the hook, which have its name in
    their arguments.
    """
    import psutil

    try:
        caller = psutil.Process().parent()
        while caller and any(_PROGRAM in argument for argument in caller.cmdline()):
            caller = caller.parent()
        return caller.create_time() if caller else 0
    except (psutil.Error, OSError):
        return 0
