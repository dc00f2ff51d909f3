"""Live sessions get their spend, with work that follows what changed."""

import asyncio
import sqlite3
import subprocess
import sys
from contextlib import closing

import psutil
import pytest

import agentgauge
from agentgauge.agents.base import ReaderRules
from agentgauge.agents.registry import KINDS
from agentgauge.history import database, lock, scheduler
from agentgauge.system import child_process
from tests.support import product, recordings
from tests.support.history import total
from tests.support.logs import ClaudeLog, CodexLog
from tests.support.window import open_window


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(scheduler, "_TURN_END_GAP", 0)
    product.configure('prices."*" = {input = 1, output = 1}')


@pytest.fixture
def indexers(monkeypatch):
    """Has an entry for each indexer that was started."""
    started, run = [], child_process.run

    def noted(module, **options):
        if module.endswith(".indexer"):
            started.append(module)
        return run(module, **options)

    monkeypatch.setattr(child_process, "run", noted)
    return started


def stored_requests():
    with database.opened() as history:
        return history.execute("SELECT count(*) FROM requests").fetchone()[0]


async def test_only_a_changed_session_and_its_parent_are_loaded_and_made_anew(monkeypatch):
    root, other = (ClaudeLog(name).prompt().reply(20_000) for name in ("root", "other"))
    busy, still = (ClaudeLog("root", subagent=name).prompt().reply(9000) for name in "ab")
    async with open_window() as window:
        before = await window.after_a_run()
        loaded, read = [], scheduler.read_figures
        monkeypatch.setattr(
            scheduler, "read_figures", lambda *given: loaded.extend(given[1]) or read(*given)
        )
        busy.reply(10_000)
        after = await window.after_a_run()
    assert {session.id for session in loaded} == {root.id, busy.id}
    assert {key for key in after if after[key] is before[key]} == {other.id, still.id}
    assert [after[log.id].spend.requests for log in (root, busy, still, other)] == [4, 2, 1, 1]


async def test_new_prices_reach_a_session_that_has_not_changed():
    log = ClaudeLog().prompt().reply(20_000)
    async with open_window() as window:
        assert (await window.after_a_run())[log.id].spend.cost_usd == 0.0201
        product.configure('prices."*" = {input = 2, output = 2}')
        assert (await window.after_a_run())[log.id].spend.cost_usd == 0.0402


async def test_one_indexer_serves_every_window_and_a_later_window_starts_none(indexers):
    log = CodexLog().turn(20_000)
    async with open_window() as one, open_window() as two, open_window() as three:
        for requests in (1, 2):
            shown = await asyncio.gather(*(window.requests() for window in (one, two, three)))
            assert (shown, len(indexers)) == ([{log.id: requests}] * 3, requests)
            log.turn(30_000)
    total()
    async with open_window() as later:
        assert (await later.requests(), len(indexers)) == ({log.id: 3}, 2)
    assert [window.warnings for window in (one, two, three, later)] == [[]] * 4


async def test_inside_a_turn_a_window_takes_what_another_has_just_indexed(indexers, monkeypatch):
    log = CodexLog().prompt().count(20_000)
    async with open_window() as window:
        await window.requests()
        monkeypatch.setattr(scheduler, "_MID_TURN_GAP", 0.2)
        monkeypatch.setattr(lock, "seconds_since_heartbeat", lambda: 0)
        log.count(30_000)
        total()
        log.count(40_000)
        assert (await window.requests(), len(indexers)) == ({log.id: 2}, 1)
        monkeypatch.setattr(lock, "seconds_since_heartbeat", lambda: 1)
        assert (await window.requests(), len(indexers)) == ({log.id: 3}, 2)


async def test_a_turn_indexes_its_own_logs_and_a_full_pass_the_rest(monkeypatch):
    log = ClaudeLog().prompt().reply(20_000)
    async with open_window() as window:
        await window.requests()
        CodexLog(age=10**6).turn(20_000)
        ClaudeLog(subagent="unlisted", age=10**6).prompt().reply(9000)
        log.reply(30_000)
        assert (await window.requests(), stored_requests()) == ({log.id: 3}, 3)

        monkeypatch.setattr(scheduler, "_HISTORY_GAP", 0)
        window.scheduler.want_history()
        await window.requests()
        assert stored_requests() == 4

        CodexLog(2, age=10**6).turn(20_000)
        monkeypatch.setattr(scheduler, "_FULL_PASS_GAP", 0)
        log.reply(40_000)
        await window.requests()
        assert stored_requests() == 6


