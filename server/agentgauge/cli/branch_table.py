"""Prints spend by branch, by pull request and by outcome."""

from collections.abc import Sequence
from pathlib import PureWindowsPath

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from agentgauge.history.usage import OTHERS, UsageReport, UsageRow
from agentgauge.model.money import money
from agentgauge.model.outcomes import OUTCOMES
from agentgauge.model.session import Spend
from agentgauge.model.text import printable
from agentgauge.system import paths

_NARROWEST_NAME = 12
_FIGURES = ("Requests", "Cost")


def print_branches(console: Console, report: UsageReport) -> None:
    rows, total = report.rows, report.total
    names = [f"({row.title})" if row.key == OTHERS else row.key or "" for row in rows]
    if report.by == "branch":
        columns = {"Branch": names, "Project": _projects(rows), "PR": list(map(_numbers, rows))}
    else:
        columns = {"Pull request": names, "Branch": [row.branch or "" for row in rows]}
    columns["Outcome"] = list(map(_outcome, rows))
    columns["Requests"] = [f"{row.requests:,}" for row in rows]
    columns["Cost"] = list(map(_cost, rows))
    footers = {
        next(iter(columns)): "Total",
        "Requests": f"{total.requests:,}",
        "Cost": _cost(total),
    }
    columns = {name: list(map(printable, cells)) for name, cells in columns.items() if any(cells)}
    widths = {
        name: max(map(cell_len, (name, footers.get(name, ""), *cells)))
        for name, cells in columns.items()
    }
    _narrow(widths, console.width)
    table = Table(
        box=box.SIMPLE, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0), show_footer=True
    )
    for name, width in widths.items():
        table.add_column(
            name,
            footers.get(name, ""),
            justify="right" if name in _FIGURES else "left",
            no_wrap=True,
            max_width=width,
        )
    for cells in zip(*(columns[name] for name in widths), strict=True):
        table.add_row(*map(Text, cells))
    console.print(table)
    print_outcomes(console, report.outcomes)


def print_outcomes(console: Console, outcomes: Sequence[Spend]) -> None:
    if all(row.key == "unknown" for row in outcomes):
        note = "What became of the work cannot be told: no repository here has its commits."
        console.print(f"\n{note}", style="dim")
        return
    weights = [row.cost_usd or 0 for row in outcomes]
    weights = weights if any(weights) else [row.requests for row in outcomes]
    table = Table("Outcome", box=None, pad_edge=False, header_style="dim")
    table.add_column("Cost", justify="right", no_wrap=True)
    table.add_column("Share", justify="right", no_wrap=True)
    table.add_column(style="dim")
    descriptions: dict[str | None, str] = dict(OUTCOMES.items())
    for row, weight in zip(outcomes, weights, strict=True):
        table.add_row(row.key, _cost(row), f"{weight / sum(weights):.0%}", descriptions[row.key])
    console.print("", table)


def _narrow(widths: dict[str, int], room: int) -> None:
    """Gives up the count of requests, and then the ends of the longest names."""
    if sum(widths.values()) + 2 * len(widths) > room:
        del widths["Requests"]
    while sum(widths.values()) + 2 * len(widths) > room:
        widest = max(widths, key=widths.__getitem__)
        if widths[widest] <= _NARROWEST_NAME:
            return
        widths[widest] -= 1


def _projects(rows: Sequence[UsageRow]) -> list[str]:
    """Names each project by as little of the end of its path as tells it from the others."""
    parts = {row.project: PureWindowsPath(row.project).parts for row in rows if row.project}
    names = {}
    for project, own in parts.items():
        others = [other for key, other in parts.items() if key != project]
        lengths = (n for n in range(1, len(own)) if all(one[-n:] != own[-n:] for one in others))
        length = next(lengths, None)
        names[project] = "/".join(own[-length:]) if length else paths.shown_from_log(project)
    return [names.get(row.project or "", "") for row in rows]


def _numbers(row: UsageRow) -> str:
    numbers = [f"#{url.rpartition('/')[2]}" for url in row.pull_requests]
    return " ".join(numbers) if len(numbers) < 3 else f"{numbers[-1]} +{len(numbers) - 1}"


def _outcome(row: UsageRow) -> str:
    if row.outcome in (None, "unknown"):
        return ""
    return f"{row.outcome}" if len(row.outcomes) == 1 else f"{row.outcome} in part"


def _cost(row: Spend) -> str:
    return money(row.cost_usd, bool(row.unpriced_requests))
