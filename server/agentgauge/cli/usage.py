"""Defines `agentgauge usage`."""

import gc
from pathlib import Path
from typing import TYPE_CHECKING

import click
import msgspec

from agentgauge.cli import output, reports
from agentgauge.cli.status import json_option

if TYPE_CHECKING:
    from agentgauge.history.usage import By, UsageReport

_GROUPINGS = (
    "day",
    "week",
    "month",
    "session",
    "project",
    "model",
    "agent",
    "machine",
    "branch",
    "pr",
)

_NAMING_COLUMNS = {
    "session": ("title",),
    "branch": ("project", "outcome"),
    "pr": ("project", "branch", "url", "outcome"),
}


@click.command()
@click.option("--by", type=click.Choice(_GROUPINGS), default="day", help="What a row stands for.")
@click.option("--since", metavar="WHEN", help="7d, a date or all. Default: 30d.")
@click.option("--until", metavar="WHEN", help="A date includes that whole day.")
@click.option(
    "--agent", metavar="NAME", shell_complete=output.complete_agent, help="Only this agent."
)
@click.option(
    "--project",
    metavar="FOLDER",
    type=click.Path(file_okay=False, path_type=Path),
    help="Only this project, with its subfolders and worktrees.",
)
@click.option("--session", metavar="SESSION", help="Only this session, whole, with its subagents.")
@click.option(
    "--top",
    metavar="N",
    type=click.IntRange(min=1),
    help="The N dearest rows, and one for the rest.",
)
@click.option("--timezone", metavar="ZONE", help="Such as Europe/Berlin. Default: your own.")
@json_option
@click.option("--csv", "as_csv", is_flag=True, help="Print the rows as CSV.")
@click.option(
    "--html", type=click.Path(dir_okay=False, path_type=Path), help="Save the report as a web page."
)
@click.option("--reindex", is_flag=True, help="Read every log again, to correct the history.")
def usage(
    by: "By",
    since: str | None,
    until: str | None,
    agent: str | None,
    project: Path | None,
    session: str | None,
    top: int | None,
    timezone: str | None,
    as_json: bool,
    as_csv: bool,
    html: Path | None,
    reindex: bool,
) -> None:
    """Show tokens and their cost, over all projects."""
    # Indexing makes no reference cycles, and looking for them would take a tenth of the time.
    gc.disable()
    from agentgauge.history import database, index
    from agentgauge.history.totals import Selection
    from agentgauge.history.usage import BY_GIT, SessionNames, report

    if as_json + as_csv + bool(html) > 1:
        raise click.UsageError("choose one of --json, --csv and --html")
    zone = reports.zone_named(timezone)
    since = since or ("all" if session else None)
    start, end = reports.period(since, until, zone)
    wanted = Selection(start, end, output.known_agents([agent])[0] if agent else None)
    settings = output.load_settings()
    with database.opened() as history:
        with reports.progress_bar() as progress:
            warnings = index.update(history, settings, progress, reindex, in_parallel=True)
            if project or session:
                from agentgauge.profile.selection import ProfileQuery, selection_for

                folder = project.expanduser().absolute() if project else None
                query = ProfileQuery(start, end, wanted.agent, [session] if session else [], folder)
                wanted = selection_for(query, SessionNames(history))
            if by in BY_GIT:
                from agentgauge.history.branches import index as branches

                warnings += branches.update(history, settings, wanted, progress)
        for warning in dict.fromkeys(warnings):
            output.warn(warning)
        result = report(history, settings, by, wanted, zone, top)
        if html:
            from agentgauge.dashboard.saved import save_usage

            save_usage(html, history, settings, result, wanted, zone)
            output.say(f"Saved {html}.")
            return
    if as_json:
        output.print_json(result)
    elif as_csv:
        _print_csv(result)
    elif result.rows:
        from agentgauge.cli.usage_table import print_table

        print_table(result)
    else:
        output.say(reports.no_requests(since, until, wanted.agent, project))


def _print_csv(report: "UsageReport") -> None:
    names = [name for name in msgspec.to_builtins(report.total) if name not in ("key", "title")]
    names = ["key", *_NAMING_COLUMNS.get(report.by, ()), *names]
    reports.print_csv(names, msgspec.to_builtins(report.rows))
