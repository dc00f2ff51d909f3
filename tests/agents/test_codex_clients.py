"""Which terminal has which thread, where one server holds them all. This process is the server."""

import os
import sqlite3
import time
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from agentgauge.agents.codex.running import clients, processes
from agentgauge.live.windows import Announcer, Window
from agentgauge.system import pids
from tests.support import product, systems
from tests.support.logs import CodexLog, thread_id


class Machine:
    def __init__(self, spawn, stack):
        self.clients = []
        self._spawn, self._stack = spawn, stack

    def client(self, age, *arguments):
        process = self._spawn()
        self.clients.append(
            processes.Client(process.pid, time.time() - age, systems.REPO, [*arguments])
        )
        return process

    def open(self, number, age, tokens=None):
        """With no tokens the thread has had no prompt, and so has no log."""
        log = CodexLog(number, systems.REPO, age=age, timestamp=None)
        if tokens:
            log.turn(tokens)
        else:
            log.path.unlink()
        systems.lock(self._stack.enter_context(log.lock.open()))
        marker = log.root / "tui-thread-reference-capabilities" / log.thread
        marker.parent.mkdir(exist_ok=True)
        marker.touch()
        for path in (log.lock, marker):
            os.utime(path, (time.time() - age,) * 2)
        return log

    def diagnose(self, log, pid):
        database = self._stack.enter_context(closing(sqlite3.connect(log.root / "logs_2.sqlite")))
        database.execute("PRAGMA journal_mode = WAL")
        target = "rmcp::transport::streamable_http_server::session::local"
        with database:
            database.execute("CREATE TABLE logs (ts, ts_nanos, target, process_uuid)")
            at = log.root / "tui-thread-reference-capabilities" / log.thread
            row = (*divmod(at.stat().st_mtime_ns + 10**8, 10**9), target, f"pid:{pid}:1f")
            database.execute("INSERT INTO logs VALUES (?, ?, ?, ?)", row)


@pytest.fixture
def machine(spawn, monkeypatch):
    with ExitStack() as stack:
        found = Machine(spawn, stack)
        monkeypatch.setattr(processes, "role", lambda pid: "server")
        monkeypatch.setattr(pids, "CLOCK_SLACK", 3600)
        monkeypatch.setattr(processes, "clients", lambda root: found.clients)
        yield found


@pytest.fixture
def pair(machine):
    first, second = machine.client(50), machine.client(40)
    machine.open(1, 48, 240_000)
    machine.open(2, 38, 60_000)
    return first, second


def seen():
    """Each thread's state and process, in the order of their numbers."""
    return [(row["state"], row["pid"]) for _, row in sorted(product.sessions().items())]


def type_in(terminal, focused=True):
    window = {"pid": os.getpid(), "folders": (), "runs_tasks": False, "focused_at": 0}
    Announcer().announce(Window(**window, focused=focused, active_pid=terminal.pid))


def test_a_client_has_the_thread_that_opened_as_it_started(pair):
    assert seen() == [("idle", pair[0].pid), ("idle", pair[1].pid)]


def test_a_session_starts_when_its_thread_opened_and_not_at_its_first_prompt():
    CodexLog(timestamp="2026-01-02T03:04:05.000Z").turn(20_000)
    assert product.only()["startedAt"] == "2026-01-02T03:04:05.000Z"


@pytest.mark.parametrize("cleared", [0, 1])
def test_clear_belongs_to_the_terminal_that_is_typed_in_and_is_remembered(machine, pair, cleared):
    type_in(pair[cleared])
    new = machine.open(3, -2)
    wanted = [("idle", pair[0].pid), ("idle", pair[1].pid), ("idle", pair[cleared].pid)]
    wanted[cleared] = ("ended", None)
    assert seen() == wanted
    type_in(pair[1 - cleared])
    assert seen() == wanted
    row = product.sessions()[new.id]
    assert (row["text"]["percent"], row["lastPromptAt"]) == ("?", row["startedAt"])


def test_with_no_evidence_nothing_ends_until_the_diagnostics_tell(machine, pair):
    type_in(pair[1], focused=False)
    new = machine.open(3, 0, 20_000)
    assert seen() == [("idle", pair[0].pid), ("idle", pair[1].pid), ("idle", None)]
    machine.diagnose(new, pair[0].pid)
    assert seen() == [("ended", None), ("idle", pair[1].pid), ("idle", pair[0].pid)]


def test_a_resumed_thread_belongs_to_the_client_that_was_given_its_id(machine, pair):
    resumer, _ = machine.client(5, "resume", thread_id(3)), machine.client(4)
    machine.open(3, 2, 20_000)
    assert seen()[2] == ("idle", resumer.pid)


def test_two_clients_that_start_together_are_not_guessed_at(machine):
    type_in(machine.client(3))
    machine.client(3)
    machine.open(1, 1, 20_000)
    assert seen() == [("idle", None)]


def test_a_thread_ends_with_its_client_unless_its_turn_goes_on(machine, pair):
    CodexLog(2).prompt()
    assert seen() == [("idle", pair[0].pid), ("working", pair[1].pid)]
    for client in pair:
        client.kill()
        client.wait()
    assert seen() == [("ended", None), ("working", None)]


def test_clear_is_not_given_to_a_new_client_that_waits_at_a_question(machine, pair):
    machine.client(5)
    type_in(pair[0])
    new = machine.open(3, 0, 20_000)
    assert seen()[2] == ("idle", None)
    machine.diagnose(new, pair[0].pid)
    assert seen() == [("ended", None), ("idle", pair[1].pid), ("idle", pair[0].pid)]


def test_the_diagnostics_correct_a_wrong_guess(machine, pair, monkeypatch):
    type_in(pair[1])
    new = machine.open(3, 0, 20_000)
    assert seen() == [("idle", pair[0].pid), ("ended", None), ("idle", pair[1].pid)]
    machine.diagnose(new, pair[0].pid)
    monkeypatch.setattr(clients, "_age", lambda moment: time.time() + 15 - moment)
    assert seen() == [("ended", None), ("idle", pair[1].pid), ("idle", pair[0].pid)]


def test_clients_keep_their_threads_when_the_server_restarts(machine, pair):
    before = product.sessions()
    machine.client(2)
    for lock in Path.home().glob(".codex/thread-writer-locks/*.lock"):
        lock.touch()
    assert seen() == [("idle", pair[0].pid), ("idle", pair[1].pid)]
    assert [row["lastPromptAt"] for row in product.sessions().values()] == [
        row["lastPromptAt"] for row in before.values()
    ]


def test_a_side_chat_does_not_end_the_thread_that_it_stands_beside(machine, pair):
    type_in(pair[0])
    side = machine.open(3, 0)
    CodexLog(3, forked_from_id=thread_id(1), thread_source="tui_side_chat").turn(20_000)
    assert seen()[:2] == [("idle", pair[0].pid), ("idle", pair[1].pid)]
    assert product.sessions()[side.id]["parent"] == f"codex:{thread_id(1)}"


@pytest.mark.parametrize(
    ("arguments", "folder"),
    [
        ([], "/a/b"),
        (["-C", "../c"], "/a/c"),
        (["--cd", "/d"], "/d"),
        (["--cd=e", "hello"], "/a/b/e"),
    ],
)
def test_a_client_works_in_the_folder_that_it_was_told(arguments, folder):
    assert processes.working_folder(
        os.path.normpath("/a/b"), ["codex", *arguments]
    ) == os.path.normpath(folder)
