"""Installs and removes a plugin, which is a whole file of ours in an agent's folder."""

import json
import re
from contextlib import suppress

from agentgauge.agents.base import Agent
from agentgauge.agents.capabilities.hooks import Plugin, Version
from agentgauge.model.errors import UserError
from agentgauge.setup import commands
from agentgauge.setup.editing import edits
from agentgauge.setup.editing.edits import Change
from agentgauge.setup.installer import Installer
from agentgauge.system import programs

MARK = "// Written by agentgauge."
_HOOK = re.compile(r'^const HOOK = (".*");', re.MULTILINE)


class PluginInstaller(Installer):
    added, removed, present = "the plugin", "the plugin", "the plugin is"

    def __init__(self, agent: Agent, plugin: Plugin) -> None:
        super().__init__(agent, plugin.file, plugin.next_step)
        self._plugin = plugin
        self.without_it = plugin.without_it

    def is_installed(self) -> bool:
        return _is_ours(edits.read(self.file) or "")

    def is_foreign(self) -> bool:
        """Tells whether someone else's file or link has our file's name."""
        return (self.file.exists() or self.file.is_symlink()) and not self.is_installed()

    def is_current(self) -> bool:
        return edits.read(self.file) == self._text(self.hook_program() or "")

    def hook_program(self) -> str | None:
        """Returns the program that the installed plugin runs."""
        if match := _HOOK.search(edits.read(self.file) or ""):
            with suppress(ValueError):
                return str(json.loads(match[1]))
        return None

    def incompatibility(self) -> str | None:
        """Returns why the plugin would break the installed version of the agent, if it would."""
        if not self._plugin.since or self.version is None or self.version >= self._plugin.since:
            return None
        return f"the plugin would stop version {_dotted(self.version)} from starting"

    def install(self, with_status_line: bool = False, dry_run: bool = False) -> Change:
        if self.is_foreign():
            raise UserError(f"{self.file} was left as it is: agentgauge did not write it.")
        needed = f"It needs {_dotted(self._plugin.since)} or later; the gauge works without it."
        if incompatibility := self.incompatibility():
            raise UserError(f"nothing was installed, since {incompatibility}. {needed}")
        if self._plugin.needs_version and self.version is None:
            raise UserError(
                f"nothing was installed, since `{self.agent.program} --version` gave no version "
                f"(is it on PATH?) and the plugin stops older ones from starting. {needed}"
            )
        text = self._text(commands.stable_path(commands.HOOK))
        return edits.write_whole(self.file, text, _is_ours, dry_run)

    def uninstall(self, dry_run: bool = False) -> list[Change]:
        return [edits.delete(self.file, _is_ours, dry_run)] if self.is_installed() else []

    def _program(self) -> str | None:
        usual = self._plugin.usual_program
        found = super()._program()
        return found if found or not usual else programs.find(usual.name, [str(usual.parent)])

    def _text(self, program: str) -> str:
        template = self._plugin.template.read_text("utf-8")
        if other := self._plugin.written_for:
            template = template.replace(other, self.agent.name)
        return _HOOK.sub(lambda _: f"const HOOK = {json.dumps(program)};", template)


def _is_ours(text: str) -> bool:
    return text.startswith(MARK)


def _dotted(version: Version) -> str:
    return ".".join(map(str, version))
