"""The child process that indexes for a long-running front end."""

from agentgauge.config import settings
from agentgauge.history import child, database, index
from agentgauge.history.prices import price_list


def catch_up() -> None:
    chosen = settings.load()[0]
    with database.opened() as history:
        index.update(history, chosen)
        # So that the parent never has to load the price library.
        price_list(history, chosen)


if __name__ == "__main__":
    child.serve(catch_up)
