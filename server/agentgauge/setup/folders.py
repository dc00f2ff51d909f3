"""Adds a folder to config.toml, keeping all that the user wrote there."""

import json
import os
import re
from pathlib import Path
from typing import Any

from agentgauge.config import paths, places
from agentgauge.model.errors import UserError
from agentgauge.setup import edits, toml_hooks


def add(agent: str, folder: Path) -> bool:
    """Tells whether it was new."""
    if not (folder.is_absolute() and folder.is_dir()):
        raise UserError(f"{folder} is not the full path of a folder.")
    places.make_folder()
    change = edits.put_in(paths.settings_file(), lambda text: _with(text, agent, folder), str)
    return change.is_real


def _with(text: str, agent: str, folder: Path) -> str:
    before = toml_hooks.parse(text)
    table: Any = before.get("folders", {})
    listed = table.get(agent, []) if isinstance(table, dict) else None
    if not isinstance(listed, list):
        raise ValueError(f"folders.{agent} is not a list")
    if any(os.path.expanduser(str(name)) == str(folder) for name in listed):
        return text
    name, newline = paths.shown(folder), "\r\n" if "\r\n" in text else "\n"
    value = json.dumps(name, ensure_ascii=False)
    line = f"{agent} = [{value}]{newline}"
    # The key can stand in several forms. The first splice that reads back as wanted is taken.
    openings = re.finditer(rf"\b{re.escape(agent)}[\"']?\s*=\s*\[", text)
    headings = re.finditer(r"\[\s*folders\s*\].*\n", text)
    start = len(text) - len(text.removeprefix("\ufeff"))
    splices = [
        *((m.end(), f"{value}, " if listed else value) for m in openings),
        *((m.end(), line) for m in headings),
        (len(text), f"{newline * bool(text.strip())}[folders]{newline}{line}"),
        (start, f"folders.{line}"),
    ]
    for place, added in splices:
        new = text[:place] + added + text[place:]
        try:
            if toml_hooks.parse(new) == before | {"folders": table | {agent: [name, *listed]}}:
                return new
        except ValueError:
            continue
    raise ValueError(f"add {value} to folders.{agent} by hand")
