"""Whether a Codex thread runs, on systems that are asked about one lock file at a time."""

import asyncio
import os
import threading
import time
from types import SimpleNamespace

import pytest

from agentgauge.agents.codex.running import lock_holders, locks
from agentgauge.live.follower import Follower
from agentgauge.system import slow_calls
from agentgauge.system.holders import lookup
from tests.support.logs import CodexLog
from tests.support.product import only, state
from tests.support.systems import REPO


class System:
    """Gives the same answer about every file, and records which were asked about."""

    def __init__(self):
        self.answer, self.asked = None, []
        self.may_answer = threading.Event()
        self.may_answer.set()

    def holders_of(self, path, program):
        self.asked.append(os.path.basename(path))
        self.may_answer.wait()
        return self.answer


@pytest.fixture
def system(home, monkeypatch):
    found = System()
    monkeypatch.setattr(locks, "_KERNEL_LOCKS", home / "absent")
    monkeypatch.setattr(lookup, "holders_of", found.holders_of)
    yield found
    found.may_answer.set()


@pytest.fixture
def clock(monkeypatch):
    """Moves only when a test moves it, and makes a question cost no time."""
    found = SimpleNamespace(now=time.time(), monotonic=float, perf_counter=float)
    found.time = lambda: found.now
    monkeypatch.setattr(lock_holders, "time", found)
    return found


@pytest.fixture
def log():
    found = CodexLog(project=REPO, age=60, history_mode="paginated").prompt()
    found.lock.touch()
    return found


@pytest.fixture
def states():
    follower = Follower(list, pytest.fail)
    return lambda: [session.state for session in follower.refresh()]


@pytest.mark.parametrize(
    ("answer", "wanted"),
    [
        ({os.getpid()}, ("working", os.getpid())),
        (set(), ("ended", None)),
        (None, ("working", None)),
    ],
    ids=["held", "not held", "cannot tell"],
)
def test_only_an_answer_of_nobody_ends_a_thread(system, log, answer, wanted):
    system.answer = answer
    assert (only()["state"], only()["pid"]) == wanted


def test_a_thread_in_doubt_ends_when_codex_deletes_its_lock(system, log, states):
    assert states() == ["working"]
    log.lock.unlink()
    assert states() == ["ended"]


def test_the_lock_that_guards_the_folder_is_no_thread(system, log, states):
    system.answer = {os.getpid()}
    log.lock.rename(log.lock.with_name(".coordination.lock"))
    assert (states(), system.asked) == (["ended"], [])


def test_a_folder_that_cannot_be_listed_ends_nothing(system, log, monkeypatch):
    scandir = os.scandir

    def refusing(path):
        if "thread-writer-locks" in str(path):
            raise PermissionError(13, "Access is denied")
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refusing)
    assert state() == ("working", None)


def test_a_holder_is_asked_for_once_and_again_when_it_has_died(system, clock, log, states, spawn):
    holder = spawn()
    system.answer = {holder.pid}
    for _ in range(3):
        assert (states(), len(system.asked)) == (["working"], 1)
        clock.now += 3600
    system.answer = set()
    holder.kill()
    holder.wait()
    assert (states(), len(system.asked)) == (["ended"], 2)


def test_a_file_that_was_left_is_asked_about_now_and_then(system, clock, log, states):
    system.answer = set()
    assert (states(), states(), len(system.asked)) == (["ended"], ["ended"], 1)
    system.answer, clock.now = None, clock.now + 4
    assert (states(), len(system.asked)) == (["ended"], 2)
    system.answer, clock.now = {os.getpid()}, clock.now + 4
    assert states() == ["working"]


@pytest.mark.parametrize("sign", ["log", "marker"])
def test_costly_questions_wait_for_a_sign_of_use(system, clock, log, states, sign):
    clock.perf_counter = iter(range(100)).__next__
    system.answer, clock.now = set(), time.time() - 30
    assert states() == ["ended"]
    system.answer, clock.now = {os.getpid()}, time.time() + 30
    assert (states(), len(system.asked)) == (["ended"], 1)
    log.age = 0
    if sign == "log":
        log.call()
    else:
        (markers := log.root / "tui-thread-reference-capabilities").mkdir()
        (markers / log.thread).touch()
    states()
    assert (states(), len(system.asked)) == (["working"], 2)


def test_a_command_gives_up_on_a_system_that_hangs(system, log, states, monkeypatch):
    monkeypatch.setattr(slow_calls, "LIMIT_SECONDS", 0.01)
    system.answer = set()
    system.may_answer.clear()
    assert [states() for _ in range(3)] == [["working"]] * 3
    assert len(system.asked) <= 1


async def test_the_gauge_goes_on_while_the_system_hangs_and_takes_its_late_answer(system, log):
    async def until(state, tokens):
        while [(one.state, one.context.tokens) for one in await published.get()] != [
            (state, tokens)
        ]:
            pass

    system.answer, published = set(), asyncio.Queue()
    system.may_answer.clear()
    task = asyncio.create_task(Follower(published.put_nowait, pytest.fail).run())
    async with asyncio.timeout(60):
        for tokens in (30_000, 40_000):
            log.count(tokens)
            await until("working", tokens)
        system.may_answer.set()
        await until("ended", 40_000)
    task.cancel()
    await asyncio.wait([task])
