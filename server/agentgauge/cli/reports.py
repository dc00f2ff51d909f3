"""Holds what the commands that report on the history share: periods, progress and CSV."""

import io
import math
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from datetime import tzinfo
from pathlib import Path
from typing import TYPE_CHECKING

import click

from agentgauge.cli import output
from agentgauge.model.text import printable
from agentgauge.model.times import parse_when

if TYPE_CHECKING:
    from rich.progress import Progress

_QUIET_SECONDS = 0.7


def period(since: str | None, until: str | None, zone: tzinfo | None) -> tuple[float, float]:
    """Returns the start and the end that `--since` and `--until` stand for."""
    now = time.time()
    end = (
        math.inf if until in (None, "all") else _parse_time("--until", until or "", now, zone, True)
    )
    # With only --until, the default 30 days end there.
    start = _parse_time("--since", since or "30d", now if since else min(now, end), zone)
    if end <= start:
        raise click.BadParameter(f"it is not after --since {since}", param_hint="--until")
    return start, end


def period_in_words(since: str | None, until: str | None) -> str:
    if until in (None, "all"):
        return "" if since == "all" else f"since {since or '30d'}"
    if since is None:
        return f"in the 30 days until {until}"
    return f"until {until}" if since == "all" else f"since {since} until {until}"


def no_requests(
    since: str | None, until: str | None, agent: str | None, project: Path | None
) -> str:
    """Says what an empty report covered, and how to fill it."""
    scope = [f"of {agent}" if agent else "", f"in {project}" if project else ""]
    hint = output.HOW_TO_BEGIN if since == "all" else "Start an agent, or try --since all."
    words = filter(None, ["No requests", *scope, period_in_words(since, until)])
    return f"{' '.join(words)}. {hint}"


def zone_named(name: str | None) -> tzinfo | None:
    if name is None:
        return None
    from zoneinfo import ZoneInfo

    try:
        return ZoneInfo(name.strip())
    except (KeyError, ValueError, OSError):
        message = f"{name!r} is not a time zone, such as UTC, Europe/Berlin or America/New_York"
        raise click.BadParameter(message, param_hint="--timezone") from None


def _parse_time(
    option: str, text: str, now: float, zone: tzinfo | None, end: bool = False
) -> float:
    try:
        return parse_when(text, now, zone, end)
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint=option) from None


@contextmanager
def progress_bar() -> Iterator[Callable[[int, int], None]]:
    """Yields a callback that shows a progress bar on stderr once indexing has taken a while."""
    started = time.monotonic()
    bars: list[Progress] = []

    def advance(done: int, total: int) -> None:
        if not bars and time.monotonic() - started > _QUIET_SECONDS and sys.stderr.isatty():
            from rich import console, progress

            bar = progress.Progress(console=console.Console(stderr=True), transient=True)
            bars.append(stack.enter_context(bar))
            bar.add_task("Reading logs", total=None)
        for bar in bars:
            # There is no total while another process is indexing.
            bar.update(bar.task_ids[0], completed=done, total=total or None)

    with ExitStack() as stack:
        yield advance


def print_csv(columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> None:
    import csv

    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(columns)
    for row in rows:
        writer.writerow(_escape_formula(row.get(column)) for column in columns)
    sys.stdout.buffer.write(text.getvalue().encode())


def _escape_formula(value: object) -> object:
    """Puts `'` before text that a spreadsheet would take for a formula."""
    if not isinstance(value, str):
        return value
    if value.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{printable(value)}"
    return printable(value)
