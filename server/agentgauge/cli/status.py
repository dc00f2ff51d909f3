"""Defines `agentgauge status`, and the options that it shares with other commands."""

import gc
import sys
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

import click

from agentgauge.cli import output
from agentgauge.cli.budgets import print_budgets, read_budgets
from agentgauge.model.times import parse_when

if TYPE_CHECKING:
    from agentgauge.agents.base import Agent
    from agentgauge.live.view import View
    from agentgauge.model.session import Snapshot

DEFAULT_SINCE = "15m"
F = TypeVar("F", bound=Callable[..., None])

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def session_options(command: F) -> F:
    """Adds the options that `status` and `monitor` share."""
    recent = (
        f"Also sessions active since then: 90s, 2h, 7d, a date or all. Default: {DEFAULT_SINCE}."
    )
    options = (
        click.option("--all", "-a", "all_projects", is_flag=True, help="Every project."),
        click.option(
            "--session", "-s", metavar="PREFIX", help="One session, by the start of its id."
        ),
        click.option("--since", metavar="WHEN", help=recent),
        json_option,
    )
    for option in reversed(options):
        command = option(command)
    return command


def parse_since(when: str | None, now: float) -> float:
    try:
        return parse_when(DEFAULT_SINCE if when is None else when, now)
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint="--since") from None


def view_for(everywhere: bool) -> "View":
    from agentgauge.live.view import View
    from agentgauge.sessions.scope import Scope, current_project

    view = View(None if everywhere else Scope([current_project()]))
    view.all_projects = everywhere
    return view


@click.command()
@session_options
def status(all_projects: bool, session: str | None, since: str | None, as_json: bool) -> None:
    """Show this project's sessions, and how full their context is."""
    # The command ends too soon to gain from a search for reference cycles.
    gc.disable()
    from agentgauge.limits.once import read_limits
    from agentgauge.sessions import lookup, project_waits
    from agentgauge.sessions.tracker import Tracker

    now = time.time()
    start, config = parse_since(since, now), output.load_settings()
    everywhere = all_projects or session is not None
    view, tracker = view_for(everywhere), Tracker.of(config)
    try:
        if session is None:
            sessions = lookup.read_all(config, start, tracker)
        else:
            earliest = None if since is None else start
            key, sessions = lookup.read_one(config, session, earliest, tracker)
            view.pin(key)
    finally:
        # A state file that cannot be used may be the reason why a session was not found.
        for warning in tracker.signals.warnings.take():
            output.warn(warning)
    budgets = read_budgets(config)
    if as_json:
        from agentgauge.history.spending import Spending

        spending = Spending()
        spending.load(sessions, config, tracker.stamp_of)
        sessions = spending.added_to(sessions)
    waits = project_waits.read() if session is None else ()
    snapshot = view.snapshot(sessions, read_limits(tracker, now), budgets, waits)

    if as_json:
        output.print_json(snapshot)
    elif snapshot.sessions:
        from agentgauge.cli.table import has_activity, session_lines

        console = output.console()
        active = {session.id for session in snapshot.sessions if has_activity(session)}
        for line in session_lines(snapshot.sessions, console.width, now, everywhere, active):
            console.print(line, soft_wrap=True)
    else:
        print(_nothing_found(everywhere, len(sessions), since))
    if not as_json:
        _print_window_notes(snapshot)
        _print_project_waits(snapshot)
        _print_limits_and_budgets(snapshot, tracker.agents, now)


def _print_window_notes(snapshot: "Snapshot") -> None:
    from agentgauge.sessions.wording import window_note

    if notes := sorted(set(filter(None, map(window_note, snapshot.sessions)))):
        output.console().print("", *notes, sep="\n", style="dim", markup=False, soft_wrap=True)


def _print_project_waits(snapshot: "Snapshot") -> None:
    if snapshot.project_waits:
        from agentgauge.cli.project_wait_lines import project_wait_lines

        console = output.console()
        console.print()
        for line in project_wait_lines(snapshot.project_waits, console.width):
            console.print(line, soft_wrap=True)


def _print_limits_and_budgets(snapshot: "Snapshot", agents: list["Agent"], now: float) -> None:
    if snapshot.limits or snapshot.budgets:
        print()
    if snapshot.limits:
        from agentgauge.cli.limit_lines import print_limits

        print_limits(snapshot.limits, now)
    if snapshot.budgets:
        print_budgets(snapshot.budgets)
    # A script must not use up the hint, which is shown once.
    if sys.stdout.isatty():
        from agentgauge.limits import hint

        listed = {session.agent for session in snapshot.sessions}
        text = hint.how_to_turn_on([one for one in agents if one.name in listed], snapshot.limits)
        if text and hint.is_first_time():
            output.console().print(f"\n{text}", style="dim", soft_wrap=True)


def _nothing_found(everywhere: bool, elsewhere: int, since: str | None) -> str:
    where = "" if everywhere else " in this project"
    if elsewhere:
        return f"No sessions{where}. --all shows {elsewhere} in other projects."
    if since is None:
        return f"No sessions{where} in the last {DEFAULT_SINCE}. Start an agent, or try --since 7d."
    return f"No sessions{where}. {output.HOW_TO_BEGIN}"
