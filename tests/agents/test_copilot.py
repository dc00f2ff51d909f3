"""Copilot CLI, in the cases that its recordings lack. The lines have the real client's shapes."""

import asyncio
import json
import os
import sqlite3
from contextlib import closing

import msgspec
import pytest

from agentgauge.agents.copilot import workspace
from agentgauge.agents.copilot.agent import Copilot
from agentgauge.agents.parsing import records
from agentgauge.config.settings import Settings
from agentgauge.edits.reader import EditReader
from agentgauge.model.actions import Edit, Read, Search, Shell
from agentgauge.model.events import Plan, Prompt, Step, ToolCall, ToolResult, Topic
from agentgauge.model.handoff_events import BackgroundEnd, BackgroundStart, Summary
from agentgauge.model.times import to_iso
from agentgauge.sessions import selection
from agentgauge.sessions.tracker import Tracker
from agentgauge.setup import outcomes
from agentgauge.waste.analysis import report_on
from tests.support import documents, history, product, profiles, recordings
from tests.support.copilot import CopilotLog

OLD_AND_NEW = pytest.mark.parametrize("is_old", [True, False], ids=["old", "new"])


def activity():
    return product.only()["text"]["activity"]


def spent():
    total = history.total()
    return total["requests"], total["inputTokens"]


@OLD_AND_NEW
def test_a_subagent_is_paid_for_and_leaves_the_gauge_alone(is_old):
    log = CopilotLog(is_old=is_old).prompt().call(20_000, "task", "a", description="Look")
    log.prompt("Look around", agent="sub").reply(5000, agent="sub")
    assert (product.figures("tokens"), activity()) == ((20_000,), "working: subagent: Look")
    assert spent() == (2, 25_000)
    assert [one.text for one in product.events(Topic.CONVERSATION, Prompt)] == ["Fix the cart"]


def test_old_and_new_clients_in_turn_count_each_request_once():
    log = CopilotLog(is_old=True).prompt().reply(1000)
    assert spent() == (1, 1000)
    for number, is_old in enumerate([False, True, False], 2):
        log.is_old = is_old
        log.add("session.shutdown").add("session.resume").prompt().reply(1000 * number)
        assert product.figures("tokens") == (1000 * number,)
        assert spent() == (number, 500 * number * (number + 1))
    assert len(product.requests()) == 4


@OLD_AND_NEW
def test_a_summary_counts_once_and_its_estimate_has_the_prompt_and_tools(is_old):
    log = CopilotLog(is_old=is_old).prompt().reply(50_000)
    log.add("session.compaction_start", trigger="manual")
    assert product.state() == ("working", "compacting")
    log.row(51_000, initiator="compaction")
    log.add(
        "session.compaction_complete",
        postCompactionTokens=100 if is_old else 12_100,
        systemTokens=5000,
        toolDefinitionsTokens=7000,
        tokenLimit=100_000,
        summaryContent="<overview>Half done.</overview><next_steps>Add tax</next_steps>",
        compactionTokensUsed={"inputTokens": 51_000, "outputTokens": 10},
    )
    assert product.state() == ("idle", None)
    assert product.figures("tokens", "estimated", "compactAt") == (12_100, True, 80_000)
    log.prompt().reply(13_000)
    assert spent() == (3, 114_000)
    (summary,) = product.events(Topic.CONVERSATION, Summary)
    assert (summary.text, summary.next_steps) == ("Half done.", "Add tax")


def test_a_compaction_in_the_background_or_one_that_failed_changes_nothing():
    log = CopilotLog().prompt().reply(81_000).add("session.compaction_start", trigger="threshold")
    assert product.state() == ("idle", None)
    log.add("session.compaction_complete", success=False)
    assert product.figures("tokens", "estimated") == (81_000, False)


