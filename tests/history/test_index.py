"""Each request counts once, whatever happens to its log or to the indexer."""

import os
import random
import sqlite3
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, nullcontext
from pathlib import Path

import pytest
import zstandard

from agentgauge.agents.codex.agent import Codex
from agentgauge.agents.parsing import records
from agentgauge.config.settings import Settings
from agentgauge.history import database, index, lock
from agentgauge.model.errors import UserError
from agentgauge.supervisor.store import tables
from agentgauge.system import sqlite
from agentgauge.system.sqlite import transaction
from tests.support import forked, product, recordings
from tests.support.compressed import compress
from tests.support.history import column, report, total
from tests.support.logs import ClaudeLog, CodexLog
from tests.support.systems import is_private, sampled_under_wine


@pytest.mark.parametrize("name", recordings.NAMES)
def test_recordings(name, home):
    with recordings.playing(name, home):
        assert recordings.differences(recordings.expected(name)["spend"], total()) == []


@pytest.mark.parametrize("name", recordings.NAMES)
@sampled_under_wine
def test_a_session_has_the_names_that_the_gauge_gives_it(name, home):
    with recordings.playing(name, home):
        total()
        shown = [row for row in product.sessions().values() if row["logPath"]]
    with database.opened() as history:
        rows = history.execute("SELECT id, project, title FROM sessions").fetchall()
    assert {(row["id"], row["project"], row["title"]) for row in shown} <= set(rows)


@pytest.mark.parametrize("output", [0, 2**20])
@pytest.mark.parametrize("compressed", [False, True])
def test_a_title_that_is_given_late(output, compressed):
    claude = ClaudeLog().prompt().result("x" * output).reply(20_000)
    claude.write({"type": "custom-title", "customTitle": "By the user"})
    claude.write({"type": "ai-title", "aiTitle": "By the agent"})
    codex = CodexLog().turn(20_000).result("x" * output)
    codex.event("thread_name_updated", thread_name="Renamed")
    if compressed:
        compress(codex)
    assert column("title") == {claude.id: "By the user", codex.id: "Renamed"}


def test_a_title_that_a_long_line_follows():
    log = ClaudeLog().prompt().result("x" * 2**20).reply(20_000)
    log.write({"type": "ai-title", "aiTitle": "By the agent"}).result("x" * 30_000)
    assert column("title") == {log.id: "By the agent"}


def test_a_reread_keeps_a_title_that_is_far_from_the_end():
    claude = ClaudeLog().prompt().reply(20_000).write({"type": "ai-title", "aiTitle": "Named"})
    codex = CodexLog().turn(20_000).event("thread_name_updated", thread_name="Renamed")
    total()
    for log in (claude, codex):
        log.result("x" * 2**20)
    product.run("usage", "--reindex")
    assert column("title") == {claude.id: "Named", codex.id: "Renamed"}


@pytest.mark.parametrize(
    "name", ["claude/old-blocks", "claude/compact", "codex/old-0-125", "codex/compact-auto"]
)
def test_a_log_indexed_in_pieces_gives_the_same_totals(name, home):
    recordings.lay_out(name, home)
    whole, cuts = report(), random.Random(1)
    logs = {path: path.read_bytes() for path in sorted(home.rglob("*.jsonl*"))}
    database.file().unlink()
    for path in logs:
        path.unlink()
    for path, data in logs.items():
        ends = [*sorted(cuts.sample(range(len(data)), 12)), len(data)]
        for start, end in zip([0, *ends], ends, strict=False):
            with path.open("ab") as file:
                file.write(data[start:end])
            pieces = report()
    assert pieces == whole


def test_only_the_appended_bytes_are_read_for_spend(monkeypatch):
    log = ClaudeLog().prompt().result("x" * 2**19)
    for _ in range(200):
        log.reply(20_000)
    total()
    parsed, parse = [], records.parse
    monkeypatch.setattr(
        records, "parse", lambda p, *rest: parsed.append(type(p[0]).__name__) or parse(p, *rest)
    )
    assert (total()["requests"], parsed) == (200, [])
    log.reply(21_000)
    assert (total()["requests"], parsed.count("SpendParser")) == (201, 1)


