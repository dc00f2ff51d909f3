"""A history that release 0.1.0 made comes through with nothing lost and nothing doubled."""

import json
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest

from agentgauge.config.settings import Settings
from agentgauge.history import database, usage
from agentgauge.history.totals import Selection
from tests.history.test_index import DYING
from tests.support import forked, product
from tests.support.history import column, report
from tests.support.logs import thread_id
from tests.support.opencode import Store

FOLDER = Path(__file__).parent / "format-1"
PARENT, FORK, RECORDS = (thread_id(number) for number in (1, 2, 3))
# These are each session's requests, input and output, as the release stored them.
STORED = {
    "parent": (2, 3000, 200),
    "fork": (1, 4000, 100),
    # The six requests of two sessions had one message id.
    "relay-a": (1, 60_000, 100),
    # Its log was rewritten with less output.
    "rewritten": (1, 7000, 9000),
    # Its log was cut after the first request.
    "cut": (3, 700, 300),
    PARENT: (2, 30_000, 200),
    # It repeats its parent's two counts, slowly.
    FORK: (3, 60_000, 300),
    RECORDS: (2, 3000, 200),
}
RIGHT = STORED | {
    "relay-a": (3, 60_000, 300),
    "relay-b": (3, 150_000, 300),
    "rewritten": (1, 7000, 100),
    FORK: (1, 30_000, 100),
}


@pytest.fixture(autouse=True)
def released(home):
    shutil.copytree(FOLDER / "home", home, dirs_exist_ok=True)
    dump = (FOLDER / "history.sql").read_text()
    database.file().parent.mkdir()
    with closing(sqlite3.connect(database.file())) as history:
        history.executescript(dump.replace(b"/home/dev".hex().upper(), bytes(home).hex()))


def remove(home, *names):
    for name in names:
        (log,) = home.rglob(f"*{name}.jsonl")
        log.unlink()


def figures(rows=None):
    return {
        row["key"].partition(":")[2]: (row["requests"], row["inputTokens"], row["outputTokens"])
        for row in rows or report()["rows"]
    }


def reindexed():
    options = ["--reindex", "--since", "all", "--by", "session", "--json"]
    return figures(json.loads(product.run("usage", *options).stdout)["rows"])


@pytest.mark.parametrize(
    ("gone", "changes"),
    [
        ([], {}),
        (["parent", PARENT], {}),
        (["fork", FORK, RECORDS, "rewritten"], {k: STORED[k] for k in (FORK, "rewritten")}),
        (["relay-a"], {"relay-a": None}),
        # The one request of relay-b that the release stored stays, where the release had it.
        (["relay-b"], {"relay-a": (4, 120_000, 400), "relay-b": None}),
    ],
)
def test_the_logs_that_exist_correct_it_and_the_rest_stays(gone, changes, home):
    remove(home, *gone)
    right = {name: row for name, row in (RIGHT | changes).items() if row}
    assert figures() == right
    assert reindexed() == right | {"cut": (1, 100, 100)}


def test_logs_that_are_gone_and_then_come_back(home):
    remove(home, *RIGHT)
    assert figures() == STORED
    assert reindexed() == STORED
    shutil.copytree(FOLDER / "home", home, dirs_exist_ok=True)
    assert figures() == RIGHT


def test_its_prices_hold_until_they_are_looked_up_again():
    with database.opened() as history:
        slots = usage.tallies(history, Settings(), Selection(), look_up=False)
        assert {tally.unpriced for _, tally in slots} == {0}


def test_a_key_in_a_stored_title_is_masked(home):
    remove(home, "parent")
    assert column("title")["claude:parent"] == "Use [masked] to call the API"
    product.run("usage", "--since", "all", "--by", "session", "--html", "page.html")
    assert "a1B2" not in (home / "page.html").read_text()


@pytest.mark.parametrize("statement", [8, 15, 22, 30, 50, 65, 80, 100, 120])
def test_a_kill_during_the_migration_or_the_rereading(statement, home):
    remove(home, "parent", PARENT)
    killed = forked.run([sys.executable, "-c", DYING, str(statement)])
    assert killed.returncode == 9
    assert figures() == RIGHT


@pytest.mark.parametrize("model", ["m", "maker/m", "/home/ann/m.gguf", "C:\\ann\\m.gguf"])
def test_an_opencode_request_counts_once_though_its_key_has_lost_the_path(home, model):
    with closing(Store(home, version=1)) as store:
        data = {"role": "assistant", "modelID": model, "tokens": {"input": 9}}
        store.session().message(data)
        began = data["time"]["created"]
        with closing(sqlite3.connect(database.file())) as history, history:
            history.execute(
                "INSERT INTO requests VALUES (?, 'opencode:ses_a', 0, ?, ?, 9, 0, 0, 0, 0, 0)",
                (f"opencode:{began}/{model}/9/0", began / 1000, model),
            )
        with database.opened() as history:
            [(key,)] = history.execute("SELECT key FROM requests WHERE key GLOB 'opencode:*'")
        assert key == f"opencode:{began}/{'m' if model == 'm' else ''}/9/0"
        assert figures()["ses_a"] == (1, 9, 0)
