"""The search index follows the logs, keeps no secret, and survives anything done to it."""

import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from agentgauge.config import settings
from agentgauge.search import database, index, logs, passages
from tests.support import product, recordings
from tests.support.logs import ClaudeLog, CodexLog
from tests.support.search import hits, sessions
from tests.support.systems import has_mode, not_on_windows, sampled_under_wine

KEY = "sk-ant-api03-Zq7Xw9Vb2Nm4Lk6Jh8Gf0Ds1Ap3Oi5Uy"


def stored(home):
    files = (path for path in (home / ".agentgauge").rglob("*") if path.is_file())
    return b"".join(path.read_bytes() for path in files).lower()


def test_only_a_search_makes_the_index_and_only_the_user_can_read_it():
    ClaudeLog().prompt().reply(1000)
    product.run("usage")
    assert not database.path().exists()
    assert hits("cart")
    assert has_mode(database.path(), 0o600)


def test_appended_lines_alone_are_indexed_and_their_turns_carry_on(monkeypatch):
    claude, codex = ClaudeLog().prompt("One").prompt("Two"), CodexLog().turn(1000, "One")
    assert len(hits("one")) == 2
    added, insert = [], index._insert
    monkeypatch.setattr(index, "_insert", lambda *row: (added.append(row[-1]), insert(*row)))
    repeated = claude.path.read_bytes().splitlines(keepends=True)[0]
    claude.call(1000, command="feed pelican").raw(repeated).prompt("A walrus")
    codex.turn(2000, "A walrus")
    assert {hit.session: hit.turn for hit in hits("walrus")} == {claude.id: 3, codex.id: 2}
    assert [hit.turn for hit in hits("two pelican")] == [2]
    assert sorted(added) == ["A walrus", "A walrus", "feed pelican"]


IN_LINES = [
    name for name in recordings.NAMES if any((recordings.FOLDER / name).glob("home/**/*.jsonl"))
]


@pytest.mark.parametrize("name", IN_LINES)
@sampled_under_wine
def test_a_cursor_can_be_stored_in_the_middle_of_any_recorded_log(home, name):
    recordings.lay_out(name, home)
    listed = logs.listed(settings.load()[0]).values()
    files = {Path(one.log.path) for one in listed if one.log.path.endswith(".jsonl")}
    lines = {path: path.read_bytes().splitlines(keepends=True) for path in files}
    for path in files:
        path.write_bytes(b"")
    # A fork inherits from an earlier log, which is whole by then.
    for path, own in sorted(lines.items()):
        for third in range(3):
            with path.open("ab") as file:
                file.writelines(own[len(own) * third // 3 : len(own) * (third + 1) // 3])
            hits("cart")
    followed = indexed_lines()
    database.path().unlink()
    hits("cart")
    assert followed >= indexed_lines()


def indexed_lines():
    query = "SELECT session, p.number, text FROM passages p JOIN logs l ON l.number = p.number >> ?"
    with database.opened() as connection:
        rows = connection.execute(query, [passages.LOG_SHIFT]).fetchall()
    return {(key, passages.turn_of(n), word) for key, n, text in rows for word in text.split()}


def test_keys_never_reach_the_file(home):
    log = ClaudeLog().prompt(f"Deploy with {KEY}").call(1000, command=f"curl -H 'x-key: {KEY}'")
    log.call(1000, "TaskCreate", "call-2", subject=f"Rotate {KEY}")
    log.result("Task #1 created successfully", "call-2")
    assert hits("deploy")[0].snippet == "Deploy with [masked]"
    assert hits(KEY) == []
    assert KEY[-20:].lower().encode() not in stored(home)
    log.prompt("Again")
    assert [hit.turn for hit in hits("again")] == [2]


@pytest.mark.parametrize("change", ["deleted", "rewritten"])
def test_no_byte_outlives_its_log(home, change):
    kept = ClaudeLog("kept").prompt("A walrus")
    log = ClaudeLog().prompt("Ask zqxjkvbw about 鵜").reply(1000)
    assert sessions("zqxjkvbw") == [log.id]
    assert b"qxjkvbw" in stored(home)
    log.path.unlink()
    if change == "rewritten":
        ClaudeLog().prompt("Another matter, " * 100)
    assert sessions("zqxjkvbw") == []
    assert b"qxjkvbw" not in stored(home)
    assert "鵜".encode() not in stored(home)
    assert sessions("walrus") == [kept.id]


def newer(path):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript("PRAGMA user_version = 99; DELETE FROM passages")


@pytest.mark.parametrize(
    "harm",
    [
        lambda path: path.unlink(),
        lambda path: path.write_bytes(b""),
        lambda path: path.write_bytes(b"not a database" * 999),
        lambda path: path.write_bytes(path.read_bytes()[:9000]),
        lambda path: path.write_bytes(path.read_bytes()[:-8192] + b"\xff" * 8192),
        newer,
    ],
)
def test_a_damaged_index_is_built_again(harm):
    log = ClaudeLog().prompt()
    assert hits("cart")
    harm(database.path())
    assert sessions("cart") == [log.id]


@not_on_windows("A database that is open cannot be deleted there.")
def test_the_index_can_be_deleted_while_it_is_built():
    written = [ClaudeLog(name).prompt() for name in "abc"]
    deletions = [database.path().unlink]
    result = sessions("cart", progress=lambda *_: deletions and deletions.pop()())
    assert (sorted(result), deletions) == ([log.id for log in written], [])


def test_several_processes_can_search_at_once():
    for number in range(30):
        ClaudeLog(f"s{number}").prompt().reply(1000)

    def total(_):
        return json.loads(product.run("search", "cart", "--json", fork=False).stdout)["total"]

    with ThreadPoolExecutor() as pool:
        assert list(pool.map(total, range(3))) == [30] * 3
    with database.opened() as connection:
        assert connection.execute("SELECT count(*) FROM passages").fetchone() == (60,)