def test_the_last_line_of_a_reply_counts_whichever_copy_is_read_last():
    log = ClaudeLog("aaaa").prompt()
    for output in (9, 9, 159):
        log.reply(20_000, id="msg", usage={"output_tokens": output})
    assert total()["outputTokens"] == 159
    ClaudeLog("bbbb").reply(20_000, id="msg", usage={"output_tokens": 9})
    assert column("outputTokens") == {log.id: 159}


def test_a_copied_request_belongs_to_the_session_that_made_it():
    ClaudeLog("fork").reply(20_000, id="msg", session_id="parent").reply(30_000, session_id="fork")
    assert column("requests") == {"claude:fork": 2}
    ClaudeLog("parent").reply(20_000, id="msg", session_id="parent")
    assert column("requests") == {"claude:fork": 1, "claude:parent": 1}


def test_history_outlives_a_log_that_is_compressed_moved_and_deleted(home):
    log = CodexLog().turn(20_000).turn(30_000)
    before = report()
    packed = home / ".codex/archived_sessions" / f"{log.path.name}.zst"
    packed.parent.mkdir()
    packed.write_bytes(zstandard.compress(log.path.read_bytes()))
    log.path.unlink()
    assert report() == before
    packed.unlink()
    assert report() == before
    assert before["rows"][0]["title"] == "Fix the cart"


def test_a_subagent_counts_under_its_root_even_with_no_root_log():
    ClaudeLog("root", subagent="child").prompt().reply(20_000)
    assert column("requests") == {"claude:root": 1}
    assert column("requests", "project") == {"/repo": 1}


def test_a_log_that_a_hook_has_named(tmp_path):
    product.fire(ClaudeLog(root=tmp_path / "other").prompt().reply(20_000), "Stop")
    assert total()["requests"] == 1


def test_new_rules_read_the_logs_again_and_doubles_nothing(monkeypatch):
    CodexLog().turn(20_000)
    before = report()
    with closing(sqlite3.connect(database.file())) as history, history:
        history.execute("UPDATE requests SET input = 1, output = 9000, key = 'codex:old'")
    assert report() != before
    monkeypatch.setattr(Codex, "reader_rules", Codex.reader_rules._replace(number=99))
    assert report() == before


# Dies at the nth statement that it sends to the database, with no more tidying than after a kill.
DYING = """
import itertools, os, sqlite3, sys
from agentgauge.config.settings import Settings
from agentgauge.history import database, index
count, connect = itertools.count(), sqlite3.connect
def traced(*arguments, **options):
    connection = connect(*arguments, **options)
    connection.set_trace_callback(
        lambda _: next(count) == int(sys.argv[1]) and os._exit(9))
    return connection
sqlite3.connect, index._ROWS_AT_ONCE = traced, 10
with database.opened() as history:
    index.update(history, Settings())
"""


@pytest.mark.parametrize("statement", [3, 12, 24, 40, 51, 70, 95, 120])
def test_a_kill_at_any_moment_loses_and_doubles_nothing(statement):
    for number in range(5):
        log = CodexLog(number).prompt()
        for tokens in range(20):
            log.count(20_000 + tokens)
    assert forked.run([sys.executable, "-c", DYING, str(statement)]).returncode == 9
    assert list(column("requests").values()) == [20] * 5


def test_several_commands_at_once_on_a_new_home():
    for number in range(30):
        CodexLog(number).turn(20_000)
    product.configure('prices."*" = {input = 1, output = 1}')
    with ThreadPoolExecutor(4) as pool:
        outputs = set(pool.map(lambda _: product.run("usage", "--json").stdout, range(4)))
    assert (len(outputs), total()["requests"]) == (1, 30)
    assert is_private(database.file())


