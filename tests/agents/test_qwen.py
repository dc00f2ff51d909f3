"""Qwen Code: usage that is written twice, a file that names the process, and noisy hooks."""

import itertools
import json
import os
import socket
import time
from pathlib import Path

import pytest

from agentgauge.agents.qwen.agent import Qwen
from agentgauge.model.actions import Read, Shell
from agentgauge.model.events import Prompt, Rewind, ToolCall, ToolResult, Topic
from tests.support import product, recordings
from tests.support.logs import LogFile
from tests.support.product import figures, fire, only, state
from tests.support.systems import REPO

_numbers = itertools.count(1)


class Transcript(LogFile):
    def __init__(self, session="aaaa1111", subagent=None, root=None, age=0):
        name = f"subagents/{session}/agent-{subagent}" if subagent else f"chats/{session}"
        super().__init__((root or Path.home() / ".qwen") / f"projects/-repo/{name}.jsonl", age)
        self.session, self.id, self.project = session, f"qwen:{subagent or session}", "/repo"
        self.last = None

    def line(self, kind, *parts, **fields):
        parent, self.last = self.last, f"uuid-{next(_numbers)}"
        record = {"type": kind, "uuid": self.last, "parentUuid": parent, "timestamp": self.now()}
        record |= {"sessionId": self.session, "cwd": self.project}
        return self.write(record | ({"message": {"parts": parts}} if parts else {}) | fields)

    def system(self, subtype, **payload):
        return self.line("system", subtype=subtype, systemPayload=payload)

    def telemetry(self, name, **fields):
        event = {"event.name": f"qwen-code.{name}", "event.timestamp": self.now()}
        return self.system("ui_telemetry", uiEvent=event | {"prompt_id": "a########0"} | fields)

    def prompt(self, text="Fix the cart", **fields):
        return self.line("user", {"text": text}, **fields)

    def reply(self, tokens, window=100_000, part=None):
        sizes = {"usageMetadata": {"promptTokenCount": tokens}, "contextWindowSize": window}
        return self.line("assistant", part or {"text": "Done."}, **sizes)

    def call(self, tokens, name="run_shell_command"):
        return self.reply(tokens, part={"functionCall": {"id": "call-1", "name": name}})

    def result(self, status="success"):
        return self.line("tool_result", toolCallResult={"status": status})

    def register(self, pid, **fields):
        runtime = {"pid": pid, "hostname": socket.gethostname(), "started_at": time.time()}
        path = self.path.with_suffix(".runtime.json")
        path.write_text(json.dumps(runtime | {"work_dir": REPO} | fields))
        return path


@pytest.mark.parametrize(
    ("window", "point"), [(1_000_000, 850_000), (100_000, 67_000), (32_000, 27_200)]
)
def test_the_compaction_point_leaves_room_for_a_summary(window, point):
    Transcript().prompt().reply(8000, window)
    assert figures("window", "windowSource", "compactAt") == (window, "agent", point)


def test_where_the_log_states_no_window(home):
    Transcript().prompt().reply(8000, window=None)
    assert figures("window", "windowSource") == (200_000, "table")
    settings = {"model": {"generationConfig": {"contextWindowSize": 80_000}}}
    settings["context"] = {"autoCompactThreshold": 0.5}
    (home / ".qwen/settings.json").write_text(json.dumps(settings))
    assert figures("percent", "windowSource", "compactAt") == (10, "agent-config", 40_000)


def test_conversations_can_live_apart_from_the_settings(home, monkeypatch):
    monkeypatch.setenv("QWEN_RUNTIME_DIR", str(home / "run"))
    (home / ".qwen").mkdir()
    log = Transcript(root=home / "run").prompt().reply(8000)
    agent = Qwen(Qwen.root_of(log.path))
    assert only()["id"] == log.id
    assert agent.hooks.table().file == home / ".qwen/settings.json"
    assert agent.environment() == {"QWEN_RUNTIME_DIR": str(home / "run")}


