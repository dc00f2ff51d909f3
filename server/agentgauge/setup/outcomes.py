"""`install` and `uninstall` over several agents, told as what the user should hear."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from agentgauge.config import paths
from agentgauge.config.settings import Settings
from agentgauge.model.errors import UserError
from agentgauge.setup import hooks, task
from agentgauge.setup.edits import Change


@dataclass
class Outcome:
    """One agent's fault does not stop the others."""

    messages: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)


def install(
    settings: Settings, names: Sequence[str], status_line: bool = False, dry_run: bool = False
) -> Outcome:
    outcome = Outcome()
    found = hooks.require_found(hooks.installers(settings, names), names)
    if not found:
        outcome.messages.append("No agent was found. Start one once, then run this again.")
    for installer in found:
        label = installer.agent.label
        try:
            change = installer.install(status_line, dry_run)
        except UserError as error:
            outcome.faults.append(f"{label}: {error}")
            continue
        file = paths.shown(change.path)
        if not change.is_real:
            outcome.messages.append(f"{label}: {installer.present} already in {file}.")
            continue
        outcome.changes.append(change)
        verb = "would add" if dry_run else "added"
        outcome.messages.append(f"{label}: {verb} {installer.added} to {file}.")
        if not dry_run and (step := installer.agent.hooks_disabled() or installer.next_step):
            outcome.messages.append(f"{label}: {step}")
    return outcome


def uninstall(settings: Settings, names: Sequence[str], dry_run: bool = False) -> Outcome:
    outcome = Outcome()
    verb = "would remove" if dry_run else "removed"
    chosen = hooks.installers(settings, names)
    for installer in chosen:
        label, changes = installer.agent.label, []
        warning = installer.removal_warning()
        try:
            for change in installer.uninstall(dry_run):
                changes += [change] if change.is_real else []
        except UserError as error:
            outcome.faults.append(f"{label}: {error}")
        outcome.changes += changes
        outcome.messages += (
            f"{label}: {verb} {installer.removed} from {paths.shown(c.path)}." for c in changes
        )
        if warning:
            outcome.messages.append(f"{label}: {warning}")
    if not names or not _others_have_hooks(settings, names):
        _remove_tasks(outcome, verb, dry_run)
    if not outcome.messages and not outcome.faults:
        outcome.messages.append("Nothing is installed.")
    return outcome


def _others_have_hooks(settings: Settings, names: Sequence[str]) -> bool:
    others = (one for one in hooks.installers(settings) if one.agent.name not in names)
    try:
        return any(installer.is_installed() for installer in others)
    except UserError:
        return True


def _remove_tasks(outcome: Outcome, verb: str, dry_run: bool) -> None:
    for root in task.projects():
        try:
            if task.is_committed(root):
                where = paths.shown(task.file_of(root))
                how = "`agentgauge task remove` takes it out"
                outcome.messages.append(f"Task: left the monitor in {where}, which git has. {how}.")
                continue
            change = task.remove(root, for_good=False, dry_run=dry_run)
        except UserError as error:
            outcome.faults.append(str(error))
            continue
        if change.is_real:
            outcome.changes.append(change)
            outcome.messages.append(f"Task: {verb} the monitor from {paths.shown(change.path)}.")
