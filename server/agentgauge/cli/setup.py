"""Defines `agentgauge install`, `uninstall`, `task` and `doctor`."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from agentgauge.cli import output
from agentgauge.cli.status import json_option
from agentgauge.model.text import printable

if TYPE_CHECKING:
    from agentgauge.setup.outcomes import Outcome

_MARKS = {"ok": ("✓", "green"), "note": ("-", "yellow"), "fault": ("✗", "bold red")}
_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}

_agents = click.argument(
    "agents", metavar="[AGENT]...", nargs=-1, shell_complete=output.complete_agent
)
_dry_run = click.option("--dry-run", is_flag=True, help="Print the diff and change nothing.")
_folder = click.argument("folder", required=False, type=click.Path(path_type=Path))


@click.command()
@_agents
@_dry_run
@click.option(
    "--statusline",
    is_flag=True,
    help="Also use Claude's status line, for its rate limits and our line.",
)
@click.option("--mcp", is_flag=True, help="Also register the MCP server.")
def install(agents: tuple[str, ...], dry_run: bool, statusline: bool, mcp: bool) -> None:
    """Add hooks, for approval prompts and exact context sizes.

    With no AGENT, add them to each agent that is found.
    """
    from agentgauge.setup import outcomes

    if mcp:
        output.require_extra("mcp")
    names = output.known_agents(agents)
    _print_outcome(
        outcomes.install(output.load_settings(), names, statusline, dry_run, mcp), dry_run
    )


@click.command()
@_agents
@_dry_run
def uninstall(agents: tuple[str, ...], dry_run: bool) -> None:
    """Remove the hooks and the MCP server, and with the last hook the monitor tasks."""
    from agentgauge.setup import outcomes

    _print_outcome(
        outcomes.uninstall(output.load_settings(), output.known_agents(agents), dry_run), dry_run
    )


@click.group("task")
def task_group() -> None:
    """Add or remove the monitor task in .vscode/tasks.json."""


@task_group.command("add")
@_folder
def add_task(folder: Path | None) -> None:
    """Start the monitor whenever VS Code opens FOLDER, by default this project."""
    from agentgauge.setup import task

    change = task.add(_root(folder))
    if change.changes_file:
        output.say(f"Added the monitor task to {change.path}.")
        output.say("VS Code starts it when the folder next opens, if automatic tasks are allowed.")
    else:
        output.say(f"The monitor task is already in {change.path}.")


@task_group.command("remove")
@_folder
def remove_task(folder: Path | None) -> None:
    """Remove the task from FOLDER, by default this project. No hook adds it again."""
    from agentgauge.setup import task

    change = task.remove(_root(folder))
    done = "Removed the monitor task from" if change.changes_file else "There is no monitor task in"
    output.say(f"{done} {change.path}.")


@click.command()
@json_option
@click.option(
    "--selftest",
    is_flag=True,
    help="Also try the installed hooks, alerts.command and a desktop notification.",
)
def doctor(as_json: bool, selftest: bool) -> None:
    """Check the folders, logs and hooks, and say how to fix what is wrong."""
    from rich.text import Text

    from agentgauge.setup.doctor import examine, with_absent_agents_joined

    report = examine(selftest)
    if as_json:
        output.print_json(report)
    else:
        console, subject = output.console(), None
        for check in with_absent_agents_joined(report.checks):
            if check.subject != subject:
                console.print(subject := check.subject, style="bold")
            line = Text.assemble("  ", _MARKS[check.status], " ", printable(check.message))
            console.print(line, soft_wrap=True)
            if check.fix:
                console.print(f"    {printable(check.fix)}", style="dim", soft_wrap=True)
    sys.exit(0 if report.ok else 1)


def _root(folder: Path | None) -> Path:
    from agentgauge.sessions.scope import current_project

    return Path(os.path.realpath(folder)) if folder else current_project()


def _print_outcome(outcome: "Outcome", dry_run: bool) -> None:
    console = output.console()
    for line in (line for change in outcome.changes if dry_run for line in change.diff()):
        text = printable(line.replace("\t", "    "))
        console.print(text, style=_DIFF_STYLES.get(line[:1]), soft_wrap=True)
    for message in outcome.messages:
        output.say(message)
    for error in outcome.errors:
        output.warn(error)
    sys.exit(1 if outcome.errors else 0)
