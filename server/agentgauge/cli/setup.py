"""`agentgauge install`, `uninstall`, `task` and `doctor`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from agentgauge.cli import output
from agentgauge.model.text import printable

if TYPE_CHECKING:
    from agentgauge.setup.outcomes import Outcome

Agents = Annotated[
    list[str] | None,
    typer.Argument(metavar="[AGENT]...", help="Default: each agent that is found."),
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Print the diff and change nothing.")]
Folder = Annotated[Path | None, typer.Argument(help="Default: the current project.")]

_MARKS = {"ok": ("✓", "green"), "note": ("-", "yellow"), "fault": ("✗", "bold red")}
_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}

task_app = typer.Typer(
    help="Add or remove the monitor task in .vscode/tasks.json.", no_args_is_help=True
)


def install(
    agents: Agents = None,
    dry_run: DryRun = False,
    statusline: Annotated[
        bool, typer.Option("--statusline", help="Also record rate limits from the status line.")
    ] = False,
) -> None:
    """Add hooks to the agents' settings, for approval prompts and exact windows."""
    from agentgauge.setup import outcomes

    _tell(
        outcomes.install(output.load_settings(), output.known_agents(agents), statusline, dry_run),
        dry_run,
    )


def uninstall(agents: Agents = None, dry_run: DryRun = False) -> None:
    """Take the hooks out again and, with the last of them, the monitor tasks."""
    from agentgauge.setup import outcomes

    _tell(outcomes.uninstall(output.load_settings(), output.known_agents(agents), dry_run), dry_run)


@task_app.command("add")
def add_task(folder: Folder = None) -> None:
    """Start the monitor whenever VS Code opens the folder."""
    from agentgauge.setup import task

    change = task.add(_root(folder))
    if change.is_real:
        output.say(f"Added the monitor task to {change.path}.")
        output.say("VS Code starts it when the folder next opens, if automatic tasks are allowed.")
    else:
        output.say(f"The monitor task is already in {change.path}.")


@task_app.command("remove")
def remove_task(folder: Folder = None) -> None:
    """Take the task out. No hook puts it back."""
    from agentgauge.setup import task

    change = task.remove(_root(folder))
    done = "Removed the monitor task from" if change.is_real else "There is no monitor task in"
    output.say(f"{done} {change.path}.")


def doctor(
    as_json: Annotated[bool, typer.Option("--json", help="Print the report as JSON.")] = False,
    selftest: Annotated[
        bool, typer.Option("--selftest", help="Also run each hook as it is installed.")
    ] = False,
) -> None:
    """Check the folders, logs and hooks, and say how to mend what is wrong."""
    from rich.text import Text

    from agentgauge.setup.doctor import examine

    report = examine(selftest)
    if as_json:
        output.print_json(report)
    else:
        console, subject = output.console(), None
        for check in report.checks:
            if check.subject != subject:
                console.print(subject := check.subject, style="bold")
            line = Text.assemble("  ", _MARKS[check.status], " ", printable(check.message))
            console.print(line, soft_wrap=True)
            if check.mend:
                console.print(f"    {printable(check.mend)}", style="dim", soft_wrap=True)
    raise typer.Exit(0 if report.ok else 1)


def _root(folder: Path | None) -> Path:
    from agentgauge.live.scope import current_project

    return Path(os.path.realpath(folder)) if folder else current_project()


def _tell(outcome: "Outcome", dry_run: bool) -> None:
    console = output.console()
    for line in (line for change in outcome.changes if dry_run for line in change.diff()):
        text = printable(line.replace("\t", "    "))
        console.print(text, style=_DIFF_STYLES.get(line[:1]), soft_wrap=True)
    for message in outcome.messages:
        output.say(message)
    for fault in outcome.faults:
        output.warn(fault)
    raise typer.Exit(1 if outcome.faults else 0)