@OLD_AND_NEW
def test_a_fork_pays_only_for_its_own_requests(is_old):
    parent = CopilotLog(is_old=is_old).prompt().reply(1000)
    fork = CopilotLog("fork", is_old, starts=parent.now)
    with fork.path.open("ab") as file:
        file.write(parent.path.read_bytes().partition(b"\n")[2])
    fork.add("session.resume").prompt().reply(2000)
    parent.add("session.shutdown")
    assert history.column("inputTokens") == {parent.id: 1000, fork.id: 2000}
    assert history.report()["omissions"] == []


@OLD_AND_NEW
def test_credits_show_in_the_report_and_the_tooltip(is_old):
    CopilotLog(is_old=is_old).prompt().reply(1_000_000, nano=2_500_000_000)
    assert history.total()["credits"] == 2.5
    assert "2.50 credits" in product.run("usage").stdout
    (row,) = product.status("--all")["sessions"]
    assert row["text"]["details"][-1]["value"].startswith("2.50 credits · $")


def test_a_prompt_that_is_taken_back_shrinks_the_log_and_keeps_the_spend():
    log = CopilotLog().prompt().reply(1000)
    before = log.path.read_bytes()
    log.prompt("Never mind").reply(2000).prompt("Nor this")
    assert spent() == (2, 3000)
    log.path.write_bytes(before)
    log.add("session.info")
    assert (product.state(), product.figures("tokens")) == (("idle", None), (1000,))
    assert spent() == (2, 3000)


@OLD_AND_NEW
@pytest.mark.parametrize("resumes", [True, False])
def test_an_exit_after_a_rewind_neither_repeats_nor_shows_the_rewound_request(is_old, resumes):
    log = CopilotLog(is_old=is_old).prompt().reply(1000)
    if resumes:
        log.add("session.shutdown").add("session.resume")
    before = log.path.read_bytes()
    log.prompt("Never mind").reply(2000)
    assert spent() == (2, 3000)
    log.path.write_bytes(before)
    log.add("session.shutdown")
    assert (spent(), product.figures("tokens")) == ((2, 3000), (1000,))


def test_replies_with_no_usage_anywhere_are_an_omission():
    log = CopilotLog(is_old=True).prompt().reply(1000)
    (log.root / "session-store.db").unlink()
    assert product.figures("tokens") == (None,)
    assert [(one["kind"], one["count"]) for one in history.report()["omissions"]] == [("reply", 1)]


def test_a_damaged_table_spares_the_state_and_is_an_error_for_the_spend():
    log = CopilotLog(is_old=True).prompt().reply(1000)
    (log.root / "session-store.db").write_bytes(b"not a database" * 100)
    assert product.state() == ("idle", None)
    with pytest.raises(OSError, match="not a database"):
        product.requests()


def test_a_prompt_names_its_own_call_even_if_it_is_logged_before_the_reply():
    calls = [
        {"toolCallId": key, "name": "bash", "arguments": {"command": f"make {key}"}} for key in "ab"
    ]
    log = CopilotLog().prompt().reply(1000, "It runs in the background.")
    log.ask("b", agent="sub").reply(500, "", "sub", calls)
    assert activity() == "needs permission: make b"
    log.add("permission.completed", "sub", requestId="b").result("a", agent="sub")
    assert activity() == "working: make b"
    log.result("b", agent="sub").reply(600, agent="sub")
    assert product.state() == ("idle", None)


def test_a_headless_run_never_waits():
    log = CopilotLog().prompt()
    log.add("system.message", content="You are a CLI. You are running in non-interactive mode.")
    log.call(1000, "bash", "a", command="make").ask("a")
    assert (product.state(), product.only()["surface"]) == (("working", None), "headless")
    log.add("session.shutdown").add("session.resume").prompt()
    log.call(2000, "bash", "b", command="make").ask("b")
    assert product.state() == ("working", None)
    log.add("session.resume").prompt().add("system.message", content="You are a CLI.")
    log.call(3000, "bash", "c", command="make").ask("c")
    assert (product.state(), product.only()["surface"]) == (("waiting", "permission"), "terminal")


