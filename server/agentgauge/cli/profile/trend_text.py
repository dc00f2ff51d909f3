"""Prints a profile's weeks, and the changes of its projects' fixed prefixes."""

from collections.abc import Callable, Sequence
from datetime import datetime

from rich.console import Console
from rich.padding import Padding
from rich.table import Column, Table
from rich.text import Text

from agentgauge.cli import output
from agentgauge.cli.profile import cells
from agentgauge.history.usage import list_price_note
from agentgauge.model.money import money, precise_money
from agentgauge.model.text import folder_name, printable, short_count
from agentgauge.profile.prefix_changes import PrefixChange, signed_count
from agentgauge.profile.report import ProfileReport
from agentgauge.profile.trend import Week
from agentgauge.system import paths

_UNKNOWN = "?"
_LONGEST_SUMMARY = 74
_NARROWEST_FOR_ALL_COLUMNS = 72


def print_trend_summary(console: Console, report: ProfileReport) -> None:
    """Prints the last week beside the one before, and the last change."""
    lines = []
    if len(report.weeks) > 1:
        before, last = report.weeks[-2:]

        def both(figure: Callable[[Week], str]) -> str:
            return f"{figure(before)} → {figure(last)}"

        figures = f"{both(_per_request)} a request · prefix {both(_prefix)}"
        lines.append((f"Week of {last.week}", f"{figures} · cache misses {both(_misses)}"))
    if report.prefix_changes:
        change = report.prefix_changes[-1]
        sizes = f"{short_count(change.before_tokens)} → {short_count(change.after_tokens)}"
        text = f"{sizes} in {folder_name(change.project)}: {change.description}"
        lines.append((f"Prefix on {_date(change)}", text))
    if not lines:
        return
    console.print()
    width = cells.usable_width(console)
    table = Table.grid(Column(no_wrap=True, style="bold"), Column(overflow="fold"), padding=(0, 2))
    for number, (heading, text) in enumerate(lines, 1):
        line = Text(printable(text))
        line.truncate(_LONGEST_SUMMARY, overflow="ellipsis")
        table.add_row(
            heading, line.append("  See --weeks.", "dim") if number == len(lines) else line
        )
    console.print(table, width=width)


def print_trend(report: ProfileReport) -> None:
    console = output.console()
    console.print(_weeks(console, report.weeks))
    _print_changes(console, report.prefix_changes)
    notes = [
        "The prefix is what a session loads before its first prompt, and sends with every request.",
        f"It is an estimate, and so is the cache misses' share of the cost. {list_price_note()}",
    ]
    if any(change.unlogged_tokens for change in report.prefix_changes):
        notes.append("Unlogged text is a system prompt, tools or instructions that a log omits.")
    console.print("\n" + "\n".join(notes), style="dim")


def _weeks(console: Console, weeks: Sequence[Week]) -> Table:
    is_wide = cells.usable_width(console) >= _NARROWEST_FOR_ALL_COLUMNS
    names = ["Requests", "Cost", "Each", "Prefix", "Misses"]
    if is_wide:
        names = ["Requests", "Cost", "Each", "Sent each", "Prefix", "Cache misses"]
    figures = (Column(name, justify="right", no_wrap=True) for name in names)
    table = Table(
        Column("Week", no_wrap=True), *figures, box=None, pad_edge=False, header_style="dim"
    )
    dearest = max(week.cost_per_request_usd or 0 for week in weeks)
    bar_width = min(20, cells.usable_width(console) - 76)
    for week in weeks:
        bar = cells.bar(console, week.cost_per_request_usd or 0, dearest, bar_width, "cyan")
        table.add_row(
            week.week,
            f"{week.requests:,}",
            money(week.cost_usd, bool(week.unpriced_requests)),
            _per_request(week),
            *([short_count(week.sent_per_request)] if is_wide else []),
            _prefix(week),
            _misses(week),
            *([bar] if bar_width > 3 else []),
        )
    return table


def _print_changes(console: Console, changes: Sequence[PrefixChange]) -> None:
    if not changes:
        console.print("\nNo project's prefix has changed in this period.")
    groups: dict[tuple[str, str, str], list[PrefixChange]] = {}
    for change in changes:
        groups.setdefault((change.project, change.agent, change.model), []).append(change)
    for (project, agent, model), group in groups.items():
        where = printable(f"Prefix in {paths.shown_from_log(project)}")
        console.print()
        console.print(Text.assemble((where, "bold"), printable(f" · {agent} · {model}")))
        figures = (Column(justify="right", no_wrap=True) for _ in range(2))
        table = Table.grid(Column(no_wrap=True), *figures, Column(overflow="fold"), padding=(0, 2))
        for change in group:
            growth = change.after_tokens - change.before_tokens
            table.add_row(
                _date(change),
                f"{short_count(change.before_tokens)} → {short_count(change.after_tokens):>5}",
                Text(signed_count(growth), "green" if growth < 0 else "yellow"),
                Text(printable(change.description)),
            )
        console.print(Padding.indent(table, 2), width=cells.usable_width(console))


def _date(change: PrefixChange) -> str:
    return str(datetime.fromisoformat(change.at).astimezone().date()) if change.at else _UNKNOWN


def _per_request(week: Week) -> str:
    return precise_money(week.cost_per_request_usd)


def _prefix(week: Week) -> str:
    return _UNKNOWN if week.prefix_tokens is None else short_count(week.prefix_tokens)


def _misses(week: Week) -> str:
    return _UNKNOWN if week.cache_miss_share is None else cells.percent(week.cache_miss_share, 1)
