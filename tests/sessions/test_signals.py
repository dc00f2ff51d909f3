"""What hooks add to the logs."""

import os
import time

import pytest

from agentgauge.sessions import states
from tests.support import product, recordings, systems
from tests.support.logs import ClaudeLog, CodexLog
from tests.support.product import figures, fire, hook, only, sessions, state
from tests.support.systems import sampled_under_wine

HOOKED = [name for name in recordings.NAMES if "afterHooks" in recordings.expected(name)]


@pytest.mark.parametrize("name", HOOKED)
@sampled_under_wine
def test_recorded_hooks(name, home):
    expected = recordings.expected(name)
    changes = {change["id"]: change for change in expected["afterHooks"]}
    with recordings.playing(name, home):
        for payload in recordings.payloads(name, home):
            hook(name.partition("/")[0], payload=payload)
        wanted = [row | changes.get(row["id"], {}) for row in expected["sessions"]]
        assert recordings.mismatches(wanted, sessions()) == []


@pytest.mark.parametrize(
    ("move_on", "then"),
    [
        (lambda log: log.result(), ("working", None)),
        (lambda log: log.count(21_000), ("working", None)),
        (lambda log: log.event("turn_aborted"), ("idle", "interrupted")),
    ],
)
def test_a_codex_approval_waits_until_the_log_moves_on(move_on, then):
    log = CodexLog().prompt().call()
    fire(log, "PermissionRequest")
    # This is the rest of the reply that asked for approval.
    log.call(key="call-2").record(20_000)
    assert state() == ("waiting", "permission")
    move_on(log)
    assert state() == then


@pytest.mark.parametrize(
    "policy", [{"approval_policy": "never"}, {"approvals_reviewer": "auto_review"}]
)
def test_an_approval_that_does_not_go_to_the_user(policy):
    fire(CodexLog().prompt().line("turn_context", **policy).call(), "PermissionRequest")
    assert state() == ("working", None)


@pytest.mark.parametrize(
    ("start", "wanted"),
    [
        (lambda: CodexLog(source="exec"), "working"),
        (lambda: CodexLog(source="vscode", originator="codex_vscode"), "waiting"),
        (lambda: ClaudeLog(entrypoint="sdk-cli"), "working"),
        (lambda: ClaudeLog(entrypoint="claude-vscode"), "waiting"),
    ],
)
def test_a_headless_run_never_waits_and_a_panel_does(start, wanted):
    fire(start().prompt(), "PermissionRequest")
    assert only()["state"] == wanted


def test_a_question_is_not_a_permission():
    fire(ClaudeLog().prompt(), "PermissionRequest", tool_name="AskUserQuestion")
    assert state() == ("waiting", "question")


def test_the_registry_tells_of_the_answer_that_no_hook_marks():
    log = ClaudeLog().prompt().call(20_000).register(os.getpid(), "waiting")
    fire(log, "PermissionRequest")
    assert state() == ("waiting", "permission")
    log.register(os.getpid(), "busy")
    assert state() == ("working", None)


@pytest.mark.parametrize("asker", [{}, {"agent_id": "bbbb"}], ids=["session", "subagent"])
def test_a_hook_that_starts_after_the_answer_is_no_wait(asker):
    log = ClaudeLog().prompt().call(20_000).register(os.getpid(), "busy")
    ClaudeLog(subagent="bbbb").prompt().call(20_000)
    fire(log, "PermissionRequest", **asker)
    assert [state(row) for row in sessions().values()] == [("working", None)] * 2


def test_a_claude_subagent_waits_while_the_registry_says_so():
    log = ClaudeLog().prompt().call(20_000).register(os.getpid(), "waiting")
    ClaudeLog(subagent="bbbb").prompt().call(20_000)
    fire(log, "PermissionRequest", agent_id="bbbb")
    assert [state(row) for row in sessions().values()] == [("waiting", "permission")] * 2


def test_a_registry_with_no_state_leaves_the_wait_to_the_hook():
    fire(ClaudeLog().prompt().call(20_000).register(os.getpid(), None), "PermissionRequest")
    assert state() == ("waiting", "permission")


