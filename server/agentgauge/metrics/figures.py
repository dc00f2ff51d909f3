"""Defines what the child process in `spend.py` reports to the server."""

from msgspec import Struct

from agentgauge.history import database
from agentgauge.model.session import Budget, Spend
from agentgauge.system.files import Stamp


class ModelSpend(Struct):
    agent: str
    model: str
    spend: Spend
    # This is None for a model with no price, and 0 for a priced one that the period did not use.
    cost: float | None


class PartSpend(Struct):
    agent: str
    model: str
    kind: str
    sent: int
    output: int
    cost: float | None


class PeriodSpend(Struct):
    name: str
    # The whole history has no end.
    ends_at: float | None
    # This is None if there are requests and none has a price.
    cost: float | None
    models: list[ModelSpend]
    parts: list[PartSpend]


class Figures(Struct):
    history_stamp: str
    periods: list[PeriodSpend]
    budgets: tuple[Budget, ...]
    unprofiled_logs: int
    unreadable_logs: int
    # These name those logs, and any problem in the folder of exports.
    warnings: list[str]


def history_stamp() -> str:
    """Returns a text that changes whenever any process writes to the history."""
    journal = Stamp.of(f"{database.file()}-wal")
    # A reader creates an empty journal.
    return f"{Stamp.of(database.file())} {journal if journal and journal.size else None}"
