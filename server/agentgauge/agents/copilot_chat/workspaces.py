"""Tells which folder a chat belongs to, from the workspace in whose storage it lies."""

import os
import re
from typing import Any
from urllib.parse import unquote

from agentgauge.agents import editors
from agentgauge.agents.copilot_chat.chat import objects_at, text_at
from agentgauge.agents.parsing.records import decode_text
from agentgauge.config import jsonc
from agentgauge.model import path_spellings
from agentgauge.system.files import SideFile

_URI = re.compile(r"([a-z][\w+.-]+)://([^/]*)(/[^?#]*)")
_DRIVE = re.compile(r"/[A-Za-z]:")


def project_of(chat_path: str) -> str | None:
    storage = os.path.dirname(os.path.dirname(chat_path))
    described = SideFile(os.path.join(storage, "workspace.json"), _parsed).value
    if folder := path_of(text_at(described, "folder")):
        return folder
    if workspace_file := path_of(text_at(described, "workspace")):
        return _first_folder(workspace_file)
    return editors.folder_of_workspace(storage)


def path_of(uri: Any) -> str | None:
    """Takes a URI as text or as an object. A remote one gives its path on the other machine."""
    if found := _URI.match(text_at(uri)):
        scheme, host, path = found[1], unquote(found[2]), unquote(found[3])
    else:
        scheme, host, path = (text_at(uri, name) for name in ("scheme", "authority", "path"))
    if scheme not in ("file", "vscode-remote") or not path:
        return None
    if scheme == "file" and host:
        return path_spellings.clean(f"\\\\{host}{path}")
    return path_spellings.clean(path[1:] if _DRIVE.match(path) else path)


def _first_folder(workspace_file: str) -> str:
    """A workspace with several folders counts as its first, as it does for a terminal."""
    beside = os.path.dirname(workspace_file)
    for folder in objects_at(SideFile(workspace_file, _parsed).value, "folders"):
        if path := text_at(folder, "path"):
            return os.path.normpath(os.path.join(beside, path))
        if remote := path_of(text_at(folder, "uri")):
            return remote
    return beside


def _parsed(text: str) -> dict[str, Any]:
    return decode_text(jsonc.strict(jsonc.uncommented(text)), dict[str, Any])
