"""Decides cheaply whether a project's monitor task may need a change, and starts a job if so."""

import os
import time

from agentgauge.agents import payloads
from agentgauge.model import path_spellings
from agentgauge.system import plain_paths, small_files

# An editor window renews its file in run/windows. One that has not for this long was killed.
_STALE_SECONDS = 90


def provide(folder: str, agent: str, at: float) -> None:
    if os.environ.get("AGENTGAUGE_NO_TASK", "") not in ("", "0"):
        return
    folder = os.path.realpath(path_spellings.clean(folder))
    root = _workspace_root(folder)
    if root is None and agent not in payloads.SHARED_SERVERS and _in_vs_code():
        root = _repository_root(folder)
    if root is not None and not _is_up_to_date(root):
        from agentgauge.hook import jobs

        jobs.start("task", agent, root, str(at))


def _workspace_root(folder: str) -> str | None:
    """Returns the nearest folder of an open VS Code window that contains `folder`."""
    windows = os.path.join(plain_paths.home(), plain_paths.WINDOWS)
    roots: list[str] = []
    for name in os.listdir(windows) if os.path.isdir(windows) else ():
        window = small_files.read_object(path := os.path.join(windows, name))
        renewed = (plain_paths.stamp(path) or [0])[0] / 1e9
        if (
            window.get("runsTasks")
            and time.time() - renewed < _STALE_SECONDS
            and _is_running(window)
        ):
            folders = window.get("folders")
            roots += folders if isinstance(folders, list) else []
    holding = (root for root in roots if path_spellings.lies_in(folder, root))
    return max(holding, key=len, default=None)


def _is_running(window: dict[str, object]) -> bool:
    # On Windows, os.kill would end the process.
    if os.name != "nt" and isinstance(pid := window.get("pid"), int):
        try:
            os.kill(pid, 0)
        except ProcessLookupError:
            return False
        except PermissionError:
            return True
    return True


def _in_vs_code() -> bool:
    """Tells from the environment whether the agent runs in VS Code.

    TERM_PROGRAM is not enough: tmux replaces it, and a process that an extension started has only
    the VSCODE_ variables.
    """
    variables = os.environ
    return variables.get("TERM_PROGRAM") == "vscode" or any(
        n.startswith("VSCODE_") for n in variables
    )


def _repository_root(folder: str) -> str | None:
    while not plain_paths.is_checkout(folder):
        if (parent := os.path.dirname(folder)) == folder:
            return None
        folder = parent
    return folder


def _is_up_to_date(root: str) -> bool:
    """Tells whether the files behind the last decision for this project are unchanged."""
    marker = os.path.join(
        plain_paths.home(), plain_paths.TASKS, plain_paths.file_name(root) + ".json"
    )
    stamps = small_files.read_object(marker).get("stamps")
    return isinstance(stamps, dict) and all(
        plain_paths.stamp(p) == was for p, was in stamps.items()
    )
