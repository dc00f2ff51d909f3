"""Finds the user folders of VS Code and its forks, in which editor extensions keep their data.

A user folder holds `globalStorage`, with a folder for each extension, and `workspaceStorage`.
"""

import os
import sys
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from agentgauge.agents.base import folder_from
from agentgauge.model import path_spellings
from agentgauge.system import json_files, paths, plain_paths

# Our extension sets these for its server, since an editor's data can be anywhere. They give the
# user folder, and the name of the window's own folder in `workspaceStorage`.
VARIABLE, WORKSPACE_VARIABLE = "AGENTGAUGE_EDITOR_FOLDER", "AGENTGAUGE_EDITOR_WORKSPACE"
_FILE = "editors.json"
_DESKTOP_EDITORS = (
    "Code",
    "Code - Insiders",
    "Code - OSS",
    "VSCodium",
    "VSCodium - Insiders",
    "Cursor",
    "Windsurf",
    "Positron",
    "Kiro",
    "Trae",
    "Antigravity",
)
# The far side of a remote window keeps its data in one of these, in the home folder.
_REMOTE_SERVERS = (
    ".vscode-server",
    ".vscode-server-insiders",
    ".vscode-remote",
    ".vscodium-server",
    ".cursor-server",
    ".windsurf-server",
    ".openvscode-server",
)
_FLATPAKS = ("com.visualstudio.code/config/Code", "com.vscodium.codium/config/VSCodium")


class _Remembered(Struct, rename="camel"):
    """Holds what only an editor's window can tell, for the commands that run outside it."""

    version: int = 1
    user_folders: list[str] = []
    # An editor in a browser does not record which folder a workspace's storage belongs to.
    workspaces: dict[str, str] = {}


def user_folders() -> list[Path]:
    """Returns the user folders that exist, in the same order inside and outside an editor."""
    places = [*_usual_folders(), *_remembered().user_folders, own_user_folder()]
    return list(dict.fromkeys(Path(place) for place in places if place and os.path.isdir(place)))


def own_user_folder() -> str | None:
    """Returns the user folder of the editor that started this process, if one did."""
    return path_spellings.clean(os.environ.get(VARIABLE, "")) or None


def own_workspace() -> str | None:
    return os.environ.get(WORKSPACE_VARIABLE) or None


def folder_of_workspace(storage: str) -> str | None:
    """Returns the folder that was open in the window with this folder of `workspaceStorage`."""
    return _remembered().workspaces.get(path_spellings.key(storage))


def remember_own_window(folder: Path | None) -> None:
    """Stores what cannot be found without the window. For a usual editor, that is nothing."""
    if not (user := own_user_folder()):
        return
    old = _remembered()
    new = _Remembered(
        user_folders=[one for one in old.user_folders if os.path.isdir(one)],
        workspaces={key: one for key, one in old.workspaces.items() if os.path.isdir(key)},
    )
    if not any(path_spellings.same(user, one) for one in (*_usual_folders(), *new.user_folders)):
        new.user_folders.append(user)
    if folder and (workspace := own_workspace()):
        storage = os.path.join(user, "workspaceStorage", workspace)
        if not os.path.exists(os.path.join(storage, "workspace.json")):
            new.workspaces[path_spellings.key(storage)] = str(folder)
    if new != old:
        from agentgauge.system import atomic_files

        # With a read-only home, the window itself still finds its editor's folder.
        with suppress(OSError, UnicodeError):
            file = Path(plain_paths.make_folder(), _FILE)
            atomic_files.replace(file, msgspec.json.encode(new), durable=False)


def default_user_folder() -> Path:
    """Returns where VS Code itself has its user folder, whether or not it is installed."""
    return _desktop_data() / "Code" / "User"


def extension_folders(extension: str) -> list[Path]:
    """Returns an extension's storage folders that exist. Its id must be in lower case."""
    folders = (user / "globalStorage" / extension for user in user_folders())
    return [folder for folder in folders if os.path.isdir(folder)]


def _remembered() -> _Remembered:
    return json_files.load(paths.home() / _FILE, _Remembered) or _Remembered()


def _usual_folders() -> list[str]:
    home, desktop = str(Path.home()), str(_desktop_data())
    data_folders = [
        *(os.path.join(desktop, name) for name in _DESKTOP_EDITORS),
        *(os.path.join(home, name, "data") for name in _REMOTE_SERVERS),
        *(os.path.join(home, ".var", "app", name) for name in _FLATPAKS),
        str(folder_from("XDG_DATA_HOME", "~/.local/share") / "code-server"),
    ]
    return [os.path.join(folder, "User") for folder in data_folders]


def _desktop_data() -> Path:
    if sys.platform == "win32":
        return folder_from("APPDATA", "~/AppData/Roaming")
    if sys.platform == "darwin":
        return Path.home() / "Library" / "Application Support"
    return folder_from("XDG_CONFIG_HOME", "~/.config")