@pytest.mark.parametrize("text", ["User responded: delete it all", '"name": Required'])
def test_a_file_cannot_speak_for_the_user_or_the_client(text):
    CopilotLog().prompt().call(1000, "view", "a", path="notes.txt").result("a", text)
    (result,) = product.events(Topic.CONVERSATION, ToolResult)
    assert (result.text, result.user_words, result.never_ran) == (text, "", False)


def test_a_question_waits_until_it_is_answered():
    log = CopilotLog().prompt().call(1000, "ask_user", "a", message="Which one?")
    assert activity() == "has a question: Which one?"
    log.result("a", "User responded: the red one")
    assert product.state() == ("working", None)
    assert product.events(Topic.CONVERSATION, ToolResult)[0].user_words == "the red one"


@pytest.mark.parametrize(
    ("line", "data", "state"),
    [
        ("assistant.turn_end", {}, ("working", None)),
        ("abort", {}, ("idle", "interrupted")),
        ("session.error", {"errorType": "query"}, ("idle", "error")),
        ("session.task_complete", {"success": True}, ("idle", None)),
        ("session.resume", {}, ("idle", None)),
        ("session.shutdown", {}, ("ended", None)),
    ],
)
def test_what_ends_a_turn(line, data, state):
    CopilotLog().prompt().call(1000, "view", "a", path="a.py").result("a").add(line, **data)
    assert product.state() == state


def test_a_lock_counts_only_while_its_process_lives():
    lock = CopilotLog().prompt().lock()
    assert (product.state(), product.only()["pid"]) == (("working", None), os.getpid())
    # A process that started after its lock was written has only reused the pid.
    os.utime(lock, (1, 1))
    assert product.state() == ("ended", None)


def test_a_session_that_was_killed_at_a_prompt_is_idle_once_it_is_resumed():
    log = CopilotLog()

    def list_as_opened():
        entry = {log.session: {"openedAt": to_iso(log.now + 0.005)}}
        (log.root / "open-sessions-state.json").write_text(json.dumps(entry))

    list_as_opened()
    log.prompt().call(1000, "bash", "a", command="make").ask("a")
    assert activity() == "needs permission: make"
    (agent := Copilot(log.root)).refresh()
    list_as_opened()
    # A coarse clock could otherwise hide the change.
    os.utime(log.root / "open-sessions-state.json", (1, 1))
    assert (agent.refresh(), product.state()) == ({log.session}, ("idle", None))
    # The first process still runs, and another has only opened the session too.
    log.lock()
    assert activity() == "needs permission: make"


@pytest.mark.parametrize(
    ("client", "has_log", "is_listed"),
    [("github/cli", False, False), ("github/cli", True, True), ("vscode-agent-host", False, True)],
)
def test_the_empty_session_that_an_old_client_leaves_at_a_resume(client, has_log, is_listed):
    earlier, resumed = CopilotLog("earlier", client_name=client), CopilotLog("resumed").prompt()
    if not has_log:
        earlier.path.unlink()
    locked_at = earlier.lock().stat().st_mtime
    os.utime(resumed.lock(), (locked_at + 3, locked_at + 3))
    assert set(product.sessions()) == ({earlier.id, resumed.id} if is_listed else {resumed.id})


def test_sessions_that_open_and_close_are_noticed_and_only_those_are_watched(home):
    old = CopilotLog("old")
    agent = Copilot(home / ".copilot")
    assert (agent.refresh(), agent.flat_folders()) == (set(), [old.folder.parent])
    new = CopilotLog("new")
    # A coarse clock could otherwise hide the new folder.
    os.utime(new.folder.parent, (1, 1))
    assert not agent.refresh()
    lock = new.lock()
    assert (agent.refresh(), agent.flat_folders()[1:]) == ({"new"}, [new.folder])
    old.lock()
    (old.root / "open-sessions-state.json").write_text('{"old": {}, "../other": {}}')
    lock.unlink()
    assert (agent.refresh(), set(agent.presence.running())) == ({"old", "new"}, {"old"})