def test_a_compaction_gives_the_clients_estimate_and_shows_the_point():
    info = {"originalTokenCount": 50_000, "newTokenCount": 9000, "triggerReason": "token_limit"}
    log = Transcript().prompt().call(50_000).result()
    fire(log, "PreCompact", trigger="auto")
    assert state() == ("working", "compacting")
    log.system("chat_compression", info=info)
    fire(log, "SessionStart", source="compact")
    assert figures("tokens", "estimated", "compactAt") == (9000, True, 50_000)
    assert state() == ("working", None)


def test_a_rewind():
    log = Transcript().prompt().reply(1000)
    fork = log.last
    key = log.prompt("More").last
    log.reply(5000).last = fork
    log.system("rewind")
    assert figures("tokens") == (1000,)
    assert [rewind.prompt for rewind in product.events(Topic.CONVERSATION, Rewind)] == [key]


def test_only_typed_text_is_a_prompt():
    log = Transcript().prompt().call(1000).prompt("Also this", subtype="mid_turn_user_message")
    log.prompt("A task ended", subtype="notification", provenance="system")
    prompts = product.events(Topic.CONVERSATION, Prompt)
    assert [(p.text, p.mid_turn) for p in prompts] == [("Fix the cart", False), ("Also this", True)]
    log.system("custom_title", customTitle="Mine", titleSource="manual")
    log.system("custom_title", customTitle="Automatic", titleSource="auto")
    assert only()["title"] == "Mine"


def test_states_from_the_log():
    log = Transcript().prompt().call(1000, "ask_user_question")
    assert state() == ("waiting", "question")
    log.result("cancelled")
    assert state() == ("idle", "interrupted")
    log.prompt().telemetry("api_error", status_code=503)
    log.telemetry("api_error", status_code=400, prompt_id="side-query")
    assert state() == ("working", None)
    log.telemetry("api_error", status_code=400)
    assert state() == ("idle", "error")


def test_only_a_prompt_that_is_shown_is_waiting():
    log = Transcript().prompt()
    for _ in range(2):
        log.call(1000)
        fire(log, "PermissionRequest", tool_name="run_shell_command")
        fire(log, "Notification", notification_type="auth_success")
        assert state() == ("working", None)
        fire(log, "Notification", notification_type="permission_prompt")
        assert state() == ("waiting", "permission")
        log.result()
    fire(log, "Notification", notification_type="idle_prompt")
    assert state() == ("idle", None)


@pytest.mark.parametrize(("tool", "expected"), [("agent", "working"), ("edit", "waiting")])
def test_a_subagents_request_answers_only_the_prompt_that_allows_a_subagent(tool, expected):
    log = Transcript().prompt().call(1000, tool)
    fire(log, "Notification", notification_type="permission_prompt")
    log.telemetry("api_response", subagent_name="helper")
    assert only()["state"] == expected


def test_a_repeated_prompt_event_is_not_the_user_speaking():
    fire(Transcript().call(1000), "UserPromptSubmit", prompt="")
    assert only()["lastPromptAt"] is None


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({}, ("working", os.getpid())),
        ({"started_at": 1}, ("ended", None)),
        ({"started_at": 1, "hostname": "another machine"}, ("working", None)),
    ],
)
def test_liveness(fields, expected):
    Transcript().prompt().register(os.getpid(), **fields)
    assert (only()["state"], only()["pid"]) == expected


def test_an_open_session_shows_however_old_and_before_its_first_prompt():
    Transcript("old", age=86_400).prompt().reply(1000).register(os.getpid())
    new = Transcript("new")
    new.register(os.getpid())
    new.path.unlink()
    rows = product.sessions(since=time.time() - 60)
    assert {key: row["state"] for key, row in rows.items()} == {
        "qwen:old": "idle",
        "qwen:new": "idle",
    }


def test_a_survey_sees_processes_come_and_go_without_listing_folders(home, spawn, monkeypatch):
    agent, process = Qwen(home / ".qwen"), spawn()
    assert not agent.refresh()
    monkeypatch.delattr(os, "scandir")
    list(agent.logs_at(str(Transcript().register(process.pid))))
    assert (agent.refresh(), agent.refresh(), list(agent.presence.running())) == (
        True,
        False,
        ["aaaa1111"],
    )
    process.kill()
    process.wait()
    assert (agent.refresh(), list(agent.presence.running())) == (True, [])
    monkeypatch.undo()


