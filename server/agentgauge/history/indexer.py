"""Indexes in a child process, for a long-running front end that holds the index lock meanwhile."""

import sys

import msgspec

from agentgauge.agents import registry
from agentgauge.config import settings
from agentgauge.history import database, index, lock, machines, slots, sources
from agentgauge.history.parts.backlog import update_if_quick
from agentgauge.history.prices import price_list
from agentgauge.model.errors import UserError
from agentgauge.system import child_process


def catch_up() -> None:
    config = settings.load()[0]
    try:
        request = msgspec.json.decode(sys.stdin.buffer.read(), type=sources.IndexRequest)
    except ValueError:
        # The parent process is from another release. It shows this error to the user once.
        raise UserError(child_process.UPDATED) from None
    with database.opened() as history, lock.heartbeat():
        if sources.last_full_pass(history, registry.agents(config)) < request.full_pass_since:
            index.index_all(history, config)
        index.index_sessions(history, config, request.sessions)
        machines.exchange(history, config, in_background=True)
        # This looks up new models' prices, so that the parent never has to load the library.
        prices = price_list(history, config)
        if config.budgets:
            # The parent adds up a whole month after each run, which stored sums make quick.
            slots.store(history, prices.thresholds)
        update_if_quick(history, config, [session for session, _ in request.sessions])


if __name__ == "__main__":
    child_process.serve(catch_up)
