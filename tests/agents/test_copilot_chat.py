"""Copilot Chat, on journals that VS Code wrote and, for newer fields, on ones built like them."""

import json
import time
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentgauge.agents import editors, registry
from agentgauge.agents.copilot_chat.agent import CopilotChat
from agentgauge.agents.copilot_chat.log import ChatLog
from agentgauge.agents.copilot_chat.workspaces import path_of
from agentgauge.config.settings import Settings
from agentgauge.conversation.timeline import Timeline
from agentgauge.edits.reader import EditReader
from agentgauge.handoff import brief
from agentgauge.history.totals import Tally
from agentgauge.live import alerts, destinations
from agentgauge.live.panels import Window
from agentgauge.live.terminals import Terminals
from agentgauge.model.actions import Edit, Shell
from agentgauge.model.digest import Digest
from agentgauge.model.events import Prompt, Reply, Request, Rewind, ToolCall, ToolResult, Topic
from agentgauge.sessions import selection, wording
from agentgauge.sessions.session_list import list_sessions
from agentgauge.sessions.timed_wording import text_at
from agentgauge.sessions.tracker import Tracker
from agentgauge.setup import outcomes
from agentgauge.waste.analysis import findings_in
from tests.fuzz import targets
from tests.support import history, product, recordings, search

JOURNALS = sorted(recordings.FOLDER.glob("copilot-chat/*/home/**/*.jsonl"))
MODEL = {
    "identifier": "copilot/gpt-5",
    "metadata": {"maxInputTokens": 100_000, "maxOutputTokens": 25_000},
}


class Journal:
    def __init__(self, name="chat-1", workspace="ab12", user=None, folder="file:///repo/shop"):
        self.storage = (user or editors.default_user_folder()) / "workspaceStorage" / workspace
        self.path = self.storage / "chatSessions" / f"{name}.jsonl"
        self.path.parent.mkdir(parents=True, exist_ok=True)
        if folder:
            (self.storage / "workspace.json").write_text(json.dumps({"folder": folder}))
        self.created, self.turns = int(time.time() - 600) * 1000, 0
        chat = {"creationDate": self.created, "inputState": {"selectedModel": MODEL}}
        self.write(kind=0, v=chat | {"requests": []})

    def write(self, **entry):
        with self.path.open("a") as file:
            file.write(json.dumps(entry) + "\n")
        return self

    def turn(self, prompt="Fix the cart", state=1, **fields):
        self.turns += 1
        at = self.created + 10_000 * self.turns
        turn = {"requestId": f"request_{self.turns}", "timestamp": at, "modelId": "copilot/gpt-5"}
        turn |= {"message": {"text": prompt}, "modelState": {"value": state, "completedAt": at + 5}}
        return self.write(kind=2, k=["requests"], v=[turn | fields])

    def set(self, name, value):
        return self.write(kind=1, k=["requests", self.turns - 1, name], v=value)


def result(sent=20_000, output=100, rounds=("round-1",), **metadata):
    counts = {"promptTokens": sent, "outputTokens": output}
    return {"metadata": counts | {"toolCallRounds": [{"id": key} for key in rounds]} | metadata}


def tool_result(name, arguments, content):
    call = {"id": "call-1", "name": name, "arguments": json.dumps(arguments)}
    stored = result(toolCallResults={"call-1": {"content": content}})
    stored["metadata"]["toolCallRounds"][0]["toolCalls"] = [call]
    return stored


def omissions():
    return {one["kind"]: one["count"] for one in history.report()["omissions"]}


def listed():
    tracker = Tracker.of(Settings())
    tracker.rescan(0)
    return tracker, list_sessions(tracker, Settings(), 0, time.time())


def digest_of(log, cursor=None):
    for batch in log.read({Topic.GAUGE}, cursor):
        if batch.restarted:
            digest = Digest()
        if batch.events:
            digest.fold(batch.events)
    return digest, batch.cursor


def test_the_window_is_both_limits_and_compaction_goes_by_the_input_limit():
    journal = Journal().turn(result=result(49_900))
    names = ("percent", "window", "compactAt", "windowEstimated")
    assert product.figures(*names) == (40, 125_000, 85_000, False)
    chosen = MODEL | {"modelConfiguration": {"contextSize": 75_000}}
    journal.write(kind=1, k=["inputState", "selectedModel"], v=chosen)
    assert product.figures(*names) == (50, 100_000, 63_750, False)
    journal.write(kind=1, k=["inputState", "selectedModel"], v=MODEL | {"identifier": "other"})
    assert product.figures("windowEstimated") == (True,)