def test_claudes_exact_window_holds_until_the_model_changes():
    log = ClaudeLog().prompt().reply(150_000)
    fire(log, "Stop", model="claude-sonnet-4-6[1m]", context_window={"context_window_size": 10**6})
    assert figures("percent", "windowSource", "windowEstimated") == (15, "agent", False)
    log.prompt().reply(150_000, "claude-haiku-4-5")
    assert figures("percent", "windowSource") == (75, "table")


def test_a_subagents_window_and_stop_are_its_own():
    log = ClaudeLog().prompt().call(20_000)
    child = ClaudeLog(subagent="bbbb").prompt().reply(30_000)
    fire(log, "SubagentStop", agent_id="bbbb", context_window={"context_window_size": 10**6})
    fire(log, "Stop", agent_id="never-logged")
    rows = {key: (row["state"], row["context"]["window"]) for key, row in sessions().items()}
    assert rows == {log.id: ("working", 200_000), child.id: ("idle", 10**6)}


def test_a_parent_waits_while_its_subagent_asks():
    parent = CodexLog(1).prompt()
    child = CodexLog(2, parent_thread_id=parent.thread).prompt().call()
    fire(parent, "PermissionRequest", agent_id=child.thread)
    assert state(sessions()[parent.id]) == ("waiting", "permission")
    child.result()
    assert state(sessions()[parent.id]) == ("working", None)


def test_compacting_lasts_until_the_compaction():
    log = ClaudeLog().prompt().reply(150_000).register(os.getpid(), "busy")
    fire(log, "PreCompact", trigger="manual")
    assert state() == ("working", "compacting")
    log.compaction("manual", 150_000).register(os.getpid(), "idle")
    assert state() == ("idle", None)


@pytest.mark.parametrize("kind", [ClaudeLog, CodexLog])
def test_a_log_outside_the_usual_folders(kind, tmp_path):
    log = kind(root=tmp_path / "other").prompt()
    assert sessions() == {}
    fire(log, "UserPromptSubmit")
    assert only()["logPath"] == str(log.path)
    log.path = log.path.rename(tmp_path / "anywhere.jsonl")
    fire(log, "UserPromptSubmit")
    assert (only()["logPath"], only()["title"]) == (str(log.path), "Fix the cart")


def test_a_killed_agent_does_not_wait_for_ever(monkeypatch):
    log = CodexLog(project=systems.REPO).prompt().call()
    fire(log, "PermissionRequest")
    with log.lock.open() as lock:
        systems.lock(lock)
        assert state() == ("waiting", "permission")
    assert state() == ("ended", None)
    log.lock.unlink()
    monkeypatch.setattr(states, "SILENCE_SECONDS", 0)
    assert state() == ("unknown", None)


def test_a_long_wait_outlasts_the_recent_sessions():
    log = CodexLog(age=60).prompt().call()
    fire(log, "PermissionRequest")
    with log.lock.open() as lock:
        systems.lock(lock)
        assert state(sessions(since=time.time() + 3600)[log.id]) == ("waiting", "permission")


def test_signals_count_by_their_time_and_not_their_place(home):
    log = ClaudeLog().prompt()
    fire(log, "PermissionRequest")
    fire(log, "Stop")
    (file,) = home.glob(".agentgauge/signals/*")
    file.write_bytes(b"junk\n".join(reversed(file.read_bytes().splitlines(keepends=True))))
    assert state() == ("idle", None)


def test_a_session_that_only_starts_and_ends_never_existed():
    for event in ("SessionStart", "SessionEnd"):
        hook("claude", payload={"session_id": "ghost", "hook_event_name": event, "cwd": "/repo"})
        assert sessions() == {}


@pytest.mark.parametrize("session", [[], ["job-7"]])
def test_any_tool_can_report_by_kind(session, home):
    for kind, wanted in [("start", "working"), ("pause", "waiting"), ("end", "idle")]:
        hook("mybot", kind, *session)
        (row,) = product.status()["sessions"]
        assert (row["agent"], row["state"], row["project"]) == ("mybot", wanted, str(home))
    assert product.status("--session", row["shortId"])["focus"] == row["id"]
