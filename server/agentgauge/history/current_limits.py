"""Gives a command the accounts' limits, from the logs and the history, without indexing."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from agentgauge.agents.base import Agent
from agentgauge.history import database, limit_readings
from agentgauge.limits.reader import LimitReader, listed_logs
from agentgauge.limits.report import account_limits
from agentgauge.limits.samples import Account
from agentgauge.model.errors import UserError
from agentgauge.model.session import AccountLimit
from agentgauge.system.sqlite import transaction


def current_limits(
    agents: Sequence[Agent], now: float, warn: Callable[[str], object]
) -> tuple[AccountLimit, ...]:
    """The history adds what the logs' ends lack, such as the readings of a deleted log."""
    reader = LimitReader()
    reader.read_recent(agents, listed_logs(agents), now)
    recent = reader.samples.recent(now)
    accounts = {Account.at(agent.name, agent.root) for agent in agents}
    if recent or database.file().exists():
        try:
            with database.opened() as history:
                for key, sample in limit_readings.latest(history, now):
                    if (key.agent, key.folder) in accounts:
                        reader.samples.add(key, sample)
            # An import can hold the history for long, and the next index stores these readings too.
            with (
                suppress(UserError),
                database.opened(create=False) as history,
                transaction(history),
            ):
                limit_readings.add(history, ((key, one) for key in recent for one in recent[key]))
        except UserError as error:
            warn(str(error))
    return account_limits(reader.samples, now)
