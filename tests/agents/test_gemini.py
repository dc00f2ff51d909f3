"""Gemini CLI: messages that are written again and again, and hooks with names of their own."""

import hashlib
import itertools
import json
import time
from pathlib import Path

import pytest

from agentgauge.agents.gemini.agent import Gemini
from agentgauge.live.follower import Follower
from agentgauge.model.actions import Edit, Note, Read, Search, Shell
from agentgauge.model.events import Plan, Prompt, Reply, Rewind, Step, ToolCall, ToolResult, Topic
from agentgauge.system import pids
from tests.support import product, recordings
from tests.support.logs import LogFile
from tests.support.product import figures, fire, only, state
from tests.support.systems import BASE_PYTHON, REPO

_numbers = itertools.count(1)


class Chat(LogFile):
    def __init__(self, session="aaaa1111-2222", project="/repo", parent=None, root=None, age=0):
        folder = (root or Path.home() / ".gemini") / "tmp/repo"
        name = f"{parent}/{session}" if parent else f"session-2026-01-02T03-04-{session[:8]}"
        super().__init__(folder / f"chats/{name}.jsonl", age)
        (folder / ".project_root").write_text(str(project))
        self.session, self.id, self.project = session, f"gemini:{session}", str(project)
        self.write({"sessionId": session, "startTime": self.now()})
        self.message("user", [{"text": "<session_context>…</session_context>"}])

    def copy(self, kind, content, **fields):
        self.last = {"id": f"m{next(_numbers)}", "timestamp": self.now(), "type": kind}
        self.last |= {"content": content} | fields
        return self.write(self.last)

    def message(self, kind, content, **fields):
        return self.copy(kind, content, **fields).write({"$set": {"lastUpdated": self.now()}})

    def prompt(self, text="Fix the cart", **fields):
        return self.message("user", [{"text": text}], **fields)

    def reply(self, tokens, text="Done.", model="gemini-2.5-pro"):
        return self.message("gemini", text, tokens={"input": tokens, "output": 9}, model=model)

    def call(self, tokens, name="run_shell_command", text="", **given):
        self.reply(tokens, text)
        self.use = {"id": f"call-{next(_numbers)}", "name": name, "args": given}
        return self.result("scheduled")

    def result(self, status="success"):
        use = self.use | {"status": status, "timestamp": self.now()}
        return self.write(self.last | {"toolCalls": [use]})

    def compaction(self):
        self.copy("user", [{"text": "<state_snapshot>Summary.</state_snapshot>"}])
        self.copy("gemini", [{"text": "Got it."}]).copy("user", [{"text": "A kept prompt"}])
        return self.write({"$patch": {"removeIds": []}}).write({"$set": {}})

    def ask(self):
        fire(self, "Notification", notification_type="ToolPermission", details={"command": "rm x"})


@pytest.mark.parametrize(
    ("model", "expected"),
    [("gemini-2.5-pro", (12, 1_048_576, 524_288)), ("gemma-4-31b-it", (50, 256_000, 128_000))],
)
def test_the_window_is_from_our_table_and_compaction_comes_at_half(model, expected):
    Chat().prompt().reply(128_000, model=model)
    assert figures("percent", "window", "compactAt") == expected
    assert figures("windowEstimated", "compactAtEstimated") == (True, True)


def test_the_projects_threshold_beats_the_users(home):
    Chat(project=home / "shop").prompt().reply(250_000)
    (home / ".gemini/settings.json").write_text('{"model": {"compressionThreshold": 0.75}}')
    assert figures("compactAt", "level") == (786_432, "ok")
    (home / "shop/.gemini").mkdir(parents=True)
    commented = '{"a": "http://b", // early\n"model": /* c */ {"compressionThreshold": 0.25}}'
    (home / "shop/.gemini/settings.json").write_text(commented)
    assert figures("compactAt", "level") == (262_144, "critical")


def test_the_variable_stands_for_the_home_folder(home, monkeypatch):
    monkeypatch.setenv("GEMINI_CLI_HOME", str(home / "other"))
    chat = Chat(root=home / "other/.gemini").prompt().reply(1000)
    agent = Gemini(*Gemini.usual_roots())
    assert only()["id"] == chat.id
    assert agent.environment() == {"GEMINI_CLI_HOME": str(home / "other")}
    assert agent.launcher.resume_arguments(chat.session) == ["--resume", chat.session]


