"""Defines `agentgauge waste`. It has three steps, so that it does not flood an agent's context."""

import gc
from collections.abc import Iterable
from typing import TYPE_CHECKING

import click

from agentgauge.cli import output
from agentgauge.cli.status import json_option

if TYPE_CHECKING:
    from agentgauge.cli.waste_text import WastePrinter


@click.command()
@click.argument("sessions", metavar="[SESSION]...", nargs=-1)
@click.option("--last", type=click.IntRange(1), metavar="N", help="Compare the last N sessions.")
@click.option("--all", "-a", "all_projects", is_flag=True, help="From every project.")
@click.option("--findings", "-f", "every", is_flag=True, help="List every finding, dearest first.")
@click.option("--show", metavar="FINDING", help="One finding, with the request and the calls.")
@json_option
def waste(
    sessions: tuple[str, ...],
    last: int | None,
    all_projects: bool,
    every: bool,
    show: str | None,
    as_json: bool,
) -> None:
    """Find tokens that bought nothing, by default in this project's last session."""
    # Reading a log makes no reference cycles, and looking for them would take long.
    gc.disable()
    from agentgauge.sessions import selection
    from agentgauge.sessions.scope import Scope, current_project
    from agentgauge.sessions.tracker import Tracker
    from agentgauge.waste import analysis

    if sum(map(bool, (sessions, last, show))) > 1:
        raise click.UsageError("Give only one of SESSION, --last and --show.")
    settings = output.load_settings()
    tracker = Tracker.listing(settings)
    if show:
        from agentgauge.waste import excerpts

        detail = excerpts.show(tracker, show)
        if as_json:
            output.print_json(detail)
        else:
            _printer(tracker.known).detail(detail)
        return
    if sessions:
        chosen = selection.named(tracker, sessions)
    else:
        scope = None if all_projects else Scope([current_project()])
        chosen = selection.latest(tracker, last or 1, scope)
    report = analysis.report_on(chosen, settings)
    if as_json:
        output.print_json(report)
    elif not report.sessions:
        click.echo(
            f"No sessions. {output.HOW_TO_BEGIN}"
            if all_projects
            else "No sessions in this project. Start an agent here, or try --all."
        )
    elif every and report.findings:
        _printer(tracker.known).findings(report.findings)
    else:
        _printer(tracker.known).summary(report)


def _printer(all_sessions: Iterable[str]) -> "WastePrinter":
    """Imports the printer late, since Rich is slow to load and JSON does without it."""
    from agentgauge.cli.waste_text import WastePrinter

    return WastePrinter(all_sessions)
