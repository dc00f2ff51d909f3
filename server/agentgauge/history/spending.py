"""Puts spend into live sessions from what the index already holds. It never reads a log."""

import logging
import os
import sqlite3
import time
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from agentgauge.agents.base import Stamp
from agentgauge.config.settings import Settings
from agentgauge.history import database
from agentgauge.history.prices import price_list
from agentgauge.history.totals import Selection, Tally, tallies
from agentgauge.live import wording
from agentgauge.model.errors import UserError
from agentgauge.model.session import Session, Spend

_FAMILY = """
    WITH RECURSIVE family (id) AS (
        SELECT ? UNION SELECT sessions.id FROM sessions JOIN family ON parent = family.id
    ) SELECT id FROM family
"""
_LONGEST_SHORT_CACHE = 30 * 60

Stamps = Callable[[str], Stamp | None]
logger = logging.getLogger(__name__)


class Spending:
    """A figure stays until the next one, so that it does not blink while the index catches up."""

    def __init__(self) -> None:
        self._spend: dict[str, Spend] = {}
        # Dollars for each token of a context that is written to the cache again.
        self._rewarming: dict[str, float] = {}

    def load(
        self, sessions: Sequence[Session], settings: Settings, stamps: Stamps | None = None
    ) -> None:
        """Given the logs' stamps, one that has grown since it was indexed gives no spend."""
        self._spend, self._rewarming = {}, {}
        if not sessions or not database.file().exists():
            return
        try:
            with database.opened(create=False) as history:
                for session in sessions:
                    if _is_indexed(history, session, stamps):
                        self._load(history, session, settings)
        except UserError as error:
            logger.info("No spend to show: %s", error)

    def added_to(self, sessions: Sequence[Session]) -> list[Session]:
        return [self._with_spend(s) if s.id in self._spend else s for s in sessions]

    def _with_spend(self, session: Session) -> Session:
        spend, rate = self._spend[session.id], self._rewarming.get(session.id)
        cached = session.context.tokens if session.cache_expires_at else None
        return replace(
            session,
            spend=spend,
            rewarm_cost_usd=round(cached * rate, 6) if cached and rate is not None else None,
            text=wording.with_spend(session.text, spend),
        )

    def _load(self, history: sqlite3.Connection, session: Session, settings: Settings) -> None:
        family = [member for (member,) in history.execute(_FAMILY, [session.id])]
        total = Tally()
        for _, tally in tallies(history, settings, Selection(sessions=family), look_up=False):
            total.add(tally)
        self._spend[session.id] = total.spend(session.id)
        model = session.model or ""
        prices = price_list(history, settings, look_up=False)
        if rate := prices.rate(model, time.time(), session.context.tokens or 0):
            long = (session.cache_seconds or 0) > _LONGEST_SHORT_CACHE
            self._rewarming[session.id] = (
                rate.cache_write_long if long else rate.cache_write
            ) / 1e6


def _is_indexed(history: sqlite3.Connection, session: Session, stamps: Stamps | None) -> bool:
    query = "SELECT stamp FROM sources WHERE session = ? AND path = ?"
    row = history.execute(query, (session.id, os.fsencode(session.log_path or ""))).fetchone()
    return bool(row) and (stamps is None or row[0] == str(stamps(session.id)))
