"""Checks an agent's hooks or plugin, for the doctor."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from agentgauge.agents.capabilities.hooks import InstalledHook
from agentgauge.model.errors import UserError
from agentgauge.setup import commands, json_hooks, selftests, slash_command, status_line
from agentgauge.setup.checks import Check
from agentgauge.setup.editing import edits
from agentgauge.setup.editing.jsonc import Document
from agentgauge.setup.hooks import HookInstaller
from agentgauge.setup.installer import Installer
from agentgauge.setup.plugin import PluginInstaller
from agentgauge.system import paths
from agentgauge.system.shells import Shell


def examine(installer: Installer, selftest: bool) -> Iterator[Check]:
    if isinstance(installer, HookInstaller):
        yield from _hooks(installer, selftest)
    elif isinstance(installer, PluginInstaller):
        yield from _plugin(installer, selftest)


def _hooks(installer: HookInstaller, selftest: bool) -> Iterator[Check]:
    subject = installer.agent.name
    install = f"Run `agentgauge install {subject}`."

    def failed(topic: str, message: str, fix: str) -> Check:
        return Check(subject=subject, topic=topic, status="fault", message=message, fix=fix)

    try:
        installed = installer.installed()
    except UserError as error:
        yield failed("hooks", str(error), "Correct the file.")
        return
    if not installed:
        message = "Hooks are not installed. The gauge works without them"
        yield Check(subject=subject, topic="hooks", status="note", message=message, fix=install)
        return
    file = paths.shown(installed[0].file)
    if broken := next(filter(json_hooks.is_gone, installed), None):
        yield failed(
            "hooks", f"{file} runs {json_hooks.program_of(broken)}, which is gone", install
        )
    elif shell := next(filter(None, map(installer.failing_shell, installed)), None):
        yield failed("hooks", f"{file} has a hook that {shell.name} cannot run", install)
    elif missing := installer.missing():
        yield failed("hooks", f"{file} has no hook for {', '.join(missing)}", install)
    else:
        yield Check(subject=subject, topic="hooks", message=f"Hooks are installed in {file}")
    if disabled := installer.agent.hooks.disabled_message():
        yield failed("trust", disabled, "Remove that setting, or uninstall the hooks.")
    match installer.agent.hooks.obstacle(installed, installer.version):
        case (message, fix):
            yield failed("trust", message, fix)
        case None if installer.table.next_step:
            yield Check(
                subject=subject, topic="trust", message="Nothing keeps the hooks from running"
            )
    if selftest:
        yield from _selftests(installer, installed)
    yield from _slash_command(installer)
    if installer.table.has_status_line:
        yield from _status_line(installer, selftest)


def _selftests(installer: HookInstaller, installed: list[InstalledHook]) -> Iterator[Check]:
    """Runs each different line once in each shell that the agent could use for it."""
    lines: dict[tuple[str, Shell], None] = {}
    programs: dict[tuple[str, ...], None] = {}
    for hook in installed:
        command, arguments = str(hook.handler["command"]), hook.handler.get("args")
        if isinstance(arguments, list):
            programs[command, *map(str, arguments)] = None
        lines |= {(command, shell): None for shell in installer.shells_for(hook.handler)}
    yield from (selftests.hook_line(installer.agent.name, *line) for line in lines)
    yield from (selftests.hook_program(installer.agent.name, words) for words in programs)


def _slash_command(installer: HookInstaller) -> Iterator[Check]:
    subject, folder, shell = installer.agent.name, installer.command_folder, installer.usual_shell
    # A file that cannot be read is not one that we wrote.
    with suppress(UserError):
        if folder and slash_command.fails_in(folder, shell.syntax):
            file = paths.shown(slash_command.file_in(folder))
            yield Check(
                subject=subject,
                topic="handoff",
                status="fault",
                message=f"{file} does not run in {shell.name}",
                fix=f"Run `agentgauge install {subject}`.",
            )


def _status_line(installer: HookInstaller, selftest: bool) -> Iterator[Check]:
    subject, file, shell = installer.agent.name, paths.shown(installer.file), installer.usual_shell
    document = Document(edits.read(installer.file) or "")
    command, (program, theirs) = status_line.command_in(document), status_line.ours_in(document)
    if not command or not program:
        return
    fix = f"Run `agentgauge install {subject}`."
    fault = partial(Check, subject=subject, topic="statusline", status="fault", fix=fix)
    if not commands.exists(program):
        yield fault(message=f"The status line in {file} runs {program}, which is gone")
    elif status_line.fails_in(command, shell.syntax):
        yield fault(message=f"{file} has a status line that {shell.name} cannot run")
    elif selftest:
        yield selftests.status_line_command(subject, command, shell, is_wrapper=theirs is not None)


def _plugin(installer: PluginInstaller, selftest: bool) -> Iterator[Check]:
    subject, file = installer.agent.name, paths.shown(installer.file)
    install = f"Run `agentgauge install {subject}`."
    check = partial(Check, subject=subject, topic="hooks")
    try:
        installed, program = installer.is_installed(), installer.hook_program()
    except UserError as error:
        yield check(status="fault", message=str(error), fix="Correct the file.")
        return
    if installer.is_foreign():
        message = f"{file} is not ours, so the plugin cannot be installed"
        yield check(status="note", message=message, fix=f"Rename it. {install}")
    elif not installed:
        message = f"The plugin is not installed. {installer.without_it}"
        yield check(status="note", message=message, fix=install)
    elif incompatibility := installer.incompatibility():
        fix = f"Update {installer.agent.label}, or run `agentgauge uninstall {subject}`."
        yield check(status="fault", message=f"{file}: {incompatibility}", fix=fix)
    elif program and not commands.exists(program):
        yield check(status="fault", message=f"{file} runs {program}, which is gone", fix=install)
    elif not installer.is_current():
        yield check(status="note", message=f"{file} is edited or out of date", fix=install)
    else:
        yield check(message=f"The plugin is installed in {file}")
    if selftest and installed and program:
        # The plugin starts the hook with no shell.
        yield selftests.hook_program(subject, [program, subject])