def test_titles():
    chat = Chat().prompt("Explain @cart.py and its content", displayContent="Explain @cart.py")
    assert only()["title"] == "Explain @cart.py"
    chat.write({"$set": {"summary": "Cart explained"}})
    assert only()["title"] == "Cart explained"


def test_states_from_the_log():
    chat = Chat().prompt()
    assert state() == ("working", None)
    chat.call(1000, text="Let me see.")
    assert state() == ("working", None)
    chat.result("cancelled")
    assert state() == ("idle", "interrupted")
    chat.prompt().message("info", "Request cancelled.")
    assert state() == ("idle", "interrupted")
    chat.prompt().message("error", "[API Error: Quota exceeded]")
    fire(chat, "AfterAgent")
    assert (*state(), only()["text"]["state"]) == ("idle", "error", "hit a rate limit")


def test_a_compaction_gives_an_estimate_and_its_copies_are_not_conversation():
    chat = Chat().prompt().reply(600_000)
    spoken = only()["lastPromptAt"]
    chat.compaction()
    tokens, estimated = figures("tokens", "estimated")
    assert (12_000 < tokens < 13_000, estimated) == (True, True)
    assert (state(), only()["lastPromptAt"]) == (("idle", None), spoken)
    assert [event.text for event in product.events(Topic.CONVERSATION)] == ["Fix the cart", "Done."]
    assert len(product.requests()) == 1


def test_a_compaction_in_mid_turn_shows_where_the_point_is():
    Chat().prompt().call(200_000).result().compaction()
    assert (state(), figures("compactAt")) == (("working", None), (200_000,))


def test_a_rewind_brings_back_the_earlier_reading_and_keeps_the_spend():
    chat = Chat().prompt().reply(1000).prompt("More")
    key = chat.last["id"]
    chat.reply(5000).write({"$rewindTo": key})
    assert figures("tokens") == (1000,)
    assert product.events(Topic.CONVERSATION)[-1] == Rewind(None, key)
    assert [request.input for request in product.requests()] == [1000, 5000]


def test_each_prompt_of_a_turn_shows_as_waiting():
    chat = Chat().prompt()
    for _ in range(2):
        chat.call(1000).ask()
        assert state() == ("waiting", "permission")
        chat.result()
        assert state() == ("working", None)


def test_a_question_is_not_a_permission():
    Chat().prompt().call(1000, "ask_user").ask()
    assert state() == ("waiting", "question")


def test_an_approved_command_ends_the_wait(home, spawn, monkeypatch):
    monkeypatch.setattr(pids, "_LASTING_SECONDS", -60)
    echo = "[sys.executable, '-c', 'print(input(), flush=True); input()']"
    (home / "gemini").write_text(f"import subprocess, sys\nsubprocess.run({echo})")
    pipes = {"stdin": -1, "stdout": -1}
    client = spawn([BASE_PYTHON, "-u", home / "gemini"], cwd=home, **pipes)
    client.stdin.write(b"\n")
    client.stdin.flush()
    client.stdout.readline()
    agent = Gemini(home / ".gemini")
    assert agent.presence.has_started_command("a", time.time() - 3600, str(home))
    assert not agent.presence.has_started_command("a", time.time() + 3600, str(home))
    assert not agent.presence.has_started_command("b", time.time() - 3600, str(home / "elsewhere"))


def test_the_compression_hook_says_nothing():
    chat = Chat().prompt().reply(1000)
    fire(chat, "PreCompress", trigger="auto")
    assert state() == ("idle", None)


def test_a_subagent_answers_for_its_parents_wait_and_ends_with_its_task():
    parent = Chat().prompt().call(1000, "invoke_agent")
    child = Chat("bbbb", parent=parent.session).prompt("Find the bug").call(500)
    parent.ask()
    assert state(product.sessions()[parent.id]) == ("waiting", "permission")
    child.result().call(600, "complete_task").result()
    rows = product.sessions()
    assert (state(rows[parent.id]), state(rows[child.id])) == (("working", None), ("idle", None))
    assert (rows[child.id]["parent"], rows[child.id]["title"]) == (parent.id, "Find the bug")