def test_a_new_database_waits_for_another_process_that_is_in_it():
    database.file().parent.mkdir()
    other = sqlite3.connect(database.file(), isolation_level=None, check_same_thread=False)
    with closing(other):
        other.execute("BEGIN IMMEDIATE")
        (leaving := threading.Timer(0.5, other.rollback)).start()
        try:
            assert total()["requests"] == 0
        finally:
            leaving.join()


def test_logs_that_only_another_environment_knows_are_not_read_again(tmp_path, monkeypatch):
    log = ClaudeLog(root=tmp_path / "work").prompt().reply(20_000)
    with monkeypatch.context() as patch:
        patch.setenv("CLAUDE_CONFIG_DIR", str(log.root))
        total()
    total()
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(log.root))
    monkeypatch.delattr(records, "parse")
    assert total()["requests"] == 1


@pytest.mark.parametrize("opened", [database.opened, lambda: tables.database().opened()])
@pytest.mark.parametrize("writes", [False, True])
def test_a_database_that_is_migrated_under_an_open_connection(opened, writes):
    def use():
        with opened() as connection:
            path = connection.execute("PRAGMA database_list").fetchone()[2]
            run_sql("PRAGMA user_version = 99")(path)
            with sqlite.transaction(connection) if writes else nullcontext():
                connection.execute("CREATE TABLE old (a)" if writes else "SELECT * FROM renamed")

    with pytest.raises(UserError, match=r"A newer agentgauge .* restart agentgauge"):
        use()


def spoil_header(path):
    path.write_bytes(b"not a database " * 100)


def spoil_pages(path):
    path.write_bytes(path.read_bytes()[:4096] + os.urandom(path.stat().st_size - 4096))


def run_sql(statement):
    def run(path):
        with closing(sqlite3.connect(path)) as history:
            history.execute(statement)

    return run


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (spoil_header, ".recover"),
        (spoil_pages, ".recover"),
        (run_sql("PRAGMA user_version = 99"), "update agentgauge"),
        (run_sql("PRAGMA application_id = 7"), "other program's"),
    ],
)
def test_a_database_that_we_cannot_use_is_named_and_left(spoil, message):
    log = CodexLog().turn(20_000)
    total()
    spoil(path := database.file())
    before = path.read_bytes()
    log.turn(30_000)
    said = product.run("usage", code=1).stderr
    assert (str(path) in said, message in said) == (True, True)
    assert product.status("--all")["sessions"][0]["context"]["tokens"] == 30_000
    assert path.read_bytes() == before


def test_format_1_opens_whole_and_migrates(monkeypatch):
    database.file().parent.mkdir()
    with closing(sqlite3.connect(database.file())) as history:
        history.executescript((Path(__file__).parent / "format-1.sql").read_text())
    before = report()
    assert column("cacheWriteTokens") == {"claude:aaaa": 3000}
    steps = (*database.MIGRATIONS, "ALTER TABLE sessions ADD COLUMN note TEXT")
    monkeypatch.setattr(database, "MIGRATIONS", (*steps[:-1], f"{steps[-1]}; SELECT broken"))
    with pytest.raises(UserError):
        report()
    # The failed step was undone, or this one would meet its column.
    monkeypatch.setattr(database, "MIGRATIONS", steps)
    with database.opened() as history:
        assert history.execute("SELECT id, note FROM sessions").fetchall() == [
            ("claude:aaaa", None)
        ]
    assert report() == before


def test_a_report_with_no_new_log_waits_for_an_import_at_the_index_lock():
    with database.opened() as history, database.opened() as importing, ExitStack() as running:
        index.update(history, Settings())
        running.enter_context(lock.held(lambda: None))
        running.enter_context(transaction(importing))
        waits = []
        index.update(history, Settings(), lambda *shown: (waits.append(shown), running.close()))
    assert waits == [(0, 0)]
