"""Adds the history up under the labels of the metrics. It runs as a child process of the server."""

import sqlite3
import time
from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from agentgauge.config import settings
from agentgauge.history import database, index, lock, machines
from agentgauge.history.budgets.periods import span_of
from agentgauge.history.budgets.standing import read_standing
from agentgauge.history.parts.backlog import update_if_quick
from agentgauge.history.parts.due import due_logs
from agentgauge.history.prices import price_list
from agentgauge.history.totals import Selection, Slot, Tally, tallies
from agentgauge.metrics import labels
from agentgauge.metrics.figures import Figures, ModelSpend, PartSpend, PeriodSpend, history_stamp
from agentgauge.model.session_id import SessionId
from agentgauge.profile.costs import PartCost, priced_days
from agentgauge.system import child_process

_Slots = Sequence[tuple[Slot, Tally]]
# This holds the labels of an agent and a model.
_Pair = tuple[str, str]


def read_spend(
    history: sqlite3.Connection, config: settings.Settings, now: float
) -> list[PeriodSpend]:
    # An imported request is left to its own machine's server, so that a sum counts it once.
    found = tallies(history, config, Selection(), look_up=False)
    # A history that was restored from a backup has imported some of its own.
    own = "", machines.stored_id(history)
    slots = [(slot, tally) for slot, tally in found if slot.machine in own]
    labeller = _Labeller(slots)
    whole = _by_pair(slots, labeller)
    periods = [_period("history", None, history, slots, whole, labeller)]
    for name, span in (("month", span_of("month", now)), ("today", span_of("day", now))):
        inside = [(slot, tally) for slot, tally in slots if span.start <= slot.at < span.end]
        periods.append(_period(name, span.end, history, inside, whole, labeller))
    return periods


class _Labeller:
    def __init__(self, slots: _Slots) -> None:
        last_use = {slot.model: slot.at for slot, _ in slots}
        priced = {slot.model for slot, tally in slots if tally.prices}
        # The models that are in use now matter most.
        self._models = labels.of_models(sorted(last_use, key=lambda n: -last_use[n]), priced)
        agents = {one: SessionId.parse(one).agent for one in {slot.session for slot, _ in slots}}
        agent_labels = labels.of_agents(set(agents.values()))
        self._agents = {session: agent_labels[agent] for session, agent in agents.items()}

    def pair(self, session: str, model: str) -> _Pair:
        return self._agents[session], self._models[model]


def _by_pair(slots: _Slots, labeller: _Labeller) -> dict[_Pair, Tally]:
    totals: dict[_Pair, Tally] = defaultdict(Tally)
    for slot, tally in slots:
        totals[labeller.pair(slot.session, slot.model)].add(tally)
    return totals


def _period(
    name: str,
    ends_at: float | None,
    history: sqlite3.Connection,
    slots: _Slots,
    whole: dict[_Pair, Tally],
    labeller: _Labeller,
) -> PeriodSpend:
    """Lists every model of the history, so that a new period starts its series at 0."""
    totals, total, models = _by_pair(slots, labeller), Tally(), []
    for pair in sorted(whole):
        spend = totals.get(pair, Tally()).spend()
        is_unused = not spend.requests and whole[pair].spend().cost_usd is not None
        cost = (spend.cost_usd or 0) if is_unused else spend.cost_usd
        models.append(ModelSpend(*pair, spend, cost))
    for tally in totals.values():
        total.add(tally)
    cost = total.spend().cost_usd if total.requests or total.cost else 0
    return PeriodSpend(name, ends_at, cost, models, _parts(history, slots, labeller))


def _parts(history: sqlite3.Connection, slots: _Slots, labeller: _Labeller) -> list[PartSpend]:
    totals: dict[tuple[str, str, str], PartCost] = defaultdict(PartCost)
    for day in priced_days(history, slots):
        agent, model = labeller.pair(day.session, day.model)
        is_priced = day.billed.requests > day.billed.unpriced
        for part, cost in zip(day.parts, day.costs, strict=True):
            total = totals[agent, model, part.kind]
            total.sent += part.sent
            total.output += part.output
            total.cost += cost
            total.is_priced |= is_priced or cost > 0
    return [
        PartSpend(*key, one.sent, one.output, round(one.cost, 6) if one.is_priced else None)
        for key, one in sorted(totals.items())
    ]


def _exchange(history: sqlite3.Connection, config: settings.Settings) -> list[str]:
    """Exports as rarely as an editor window does, or each scrape would make a file to sync."""
    if not config.history.folder:
        return []
    with lock.held(lambda: None):
        warnings = machines.exchange(history, config, in_background=True)
        # Budgets use only the prices that are stored, and an import can bring new models.
        price_list(history, config)
    return warnings


def gather() -> Figures:
    config = settings.load()[0]
    with database.opened() as history:
        # This waits for any other indexer and finishes its work, so no total is partial.
        # The exchange of exports is kept apart, since its warnings are not about logs.
        unreadable = index.update(history, replace(config, history=settings.History()))
        warnings = unreadable + _exchange(history, config)
        update_if_quick(history, config, {log.session for log in due_logs(history, None)})
    # The stamp follows our own writes, which would otherwise look like news to the next scrape.
    stamp, now = history_stamp(), time.time()
    with database.opened() as history:
        return Figures(
            history_stamp=stamp,
            periods=read_spend(history, config, now),
            budgets=read_standing(history, config, now).budgets if config.budgets else (),
            unprofiled_logs=sum(1 for _ in due_logs(history, None)),
            unreadable_logs=len(unreadable),
            warnings=warnings,
        )


if __name__ == "__main__":
    child_process.serve(gather)
