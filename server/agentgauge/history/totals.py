"""Adds requests up and prices them. Nothing priced is stored, so new prices reprice the past."""

import json
import math
import sqlite3
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from agentgauge.config.settings import Settings
from agentgauge.history.prices import price_list
from agentgauge.model.session import Spend

# Every time zone's offset is a multiple of this, so no slot lies across a midnight.
_SLOT = 900


class Slot(NamedTuple):
    """What some requests have in common."""

    at: float
    session: str
    model: str


@dataclass(slots=True)
class Tally:
    requests: int = 0
    input: int = 0
    cache_write: int = 0
    cache_read: int = 0
    output: int = 0
    reasoning: int = 0
    cost: float = 0
    unpriced: int = 0

    @property
    def sent(self) -> int:
        return self.input + self.cache_write + self.cache_read

    def add(self, other: "Tally") -> None:
        self.requests += other.requests
        self.input += other.input
        self.cache_write += other.cache_write
        self.cache_read += other.cache_read
        self.output += other.output
        self.reasoning += other.reasoning
        self.cost += other.cost
        self.unpriced += other.unpriced

    def spend(self, key: str | None = None, title: str | None = None) -> Spend:
        return Spend(
            key=key,
            title=title,
            requests=self.requests,
            input_tokens=self.input,
            cache_write_tokens=self.cache_write,
            cache_read_tokens=self.cache_read,
            output_tokens=self.output,
            reasoning_tokens=self.reasoning,
            cost_usd=round(self.cost, 6) if self.requests > self.unpriced else None,
            unpriced_requests=self.unpriced,
        )


class Selection(NamedTuple):
    since: float = 0
    until: float = math.inf
    agent: str | None = None
    sessions: Collection[str] | None = None


def tallies(
    database: sqlite3.Connection, settings: Settings, wanted: Selection, look_up: bool = True
) -> Iterator[tuple[Slot, Tally]]:
    where, values = "at >= ? AND at < ?", list[object](wanted[:2])
    if wanted.agent is not None:
        where += " AND substr(session, 1, ?) = ?"
        values += [len(wanted.agent) + 1, f"{wanted.agent}:"]
    if wanted.sessions is not None:
        where += " AND session IN (SELECT value FROM json_each(?))"
        values.append(json.dumps(list(wanted.sessions)))
    # Each request is priced in the tier of its own prompt, so the tiers must be known first.
    prices = price_list(database, settings, look_up)
    prompt = "input + cache_read + cache_write"
    tier = " + ".join(f"({prompt} > {above:d})" for above in prices.thresholds) or "NULL"
    rows = database.execute(
        f"SELECT CAST(at / {_SLOT} AS INTEGER) * {_SLOT}, session, model, max({prompt}), count(*),"
        " sum(input), sum(cache_write), sum(cache_read), sum(output), sum(reasoning),"
        f" sum(cache_write_long) FROM requests WHERE {where} GROUP BY 1, {tier}, 3, 2",
        values,
    )
    for at, session, model, size, *counts, long in rows:
        tally = Tally(*counts)
        if rate := prices.rate(model, at, size):
            tally.cost = (
                tally.input * rate.input
                + tally.cache_read * rate.cache_read
                + (tally.cache_write - long) * rate.cache_write
                + long * rate.cache_write_long
                + tally.output * rate.output
            ) / 1e6
        else:
            tally.unpriced = tally.requests
        yield Slot(at, session, model), tally


def grouped(slots: Iterable[tuple[Slot, Tally]], key_of: Callable[[Slot], str]) -> dict[str, Tally]:
    groups: dict[str, Tally] = {}
    for slot, tally in slots:
        groups.setdefault(key_of(slot), Tally()).add(tally)
    return groups