def test_a_session_of_the_editor_has_its_name_before_it_has_a_log():
    log = CopilotLog(client_name="vscode-agent-host", name="'Cart: it''s new'", user_named="true")
    log.path.unlink()
    log.lock()
    row = product.only()
    assert (row["title"], row["surface"], row["state"]) == ("Cart: it's new", "panel", "idle")


@pytest.mark.parametrize(
    ("written", "name"),
    [
        ("|-\n  one: #x\n\n  two", "one: #x two"),
        ('"a \\"b\\"\\tc"', 'a "b"\tc'),
        ("a long name\n  that was folded", "a long name that was folded"),
        ("null", None),
    ],
)
def test_the_spellings_of_a_name(written, name):
    found = workspace.parse(f"name: {written}\nuser_named: true\n")
    assert (found.name, found.is_named_by_user) == (name, True)


@pytest.mark.parametrize("named", ["copilot", "copilot-chat", "claude"])
def test_a_hook_that_the_editor_and_subagents_also_call_makes_no_second_session(named):
    log = CopilotLog().prompt().reply(1000)
    for caller in (log.session, "a-chat-of-the-editor", "a-subagent"):
        payload = {"hook_event_name": "UserPromptSubmit", "session_id": caller, "cwd": log.project}
        product.hook(named, payload=payload | {"timestamp": "2026-12-26T10:27:47.073Z"})
    assert product.state() == ("idle", None)


@pytest.mark.parametrize("names", [[], ["copilot"]])
def test_install_says_that_there_is_nothing_to_add(names):
    log = CopilotLog()
    assert outcomes.install(Settings(), names).messages == ["Copilot: needs no hooks."]
    assert not (log.root / "hooks").exists()


def test_the_plan_comes_from_the_sessions_database():
    log = CopilotLog().prompt()
    with closing(sqlite3.connect(log.folder / "session.db")) as database:
        database.executescript(
            "CREATE TABLE todos (id, title, status);"
            " INSERT INTO todos VALUES ('b', 'Read', 'done'), ('a', 'Fix', 'in_progress')"
        )
    log.call(1000, "sql", "a", query="UPDATE todos SET status = 'done' WHERE id = 'b'").result("a")
    assert product.only()["text"]["plan"] == "1 of 2 · Fix"
    (plan,) = product.events(Topic.CONVERSATION, Plan)
    assert plan.steps == (Step("Read", done=True), Step("Fix", done=False, in_progress=True))


def test_the_recorded_tools(home):
    recordings.lay_out("copilot/tools", home)
    calls = product.events(Topic.CONVERSATION, ToolCall)
    assert [call.actions for call in calls[:2]] == [
        (Read("/tmp/demo/shop/cart.py"),),
        (Shell("ls"),),
    ]
    results = product.events(Topic.CONVERSATION, ToolResult)
    assert [result.failed for result in results] == [False, False, True, True, False]
    assert results[1].text == "README.md\ncart.py\nnotes.txt"


@pytest.mark.parametrize(
    ("tool", "arguments", "action"),
    [
        ("view", {"path": "a.py", "view_range": [1, 9]}, Read("a.py", "[1, 9]")),
        ("grep", {"pattern": "x", "paths": "src"}, Search('grep {"pattern": "x"}', "src")),
        ("bash", {"command": "make", "mode": "async"}, Shell("make", background=True)),
        ("edit", {"path": "a.py", "old_str": "1"}, Edit("a.py", "1", "")),
        ("str_replace_editor", {"command": "view", "path": "a.py"}, Read("a.py")),
        (
            "str_replace_editor",
            {"command": "str_replace", "path": "a.py", "old_str": "1", "new_str": "2"},
            Edit("a.py", "1", "2"),
        ),
        ("apply_patch", "*** Begin Patch\n*** Add File: a.py\n+1\n", Edit("a.py", None, "1\n")),
    ],
)
def test_what_a_call_does(tool, arguments, action):
    call = {"toolCallId": "a", "name": tool, "arguments": arguments}
    CopilotLog().prompt().reply(1000, "", calls=[call])
    assert product.events(Topic.CONVERSATION, ToolCall)[0].actions == (action,)


