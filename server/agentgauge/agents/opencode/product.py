"""Holds the names that tell opencode from a fork that keeps its formats."""

import os
from pathlib import Path
from typing import NamedTuple

from agentgauge.agents.base import folder_from


class Product(NamedTuple):
    # Its folders and its database have this name, and its variables start with it in capitals.
    name: str
    # In both lists, a later entry overrides an earlier one.
    config_files: tuple[str, ...]
    # These are looked for in a project and in the home folder.
    config_folders: tuple[str, ...]

    def variable(self, ending: str) -> str:
        return os.environ.get(f"{self.name.upper()}_{ending}", "")

    def is_set(self, ending: str) -> bool:
        return self.variable(ending).lower() in ("1", "true")

    def user_config_folder(self) -> Path:
        return folder_from("XDG_CONFIG_HOME", "~/.config") / self.name


OPENCODE = Product("opencode", ("opencode.json", "opencode.jsonc"), (".opencode",))
