"""Runs `install` and `uninstall` over several agents, and collects the messages for the user."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from agentgauge.agents.base import Agent
from agentgauge.config.settings import Settings
from agentgauge.model.errors import UserError
from agentgauge.setup import git, hooks, mcp_entry, removals, slash_command, task, task_markers
from agentgauge.setup.editing import temporary_files
from agentgauge.setup.editing.edits import Change
from agentgauge.setup.installer import Installer
from agentgauge.system import paths


@dataclass
class Outcome:
    """Collects messages, errors and changes, so that one agent's error does not stop the others."""

    messages: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)

    @contextmanager
    def about(self, subject: str) -> Iterator[Callable[[str], None]]:
        """Yields a function that adds a message about `subject`, and records any UserError."""
        try:
            yield lambda message: self.messages.append(f"{subject}: {message}")
        except UserError as error:
            self.errors.append(f"{subject}: {error}")

    def report_change(self, say: Callable[[str], None], change: Change | None, action: str) -> None:
        if change and change.changes_file:
            self.changes.append(change)
            say(f"{action} {paths.shown(change.path)}.")


def install(
    settings: Settings,
    names: Sequence[str],
    status_line: bool = False,
    dry_run: bool = False,
    mcp: bool = False,
    skip: Collection[Path] = (),
) -> Outcome:
    """Installs the hooks for the named agents, or for all.

    It leaves the folders in `skip` alone.
    """
    outcome = Outcome()
    verb = "would add" if dry_run else "added"
    if not dry_run:
        _remove_temporary_files(settings)
    unhooked = hooks.agents_without_hooks(settings, names, skip)
    outcome.messages += [f"{label}: needs no hooks." for label in unhooked.values()]
    others = [name for name in names if name not in unhooked]
    found = hooks.require_found(hooks.installers(settings, names, skip), others)
    if not found and not unhooked:
        outcome.messages.append("No agent was found. Start one once, then run this again.")
    for installer in found:
        with outcome.about(installer.agent.label) as say:
            change = installer.install(status_line, dry_run)
            if not dry_run:
                removals.forget(installer)
            if not change.changes_file:
                say(f"{installer.present} already in {paths.shown(change.path)}.")
            outcome.report_change(say, change, f"{verb} {installer.added} to")
            step = installer.agent.hooks.disabled_message() or installer.next_step
            if step and change.changes_file and not dry_run:
                say(step)
            if folder := installer.command_folder:
                command = slash_command.install(folder, dry_run)
                outcome.report_change(say, command, f"{verb} /handoff as")
                if command is None:
                    say("you have a /handoff command of your own, so ours was left out.")
        if mcp:
            _add_mcp_server(outcome, installer.agent, verb, dry_run)
    return outcome


def _add_mcp_server(outcome: Outcome, agent: Agent, verb: str, dry_run: bool) -> None:
    if agent.headless is None:
        return
    with outcome.about(agent.label) as say:
        change = mcp_entry.install(agent, dry_run)
        outcome.report_change(say, change, f"{verb} the MCP server to")
        if not change.changes_file:
            say(f"the MCP server is already in {paths.shown(change.path)}.")
        elif not dry_run and (advice := agent.headless.mcp_file(agent.root).advice):
            say(advice)


def uninstall(
    settings: Settings, names: Sequence[str], dry_run: bool = False, skip: Collection[Path] = ()
) -> Outcome:
    outcome = Outcome()
    verb = "would remove" if dry_run else "removed"
    if not dry_run:
        _remove_temporary_files(settings)
    chosen = hooks.installers(settings, names, skip)
    for installer in chosen:
        with outcome.about(installer.agent.label) as say:
            entry = mcp_entry.uninstall(installer.agent, dry_run)
            outcome.report_change(say, entry, f"{verb} the MCP server from")
        with outcome.about(installer.agent.label) as say:
            warning = installer.removal_warning()
            for change in installer.uninstall(dry_run):
                outcome.report_change(say, change, f"{verb} {installer.removed} from")
            if warning:
                say(warning)
        if not dry_run:
            with outcome.about(installer.agent.label):
                removals.record(installer)
        if folder := installer.command_folder:
            with outcome.about(installer.agent.label) as say:
                outcome.report_change(say, slash_command.uninstall(folder, dry_run), verb)
    if not _others_have_hooks(settings, chosen):
        _remove_tasks(outcome, verb, dry_run)
    if not outcome.messages and not outcome.errors:
        outcome.messages.append("Nothing is installed.")
    return outcome


def _remove_temporary_files(settings: Settings) -> None:
    roots = task_markers.projects()
    files = [paths.settings_file(), *map(task.file_of, roots), *git.exclude_files(roots)]
    for installer in hooks.installers(settings):
        agent, folder = installer.agent, installer.command_folder
        files += installer.files
        files += [agent.headless.mcp_file(agent.root)[0]] if agent.headless else []
        files += [slash_command.file_in(folder)] if folder else []
    temporary_files.remove_abandoned(files)


def _others_have_hooks(settings: Settings, chosen: Sequence[Installer]) -> bool:
    files = {one.file for one in chosen}
    others = (one for one in hooks.installers(settings) if one.file not in files)
    try:
        return any(installer.is_installed() for installer in others)
    except UserError:
        return True


def _remove_tasks(outcome: Outcome, verb: str, dry_run: bool) -> None:
    if not dry_run:
        with outcome.about("Task"):
            task.wait_for_hooks()
    for root in task_markers.projects():
        with outcome.about("Task") as say:
            if task.is_committed(root):
                where = paths.shown(task.file_of(root))
                say(f"left the committed monitor task in {where}. See `agentgauge task remove`.")
            else:
                change = task.remove(root, for_good=False, dry_run=dry_run)
                outcome.report_change(say, change, f"{verb} the monitor from")