def test_a_summed_output_is_spend_and_not_context():
    counts = {"promptTokens": 30_000, "completionTokens": 9000, "copilotCredits": 12.5}
    journal = Journal().turn(state=0, **counts)
    assert product.figures("tokens", "estimated") == (30_000, True)
    assert (history.total()["outputTokens"], omissions()) == (9000, {})
    journal.set("result", result(30_000, 400, "abc")).set("modelState", {"value": 1})
    assert product.figures("tokens", "estimated") == (30_400, False)
    total = history.total()
    assert (total["requests"], total["outputTokens"], total["credits"]) == (1, 9000, 12.5)
    assert omissions() == {"round": 2, "cache": 1}


def test_totals_by_model_leave_nothing_out():
    totals = [
        {"model": "gpt-5-mini", "inputTokens": 5000, "cachedTokens": 0, "outputTokens": 50},
        {"model": "gpt-5", "inputTokens": 90_000, "cachedTokens": 60_000, "outputTokens": 700},
    ]
    Journal().turn(result=result(30_000, 100, "abc"), modelTotals=totals, copilotCredits=3)
    assert history.column("inputTokens", "model") == {"gpt-5": 30_000, "gpt-5-mini": 5000}
    total = history.total()
    assert (total["cacheReadTokens"], total["outputTokens"], total["credits"]) == (60_000, 750, 3)
    assert (product.figures("tokens"), omissions()) == ((30_100,), {})


def test_a_requests_key_has_no_path_of_a_model():
    totals = [{"model": f"/home/ann/{name}.gguf", "inputTokens": 50_000} for name in "ab"]
    Journal().turn(result=result(30_000, 100, "abc"), modelTotals=totals)
    keys = [request.key for request in product.events(Topic.SPEND, Request)]
    assert keys == [keys[0], f"{keys[0]}/0", f"{keys[0]}/1"]


def test_a_turn_with_no_counts_is_unknown_and_not_free():
    journal = Journal().turn(result=result())
    journal.turn(result={"metadata": {"toolCallRounds": [{"id": "a"}, {"id": "b"}]}})
    assert product.figures("tokens", "percent") == (None, None)
    assert omissions() == {"round": 2, "cache": 1}


def test_the_compact_command_leaves_the_context_unknown():
    journal = Journal().turn(result=result(80_000))
    summary = {"toolCallRoundId": "round-1", "text": "The cart is fixed."}
    journal.turn("/compact", result={"metadata": {"summary": summary}})
    assert product.figures("tokens", "compactAt") == (None, 85_000)
    assert omissions()["compaction"] == 1
    journal.turn(result=result(9000, rounds="b", summaries=[summary]))
    assert (product.figures("tokens"), omissions()["compaction"]) == ((9100,), 1)


def test_a_chat_shows_its_age_and_partial_spend_and_raises_no_alert():
    journal = Journal().turn(state=0)
    detector = alerts.AlertDetector(0)
    detector.compare(listed()[1])
    journal.set("modelState", {"value": 4}).set("promptTokens", 99_000)
    [session] = listed()[1]
    assert (session.state, session.context.level) == ("waiting", "critical")
    assert (detector.compare([session]), alerts.unanswered(session)) == ([], None)
    assert text_at(session.text.as_of, time.time() + 150).startswith("2m ago · the editor saves")
    spend = wording.with_spend(session, Tally(requests=1, cost=1).spend(), None).details[-1]
    assert spend.value.endswith("1 request · partial")


def test_a_running_turn_is_read_from_what_the_editor_showed():
    command = {"kind": "terminal", "commandLine": {"original": "pytest"}}
    over = {"terminalCommandState": {"exitCode": 1}, "terminalCommandOutput": {"text": "1 failed"}}
    call = {"kind": "toolInvocationSerialized", "isConfirmed": {"type": 1}}
    uri = {"scheme": "file", "path": "/repo/shop/cart.py"}
    parts = [
        {"value": "I will fix "},
        {"kind": "inlineReference", "inlineReference": uri},
        call | {"toolSpecificData": command | over},
        {"kind": "textEditGroup", "uri": uri, "edits": [[{"text": "return 0"}], []]},
        call | {"toolSpecificData": command},
    ]
    Journal().turn(state=0, response=parts)
    assert product.only()["text"]["activity"] == "working: pytest"
    assert [reply.text for reply in product.events(Topic.CONVERSATION, Reply)] == [
        "I will fix cart.py"
    ]
    actions = [call.actions[0] for call in product.events(Topic.CONVERSATION, ToolCall)]
    assert actions == [Shell("pytest"), Edit("/repo/shop/cart.py", "", "return 0"), Shell("pytest")]
    results = product.events(Topic.CONVERSATION, ToolResult)
    assert [(one.text, one.failed) for one in results] == [("1 failed", True), ("", False)]


