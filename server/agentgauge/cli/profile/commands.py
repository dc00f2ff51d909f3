"""Defines `agentgauge context` and `agentgauge profile`."""

import gc
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click
import msgspec

from agentgauge.cli import output, reports
from agentgauge.cli.status import json_option
from agentgauge.model.text import plural

if TYPE_CHECKING:
    from agentgauge.profile.report import Profile
    from agentgauge.profile.selection import ProfileQuery

_CSV_COLUMNS = ("kind", "name", "sentTokens", "outputTokens", "costUsd", "times", "sessions")


@click.command()
@click.argument("session", required=False)
@click.option("--all", "-a", "every", is_flag=True, help="List every part, and not the largest.")
@json_option
def context(session: str | None, every: bool, as_json: bool) -> None:
    """Show what fills a session's context window now.

    With no SESSION: the one whose shell this is, else the last that you spoke to in this project.
    """
    from agentgauge.profile.context import context_of
    from agentgauge.sessions import selection
    from agentgauge.sessions.tracker import Tracker

    settings = output.load_settings()
    wanted = session or selection.current(Tracker.listing(settings)).id
    row, report = context_of(settings, wanted)
    if as_json:
        output.print_json(report)
    else:
        from agentgauge.cli.profile.context_text import print_context

        print_context(row, report, every)


@click.command()
@click.argument("sessions", metavar="[SESSION]...", nargs=-1)
@click.option(
    "--project",
    metavar="FOLDER",
    type=click.Path(file_okay=False, path_type=Path),
    help="Only this project, with its subfolders and worktrees.",
)
@click.option("--since", metavar="WHEN", help="7d, a date or all. Default: 30d.")
@click.option("--until", metavar="WHEN", help="A date counts to its end.")
@click.option(
    "--agent", metavar="NAME", shell_complete=output.complete_agent, help="Only this agent."
)
@click.option("--advice", is_flag=True, help="Show all the advice, with what it assumes.")
@click.option("--weeks", is_flag=True, help="Show each week, and each change of a prefix.")
@click.option("--outcomes", is_flag=True, help="Show how much of the work was merged or reverted.")
@json_option
@click.option("--csv", "as_csv", is_flag=True, help="Print the rows as CSV.")
@click.option("--folded", is_flag=True, help="Print stacks for a flame graph tool.")
@click.option(
    "--html",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Save the profile as a web page.",
)
def profile(
    sessions: tuple[str, ...],
    project: Path | None,
    since: str | None,
    until: str | None,
    agent: str | None,
    advice: bool,
    weeks: bool,
    outcomes: bool,
    as_json: bool,
    as_csv: bool,
    folded: bool,
    html: Path | None,
) -> None:
    """Show where the money went, and what to change.

    It covers all projects for 30 days. A named SESSION counts whole, with its subagents.
    """
    # Indexing makes no reference cycles, and looking for them would take a tenth of the time.
    gc.disable()
    from agentgauge.history import database
    from agentgauge.profile.report import profile_of, report
    from agentgauge.profile.selection import ProfileQuery, update_history

    if as_json + as_csv + folded + bool(html) > 1:
        raise click.UsageError("choose one of --json, --csv, --folded and --html")
    _check_sections(advice, weeks, outcomes, has_only_rows=as_csv or folded)
    since = since or ("all" if sessions else None)
    query = ProfileQuery(
        *reports.period(since, until, None),
        agent=output.known_agents([agent])[0] if agent else None,
        sessions=sessions,
        project=project.expanduser().absolute() if project else None,
        with_outcomes=outcomes or bool(html),
    )
    settings = output.load_settings()
    with database.opened() as history:
        with reports.progress_bar() as progress:
            warnings = update_history(history, settings, query, progress)
        for warning in warnings:
            output.warn(warning)
        found = profile_of(history, settings, query, with_advice=not (as_csv or folded))
    if folded:
        _print_folded(found)
        return
    result = report(found)
    if html:
        from agentgauge.dashboard.saved import save_profile

        save_profile(html, found, result, query)
        output.say(f"Saved {html}.")
    elif as_json:
        output.print_json(result)
    elif as_csv:
        reports.print_csv(_CSV_COLUMNS, msgspec.to_builtins(result.rows))
        sys.stdout.buffer.flush()
    elif not result.total.requests:
        output.say(_no_requests(query, since, until))
    elif advice:
        from agentgauge.cli.profile.advice_text import print_advice

        print_advice(result)
    elif weeks and result.weeks:
        from agentgauge.cli.profile.trend_text import print_trend

        print_trend(result)
    else:
        from agentgauge.cli.profile.profile_text import print_profile

        print_profile(result, reports.period_in_words(since, until))


def _check_sections(advice: bool, weeks: bool, outcomes: bool, has_only_rows: bool) -> None:
    if weeks and has_only_rows:
        raise click.UsageError("--weeks does not go with --csv or --folded")
    if advice and (weeks or has_only_rows):
        raise click.UsageError("--advice does not go with --weeks, --csv or --folded")
    if outcomes and (advice or weeks or has_only_rows):
        raise click.UsageError("--outcomes does not go with --advice, --weeks, --csv or --folded")


def _print_folded(found: "Profile") -> None:
    from agentgauge.profile.folded import folded_lines

    sys.stdout.buffer.writelines(f"{line}\n".encode() for line in folded_lines(found))
    # A closed pipe ends the command quietly only if that is noticed before Python exits.
    sys.stdout.buffer.flush()
    if (total := found.costs.total).cost and total.unpriced:
        output.warn(f"The stacks leave out {plural(total.unpriced, 'request')} with no price.")


def _no_requests(query: "ProfileQuery", since: str | None, until: str | None) -> str:
    period = reports.period_in_words(since, until)
    if query.sessions and not period and not query.agent:
        return "No requests with token counts. `agentgauge context` estimates a session's window."
    return reports.no_requests(since, until, query.agent, query.project)
