"""Prices the stored parts, so that they add up to the usage report.

The usage report is the authority. What it has and the parts lack, such as the requests of a log
that was deleted before it was profiled, becomes `other`.
"""

import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec import Struct

from agentgauge.config.settings import Settings
from agentgauge.conversation.growth import apportion
from agentgauge.history.parts import queries
from agentgauge.history.parts.ledger import DAY_SECONDS
from agentgauge.history.parts.records import PartSum
from agentgauge.history.totals import Selection, Slot, Tally, TokenPrices, tallies
from agentgauge.model.parts import PartId
from agentgauge.model.path_spellings import Spellings, clean, is_of_windows

NOT_PROFILED: PartId = ("other", "log not profiled")
IMPORTED: PartId = ("other", "on another machine")
SEARCH_FEES: PartId = ("web", "search fees")


class SessionShare(Struct, gc=False):
    cost: float = 0
    sent: int = 0
    entered: int = 0
    count: int = 0


@dataclass(slots=True)
class PartCost:
    sent: int = 0
    output: int = 0
    cost: float = 0
    # The part entered a window with this many tokens in all, in this many calls or prompts.
    entered: int = 0
    count: int = 0
    # Some of its requests have a price, and some have none.
    is_priced: bool = False
    is_unpriced: bool = False
    # Each session that carried the part has its share here. A subagent is a session of its own.
    sessions: dict[str, SessionShare] = field(default_factory=dict)

    def add(self, other: "PartCost") -> None:
        self.sent += other.sent
        self.output += other.output
        self.cost += other.cost
        self.entered += other.entered
        self.count += other.count
        self.is_priced |= other.is_priced
        self.is_unpriced |= other.is_unpriced


@dataclass
class Costs:
    """Holds a selection of requests, divided by part and by session."""

    total: Tally = field(default_factory=Tally)
    sessions: dict[str, Tally] = field(default_factory=dict)
    parts: dict[PartId, PartCost] = field(default_factory=dict)
    # This counts, by kind, what the history is known to leave out.
    omitted: Counter[str] = field(default_factory=Counter)
    slots: list[tuple[Slot, Tally]] = field(default_factory=list)
    # Cache misses cost this much in each session, day and model that has been profiled.
    miss_costs: dict[tuple[str, int, str], float] = field(default_factory=dict)
    spellings: Spellings = field(default_factory=Spellings)


class PricedDay(NamedTuple):
    """Holds one session's requests to one model on one day, as parts that add up to them."""

    session: str
    day: int
    model: str
    billed: Tally
    parts: list[PartSum]
    costs: list[float]
    is_profiled: bool


def costs_of(
    database: sqlite3.Connection, settings: Settings, wanted: Selection, look_up: bool = True
) -> Costs:
    costs = Costs()
    costs.slots = list(tallies(database, settings, wanted, look_up, costs.omitted))
    for day in priced_days(database, costs.slots):
        costs.sessions.setdefault(day.session, Tally()).add(day.billed)
        miss_cost = _add(costs, day.session, day.billed, day.parts, day.costs)
        if day.is_profiled:
            costs.miss_costs[day.session, day.day, day.model] = miss_cost
    for own in costs.sessions.values():
        costs.total.add(own)
    return costs


