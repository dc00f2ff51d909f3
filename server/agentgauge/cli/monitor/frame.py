"""Lays out one frame of the monitor, for a terminal of any size."""

import time
from collections.abc import Sequence

from rich.console import Console
from rich.text import Text

from agentgauge.cli.budgets import budget_lines
from agentgauge.cli.limit_lines import limit_lines_that_fit
from agentgauge.cli.monitor.state import Page, ScreenState
from agentgauge.cli.project_wait_lines import project_wait_lines
from agentgauge.cli.table import has_activity, session_lines
from agentgauge.config.settings import Settings
from agentgauge.model.session import Session, Snapshot
from agentgauge.model.text import printable

# These are the heading, the row and the footer.
_LINES_FOR_ONE_ROW = 3
# The footer counts those that get no line.
_MOST_PROJECT_WAITS = 3


def frame(
    snapshot: Snapshot, state: ScreenState, console: Console, settings: Settings, has_scope: bool
) -> list[Text]:
    """Returns the lines, and scrolls `state` so that the chosen row is among them."""
    # The last column stays empty: some terminals wrap as soon as it is written.
    width, height = max(1, console.width - 1), console.height
    if state.page:
        below = []
        lines, footer = _page(state.page, width, max(1, height - 1))
    else:
        # In a short terminal, these leave room for the heading, one row and the footer.
        below = _below_table(snapshot, state, console, width)[-max(1, height - 3) :]
        spare = height - 3 - len(below) - 2 * len(snapshot.sessions)
        if height - len(below) > _LINES_FOR_ONE_ROW:
            below = limit_lines_that_fit(snapshot.limits, width, spare, time.time()) + below
        room = max(1, height - 2 - len(below))
        shown = _sessions_that_fit(snapshot.sessions, state, room)
        active = _second_lines(shown, room - len(shown)) if settings.show.activity else set()
        everywhere = snapshot.view.all_projects
        where = "" if everywhere else " in this project"
        lines = [Text(f"No sessions{where} yet. Start an agent, and it appears here.", "dim")]
        lines[0].truncate(width, overflow="ellipsis")
        if shown:
            lines = session_lines(shown, width, time.time(), everywhere, active, state.current)
        footer = _footer(snapshot, len(snapshot.sessions) - len(shown), has_scope, width)
    lines += [Text()] * (height - 1 - len(below) - len(lines)) + below + [footer]
    for line in lines:
        line.truncate(width, overflow="ellipsis")
    return lines[-height:] if below else lines[:height]


def _below_table(
    snapshot: Snapshot, state: ScreenState, console: Console, width: int
) -> list[Text]:
    """Returns the lines between the table and the footer. The most urgent come last."""
    lines = budget_lines(snapshot.budgets, width)
    lines += project_wait_lines(snapshot.project_waits[:_MOST_PROJECT_WAITS], width)
    if state.warning:
        lines += Text(f"! {printable(state.warning)}", "yellow").wrap(console, width)
    if state.question:
        lines += state.question.text.wrap(console, width)
    elif state.notice:
        for line in state.notice.split("\n"):
            lines += Text(printable(line), "bold").wrap(console, width)
    return lines


def _page(page: Page, width: int, room: int) -> tuple[list[Text], Text]:
    page.top = min(page.top, max(0, len(page.lines) - room))
    lines = [line.copy() for line in page.lines[page.top : page.top + room]]
    more = len(page.lines) - page.top - len(lines)
    keys = ["↑↓ scroll  q back", "q back"] if len(page.lines) > room else ["q back"]
    return lines, _spread(f"+{more} more" if more else "", keys, width)


def _sessions_that_fit(sessions: Sequence[Session], state: ScreenState, room: int) -> list[Session]:
    """Picks the sessions for `room` lines.

    Finished subagents are dropped first, and then other subagents. What is left scrolls.
    """

    def drop_order(session: Session) -> int:
        if session.parent is None or session.id == state.chosen:
            return 0
        return 1 if session.state in ("working", "waiting") else 2

    most = max(room, sum(drop_order(session) == 0 for session in sessions))
    kept = {session.id for session in sorted(sessions, key=drop_order)[:most]}
    rows = [session for session in sessions if session.id in kept]
    state.rows = [session.id for session in rows]
    place = state.rows.index(state.current) if state.current else 0
    state.top = max(0, place - room + 1, min(state.top, place, len(rows) - room))
    return rows[state.top : state.top + room]


def _second_lines(sessions: list[Session], room: int) -> set[str]:
    """Picks the sessions that get a line for their activity: the waiting first, subagents last.

    A working session keeps its line between two calls, or the rows below it would keep jumping.
    """
    wanted = [one for one in sessions if one.state == "working" or has_activity(one)]
    wanted.sort(key=lambda session: (session.parent is not None, session.state != "waiting"))
    return {session.id for session in wanted[:room]}


def _footer(snapshot: Snapshot, hidden: int, has_scope: bool, width: int) -> Text:
    states = [session.state for session in snapshot.sessions if session.parent is None]
    states += ["waiting" for _ in snapshot.project_waits]
    counts = [
        f"{states.count(state)} {state}" for state in ("waiting", "working") if state in states
    ]
    left = " · ".join([f"+{hidden} more", *counts] if hidden else counts)
    actions = "enter go to  c context  h hand off  " if snapshot.sessions else ""
    switch = "a this project  " if snapshot.view.all_projects else "a all projects  "
    switch = switch if has_scope else ""
    choices = [f"{keys}? help  q quit" for keys in (actions + switch, actions, switch, "")]
    return _spread(left, [*choices, "q quit"], width)


def _spread(left: str, choices: list[str], width: int) -> Text:
    """Puts the first of the choices that fits at the right end of the line."""
    right = next((keys for keys in choices if len(left) + 2 + len(keys) <= width), "")
    return Text.assemble(left, (right.rjust(width - len(left)), "dim"))
