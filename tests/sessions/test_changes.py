"""The follower works only on what has changed, and ends where a new reader would."""

import json
import math
import os
import random
import time
from contextlib import ExitStack

import pytest

from agentgauge.config.settings import Settings
from agentgauge.live.follower import RECENT_SECONDS, Follower
from agentgauge.sessions import lookup, rows, session_list
from agentgauge.sessions.log_reader import LogReader
from tests.support import product, systems
from tests.support.logs import ClaudeLog, CodexLog


def after_events(follower, *paths):
    for path in paths:
        follower._on_file_event(str(path))
    return follower._read_changed_paths()


@pytest.fixture
def follower():
    return Follower(list, pytest.fail)


@pytest.mark.parametrize("seed", range(2))
def test_any_run_of_changes_gives_what_a_new_reader_sees(follower, seed, spawn, monkeypatch):
    # Only a follower can notice a log that goes on without a process.
    monkeypatch.setattr(rows, "_EXIT_SECONDS", math.inf)
    choose, pid = random.Random(seed).choice, spawn().pid
    claude = [ClaudeLog(), ClaudeLog("cccc"), *(ClaudeLog(subagent=f"sub{n}") for n in range(3))]
    codex = [CodexLog(1), CodexLog(2), CodexLog(3, parent_thread_id=CodexLog(4).thread)]
    registry = claude[0].register(pid).root / f"sessions/{pid}.json"
    locks, locked = ExitStack(), []

    def finish(log):
        meta = log.path.with_suffix(".meta.json")
        meta.write_text(json.dumps({"description": f"Task {time.time()}", "finished": True}))
        return meta

    def lock(log):
        if log not in locked:
            locked.append(log)
            systems.lock(locks.enter_context(log.lock.open()))
        return log.lock

    steps = [
        lambda: choose(claude).prompt().path,
        lambda: choose(claude).call(choose([20_000, 160_000])).path,
        lambda: choose(claude).reply(30_000).path,
        lambda: finish(choose(claude[2:])),
        lambda: choose(claude[:2]).register(pid, choose(["idle", "busy", "waiting"])) and registry,
        lambda: choose(codex).prompt().path,
        lambda: choose(codex).call("request_user_input").path,
        lambda: choose(codex).count(40_000).done().path,
        lambda: lock(choose(codex)),
    ]
    follower.refresh()
    with locks:
        for _ in range(80):
            found = after_events(follower, choose(steps)())
            assert found == lookup.read_all(Settings(), time.time() - RECENT_SECONDS)


def test_a_line_is_not_work_for_the_other_sessions(follower, monkeypatch):
    parent = ClaudeLog().prompt().call(20_000).register(os.getpid(), "busy")
    children = [ClaudeLog(subagent=f"sub{n}").prompt().call(10_000) for n in range(30)]
    other = ClaudeLog("cccc").prompt().register(os.getppid(), "busy", startedAt=None)
    follower.refresh()
    worked_on, read_row, catch_up = [], session_list.read_row, LogReader.catch_up
    monkeypatch.setattr(session_list, "read_row", lambda *a: worked_on.append(a[1]) or read_row(*a))
    monkeypatch.setattr(
        LogReader, "catch_up", lambda t: worked_on.append(f"claude:{t.log.session}") or catch_up(t)
    )
    entry = other.root / f"sessions/{os.getppid()}.json"
    changes = [
        (parent, lambda: parent.result().call(21_000).path),
        (children[7], lambda: children[7].reply(22_000).path),
        (other, lambda: other.register(os.getppid(), startedAt=None) and entry),
    ]
    for log, change in changes:
        before = {session.id: session for session in follower.sessions}
        worked_on.clear()
        after = after_events(follower, change())
        assert [session.id for session in after if session is not before[session.id]] == [log.id]
        assert set(worked_on) == {log.id}


def test_partial_checks_reach_every_log_in_turn(follower):
    ClaudeLog().prompt()
    logs = [ClaudeLog(subagent=f"sub{n}").prompt().call(10_000) for n in range(100)]
    follower.refresh()
    for log in logs:
        log.call(20_000)
    for _ in range(5):
        found = follower._check(partly=True)
    assert [session.context.tokens for session in found[1:]] == [20_000] * 100


def test_old_logs_are_not_kept_and_come_back_when_they_are_used(follower, spawn):
    grown, resumed, hooked = (
        ClaudeLog(name, systems.REPO, age=86_400).prompt().reply(20_000)
        for name in ("aaaa", "bbbb", "cccc")
    )
    assert (follower.refresh(), follower._tracker.known) == ([], {})

    before, grown.age = grown.path.stat(), 0
    grown.prompt().reply(30_000)
    os.utime(grown.path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert [session.id for session in follower.refresh(rescan=True)] == [grown.id]

    pid = spawn().pid
    found = after_events(follower, resumed.register(pid).root / f"sessions/{pid}.json")
    assert {session.id: session.context.tokens for session in found}[resumed.id] == 20_000

    product.fire(hooked, "UserPromptSubmit", transcript_path=None)
    found = after_events(follower, *hooked.root.parent.glob(".agentgauge/signals/*"))
    assert {session.id: session.context.tokens for session in found}[hooked.id] == 20_000
