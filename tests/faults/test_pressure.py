"""A full disk, a clock that jumps, and a crowd."""

import asyncio
import json
import subprocess
import time
from contextlib import AsyncExitStack

import pytest

from agentgauge.live.follower import Follower
from agentgauge.system import signal_files
from tests.support import forked, product
from tests.support.editor import open_editor
from tests.support.history import total
from tests.support.logs import ClaudeLog, CodexLog
from tests.support.product import run
from tests.support.systems import not_on_windows


def no_room():
    import resource

    resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))


@not_on_windows("Windows cannot limit the size of a process's files")
def test_a_full_disk_is_named_and_costs_nothing(home):
    log = ClaudeLog().prompt().reply(20_000)
    (settings := home / ".claude/settings.json").write_text("{}")
    run("usage")
    log.reply(21_000)
    assert "was left as it is" in run("install", code=1, preexec_fn=no_room).stderr
    assert "history.db" in run("usage", code=1, preexec_fn=no_room).stderr
    assert product.status("--all", preexec_fn=no_room)["sessions"][0]["context"]["tokens"] == 21_000
    assert (settings.read_text(), list(home.rglob("*.tmp"))) == ("{}", [])
    assert total()["requests"] == 2


@pytest.mark.parametrize("jump", [7200, -7200])
def test_the_gauge_goes_on_after_the_clock_jumps(monkeypatch, jump):
    log, follower, clock = CodexLog(), Follower(list, pytest.fail), time.time

    def shown(event):
        signal = {"session_id": log.thread, "hook_event_name": event}
        signal_files.append("codex", signal, time.time(), unless_repeated=False)
        (row,) = follower.refresh(rescan=True)
        return row.state, row.context.tokens

    log.turn(20_000)
    assert shown("Stop") == ("idle", 20_000)
    monkeypatch.setattr(time, "time", lambda: clock() + jump)
    log.age = 0.001
    log.prompt().count(30_000)
    assert shown("UserPromptSubmit") == ("working", 30_000)
    assert shown("PermissionRequest") == ("waiting", 30_000)
    log.result().count(40_000).done()
    assert shown("Stop") == ("idle", 40_000)


async def test_five_windows_twenty_sessions_and_two_hundred_hooks(home, monkeypatch):
    # The first hook has to wait for its payload until the last has started.
    monkeypatch.setenv("AGENTGAUGE_HOOK_SECONDS", "300")
    product.configure('prices."*" = {input = 1, output = 1}')
    logs = [CodexLog(number).prompt() for number in range(20)]
    async with AsyncExitStack() as stack:
        editors = [await stack.enter_async_context(open_editor()) for _ in range(5)]
        # Each waits for its payload, so that all go on at once.
        hooks = [
            subprocess.Popen(
                **forked.as_one_process(["agentgauge-hook", "codex"]), stdin=subprocess.PIPE
            )
            for _ in range(200)
        ]
        for number, hook in enumerate(hooks):
            log = logs[number % 20].count(20_000 + number)
            payload = {"session_id": log.thread, "hook_event_name": "PostToolUse"}
            hook.stdin.write(json.dumps(payload).encode())
            hook.stdin.close()
        assert {await asyncio.to_thread(hook.wait) for hook in hooks} == {0}
        for editor in editors:
            await editor.shows(*range(20_180, 20_200))

        logs[0].call("request_user_input")
        heard = [asyncio.create_task(editor.alert()) for editor in editors]
        await asyncio.wait(heard, return_when=asyncio.FIRST_COMPLETED)
        await asyncio.sleep(1)
        assert sum(not alert.cancel() for alert in heard) == 1
        assert all(editor.messages.empty() for editor in editors)
    lines = [len(file.read_bytes().splitlines()) for file in home.glob(".agentgauge/signals/*")]
    assert (lines, total()["requests"]) == ([10] * 20, 200)
