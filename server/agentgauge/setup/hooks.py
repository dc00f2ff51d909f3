"""Installs and removes hooks, following each agent's hook table.

What is installed is always read from the agent's own files.
"""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from agentgauge.agents import registry
from agentgauge.agents.base import Agent
from agentgauge.agents.capabilities.hooks import HookTable, InstalledHook, Version
from agentgauge.config.settings import Settings
from agentgauge.model.errors import UserError
from agentgauge.setup import commands, json_hooks, status_line, toml_hooks
from agentgauge.setup.editing import edits
from agentgauge.setup.editing.edits import Change
from agentgauge.setup.editing.jsonc import Document
from agentgauge.setup.installer import Installer
from agentgauge.setup.plugin import PluginInstaller
from agentgauge.system import programs
from agentgauge.system.shells import Shell


class HookInstaller(Installer):
    """Manages the hooks of one agent's folder."""

    added, removed, present = "hooks", "the hooks", "the hooks are"

    def __init__(self, agent: Agent, table: HookTable) -> None:
        super().__init__(agent, table.file, table.next_step)
        self.table = table

    @property
    def command_folder(self) -> Path | None:
        return self.table.command_folder

    @property
    def files(self) -> list[Path]:
        return [file for file in (self.table.file, self.table.toml_file) if file]

    def is_installed(self) -> bool:
        return bool(self.installed())

    def installed(self) -> list[InstalledHook]:
        return [hook for hook in self._all_hooks() if json_hooks.program_of(hook)]

    def is_broken(self, hook: InstalledHook) -> bool:
        return json_hooks.is_gone(hook) or self.failing_shell(hook) is not None

    def failing_shell(self, hook: InstalledHook) -> Shell | None:
        """Returns a shell that the agent would use for a hook, and that cannot run its line."""
        line = str(hook.handler["command"])
        used = self.shells_for(hook.handler)
        return next((shell for shell in used if commands.fails_in(line, shell.syntax)), None)

    def shells_for(self, handler: Mapping[str, object]) -> list[Shell]:
        """A handler with `args` is started with no shell."""
        return [] if "args" in handler else self.agent.hooks.shells_for(handler)

    @property
    def usual_shell(self) -> Shell:
        """Returns the shell of the status line and of slash commands."""
        return self.agent.hooks.shells_for({})[0]

    def missing(self) -> list[str]:
        """Lists the events that have no working hook of ours."""
        working = {hook.event for hook in self.installed() if not self.is_broken(hook)}
        lacking = [hook for hook in self.table.hooks if hook.event not in working]
        return [hook.event for hook in lacking if self._supports(hook.since)]

    def install(self, with_status_line: bool = False, dry_run: bool = False) -> Change:
        all_hooks, toml = self._all_hooks(), self.table.toml_file
        files_in_use = {hook.file for hook in self.installed() or all_hooks}
        # Hooks in both files would bring a warning in every session.
        if toml and files_in_use == {toml}:
            return edits.add_to(
                toml,
                lambda text: toml_hooks.add(text, self._handlers(), self.is_broken),
                toml_hooks.strip,
                dry_run,
            )

        def add(text: str) -> str:
            text = json_hooks.add(text, self._handlers(), self.is_broken)
            has_ours = status_line.ours_in(Document(text))[0]
            wanted = self.table.has_status_line and (with_status_line or has_ours)
            return status_line.add(text, self._command, self.usual_shell.syntax) if wanted else text

        return edits.add_to(self.table.file, add, _strip_json, dry_run)

    def uninstall(self, dry_run: bool = False) -> Iterator[Change]:
        strips = {self.table.file: _strip_json, self.table.toml_file: toml_hooks.strip}
        for file, strip in strips.items():
            if file and file.exists():
                yield edits.remove_from(file, strip, dry_run)

    def removal_warning(self) -> str | None:
        with suppress(UserError):
            return self.table.shift_warning if self._removal_moves_others() else None
        return None

    def _removal_moves_others(self) -> bool:
        ours = {(hook.file, hook.event): (hook.group, hook.position) for hook in self.installed()}
        return any(
            (hook.group, hook.position) > ours[hook.file, hook.event]
            for hook in self._all_hooks()
            if (hook.file, hook.event) in ours
        )

    def _all_hooks(self) -> list[InstalledHook]:
        found: list[InstalledHook] = []
        for file in self.files:
            with edits.user_errors(file):
                text = edits.read(file) or ""
                data = Document(text).data if file == self.table.file else toml_hooks.parse(text)
            found += json_hooks.handlers_in(data, file)
        return found

    def _handlers(self) -> json_hooks.Handlers:
        since = self.table.background_since
        background = since == () or (since is not None and (self.version or ()) >= since)
        unit = 1000 if self.table.timeout_unit == "milliseconds" else 1
        program = commands.stable_path(commands.HOOK)
        runs = commands.handler_fields(program, self.agent.name, self.table.windows_shell)
        return {
            hook.event: {"type": "command", **runs, "timeout": hook.seconds * unit}
            | ({"async": True} if background and not hook.awaited else {})
            for hook in self.table.hooks
            if self._supports(hook.since)
        }

    def _supports(self, since: Version) -> bool:
        return not since or self.version is None or self.version >= since

    def _command(self, option: str) -> str:
        arguments = f"{self.agent.name} {option}"
        program = commands.stable_path(commands.HOOK)
        return commands.command_line(program, arguments, self.table.windows_shell)


def installers(
    settings: Settings, names: Sequence[str] = (), skip: Collection[Path] = ()
) -> list[Installer]:
    """Returns installers for the named agents, or for all.

    Folders that share a settings file get one installer.
    """
    by_file: dict[str, Installer] = {}
    for agent in registry.agents(settings):
        is_wanted = (not names or agent.name in names) and agent.root not in skip
        if is_wanted and (installer := _installer(agent)):
            by_file.setdefault(os.path.realpath(installer.file), installer)
    return list(by_file.values())


def agents_without_hooks(
    settings: Settings, names: Sequence[str], skip: Collection[Path]
) -> dict[str, str]:
    """Gives the label of each agent that is named, or else found, and has nothing to install."""
    return {
        agent.name: agent.label
        for agent in registry.agents(settings)
        if (agent.name in names if names else agent.is_found())
        and agent.root not in skip
        and _installer(agent) is None
    }


def _installer(agent: Agent) -> Installer | None:
    if table := agent.hooks.table():
        return HookInstaller(agent, table)
    return PluginInstaller(agent, plugin) if (plugin := agent.hooks.plugin()) else None


def require_found(chosen: Iterable[Installer], names: Sequence[str]) -> list[Installer]:
    """Keeps only the agents that are on this machine, so that we create no folder for others."""
    everyone = list(chosen)
    found = [installer for installer in everyone if installer.is_found]
    for name in dict.fromkeys(names):
        if all(installer.agent.name != name for installer in found):
            first = next(installer for installer in everyone if installer.agent.name == name)
            # A program that has never run has no folder yet.
            if programs.find(first.agent.program) is None:
                raise UserError(
                    f"{first.agent.label} was not found: {first.agent.root} does not exist."
                )
            found.append(first)
    return found


def _strip_json(text: str) -> str:
    return json_hooks.strip(status_line.strip(text))
