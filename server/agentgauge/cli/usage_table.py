"""Prints the usage report as a table."""

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table

from agentgauge.cli import output
from agentgauge.history.usage import BY_GIT, OTHERS, UsageReport, credits_note, list_price_note
from agentgauge.model.money import money
from agentgauge.model.session import Spend
from agentgauge.model.session_id import SessionId, short_ids
from agentgauge.model.text import printable, short_count
from agentgauge.system import paths

_HEADINGS = ("Requests", "Input", "Cache write", "Cache read", "Output", "Cost", "Credits")
# In a narrow terminal the counts are rounded first, and then only these columns are kept.
_ESSENTIAL = (0, 4, 5)
_MAX_NAME_WIDTH = 60


def print_table(report: UsageReport) -> None:
    console = output.console()
    if report.by in BY_GIT:
        from agentgauge.cli.branch_table import print_branches

        print_branches(console, report)
    else:
        _print_rows(console, report)
    console.print(f"\n{list_price_note()}", style="dim")
    if report.total.credits:
        console.print(credits_note(report.total.credits), style="dim")
    if unpriced := report.total.unpriced_requests:
        note = f"Requests left out of a cost marked +, because they have no price: {unpriced:,}."
        console.print(note, style="dim")
    for omission in report.omissions:
        console.print(omission.text, style="dim")


def _print_rows(console: Console, report: UsageReport) -> None:
    short = short_ids(row.key or "" for row in report.rows if row.key != OTHERS)
    names = [_name(report, row, short) for row in report.rows]
    name_width = min(max(map(cell_len, names)), _MAX_NAME_WIDTH)
    rows = [*report.rows, report.total]
    # Most agents bill no credits, so that column is there only where it has a figure.
    extra = (6,) if report.total.credits else ()
    for exact, kept, room in (
        (True, (*range(6), *extra), name_width),
        (False, (*range(6), *extra), min(name_width, 16)),
        (False, (*_ESSENTIAL, *extra), 0),
    ):
        lines = [
            [line[i] for i in kept] for line in (_HEADINGS, *(_figures(r, exact) for r in rows))
        ]
        used = sum(max(map(cell_len, column)) + 2 for column in zip(*lines, strict=True))
        if used + room <= console.width:
            break
    table = Table(
        box=box.SIMPLE, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0), show_footer=True
    )
    first = "Week of" if report.by == "week" else report.by.capitalize()
    table.add_column(
        first, "Total", no_wrap=True, max_width=min(_MAX_NAME_WIDTH, max(8, console.width - used))
    )
    for heading, total in zip(lines[0], lines[-1], strict=True):
        table.add_column(heading, total, justify="right", no_wrap=True)
    for name, figures in zip(names, lines[1:], strict=False):
        table.add_row(name, *figures)
    console.print(table)


def _name(report: UsageReport, row: Spend, short: dict[str, str]) -> str:
    key = row.key or ""
    if key == OTHERS:
        return f"({row.title})"
    if report.by == "session":
        width = max(map(len, short.values()))
        name = f"{SessionId.parse(key).agent:<6} {short[key]:<{width}}  {row.title or ''}"
        return printable(name.rstrip())
    return printable(paths.shown_from_log(key) if report.by == "project" else key)


def _figures(row: Spend, exact: bool) -> tuple[str, ...]:
    counts = (row.input_tokens, row.cache_write_tokens, row.cache_read_tokens, row.output_tokens)
    shown = (f"{count:,}" if exact else short_count(count) for count in counts)
    cost = money(row.cost_usd, bool(row.unpriced_requests))
    return f"{row.requests:,}", *shown, cost, f"{row.credits:,.2f}" if row.credits else ""
