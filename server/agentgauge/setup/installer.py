"""Defines what `install`, `uninstall` and `doctor` need of both hooks and plugins."""

import os
import re
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import ClassVar

from agentgauge.agents.base import Agent
from agentgauge.agents.capabilities.hooks import Version
from agentgauge.setup.editing.edits import Change
from agentgauge.system import programs, short_commands

_VERSION = re.compile(rb"(\d+)\.(\d+)\.(\d+)")


class Installer(ABC):
    """Makes one agent's folder call our hook.

    Methods raise UserError for a file that they cannot edit safely.
    """

    # These name what is installed, in the messages "added ... to FILE", "removed ... from FILE" and
    # "... already in FILE".
    added: ClassVar[str]
    removed: ClassVar[str]
    present: ClassVar[str]

    def __init__(self, agent: Agent, file: Path, next_step: str | None) -> None:
        self.agent = agent
        self.file = file
        self.next_step = next_step

    @property
    def is_found(self) -> bool:
        return self.agent.root.is_dir()

    @property
    def files(self) -> list[Path]:
        """Lists every file that may hold our hooks."""
        return [self.file]

    @cached_property
    def version(self) -> Version | None:
        """Asks the agent for its version.

        Returns None if it is not on PATH, as when only its editor panel is installed.
        """
        if program := self._program():
            with suppress(OSError, subprocess.SubprocessError):
                # npm's launchers are run by cmd, which splits an unquoted path at an `&`.
                command = f'"{program}" --version' if os.name == "nt" else [program, "--version"]
                result = short_commands.run(command, 20)
                result.check_returncode()
                if match := _VERSION.search(result.stdout):
                    return tuple(map(int, match.groups()))
        return None

    def _program(self) -> str | None:
        return programs.find(self.agent.program)

    @abstractmethod
    def is_installed(self) -> bool: ...

    @abstractmethod
    def install(self, with_status_line: bool = False, dry_run: bool = False) -> Change: ...

    @abstractmethod
    def uninstall(self, dry_run: bool = False) -> Iterable[Change]:
        """Edits one file at a time, so that an error leaves the earlier files done."""

    @property
    def command_folder(self) -> Path | None:
        return None

    def removal_warning(self) -> str | None:
        """Returns a warning for the user about uninstalling now, if one is needed."""
        return None
