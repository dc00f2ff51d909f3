"""Credits are stored with each request, and shown beside the cost."""

import sqlite3
from contextlib import closing

import pytest

from agentgauge.config.settings import Settings
from agentgauge.history import database, requests, slots, usage
from agentgauge.history.totals import Selection
from agentgauge.model.events import Request
from agentgauge.model.money import credits_text

NOON = 1_767_355_200


def add(history, session, *found):
    read = requests.LogRead("some", f"some:{session}", 1, NOON)
    requests.add(history, [(read, request) for request in found])


def by_session(history):
    report = usage.report(history, Settings(), "session", Selection(), None)
    return {row.key: row.credits for row in report.rows} | {"total": report.total.credits}


def test_credits_add_up_from_requests_and_from_stored_sums():
    first = Request(NOON, key="a", model="demo", input=10, credits=1.25)
    without_tokens = Request(NOON, key="b", model="demo", credits=0.5)
    assert without_tokens.is_billed
    with database.opened() as history:
        add(history, "billed", first, without_tokens, first)
        add(history, "own-key", Request(NOON, key="c", model="demo", input=10))
        expected = {"some:billed": 1.75, "some:own-key": None, "total": 1.75}
        assert by_session(history) == expected
        slots.store(history, [])
        assert [row[13] for row in slots.sums(history, Selection(), [])] == [1.75, 0]


def test_a_history_of_format_2_keeps_its_requests_and_gains_credits(monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr(database, "MIGRATIONS", database.MIGRATIONS[:2])
        with database.opened() as history:
            history.execute(
                "INSERT INTO requests (key, session, copied, at, model, input, cache_read,"
                " cache_write, cache_write_long, output, reasoning)"
                f" VALUES ('old', 'some:old', 0, {NOON}, 'demo', 7, 0, 0, 0, 3, 0)"
            )
    with database.opened() as history:
        add(history, "new", Request(NOON, key="a", model="demo", input=10, credits=2))
        assert by_session(history) == {"some:new": 2, "some:old": None, "total": 2}
    with closing(sqlite3.connect(database.file())) as history:
        assert history.execute("SELECT sum(input) FROM requests").fetchone() == (17,)


@pytest.mark.parametrize(
    ("amount", "text"),
    [(1, "1 credit"), (12.5, "12.50 credits"), (1200, "1,200 credits"), (0.001, "<0.01 credits")],
)
def test_credits_are_worded_without_a_currency(amount, text):
    assert credits_text(amount) == text