def test_a_subagent_stops_when_its_call_is_cancelled():
    parent = Chat().prompt().call(1000, "invoke_agent")
    Chat("bbbb", parent=parent.session, age=1).prompt().call(500)
    parent.result("cancelled")
    assert {row["state"] for row in product.sessions().values()} == {"idle"}


def test_recorded_talk_has_each_call_and_result_once(home):
    recordings.lay_out("gemini/tools", home)
    calls, results = (product.events(Topic.CONVERSATION, kind) for kind in (ToolCall, ToolResult))
    assert [result.key for result in results] == [call.key for call in calls]
    assert [call.actions for call in calls[1::2]] == [
        (Read("/tmp/demo/shop/cart.py"),),
        (Shell("seq 1 3000"),),
    ]
    assert [result.failed for result in results] == [False, False, True, False, True]
    assert not any("PGID" in result.text for result in results)
    said = product.events(Topic.CONVERSATION, Prompt | Reply)
    assert [event.text for event in said] == ["explain", "The cart sums prices."]


@pytest.mark.parametrize(
    ("tool", "given", "action"),
    [
        ("replace", {"file_path": "a", "old_string": "b", "new_string": "c"}, Edit("a", "b", "c")),
        ("write_file", {"file_path": "a", "content": "b"}, Edit("a", None, "b")),
        ("read_file", {"file_path": "a", "end_line": 9}, Read("a", '{"end_line": 9}')),
        ("glob", {"pattern": "*", "dir_path": "a"}, Search('glob {"pattern": "*"}', "a")),
        ("run_shell_command", {"command": "ls", "dir_path": "a"}, Shell("ls", "a")),
        ("web_fetch", {}, Note()),
    ],
)
def test_actions(tool, given, action):
    Chat().prompt().call(1000, tool, **given)
    assert [call.actions for call in product.events(Topic.CONVERSATION, ToolCall)] == [(action,)]


def test_a_plan():
    todos = [
        {"description": text, "status": text} for text in ("completed", "cancelled", "pending")
    ]
    Chat().prompt().call(1000, "write_todos", todos=todos).result()
    (plan,) = product.events(Topic.CONVERSATION, Plan)
    assert plan.steps == (Step("completed", done=True), Step("pending", done=False))
    assert only()["text"]["plan"] == "1 of 2"


def test_hooks_have_timeouts_in_milliseconds(home):
    (home / ".gemini").mkdir()
    product.run("install")
    hooks = json.loads((home / ".gemini/settings.json").read_text())["hooks"]
    handlers = [groups[0]["hooks"][0] for groups in hooks.values()]
    assert {(handler["timeout"], "async" in handler) for handler in handlers} == {(10_000, False)}
    assert "PreCompress" not in hooks


def put(path, document):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(document, indent=2))
    return path


def test_the_administrators_settings_and_a_distrusted_project(home, monkeypatch):
    monkeypatch.setenv("GEMINI_CLI_SYSTEM_SETTINGS_PATH", str(home / "etc/settings.json"))
    Chat(project=home / "shop").prompt().reply(1000)
    files = ("etc/system-defaults.json", ".gemini/settings.json", "shop/.gemini/settings.json")
    for eighths, name in enumerate(files, 1):
        put(home / name, {"model": {"compressionThreshold": eighths / 8}})
        assert figures("compactAt") == (eighths * 131_072,)
    rules = {str(home): "TRUST_FOLDER", str(home / "shop"): "DO_NOT_TRUST"}
    put(home / ".gemini/trustedFolders.json", rules)
    assert figures("compactAt") == (262_144,)
    put(home / "etc/settings.json", {"model": {"compressionThreshold": 2}})
    assert figures("compactAt") == (None,)
    put(home / "etc/settings.json", {"experimental": {"contextManagement": True}})
    assert figures("compactAt", "compactAtEstimated") == (162_000, True)


