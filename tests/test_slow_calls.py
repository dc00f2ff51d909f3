"""A look at the system's processes that hangs holds up neither a command nor an event loop."""

import asyncio
import threading
from functools import partial

import psutil
import pytest

from agentgauge.agents.approvals import Approvals
from agentgauge.agents.codex.running import processes
from agentgauge.config.settings import Settings
from agentgauge.live.follower import Follower
from agentgauge.live.process_search import TerminalAgent
from agentgauge.live.terminals import Terminals
from agentgauge.sessions import lookup
from agentgauge.system import pids, slow_calls
from agentgauge.system.slow_calls import SlowCalls
from tests.support import systems
from tests.support.logs import CodexLog


@pytest.fixture
def gate():
    event = threading.Event()
    yield event
    event.set()


@pytest.fixture
def woken():
    """Makes this thread count as an event loop."""
    event = threading.Event()
    with slow_calls.on_event_loop(event.set):
        yield event


@pytest.fixture
def gated(gate, monkeypatch):
    """Makes a function hang until the gate opens."""

    def apply(owner, name):
        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *a, **k: gate.wait() and real(*a, **k))

    return apply


@pytest.fixture
def client(home, spawn):
    (home / "codex").write_text("print(flush=True)\ninput()")
    process = spawn([systems.BASE_PYTHON, home / "codex"], cwd=home, stdin=-1, stdout=-1)
    process.stdout.readline()
    return process


def test_a_command_gets_the_answer_or_the_error():
    calls = SlowCalls()
    assert calls.answer("sum", partial(sum, [1, 2])) == 3
    with pytest.raises(ValueError, match="invalid literal"):
        calls.answer("number", partial(int, "x"))


def test_a_late_answer_wakes_the_loop_and_is_fetched_without_a_second_call(gate, woken):
    calls = SlowCalls()
    assert calls.answer("question", gate.wait) is None
    assert calls.answer("question", pytest.fail) is None
    gate.set()
    assert woken.wait(60)
    assert calls.answer("question", pytest.fail) is True


def test_calls_that_hang_do_not_pile_up(gate, woken):
    calls, before = SlowCalls(), set(threading.enumerate())
    assert {calls.answer(number, gate.wait) for number in range(50)} == {None}
    assert len(set(threading.enumerate()) - before) == 4


def test_an_approval_that_was_seen_stands_while_the_next_look_hangs(gate):
    approvals = Approvals()
    assert approvals.is_given("a", 1, lambda: True)
    with slow_calls.on_event_loop(pytest.fail):
        assert approvals.is_given("a", 1, gate.wait)
        assert not approvals.is_given("a", 2, gate.wait)


async def test_a_sessions_process_comes_late_and_stays_during_the_next_search(
    home, client, gate, gated, woken, monkeypatch
):
    monkeypatch.setattr(slow_calls, "LIMIT_SECONDS", 60)
    log, terminals = CodexLog(project=home, age=-2).prompt(), Terminals()
    (session,) = lookup.read_all(Settings(), 0)
    gated(pids, "every_process")
    assert terminals.process_of(session) is None
    asyncio.get_running_loop().call_soon(gate.set)
    await terminals.look_up(session)
    assert terminals.process_of(session) == client.pid
    gate.clear()
    log.age = -1
    log.prompt()
    assert terminals.process_of(lookup.read_all(Settings(), 0)[0]) == client.pid


def test_the_agent_in_a_terminal_comes_late(client, gate, gated, woken):
    gated(psutil.Process, "children")
    agent = TerminalAgent()
    assert agent.label_in(client.pid) is None
    gate.set()
    assert woken.wait(60)
    assert agent.label_in(client.pid) == "Codex"


async def test_a_codex_thread_runs_at_once_and_gets_its_client_later(spawn, gate, monkeypatch):
    pid, published = spawn().pid, asyncio.Queue()
    found = [processes.Client(pid, pids.start_of(psutil.Process(pid)) - 5, "", [])]
    monkeypatch.setattr(processes, "role", lambda pid: "server")
    monkeypatch.setattr(processes, "clients", lambda root: gate.wait() and found)
    with CodexLog().prompt().lock.open() as lock:
        systems.lock(lock)
        task = asyncio.create_task(Follower(published.put_nowait, pytest.fail).run())
        async with asyncio.timeout(60):
            assert [(one.state, one.pid) for one in await published.get()] == [("working", None)]
            gate.set()
            while (await published.get())[0].pid != pid:
                pass
    task.cancel()
    await asyncio.wait([task])
