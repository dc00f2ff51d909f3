"""Reads `workspace.yaml`, in which the client keeps a session's folder and name."""

import json
import re
from typing import NamedTuple

NAME = "workspace.yaml"
# A value goes on for as long as the lines are indented or empty.
_ENTRY = re.compile(r"^(\w+):(.*(?:\n(?:[ \t].*)?$)*)", re.MULTILINE)
_BLOCK_HEADER = re.compile(r"[|>][-+\d]{0,2}\n")


class Workspace(NamedTuple):
    cwd: str | None = None
    name: str | None = None
    is_named_by_user: bool = False
    client: str = ""

    @property
    def is_in_editor(self) -> bool:
        return self.client.startswith("vscode")


def parse(text: str) -> Workspace:
    """The file is a flat map of scalars, so it needs no YAML library."""
    values = {key: _scalar(value.strip()) for key, value in _ENTRY.findall(text)}
    return Workspace(
        cwd=values.get("cwd") or None,
        name=values.get("name") or values.get("summary") or None,
        is_named_by_user=values.get("user_named") == "true",
        client=values.get("client_name", ""),
    )


def _scalar(value: str) -> str:
    if header := _BLOCK_HEADER.match(value):
        value = value[header.end() :]
    line = " ".join(filter(None, map(str.strip, value.split("\n"))))
    if header or not line.startswith(("'", '"')):
        return "" if line in ("null", "~") else line
    if line.startswith("'"):
        return line[1:-1].replace("''", "'")
    try:
        return str(json.loads(line)).encode("utf-8", "replace").decode()
    except ValueError:
        # YAML has escapes that JSON lacks.
        return line[1:-1]
