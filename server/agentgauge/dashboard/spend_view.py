"""Computes the figures of the History view."""

import sqlite3
from collections import Counter
from datetime import date, datetime, tzinfo
from typing import Literal, NamedTuple

from agentgauge.agents.registry import label_of
from agentgauge.config.settings import Settings
from agentgauge.dashboard import charts
from agentgauge.history.omissions import Omission, omissions
from agentgauge.history.totals import Selection, Slot, Tally, grouped, tallies
from agentgauge.history.usage import UNKNOWN, By, SessionNames, by_machine, key_for
from agentgauge.model.money import shown_currency
from agentgauge.model.session import Spend
from agentgauge.model.session_id import SessionId, short_ids
from agentgauge.model.text import short_count

Stack = Literal["agent", "model"]
_MOST_RANKED = 6


class Ranked(NamedTuple):
    spend: Spend
    # This is its size as a share of the first entry in its list.
    share: float


class ModelRow(NamedTuple):
    agent: str
    model: str
    spend: Spend


class SpendView(NamedTuple):
    total: Spend
    cache_hit_rate: float | None
    # If no request has a price, the chart and the rankings use tokens instead of cost.
    priced: bool
    chart: charts.Bars
    models: list[ModelRow]
    projects: list[Ranked]
    sessions: list[Ranked]
    omissions: tuple[Omission, ...]
    short_ids: dict[str, str]
    # This is empty unless some of the requests were imported.
    machines: list[Ranked]


def spend_view(
    database: sqlite3.Connection,
    settings: Settings,
    selection: Selection,
    stack: Stack,
    zone: tzinfo | None = None,
) -> SpendView | None:
    """Returns the figures for the selected requests, or None if there are none."""
    omitted = Counter[str]()
    slots = list(tallies(database, settings, selection, look_up=False, omitted=omitted))
    if not slots:
        return None
    session_names, total = SessionNames(database), Tally()
    for _, tally in slots:
        total.add(tally)
    priced, currency = total.cost > 0, shown_currency()

    def weight(tally: Tally) -> float:
        # The chart gets converted costs, so that its axis has round numbers in any currency.
        return tally.cost * currency.rate if priced else tally.sent + tally.output

    def ranked(by: By) -> list[Ranked]:
        is_machine = by == "machine"
        key_of = by_machine(database, settings) if is_machine else key_for(by, session_names, zone)
        groups = grouped(slots, key_of)
        keys = sorted(groups, key=lambda key: -weight(groups[key]))
        keys = keys if is_machine else keys[:_MOST_RANKED]
        most = weight(groups[keys[0]]) or 1
        return [
            Ranked(groups[k].spend(k, session_names.title(k)), weight(groups[k]) / most)
            for k in keys
        ]

    def day(at: float) -> date:
        return datetime.fromtimestamp(at, zone).date()

    name_of = key_for(stack, session_names, zone)
    values: dict[tuple[date, str], float] = {}
    for slot, tally in slots:
        place = (day(slot.at), label_of(name_of(slot)) if stack == "agent" else name_of(slot))
        values[place] = values.get(place, 0) + weight(tally)
    days = [when for when, _ in values]
    days += (
        [day(selection.since), day(min(selection.until - 1, datetime.now(zone).timestamp()))]
        if selection.since
        else []
    )
    format_value = currency.written_briefly if priced else _tokens
    chart = charts.bars(values, min(days), max(days), format_value)
    hit_rate = total.cache_read / total.sent if total.sent else None
    models = _by_agent_and_model(slots)
    ranks = ranked("project"), ranked("session")
    short = short_ids({session_names.root(slot.session) for slot, _ in slots})
    machines = ranked("machine") if any(slot.machine for slot, _ in slots) else []
    return SpendView(
        total.spend(), hit_rate, priced, chart, models, *ranks, omissions(omitted), short, machines
    )


def _by_agent_and_model(slots: list[tuple[Slot, Tally]]) -> list[ModelRow]:
    totals: dict[tuple[str, str], Tally] = {}
    for slot, tally in slots:
        key = label_of(SessionId.parse(slot.session).agent), slot.model or UNKNOWN
        totals.setdefault(key, Tally()).add(tally)
    dearest = sorted(totals, key=lambda key: (-totals[key].cost, -totals[key].sent, key))
    return [ModelRow(*key, totals[key].spend()) for key in dearest]


def _tokens(value: float) -> str:
    return short_count(int(value))