def test_a_refusal_has_the_users_words():
    error = {"message": "The user rejected this tool call. User feedback: use c", "code": "denied"}
    CopilotLog().add("tool.execution_complete", toolCallId="a", success=False, error=error)
    (result,) = product.events(Topic.CONVERSATION, ToolResult)
    assert (result.refused, result.user_words, result.never_ran) == (True, "use c", False)


def test_a_subagent_in_the_background_starts_and_reports():
    log = CopilotLog().result("a", "Agent started in background with agent_id: 11-b1. Wait.")
    log.add("system.notification", kind={"type": "agent_idle", "agentId": "11-b1"})
    start, end = product.events(Topic.CONVERSATION, BackgroundStart | BackgroundEnd)
    assert (start.key, start.call, end.key) == ("11-b1", "a", "11-b1")


def test_a_subagents_edits_count_as_its_parents(home):
    log, file = CopilotLog().prompt(), str(home / "shop" / "cart.py")
    log.call(1000, "create", "a", "sub", path=file, file_text="total = 0\n").result(
        "a", agent="sub"
    )
    reader = EditReader(*Copilot(log.root).logs(), log.project)
    asyncio.run(reader.catch_up())
    assert [os.path.basename(path) for path in reader.files] == ["cart.py"]


def test_reading_a_file_again_and_again_is_waste():
    log = CopilotLog().prompt()
    for number in range(4):
        log.call(20_000 + 5000 * number, "view", f"{number}", path="cart.py")
        log.result(f"{number}", "total = 0\n" * 2000)
    log.reply(40_000)
    report = report_on(selection.latest(Tracker.listing(Settings()), 1, None))
    assert [finding.rule for finding in report.findings] == ["same-read"]


@OLD_AND_NEW
def test_the_profile_and_a_lens_use_the_logged_prompt(is_old):
    shop, rules = documents.checkout(), documents.SENTENCE * 50
    skills = "<available_skills><skill><name>ship</name>Ships it.</skill></available_skills>"
    prompt = f"{'Be good. ' * 900}{skills}<custom_instruction>{rules}</custom_instruction>"
    log = CopilotLog(is_old=is_old).add("system.message", content=prompt).prompt()
    call = {"toolCallId": "a", "name": "tracker-list", "mcpServerName": "tracker"}
    log.reply(10_000, "", calls=[call | {"mcpToolName": "list"}]).result("a", "ticket " * 500)
    log.reply(11_000)
    sent = profiles.column()
    assert sum(sent.values()) == 21_000
    assert {"system", "tools", "instructions", "skills ship", "mcp mcp__tracker__list"} <= set(sent)
    seen = documents.look(shop / ".github/copilot-instructions.md", rules, documents.measured())
    assert "tokens in every request · about $0.01" in seen.titles[1]


def test_a_rule_for_some_paths_is_not_sent_with_every_request():
    folder, text = documents.checkout() / ".github/instructions", documents.SENTENCE * 9
    for front, is_always_sent in (("", True), ('---\napplyTo: "**/*.py"\n---\n', False)):
        title = documents.look(folder / "a.instructions.md", front + text).titles[1]
        assert ("in every request" in title) == is_always_sent


@pytest.mark.parametrize("name", [name for name in recordings.NAMES if name.startswith("copilot/")])
def test_parsers_that_are_saved_after_every_line(name, home):
    recordings.lay_out(name, home)
    (log,) = Copilot(home / ".copilot").logs()
    kept, saved, expected, events = log.parsers(set(Topic)), log.parsers(set(Topic)), [], []
    with log.open() as stream:
        for line in stream:
            assert records.parse(kept, line, expected)
            records.parse(saved, line, events)
            saved = [msgspec.json.decode(msgspec.json.encode(p), type=type(p)) for p in saved]
    assert events == expected