def priced_days(
    database: sqlite3.Connection, found: Iterable[tuple[Slot, Tally]]
) -> Iterator[PricedDay]:
    groups: dict[str, dict[tuple[int, str], list[Tally]]] = {}
    imported: set[tuple[str, int, str]] = set()
    for slot, tally in found:
        day_and_model = int(slot.at // DAY_SECONDS), slot.model
        groups.setdefault(slot.session, {}).setdefault(day_and_model, []).append(tally)
        if slot.machine:
            imported.add((slot.session, *day_and_model))
    for session, days in groups.items():
        stored: dict[tuple[int, str], list[PartSum]] = {}
        for sums in queries.day_sums(database, session):
            stored.setdefault((sums.day, sums.model), []).extend(sums.parts)
        for key, slots in days.items():
            billed = Tally()
            for tally in slots:
                billed.add(tally)
            parts = stored.get(key, [])
            unexplained = IMPORTED if (session, *key) in imported else NOT_PROFILED
            costs = _fit_and_price(parts, billed, slots, unexplained)
            yield PricedDay(session, *key, billed, parts, costs, key in stored)


def _spelled_alike(costs: Costs, part: PartSum) -> PartId:
    """Counts a file once, however each agent and each earlier release spelled its Windows path."""
    if part.kind == "read" and is_of_windows(part.name):
        return part.kind, costs.spellings.of(part.name)
    return part.kind, clean(part.name)


def _add(
    costs: Costs, session: str, billed: Tally, parts: list[PartSum], prices: list[float]
) -> float:
    """Adds the parts of one session, day and model. Returns the cost of their cache misses."""
    is_priced, is_unpriced, miss_cost = (
        billed.requests > billed.unpriced,
        bool(billed.unpriced),
        0.0,
    )
    for part, cost in zip(parts, prices, strict=True):
        if (total := costs.parts.get((part.kind, part.name))) is None:
            total = costs.parts.setdefault(_spelled_alike(costs, part), PartCost())
        total.sent += part.sent
        total.output += part.output
        total.cost += cost
        total.entered += part.entered
        total.count += part.count
        if is_priced or cost > 0:
            total.is_priced = True
        if is_unpriced:
            total.is_unpriced = True
        if part.kind == "cache-miss":
            miss_cost += cost
        if (share := total.sessions.get(session)) is None:
            total.sessions[session] = SessionShare(cost, part.sent, part.entered, part.count)
        else:
            share.cost += cost
            share.sent += part.sent
            share.entered += part.entered
            share.count += part.count
    return miss_cost


def _fit_and_price(
    parts: list[PartSum], billed: Tally, slots: list[Tally], unexplained: PartId
) -> list[float]:
    """Changes the parts so that they add up to what was billed, and returns the cost of each."""
    sent, output = sum([part.sent for part in parts]), sum([part.output for part in parts])
    if sent > billed.sent or output > billed.output:
        _scale_down(parts, min(sent, billed.sent), min(output, billed.output))
    uncached, written, read, produced = _average_prices(slots)
    token_cost = (
        billed.input * uncached
        + billed.cache_write * written
        + billed.cache_read * read
        + billed.output * produced
    )
    costs = [
        part.sent * read
        + part.uncached * (uncached - read)
        + part.written * (written - read)
        + part.output * produced
        for part in parts
    ]
    explained = sum(costs)
    is_incomplete = sent < billed.sent or output < billed.output
    rest = max(0, token_cost - explained) if is_incomplete else 0
    factor = (token_cost - rest) / explained if explained else 0
    costs = [cost * factor for cost in costs]
    if is_incomplete:
        tokens = max(0, billed.sent - sent), max(0, billed.output - output)
        parts.append(PartSum(*unexplained, sent=tokens[0], output=tokens[1]))
        costs.append(rest)
    if (fees := billed.cost - token_cost) > 1e-9:
        parts.append(PartSum(*SEARCH_FEES))
        costs.append(fees)
    return costs


def _scale_down(parts: list[PartSum], sent: int, output: int) -> None:
    """Takes a share of a day's parts, for a period that begins or ends during that day."""
    share = sent / (sum(part.sent for part in parts) or 1)
    sents = apportion(sent, [part.sent for part in parts])
    outputs = apportion(output, [part.output for part in parts])
    for part, own_sent, own_output in zip(parts, sents, outputs, strict=True):
        part.sent, part.output = own_sent, own_output
        part.uncached *= share
        part.written *= share


def _average_prices(slots: list[Tally]) -> TokenPrices:
    """Prices can differ within a day, with the size of a request or its service tier."""
    priced = [(tally, tally.prices) for tally in slots if tally.prices]
    if len({prices for _, prices in priced}) <= 1 and not any(tally.unpriced for tally in slots):
        return priced[0][1] if priced else TokenPrices(0, 0, 0, 0)
    averages = []
    for name in TokenPrices._fields:
        tokens = sum(getattr(tally, name) for tally in slots)
        cost = sum(getattr(tally, name) * getattr(prices, name) for tally, prices in priced)
        averages.append(cost / tokens if tokens else getattr(priced[0][1], name) if priced else 0)
    return TokenPrices(*averages)
