"""`agentgauge status`."""

import time
from typing import TYPE_CHECKING, Annotated

import typer

from agentgauge.cli import output
from agentgauge.model.times import parse_when

if TYPE_CHECKING:
    from agentgauge.live.view import View

AllProjects = Annotated[bool, typer.Option("--all", "-a", help="Every project, not just this one.")]
OneSession = Annotated[
    str | None,
    typer.Option("--session", "-s", metavar="PREFIX", help="One session, by the start of its id."),
]
Since = Annotated[
    str | None,
    typer.Option(
        metavar="WHEN",
        help="Also sessions active since then: 90s, 2h, 7d, a date or all. Default: 15m.",
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print the snapshot as JSON.")]

DEFAULT_SINCE = "15m"


def moment(when: str | None, now: float) -> float:
    try:
        return parse_when(DEFAULT_SINCE if when is None else when, now)
    except ValueError as error:
        raise typer.BadParameter(str(error), param_hint="--since") from None


def view_for(everywhere: bool) -> "View":
    from agentgauge.live.scope import Scope, current_project
    from agentgauge.live.view import View

    view = View(None if everywhere else Scope([current_project()]))
    view.all_projects = everywhere
    return view


def status(
    all_projects: AllProjects = False,
    session: OneSession = None,
    since: Since = None,
    as_json: AsJson = False,
) -> None:
    """Show this project's sessions: their state, and how full their context is."""
    from agentgauge.history.spending import Spending
    from agentgauge.live import lookup
    from agentgauge.live.tracker import Tracker

    now = time.time()
    start, chosen = moment(since, now), output.load_settings()
    everywhere = all_projects or session is not None
    view, tracker = view_for(everywhere), Tracker.of(chosen)
    if session is None:
        sessions = lookup.read_all(chosen, start, tracker)
    else:
        key, sessions = lookup.read_one(chosen, session, None if since is None else start, tracker)
        view.pin(key)
    spending = Spending()
    spending.load(sessions if as_json else (), chosen, tracker.stamp_of)
    snapshot = view.snapshot(spending.added_to(sessions))

    if as_json:
        output.print_json(snapshot)
    elif snapshot.sessions:
        from agentgauge.cli.table import session_lines

        console = output.console()
        for line in session_lines(snapshot.sessions, console.width, now, with_project=everywhere):
            console.print(line, soft_wrap=True)
    else:
        print(_nothing_found(everywhere, len(sessions), since))


def _nothing_found(everywhere: bool, elsewhere: int, since: str | None) -> str:
    where = "" if everywhere else " in this project"
    if elsewhere:
        return f"No sessions{where}. --all shows {elsewhere} in other projects."
    if since is None:
        return f"No sessions{where} in the last {DEFAULT_SINCE}. Start an agent, or try --since 7d."
    return f"No sessions{where}."
