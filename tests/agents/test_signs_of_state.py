"""States that only the log shows, and sessions that run where we cannot see them."""

import os
import sys
import time

import pytest

from agentgauge.agents.codex.running import locks
from agentgauge.live.follower import Follower
from agentgauge.sessions import rows
from tests.support import product, systems
from tests.support.logs import ClaudeLog, CodexLog
from tests.support.product import only, state

SKILL = "<command-message>model</command-message>\n<command-name>/model</command-name>"


@pytest.mark.parametrize(
    ("tool", "detail"), [("AskUserQuestion", "question"), ("ExitPlanMode", "permission")]
)
def test_an_open_question_where_the_registry_gives_no_status(tool, detail):
    log = ClaudeLog().register(os.getpid(), None).prompt().call(20_000, tool, key="asked")
    assert state() == ("waiting", detail)
    log.call(20_000, "Read", key="beside").result(key="beside")
    assert state() == ("waiting", detail)
    log.result(key="asked")
    assert state() == ("working", None)


@pytest.mark.parametrize("subtype", ["turn_duration", "stop_hook_summary"])
def test_an_older_client_marks_the_end_of_a_turn_after_its_reply(subtype):
    log = ClaudeLog().prompt().reply(20_000, stop=None)
    assert state() == ("working", None)
    log.line("system", subtype=subtype)
    assert state() == ("idle", None)
    # The mark can follow a prompt that was queued, and an error says more than it does.
    log.prompt().line("system", subtype=subtype)
    assert state() == ("working", None)
    log.reply(20_000, isApiErrorMessage=True).line("system", subtype=subtype)
    assert state() == ("idle", "error")


def test_a_command_that_the_client_answers_itself_starts_no_turn():
    log = ClaudeLog().prompt().reply(20_000).prompt(SKILL)
    assert state() == ("working", None)
    log.prompt("<local-command-stdout>Set model to Opus</local-command-stdout>")
    assert state() == ("idle", None)


@pytest.mark.parametrize("system", ["linux:another-machine:{}", "darwin:studio", "win32:{}"])
def test_another_host_that_shares_the_folder(system):
    if system.startswith(sys.platform) and sys.platform != "linux":
        pytest.skip("Only on Linux does the entry tell one machine from another.")
    domain = system.format(os.readlink("/proc/self/ns/pid") if sys.platform == "linux" else "")
    ClaudeLog(project=systems.REPO).prompt().register(2**22 + 7, "busy", pidDomain=domain)
    assert (state(), only()["pid"]) == (("working", None), None)


def test_a_log_that_goes_on_with_no_process_in_sight_is_believed(monkeypatch):
    monkeypatch.setattr(rows, "_EXIT_SECONDS", 0.01)
    claude, codex = ClaudeLog().prompt(), CodexLog(project=systems.REPO).prompt()
    (claude.root / "sessions").mkdir()
    codex.lock.touch()
    follower = Follower(list, pytest.fail)
    assert [session.state for session in follower.refresh()] == ["ended", "ended"]
    time.sleep(0.02)
    claude.call(20_000)
    codex.call()
    assert [session.state for session in follower.refresh()] == ["working", "working"]


@pytest.mark.parametrize(
    "marks",
    [
        {"timestamp": "2026-12-26T10:00:00.000Z", "transcript_path": None},
        {"transcript_path": "/data/workspaceStorage/1/GitHub.copilot-chat/transcripts/a.jsonl"},
    ],
)
def test_a_copilot_chat_that_runs_claudes_hooks_is_no_claude_session(marks):
    log = ClaudeLog()
    log.path.unlink()
    product.fire(log, "UserPromptSubmit", **marks)
    assert product.sessions() == {}


@pytest.mark.parametrize("file_is_ahead", [False, True])
@pytest.mark.parametrize("seconds", [120, 3 * 3600])
def test_a_clock_that_ran_ahead_does_not_hold_the_focus(seconds, file_is_ahead):
    early = ClaudeLog("aaaa", age=-seconds).prompt().reply(150_000)
    if not file_is_ahead:
        os.utime(early.path, (time.time() - 10,) * 2)
    log = ClaudeLog("bbbb").prompt().reply(20_000)
    assert product.status("--all")["focus"] == log.id


def test_each_allowance_is_kept_under_its_id():
    log = CodexLog().turn(40_000)
    for key, name, used in [(None, None, 95), ("codex", None, 96), ("codex_fox", "Spark", 0)]:
        week = {"used_percent": used, "window_minutes": 10_080}
        limits = {"limit_id": key, "limit_name": name, "secondary": week}
        log.event("token_count", info=None, rate_limits=limits)
    found = [(one["id"], one["name"], one["usedPercent"]) for one in only()["rateLimits"]]
    assert found == [("codex", None, 96), ("codex_fox", "Spark", 0)]


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux has that list.")
def test_a_lock_that_one_reading_of_the_kernels_list_skips_is_still_held(monkeypatch):
    log, readings, read = CodexLog().prompt(), [{}], locks._holders_by_kernel
    monkeypatch.setattr(
        locks, "_holders_by_kernel", lambda files: readings.pop() if readings else read(files)
    )
    with log.lock.open() as file:
        systems.lock(file)
        assert state() == ("working", None)
        assert not readings
