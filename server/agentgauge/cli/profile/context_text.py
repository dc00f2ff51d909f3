"""Prints what fills a session's window, by kind and then by name."""

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from agentgauge.cli import output
from agentgauge.cli.profile import cells
from agentgauge.model.parts import PartKind
from agentgauge.model.session import Session
from agentgauge.model.text import printable, short_count
from agentgauge.profile.context import ContextPart, ContextReport
from agentgauge.profile.labels import KIND_DESCRIPTIONS
from agentgauge.sessions.wording import window_note

_MOST_NAMES = 6
# A name is listed if it takes at least this share of the context.
_LEAST_SHARE = 0.01


def print_context(session: Session, report: ContextReport, every: bool) -> None:
    console = output.console()
    print_parts(console, session, report, every)
    if report.tokens:
        measured = "an estimate too" if session.context.estimated else "exact"
        hint = "" if every else " --all lists every part."
        console.print(f"\nThe parts are estimates, and the total is {measured}.{hint}", style="dim")


def print_parts(console: Console, session: Session, report: ContextReport, every: bool) -> None:
    width = cells.usable_width(console)
    heading = Text(f"{session.text.agent} {session.short_id}", style="bold")
    heading.append(f"  {session.title or ''}", style="not bold")
    console.print(heading, no_wrap=True, overflow="ellipsis")
    if not report.tokens:
        console.print("Its context has not been counted yet.")
        return
    facts = {detail.label: printable(detail.value) for detail in session.text.details}
    due = f" · auto-compaction {facts['Auto-compaction']}" if "Auto-compaction" in facts else ""
    console.print(f"{facts['Context']} · {session.text.percent}{due}")
    if note := window_note(session):
        console.print(note, style="dim", markup=False)
    console.print()
    kinds: dict[PartKind, list[ContextPart]] = {}
    for part in report.parts:
        kinds.setdefault(part.kind, []).append(part)
    sizes = {kind: sum(part.tokens for part in parts) for kind, parts in kinds.items()}
    largest, bar_width = max(sizes.values()), max(5, min(24, width - 62))
    name_width = max(14, min(56, width - bar_width - 17))
    figures = Column(justify="right"), Column(justify="right")
    table = Table.grid(Column(no_wrap=True, max_width=name_width), *figures, "", padding=(0, 2))

    def add(name: Text, tokens: int, colour: str) -> None:
        share = cells.percent(tokens, report.tokens or 0)
        bar = cells.bar(console, tokens, largest, bar_width, colour)
        table.add_row(name, short_count(tokens), share, bar)

    for kind in sorted(kinds, key=lambda kind: -sizes[kind]):
        name = Text.assemble((f"{kind:<13}", "bold"), (KIND_DESCRIPTIONS[kind], "dim"))
        add(name, sizes[kind], "cyan")
        named = [part for part in kinds[kind] if part.label]
        if not every:
            named = [p for p in named[:_MOST_NAMES] if p.tokens >= report.tokens * _LEAST_SHARE]
        for part in named:
            add(
                Text(f"  {cells.path_end(part.label, name_width - 2)}"), part.tokens, "bright_black"
            )
    console.print(table)
