"""Adds requests up and prices them. No cost is stored, so new prices also apply to the past."""

import math
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cache, lru_cache
from typing import NamedTuple

from msgspec import Struct

from agentgauge.config.settings import Settings
from agentgauge.history import slots
from agentgauge.history.prices import PriceList, price_list
from agentgauge.history.rates import Rate
from agentgauge.model.secrets import masked
from agentgauge.model.session import Spend

# Anthropic charges this much more for the tokens of a request that must stay in the United States.
_US_ONLY_FACTOR = 1.1
# An earlier release stored the names of models without masking them.
_masked_name = cache(masked)


class Slot(Struct, frozen=True):
    """Identifies the requests of one session to one model in one quarter of an hour."""

    at: float
    session: str
    model: str
    # This is the id of the machine that they were imported from, if they were.
    machine: str = ""


class TokenPrices(NamedTuple):
    """Holds the dollars that one token of each class costs."""

    input: float
    cache_write: float
    cache_read: float
    output: float


class Tally(Struct):
    requests: int = 0
    input: int = 0
    cache_write: int = 0
    cache_read: int = 0
    output: int = 0
    reasoning: int = 0
    cost: float = 0
    unpriced: int = 0
    # A tally of one slot has the prices that were applied to it. Sums of tallies have none.
    prices: TokenPrices | None = None
    credits: float = 0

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
        self.credits += other.credits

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
            cost_usd=round(self.cost, 6) if self.requests > self.unpriced or self.cost else None,
            unpriced_requests=self.unpriced,
            credits=round(self.credits, 6) or None,
        )


class Selection(NamedTuple):
    since: float = 0
    until: float = math.inf
    agent: str | None = None
    sessions: Collection[str] | None = None


def tallies(
    database: sqlite3.Connection,
    settings: Settings,
    wanted: Selection,
    look_up: bool = True,
    omitted: Counter[str] | None = None,
    last_change: Callable[[str, float], float] | None = None,
) -> Iterator[tuple[Slot, Tally]]:
    """Yields the priced totals of the selected requests, slot by slot.

    It also counts in `omitted`, by kind, what the totals are known to leave out. Without `look_up`,
    only the prices that are already stored are used. `last_change` takes a session and a time, and
    gives an earlier time at which a slot is to be split.
    """
    omitted = Counter() if omitted is None else omitted
    prices = price_list(database, settings, look_up)
    start = slots.START
    if last_change:
        database.create_function("last_change", 2, last_change)
        start = f"max({start}, last_change(session, at))"
    for row in slots.sums(database, wanted, prices.thresholds, start):
        at, _, model, session, tier, us_only, size = row[:7]
        billed, long, searches, unfinished, machine = row[13:]
        slot = Slot(at, session, _masked_name(model), machine)
        tally = Tally(*row[7:13])
        tally.credits = billed
        if unfinished:
            omitted["output"] += unfinished
        rate = prices.rate(model, at, size, tier)
        if tier and not rate and (rate := prices.rate(model, at, size)):
            omitted["tier"] += tally.requests
        if rate:
            long_share = long / tally.cache_write if long else 0
            tally.prices = each = token_prices(rate, us_only, long_share)
            tally.cost = (
                tally.input * each.input
                + tally.cache_write * each.cache_write
                + tally.cache_read * each.cache_read
                + tally.output * each.output
            )
        else:
            tally.unpriced = tally.requests
        if searches:
            tally.cost += _search_fees(prices, slot, searches, omitted)
        yield slot, tally
    where, values = slots.condition(wanted)
    rows = database.execute(
        " UNION ALL ".join(
            f"SELECT {start}, session, model, kind, {machine}, sum(count), sum(searches)"
            f" FROM {table} WHERE {where} AND NOT overruled GROUP BY 1, 2, 3, 4, 5"
            for table, machine in (("unlogged", "''"), ("imported_unlogged", "machine"))
        ),
        values,
    )
    for at, session, model, kind, machine, count, searches in rows:
        slot = Slot(at, session, model, machine)
        omitted[kind] += count
        if searches and (fees := _search_fees(prices, slot, searches, omitted)):
            yield slot, Tally(cost=fees)


@lru_cache(256)
def token_prices(rate: Rate, us_only: bool, long_share: float) -> TokenPrices:
    """`long_share` is the share of the cache writes that are kept for an hour."""
    factor = (_US_ONLY_FACTOR if us_only else 1) / 1e6
    write = rate.cache_write + (rate.cache_write_long - rate.cache_write) * long_share
    return TokenPrices(
        rate.input * factor, write * factor, rate.cache_read * factor, rate.output * factor
    )


def _search_fees(prices: PriceList, slot: Slot, searches: int, omitted: Counter[str]) -> float:
    rate = prices.rate(slot.model, slot.at, 0)
    if rate is None or rate.search is None:
        omitted["searchFee"] += searches
        return 0
    return searches * rate.search


def grouped(found: Iterable[tuple[Slot, Tally]], key_of: Callable[[Slot], str]) -> dict[str, Tally]:
    groups: dict[str, Tally] = defaultdict(Tally)
    for slot, tally in found:
        groups[key_of(slot)].add(tally)
    return dict(groups)