@pytest.mark.parametrize(
    "name", ["claude/compact", *{name.split("/")[0]: name for name in recordings.NAMES}.values()]
)
async def test_the_listed_sessions_alone_give_what_a_full_pass_does(name, home):
    total()
    with recordings.playing(name, home):
        async with open_window() as window:
            window.since = 0
            await window.requests()
        assert stored_requests() == total()["requests"]


async def test_a_history_that_is_moved_away_is_built_again():
    log = CodexLog().turn(20_000)
    CodexLog(2, age=10**6).turn(20_000)
    async with open_window() as window:
        await window.requests()
        database.file().unlink()
        log.turn(30_000)
        assert (await window.requests(), stored_requests()) == ({log.id: 2}, 3)


HOLDER = """
import os, time
from agentgauge.history import lock
turn = lock.IndexLock()
with lock.heartbeat():
    print(turn.try_acquire(), os.getpid(), flush=True)
    time.sleep(600)
"""


@pytest.mark.parametrize("how", [psutil.Process.kill, psutil.Process.suspend])
async def test_an_indexer_that_is_killed_or_suspended_blocks_nobody(how, spawn, monkeypatch):
    log = CodexLog().turn(20_000)
    holder = spawn([sys.executable, "-c", HOLDER], stdout=subprocess.PIPE)
    with holder.stdout:
        # On Windows the process that was started is only a launcher.
        has_lock, pid = holder.stdout.readline().split()
    assert has_lock == b"True"
    command = spawn(["agentgauge", "usage"], stdout=subprocess.DEVNULL)
    async with open_window() as window:
        shown = asyncio.create_task(window.requests())
        await asyncio.sleep(2.5)
        assert (shown.done(), command.poll()) == (False, None)
        how(psutil.Process(int(pid)))
        monkeypatch.setattr(lock, "_SUSPENDED_SECONDS", 1)
        assert (await shown, window.warnings) == ({log.id: 1}, [])


async def test_a_window_whose_indexer_was_killed_tries_again(monkeypatch):
    log = CodexLog().turn(20_000)
    monkeypatch.setattr(scheduler, "_MID_TURN_GAP", 0.2)
    async with open_window() as window:
        with monkeypatch.context() as patch:
            patch.setattr(sys, "executable", "false")
            assert await window.requests() == {log.id: None}
        assert await window.requests() == {log.id: 1}


async def test_a_history_that_a_newer_release_has_migrated_is_explained_once():
    log = CodexLog().turn(20_000)
    async with open_window() as window:
        await window.requests()
        with closing(sqlite3.connect(database.file())) as history:
            history.execute("PRAGMA user_version = 99")
        for tokens in (30_000, 40_000):
            log.turn(tokens)
            assert await window.requests() == {log.id: None}
    (warning,) = window.warnings
    assert "restart agentgauge" in warning


async def test_code_that_was_removed_is_explained_once(tmp_path, monkeypatch):
    log = CodexLog().turn(20_000)
    async with open_window() as window:
        await window.requests()
        monkeypatch.setattr(agentgauge, "__file__", str(tmp_path / "gone.py"))
        monkeypatch.setattr(sys, "executable", str(tmp_path / "gone"))
        for tokens in (30_000, 40_000):
            log.turn(tokens)
            await window.requests()
    assert window.warnings == [child_process.UPDATED]


async def test_spend_and_its_price_go_on_when_the_indexer_is_of_a_newer_release(monkeypatch):
    product.configure("")
    monkeypatch.setattr("agentgauge.history.prices.__version__", "0.0.1")
    for kind in KINDS:
        monkeypatch.setattr(kind, "reader_rules", ReaderRules(1))
    log = ClaudeLog().prompt().reply(20_000)
    async with open_window() as window:
        spend = (await window.after_a_run())[log.id].spend
    assert (spend.cost_usd, window.warnings) == (total()["costUsd"], [])


def test_the_indexer_tells_a_server_of_the_first_release_to_restart():
    command = [sys.executable, "-m", "agentgauge.history.indexer"]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert (done.returncode, done.stderr.strip()) == (1, child_process.UPDATED)
