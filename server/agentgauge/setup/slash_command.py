"""Installs the `/handoff` command, which is a small file in an agent's folder of commands."""

import json
from pathlib import Path

from agentgauge.setup import commands
from agentgauge.setup.editing import edits
from agentgauge.setup.editing.edits import Change
from agentgauge.system import shells
from agentgauge.system.shell_lines import Syntax

_MARK = "# Written by agentgauge. `agentgauge uninstall` removes this file."
_TEXT = """\
---
{mark}
description: Continue this session's work after the next /clear
allowed-tools: [{tools}]
disable-model-invocation: true
---
!`{command}`

Pass that on to the user in one sentence, and do nothing else.
"""


def install(folder: Path, dry_run: bool) -> Change | None:
    """Writes the command's file. Returns None if the user has their own command of that name."""
    file = file_in(folder)
    if (file.exists() or file.is_symlink()) and not _is_ours(edits.read(file) or ""):
        return None
    command = commands.command_line(commands.stable_path("agentgauge"), "handoff --arm")
    # Without Git Bash, the command goes to the PowerShell tool.
    names = ("Bash", "PowerShell") if shells.WINDOWS else ("Bash",)
    tools = ", ".join(json.dumps(f"{name}({command})") for name in names)
    text = _TEXT.format(mark=_MARK, tools=tools, command=command)
    return edits.write_whole(file, text, _is_ours, dry_run)


def fails_in(folder: Path, shell: Syntax) -> bool:
    """Tells whether our command is installed, but only for another shell."""
    text = edits.read(file_in(folder)) or ""
    return shell == "powershell" and _is_ours(text) and '"PowerShell(' not in text


def uninstall(folder: Path, dry_run: bool) -> Change | None:
    file = file_in(folder)
    if not _is_ours(edits.read(file) or ""):
        return None
    return edits.delete(file, _is_ours, dry_run)


def file_in(folder: Path) -> Path:
    return folder / "handoff.md"


def _is_ours(text: str) -> bool:
    return _MARK in text[:200]
