"""Writes the figures in Prometheus's text format. docs/metrics.md describes each metric.

Spend is published as gauges. A new price or a correction can lower it, and Prometheus would take a
counter that falls for one that has restarted, and count its whole value as new spend.
"""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, get_args

from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from agentgauge import __version__
from agentgauge.agents.registry import KINDS
from agentgauge.metrics import labels
from agentgauge.metrics.figures import PeriodSpend
from agentgauge.metrics.spend_cache import Reading
from agentgauge.model.events import State
from agentgauge.model.session import AccountLimit, Budget, Session
from agentgauge.model.times import from_iso

_PERIODS = {"history": "in the whole history", "month": "this month", "today": "today"}

# A row holds the values of the labels, and then the figure.
_Row = tuple[Sequence[str], float | None]


class Scrape(NamedTuple):
    now: float
    sessions: Sequence[Session]
    waited: dict[str, float]
    limits: Sequence[AccountLimit]
    spend: Reading


class _ScrapeCollector(Collector):
    def __init__(self, scrape: Scrape) -> None:
        self._scrape = scrape

    def collect(self) -> Iterator[Metric]:
        scrape = self._scrape
        yield _gauge("build_info", "The release of agentgauge.", ["version"], [([__version__], 1)])
        yield from _sessions(scrape)
        yield from _limits(scrape.limits, scrape.now)
        yield from _spend(scrape.spend, scrape.now)


def text_of(scrape: Scrape) -> bytes:
    return generate_latest(_ScrapeCollector(scrape))


def _gauge(name: str, text: str, label_names: Sequence[str], rows: Iterable[_Row]) -> Metric:
    """Leaves out a figure that is unknown."""
    family = GaugeMetricFamily(f"agentgauge_{name}", text, labels=label_names)
    for values, figure in rows:
        if figure is not None:
            family.add_metric(values, figure)
    return family


def _sessions(scrape: Scrape) -> Iterator[Metric]:
    roots = [session for session in scrape.sessions if session.parent is None]
    names = {*(kind.name for kind in KINDS), *(one.agent for one in roots), *scrape.waited}
    label_of = labels.of_agents(names)
    agents = sorted(set(label_of.values()))
    counts = Counter((label_of[one.agent], one.state) for one in roots)
    yield _gauge(
        "sessions",
        "Sessions that are running or recent, without subagents.",
        ["agent", "state"],
        [([agent, state], counts[agent, state]) for agent in agents for state in get_args(State)],
    )
    waits: dict[str, list[float]] = {}
    for session in roots:
        if session.state == "waiting":
            known = waits.setdefault(label_of[session.agent], [])
            if since := from_iso(session.state_since):
                known.append(max(0, scrape.now - since))
    yield _gauge(
        "longest_wait_seconds",
        "How long the session that has waited longest for its user has done so.",
        ["agent"],
        [([agent], max(waits.get(agent, [0]), default=None)) for agent in agents],
    )
    waited = CounterMetricFamily(
        "agentgauge_waiting_seconds",
        "Time that sessions have waited for their user while this server was scraped.",
        labels=["agent"],
    )
    for agent in agents:
        own = (seconds for name, seconds in scrape.waited.items() if label_of[name] == agent)
        waited.add_metric([agent], sum(own))
    yield waited


def _limits(limits: Sequence[AccountLimit], now: float) -> Iterator[Metric]:
    # Of the limits that share their labels, the fullest comes last and stays.
    fullest = {
        (limit.agent, *labels.of_limit(limit)): limit
        for limit in sorted(limits, key=lambda one: one.used_percent)
        if not _has_passed(from_iso(limit.resets_at), now)
    }.items()
    names = ["agent", "account", "limit", "window"]
    used = [(key, one.used_percent / 100) for key, one in fullest]
    yield _gauge("limit_used_ratio", "The share of a rate limit that is used.", names, used)
    for name, text, field in (
        ("seen", "When the agent last reported the limit.", "seen_at"),
        ("reset", "When the limit's window resets.", "resets_at"),
        ("exhaustion", "When the limit will run out at its present pace.", "exhausts_at"),
    ):
        times = [(key, from_iso(getattr(one, field))) for key, one in fullest]
        yield _gauge(f"limit_{name}_timestamp_seconds", text, names, times)


