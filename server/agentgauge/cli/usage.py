"""`agentgauge usage`."""

import csv
import io
import math
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import tzinfo
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import msgspec
import typer

from agentgauge.cli import output
from agentgauge.model.text import printable
from agentgauge.model.times import parse_when

if TYPE_CHECKING:
    from rich.progress import Progress

    from agentgauge.history.usage import Report

Grouping = Literal["day", "week", "month", "session", "project", "model", "agent"]
_QUIET_SECONDS = 0.7


def usage(
    by: Annotated[Grouping, typer.Option(help="What a row stands for.")] = "day",
    since: Annotated[str, typer.Option(metavar="WHEN", help="7d, a date or all.")] = "30d",
    until: Annotated[
        str | None, typer.Option(metavar="WHEN", help="A date counts to its end.")
    ] = None,
    agent: Annotated[str | None, typer.Option(metavar="NAME", help="Only this agent.")] = None,
    timezone: Annotated[
        str | None, typer.Option(metavar="ZONE", help="Such as Europe/Berlin. Default: your own.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the report as JSON.")] = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print the rows as CSV.")] = False,
    html: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save a page that needs nothing else.")
    ] = None,
) -> None:
    """Show tokens and their cost, over all projects."""
    from agentgauge.history import database, index
    from agentgauge.history.totals import Selection
    from agentgauge.history.usage import report

    if as_json + as_csv + bool(html) > 1:
        raise typer.BadParameter("choose one of --json, --csv and --html")
    zone, now = _zone(timezone), time.time()
    start = _moment("--since", since, now, zone)
    end = math.inf if until in (None, "all") else _moment("--until", until or "", now, zone, True)
    if end <= start:
        raise typer.BadParameter(f"it is not after --since {since}", param_hint="--until")
    wanted = Selection(start, end, output.known_agents([agent])[0] if agent else None)
    settings = output.load_settings()
    with database.opened() as history:
        with _progress() as progress:
            warnings = index.update(history, settings, progress)
        for warning in warnings:
            output.warn(warning)
        result = report(history, settings, by, wanted, zone)
        if html:
            from agentgauge.dashboard.saved import save

            save(html, history, settings, result, wanted, zone)
            output.say(f"Saved {html}.")
            return
    if as_json:
        output.print_json(result)
    elif as_csv:
        _print_csv(result)
    else:
        from agentgauge.cli.usage_table import print_table

        print_table(result, since)


def _zone(name: str | None) -> tzinfo | None:
    if name is None:
        return None
    from zoneinfo import ZoneInfo

    try:
        return ZoneInfo(name.strip())
    except (KeyError, ValueError, OSError):
        message = f"{name!r} is not a zone's name, such as UTC, Europe/Berlin or America/New_York"
        raise typer.BadParameter(message, param_hint="--timezone") from None


def _moment(option: str, text: str, now: float, zone: tzinfo | None, end: bool = False) -> float:
    try:
        return parse_when(text, now, zone, end)
    except ValueError as error:
        raise typer.BadParameter(str(error), param_hint=option) from None


@contextmanager
def _progress() -> Iterator[Callable[[int, int], None]]:
    """A bar on stderr, once indexing has taken long enough to be worth one."""
    started = time.monotonic()
    bars: list[Progress] = []

    def advance(done: int, total: int) -> None:
        if not bars and time.monotonic() - started > _QUIET_SECONDS and sys.stderr.isatty():
            from rich import console, progress

            bar = progress.Progress(console=console.Console(stderr=True), transient=True)
            bars.append(stack.enter_context(bar))
            bar.add_task("Reading logs")
        for bar in bars:
            bar.update(bar.task_ids[0], completed=done, total=total)

    with ExitStack() as stack:
        yield advance


def _print_csv(report: "Report") -> None:
    names = [name for name in msgspec.to_builtins(report.total) if name not in ("key", "title")]
    names = ["key", *(["title"] if report.by == "session" else []), *names]
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(names)
    for row in msgspec.to_builtins(report.rows):
        writer.writerow(_inert(row.get(name)) for name in names)
    sys.stdout.buffer.write(text.getvalue().encode())


def _inert(value: object) -> object:
    """A spreadsheet takes text that starts with one of these for a formula."""
    if not isinstance(value, str):
        return value
    return "'" * value.lstrip().startswith(("=", "+", "-", "@")) + printable(value)