def test_a_call_that_was_left_unanswered_is_not_that_of_the_next_turn():
    def asking(command):
        data = {"kind": "terminal", "commandLine": {"original": command}}
        return [{"kind": "toolInvocationSerialized", "toolSpecificData": data}]

    journal = Journal().turn(state=4, response=asking("make deploy"))
    assert product.only()["text"]["activity"] == "needs permission: make deploy"
    journal.turn("Test it first", state=0, response=asking("pytest"))
    assert product.only()["text"]["activity"] == "working: pytest"


def test_a_result_that_is_a_tree_of_prompt_elements():
    lines = [{"text": "def total():", "lineBreakBefore": True}, {"text": "    pass"}]
    node = {"children": [lines[0], {"children": [lines[1] | {"lineBreakBefore": True}]}]}
    stored = tool_result("read_file", {"filePath": "/a.py"}, [{"value": {"node": node}}])
    Journal().turn(result=stored)
    [found] = product.events(Topic.CONVERSATION, ToolResult)
    assert found.text == "def total():\n    pass"


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        ("2 passed", set()),
        ("ERROR 10:02 a line that grep found", set()),
        ("ERROR while calling tool: no terminal", {"failed"}),
        ("1 failed\n\nCommand exited with code 1", {"failed"}),
        ("The user chose to skip the tool call, they want to proceed", {"failed", "refused"}),
        ("ERROR: Your input to the tool was invalid (command)", {"failed", "never_ran"}),
        ("Command is running in terminal with ID=7", {"still_running"}),
    ],
)
def test_how_a_command_ended(text, flags):
    Journal().turn(result=tool_result("run_in_terminal", {"command": "pytest"}, [{"value": text}]))
    [found] = product.events(Topic.CONVERSATION, ToolResult)
    names = ("failed", "refused", "never_ran", "still_running")
    assert {name for name in names if getattr(found, name)} == flags


def test_an_edited_prompt_leaves_the_conversation_and_stays_in_the_spend(home):
    recordings.lay_out("copilot-chat/edited-prompt", home)
    events = product.events(Topic.CONVERSATION, Prompt | Rewind)
    said = [event.text if isinstance(event, Prompt) else None for event in events]
    assert said == ["Name the shop", "Make it longer", None, "Make it shorter"]
    assert events[2].prompt == events[1].key


def test_spend_outlasts_a_journal_that_is_replaced_by_one_line():
    journal = Journal().turn(result=result(10_000, rounds="a")).turn(result=result(rounds="b"))
    assert history.total()["inputTokens"] == 30_000
    [first] = json.loads(journal.path.read_text().splitlines()[1])["v"]
    journal.path.write_text(json.dumps({"kind": 0, "v": {"requests": [first]}}) + "\n")
    assert (history.total()["inputTokens"], product.figures("tokens")) == (30_000, (10_100,))


def test_search_waste_and_handoff_read_a_recorded_chat(home):
    recordings.lay_out("copilot-chat/tools", home)
    key = product.only()["id"]
    assert search.sessions("rounded") == [key]
    [session] = selection.latest(Tracker.listing(Settings()), 1, None)
    text = brief.write(session)
    assert "cart.py" in text.partition("Files you changed")[2]
    assert "Round the total" in text.partition("Open plan items")[2]
    [span] = Timeline(product.events(Topic.CONVERSATION)).spans
    [finding] = findings_in(key, span, targets.PRICES)
    assert "cart.py" in str(finding)


async def test_the_edit_of_a_recorded_chat_is_found(home):
    recordings.lay_out("copilot-chat/tools", home)
    [tracked] = Tracker.listing(Settings()).known.values()
    await (reader := EditReader(tracked.log, "/elsewhere")).catch_up()
    found = {path: len(edits) for path, edits in reader.files.items()}
    assert found == {"/tmp/demo/shop/cart.py": 1}


def test_an_older_editors_document_counts_until_it_has_a_journal():
    journal = Journal(name="old").turn("From the journal")
    turn = {"requestId": "r", "timestamp": journal.created, "message": "From the document"}
    document = {"requests": [turn | {"isCanceled": True}]}
    journal.path.with_suffix(".json").write_text(json.dumps(document, indent=2))
    assert product.only()["title"] == "From the journal"
    journal.path.unlink()
    assert (product.only()["title"], product.state()) == (
        "From the document",
        ("idle", "interrupted"),
    )


def test_a_chat_with_no_prompt_is_no_session():
    Journal().write(kind=1, k=["inputState", "inputText"], v="Fix")
    assert product.sessions() == {}


def test_a_damaged_line_or_field_loses_nothing_else():
    journal = Journal().turn("Half a pair: \ud83d", response=7, result=result(10_000))
    with journal.path.open("a") as file:
        file.write('{"kind":2,"k":["requests"],"v":[{"requestId":"lost\n')
    journal.turns += 1
    journal.set("modelState", {"value": 1}).turn(state=0).set("result", result(rounds="c"))
    assert (product.figures("tokens"), product.state()) == ((20_100,), ("working", None))
    assert history.total()["inputTokens"] == 30_000
    assert [reader.broken for reader in listed()[0].readers()] == [1]