def test_a_subagent_borrows_its_parents_window_and_ends_by_its_side_file():
    parent = Transcript().prompt().call(1000, "agent")
    child = Transcript(subagent="helper-1").prompt().reply(5000, window=None)
    row = product.sessions()[child.id]
    assert (row["parent"], row["state"], row["text"]["percent"]) == (parent.id, "working", "~5%")
    meta = {"status": "completed", "description": "Find the bug"}
    child.path.with_suffix(".meta.json").write_text(json.dumps(meta))
    row = product.sessions()[child.id]
    assert (row["state"], row["title"]) == ("idle", "Find the bug")


def test_a_request_counts_once_in_replies_telemetry_and_forks():
    counts = {"input_token_count": 1000, "output_token_count": 10, "total_token_count": 1030}
    log = Transcript().prompt().telemetry("api_response", response_id="1", **counts).reply(1000)
    log.telemetry("api_response", response_id="2", subagent_name="helper", **counts)
    Transcript("fork").raw(log.path.read_bytes())
    spent = [(request.input, request.output, request.aside) for request in product.requests()]
    assert spent == [(1000, 30, False), (1000, 30, True)]


def test_recorded_talk(home):
    recordings.lay_out("qwen/tools", home)
    calls, results = (product.events(Topic.CONVERSATION, kind) for kind in (ToolCall, ToolResult))
    assert [result.key for result in results] == [call.key for call in calls]
    assert [call.actions for call in calls[1::2]] == [
        (Read("/tmp/demo/shop/cart.py"),),
        (Shell("seq 1 3000"),),
    ]
    assert [result.failed for result in results] == [False, False, True, False, True]


@pytest.mark.parametrize(("share", "point"), [(None, 700_000), (0.5, 500_000), (0, None)])
def test_an_older_client_has_another_threshold(home, share, point):
    Transcript().prompt(version="0.15.10").line("system", version="0.15.10")
    model = {"generationConfig": {"contextWindowSize": 1_000_000}}
    model["chatCompression"] = {"contextPercentageThreshold": share}
    (home / ".qwen/settings.json").write_text(json.dumps({"model": model}))
    assert figures("compactAt") == (point,)


def test_the_administrators_threshold_beats_the_users(home, monkeypatch):
    monkeypatch.setenv("QWEN_CODE_SYSTEM_SETTINGS_PATH", str(home / "system.json"))
    Transcript().prompt().reply(1000)
    for name, share in (("system.json", 0.25), (".qwen/settings.json", 0.5)):
        (home / name).write_text(json.dumps({"context": {"autoCompactThreshold": share}}))
    assert figures("compactAt") == (25_000,)


@pytest.mark.parametrize(("ending", "detail"), [("cancelled", "interrupted"), ("error", "error")])
def test_a_turn_that_an_editor_drives_records_its_end(ending, detail):
    Transcript().prompt().call(1000).system("turn_result", state=ending)
    assert state() == ("idle", detail)


def test_a_command_stands_for_its_expansion_and_attached_files_are_left_out():
    log = Transcript().system("slash_command", rawCommand="/ship it", sentToModel=True)
    log.system("slash_command", rawCommand="/ship it").prompt("An expansion.").reply(1000)
    log.system("slash_command", rawCommand="/stats", sentToModel=False)
    log.line("user", {"text": "Read @a"}, {"text": "\n--- Content from referenced files ---\nA"})
    assert [prompt.text for prompt in product.events(Topic.CONVERSATION, Prompt)] == [
        "/ship it",
        "Read @a",
    ]
    assert only()["title"] == "/ship it"


def test_the_open_call_and_the_plan():
    todos = [{"content": "Fix", "status": "in_progress"}]
    planning = {"id": "a", "name": "todo_write", "args": {"todos": todos}}
    removal = {"id": "b", "name": "run_shell_command", "args": {"command": "rm -r build"}}
    log = Transcript().prompt().reply(1000, part={"functionCall": planning})
    log.line("tool_result", {"functionResponse": {"id": "a", "name": "todo_write"}})
    log.reply(2000, part={"functionCall": removal})
    text = only()["text"]
    assert (text["activity"], text["plan"]) == ("working: rm -r build", "0 of 1 · Fix")
