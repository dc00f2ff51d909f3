"""Prints a profile on one screen."""

from collections.abc import Sequence

from rich.cells import cell_len
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from agentgauge.cli import output
from agentgauge.cli.profile import cells
from agentgauge.cli.profile.advice_text import print_brief_advice
from agentgauge.cli.profile.trend_text import print_trend_summary
from agentgauge.history.repositories import on_disk
from agentgauge.history.usage import list_price_note
from agentgauge.model.money import money
from agentgauge.model.text import plural, printable, short_count
from agentgauge.profile.labels import KIND_DESCRIPTIONS
from agentgauge.profile.report import PROFILE_GAPS, Figures, ProfileReport, ProfileRow

_MOST_NAMES = 5
# Kinds below this share of the whole go on one line together.
_LEAST_SHARE = 0.01
_NARROWEST_FOR_TWO_LISTS = 76
# A list that is narrower than this has no room for notes such as "12 reads".
_NARROWEST_FOR_NOTES = 43
# Lists that stand one below the other are cut to this many names.
_MOST_NAMES_STACKED = 3
_GAP = 4


def print_profile(report: ProfileReport, period: str) -> None:
    total, console = report.total, output.console()
    facts = [
        f"{short_count(total.sent_tokens)} tokens sent in {plural(total.requests, 'request')}",
        plural(total.sessions, "session"),
        *([period] if period else []),
    ]
    console.print(Text.assemble((_cost(total), "bold"), printable(" · ".join(["", *facts]))))
    console.print("", _kinds(console, report))
    if report.outcomes:
        from agentgauge.cli.branch_table import print_outcomes

        print_outcomes(console, report.outcomes)
    _print_lists(console, report)
    print_brief_advice(console, report)
    print_trend_summary(console, report)
    console.print(
        f"\nThe totals are as logged, and their split is an estimate. {list_price_note()}",
        style="dim",
    )
    for gap in report.gaps:
        if gap.kind in PROFILE_GAPS:
            console.print(gap.text, style="dim")
    if any(gap.kind not in PROFILE_GAPS for gap in report.gaps):
        console.print("The logs omit some costs, which `agentgauge usage` lists.", style="dim")
    if not report.outcomes and any(on_disk(row.project) for row in report.dearest_sessions):
        console.print("Add --outcomes to see how much of the work was merged.", style="dim")


def _kinds(console: Console, report: ProfileReport) -> Table:
    width, whole = cells.usable_width(console), _weight(report.total, report)
    figures = (Column(name, justify="right", no_wrap=True) for name in ("Cost", "Share", "Sent"))
    table = Table("Kind", *figures, box=None, pad_edge=False, header_style="dim")
    bar_width, is_wide = max(4, min(20, width - 42)), width >= 100
    major = [row for row in report.kinds if _weight(row, report) >= whole * _LEAST_SHARE]
    for row in major:
        weight = _weight(row, report)
        table.add_row(
            row.kind,
            _cost(row),
            cells.percent(weight, whole),
            short_count(row.sent_tokens) if row.sent_tokens else "",
            cells.bar(console, weight, _weight(major[0], report), bar_width, "cyan"),
            *([Text(KIND_DESCRIPTIONS[row.kind], "dim", no_wrap=True)] if is_wide else []),
        )
    if rest := [row for row in report.kinds if row not in major]:
        cost = sum(row.cost_usd or 0 for row in rest) if report.total.cost_usd is not None else None
        share = cells.percent(sum(_weight(row, report) for row in rest), whole)
        sent = short_count(sum(row.sent_tokens for row in rest))
        names = Text(", ".join(row.kind for row in rest), no_wrap=True)
        names.truncate(38, overflow="ellipsis")
        more = [names] if is_wide else []
        table.add_row(f"{len(rest)} more", money(cost), share, sent, "", *more, style="dim")
    return table


def _print_lists(console: Console, report: ProfileReport) -> None:
    width = cells.usable_width(console)
    per_line = 2 if width >= _NARROWEST_FOR_TWO_LISTS else 1
    width = (width - _GAP) // 2 if per_line == 2 else width
    most = _MOST_NAMES if per_line == 2 else _MOST_NAMES_STACKED
    groups = {
        "Dearest files": ("read", "instructions"),
        "Dearest commands": ("command", "search"),
        "Dearest tools and skills": (
            "call",
            "mcp",
            "tools",
            "skills",
            "web",
            "subagent",
            "injected",
        ),
    }
    lists = []
    for heading, kinds in groups.items():
        if rows := [row for row in report.rows if row.kind in kinds and row.name][:most]:
            lists.append(_list(heading, [_line_for(row) for row in rows], report, width))
    if report.total.sessions > 1:
        sessions = report.dearest_sessions[:most]
        lines = [(row, f"{row.short_id} {row.title or ''}", "", False) for row in sessions]
        lists.append(_list("Dearest sessions", lines, report, width))
    for start in range(0, len(lists), per_line):
        grid = Table.grid(padding=(0, _GAP))
        grid.add_row(*lists[start : start + per_line])
        console.print("", grid)


# A line of a list has its figures, its name, a note, and whether the name is a path.
_Line = tuple[Figures, str, str, bool]
_NOTES = {"tools": "definition", "instructions": "always sent", "injected": "injected"}
_COUNTED = {"read": "read", "command": "run", "search": "run", "call": "call"}


def _line_for(row: ProfileRow) -> _Line:
    if row.kind in _NOTES:
        note = _NOTES[row.kind]
    elif row.kind == "skills":
        note = "skill"
    else:
        note = plural(row.times or 0, _COUNTED.get(row.kind, "result"))
    return row, row.label, note, row.kind in ("read", "instructions")


def _list(heading: str, lines: Sequence[_Line], report: ProfileReport, width: int) -> Table:
    is_priced = bool(report.total.cost_usd)
    values = [_cost(row) if is_priced else short_count(row.sent_tokens) for row, *_ in lines]
    has_notes = width >= _NARROWEST_FOR_NOTES
    note_width = max(len(note) for _, _, note, _ in lines) + 2 if has_notes else 0
    name_width = max(8, width - max(map(cell_len, values)) - note_width - 2)
    table = Table.grid(
        Column(justify="right", no_wrap=True),
        Column(no_wrap=True, width=name_width),
        padding=(0, 2),
    )
    if has_notes:
        table.add_column(justify="right", no_wrap=True, style="dim")
    table.title, table.title_justify, table.title_style = heading, "left", "bold"
    for value, (_, name, note, is_path) in zip(values, lines, strict=True):
        shown = cells.path_end(name, name_width) if is_path else printable(name)
        table.add_row(value, shown, *([note] if has_notes else []))
    return table


def _weight(row: Figures, report: ProfileReport) -> float:
    """Goes by tokens where nothing has a price."""
    return row.cost_usd or 0 if report.total.cost_usd else row.sent_tokens + row.output_tokens


def _cost(row: Figures) -> str:
    return money(row.cost_usd, row.partly_unpriced)
