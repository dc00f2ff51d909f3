"""Indexes the scratch home and reports on it, in this process."""

from datetime import UTC

import msgspec

from agentgauge.config import settings
from agentgauge.history import database, index, usage
from agentgauge.history.totals import Selection
from tests.support.product import valid


def report(by="session", zone=UTC, **wanted):
    chosen, fault = settings.load()
    with database.opened() as history:
        assert (fault, index.update(history, chosen)) == (None, [])
        result = usage.report(history, chosen, by, Selection(**wanted), zone)
    return valid("usage", msgspec.json.decode(msgspec.json.encode(result)))


def total():
    return report()["total"]


def column(name, by="session", **options):
    return {row["key"]: row[name] for row in report(by, **options)["rows"]}