@settings(max_examples=40)
@given(source=st.sampled_from(JOURNALS), data=st.data())
def test_a_journal_split_at_any_byte(source, data, tmp_path):
    content, path = source.read_bytes(), tmp_path / "chat.jsonl"
    cuts = sorted(data.draw(st.lists(st.integers(0, len(content)), min_size=1, max_size=5)))
    log, cursor = ChatLog("chat", str(path)), None
    path.write_bytes(b"")
    for start, end in zip([0, *cuts], [*cuts, len(content)], strict=True):
        with path.open("ab") as file:
            file.write(content[start:end])
        in_pieces, cursor = digest_of(log, cursor)
    assert in_pieces == digest_of(log)[0]


@settings(max_examples=150)
@given(source=st.sampled_from(JOURNALS), data=st.data())
def test_no_value_in_any_field_stops_the_reader(source, data):
    entries = [json.loads(line) for line in source.read_bytes().splitlines()]
    for holder in data.draw(st.lists(st.sampled_from(entries), min_size=3, max_size=8)):
        while True:
            key = data.draw(st.sampled_from(list(holder) if isinstance(holder, dict) else [-1]))
            inner = holder[key]
            if not (inner and isinstance(inner, dict | list) and data.draw(st.integers(0, 4))):
                break
            holder = inner
        holder[key] = data.draw(st.sampled_from([None, -1, 1e300, "x", True, [], [[]], {}]))
    targets.check("copilot-chat", "".join(f"{json.dumps(one)}\n" for one in entries).encode())


@pytest.mark.parametrize(
    ("uri", "path"),
    [
        ("file:///home/jos%C3%A9/C%23%20app", "/home/josé/C# app"),
        ("file:///c%3A/Users/dev/shop", "C:\\Users\\dev\\shop"),
        ("file://server/share/shop", "\\\\server\\share\\shop"),
        ("vscode-remote://ssh-remote%2Bbox/srv/shop", "/srv/shop"),
        ("vscode-vfs://github/octo/shop", None),
    ],
)
def test_a_workspaces_folder(uri, path):
    assert path_of(uri) == path


def test_a_workspace_with_several_folders_counts_as_its_first(home):
    (file := home / "all.code-workspace").write_text('{"folders": [{"path": "shop"},] // Mine\n}')
    journal = Journal(folder=None).turn()
    (journal.storage / "workspace.json").write_text(json.dumps({"workspace": file.as_uri()}))
    assert Path(product.only()["project"]) == home / "shop"


def test_an_unusual_editor_is_remembered_for_commands_outside_it(home, monkeypatch):
    Journal(user=home / "portable", folder=None).turn()
    assert product.sessions() == {}
    with monkeypatch.context() as window:
        window.setenv(editors.VARIABLE, str(home / "portable"))
        window.setenv(editors.WORKSPACE_VARIABLE, "ab12")
        editors.remember_own_window(home / "shop")
    assert Path(product.only()["project"]) == home / "shop"


def test_only_the_windows_own_chats_are_watched_and_opened(home, monkeypatch):
    own = Journal("own").turn()
    Journal("other", workspace="cd34").turn()
    monkeypatch.setenv(editors.VARIABLE, str(editors.default_user_folder()))
    monkeypatch.setenv(editors.WORKSPACE_VARIABLE, "ab12")
    editors.remember_own_window(home)
    assert not (home / ".agentgauge").exists()
    [agent] = [one for one in registry.agents(Settings()) if isinstance(one, CopilotChat)]
    assert (agent.folders(), agent.flat_folders()) == ([], [own.path.parent])
    tracker, sessions = listed()
    asker = destinations.Asker(window=Window(pid=1))
    found = {one.own_id: destinations.locate(one, tracker, Terminals(), asker) for one in sessions}
    assert found["own"].uri == "vscode-chat-session://local/b3du"
    assert found["other"].message.endswith("runs in another window or app, in /repo/shop.")


def test_an_editor_counts_as_an_agent_only_once_it_has_a_chat():
    (editors.default_user_folder() / "workspaceStorage" / "ab12").mkdir(parents=True)
    assert "copilot-chat" not in product.run("doctor").stdout.splitlines()
    assert outcomes.install(Settings(), []).messages == [
        "No agent was found. Start one once, then run this again."
    ]
    Journal().turn()
    assert "copilot-chat" in product.run("doctor").stdout.splitlines()
    assert outcomes.install(Settings(), []).messages == ["Copilot Chat: needs no hooks."]