def _spend(reading: Reading, now: float) -> Iterator[Metric]:
    text = "1 if spend has all that was logged before this scrape, and 0 if it is older or absent."
    yield _gauge("spend_current", text, [], [([], reading.is_current)])
    if (figures := reading.figures) is None:
        return
    text = "Spend has all that was logged before this time."
    yield _gauge("spend_timestamp_seconds", text, [], [([], reading.complete_at)])
    text = "Logs whose spend is not yet divided into parts."
    yield _gauge("unprofiled_logs", text, [], [([], figures.unprofiled_logs)])
    text = "Logs that cannot be read, whose new spend is left out."
    yield _gauge("unreadable_logs", text, [], [([], figures.unreadable_logs)])
    # Figures from before midnight must not pass for the new day's.
    for period in figures.periods:
        if not _has_passed(period.ends_at, now):
            yield from _period(period)
    yield from _budgets(
        [one for one in figures.budgets if not _has_passed(from_iso(one.resets_at), now)]
    )


def _period(period: PeriodSpend) -> Iterator[Metric]:
    def gauge(name: str, text: str, more: list[str], rows: Iterable[_Row]) -> Metric:
        text = text.format(_PERIODS[period.name])
        return _gauge(f"{period.name}_{name}", text, ["agent", "model", *more], rows)

    models = [((one.agent, one.model), one) for one in period.models]
    parts = [((one.agent, one.model, one.kind), one) for one in period.parts]
    requests = [(key, one.spend.requests) for key, one in models]
    yield gauge("requests", "Requests {}.", [], requests)
    unpriced = [(key, one.spend.unpriced_requests) for key, one in models]
    yield gauge("unpriced_requests", "Requests {} that the cost leaves out.", [], unpriced)
    tokens = [
        ((*key, name), getattr(one.spend, f"{name}_tokens"))
        for key, one in models
        for name in ("input", "cache_write", "cache_read", "output")
    ]
    yield gauge("tokens", "Tokens {}.", ["type"], tokens)
    costs = [(key, one.cost) for key, one in models]
    yield gauge("cost_usd", "Cost {}, in US dollars.", [], costs)
    part_tokens = [
        ((*key, name), getattr(one, name)) for key, one in parts for name in ("sent", "output")
    ]
    yield gauge("part_tokens", "Tokens {}, by kind of part.", ["kind", "direction"], part_tokens)
    part_costs = [(key, one.cost) for key, one in parts]
    yield gauge("part_cost_usd", "Cost {}, in US dollars, by kind of part.", ["kind"], part_costs)
    # This series never goes away, so its last value can stand for a machine that is off.
    text = f"All models' cost {_PERIODS[period.name]}, in US dollars. NaN if none has a price."
    cost = math.nan if period.cost is None else period.cost
    yield _gauge(f"{period.name}_machine_cost_usd", text, [], [([], cost)])
    if period.ends_at:
        text = "When the period ends, in the machine's time zone."
        yield _gauge(f"{period.name}_end_timestamp_seconds", text, [], [([], period.ends_at)])


def _budgets(budgets: Sequence[Budget]) -> Iterator[Metric]:
    limits = [([one.period], one.limit_usd) for one in budgets]
    yield _gauge("budget_limit_usd", "The budget, in US dollars.", ["period"], limits)
    spent = [([one.period], one.spent_usd) for one in budgets]
    yield _gauge("budget_spent_usd", "What is spent of it, in US dollars.", ["period"], spent)


def _has_passed(moment: float | None, now: float) -> bool:
    return moment is not None and moment <= now