@pytest.mark.parametrize(
    "text",
    [
        "I ran the following shell command:\n```sh\nls\n```",
        "Here is the user's editor context as a JSON object.",
        "Here is a summary of changes in the user's editor context, in JSON format.",
        "Background execution update:\n<background_output>",
        "System: Potential loop detected. Details: none",
        "Please continue.",
    ],
)
def test_what_the_client_writes_is_no_prompt(text):
    chat = Chat().prompt(text).prompt("Please continue. System: is the word").reply(1000)
    chat.prompt(text)
    assert [p.text for p in product.events(Topic.CONVERSATION, Prompt)] == [only()["title"]]
    assert (only()["title"], state()) == ("Please continue. System: is the word", ("idle", None))


def test_a_compaction_in_one_line_counts_once():
    chat = Chat().prompt().reply(500_000)
    chat.write({"$set": {"messages": [chat.last]}})
    assert figures("tokens") == (500_000,)
    summary = "<scratchpad>Fine.</scratchpad><state_snapshot>Cart.</state_snapshot>"
    history = [{"type": "user", "timestamp": chat.now(), "content": summary}, chat.last]
    chat.write({"$set": {"messages": history}})
    tokens, estimated = figures("tokens", "estimated")
    assert (12_000 < tokens < 12_200, estimated) == (True, True)
    chat.prompt().reply(15_000).write({"$set": {"messages": history}})
    assert figures("tokens", "estimated") == (15_000, False)


OLD_SHOP = Path(REPO).with_name("old") / "shop"


def old_session(home, *sizes, folder=None):
    folder = folder or hashlib.sha256(str(OLD_SHOP).encode()).hexdigest()
    output = {"functionResponse": {"name": "read_file", "response": {"output": "total = 0"}}}
    call = {"name": "read_file", "args": {"absolute_path": str(OLD_SHOP / "src/cart.py")}}
    typed = "Fix @cart.py\n--- Content from referenced files ---\nAttached."
    messages = [{"type": "user", "content": typed}]
    for size in sizes:
        use = call | {"id": f"c{size}", "status": "success", "result": [output]}
        reply = {"type": "gemini", "model": "gemini-2.5-pro", "tokens": {"input": size}}
        messages.append(reply | {"content": "", "toolCalls": [use]})
    now = "2026-01-02T03:04:05.000Z"
    messages = [one | {"id": f"d{n}", "timestamp": now} for n, one in enumerate(messages)]
    document = {"sessionId": "aaaa1111-2222", "startTime": now, "messages": messages}
    name = "session-2026-01-02T03-04-aaaa1111.json"
    return put(home / ".gemini/tmp" / folder / "chats" / name, document), messages


def test_a_single_document_gives_the_gauge_the_spend_and_the_talk(home):
    old_session(home, 11_000, 12_000)
    row = only()
    assert (row["title"], row["project"]) == ("Fix @cart.py", str(OLD_SHOP))
    assert (figures("tokens"), [r.input for r in product.requests()]) == ((12_000,), [11e3, 12e3])
    calls = product.events(Topic.CONVERSATION, ToolCall)
    assert [call.actions for call in calls] == [(Read(str(OLD_SHOP / "src/cart.py"), ""),)] * 2
    brief = product.run("handoff", "aaaa1111", "--print").stdout
    assert ("Fix @cart.py" in brief, "Attached" in brief) == (True, False)


def test_a_document_and_its_resumed_copy_count_once(home):
    chat = Chat()
    for message in old_session(home, 11_000)[1]:
        chat.write(message)
    chat.prompt().reply(13_000)
    old_session(home, 11_000, folder="repo")
    total = json.loads(product.run("usage", "--since", "all", "--json").stdout)["total"]
    assert (figures("tokens"), total["inputTokens"]) == ((13_000,), 24_000)


def test_a_document_that_is_half_written(home, monkeypatch):
    monkeypatch.setattr("agentgauge.agents.parsing.json_documents._WRITING_SECONDS", 600)
    path, _ = old_session(home, 11_000, 12_000)
    whole, follower = path.read_text(), Follower(list, pytest.fail, since=lambda _: 0)
    for length in (len(whole), 0, 30, whole.index("12000")):
        path.write_text(whole[:length])
        assert [row.context.tokens for row in follower.refresh(rescan=True)] == [12_000]
    assert figures("tokens") == (11_000,)
    old_session(home, 11_000, 12_000, 13_000)
    assert [row.context.tokens for row in follower.refresh()] == [13_000]
