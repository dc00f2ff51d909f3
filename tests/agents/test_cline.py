"""Cline's sessions, which its CLI and the newer generation of its extension write."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from agentgauge.agents.cline.agent import Cline
from agentgauge.config.settings import Settings
from agentgauge.handoff import brief
from agentgauge.model.actions import Edit, Read, Search, Shell
from agentgauge.model.events import Compaction, Prompt, ToolCall, ToolResult, Topic, Unlogged
from agentgauge.model.times import to_iso
from agentgauge.search.resuming import resume_command
from agentgauge.sessions import selection
from agentgauge.sessions.session_list import list_sessions
from agentgauge.sessions.tracker import Tracker
from agentgauge.system import pids
from agentgauge.waste.analysis import report_on
from tests.support import product, recordings
from tests.support.cline import ClineSession, ClineTask, save
from tests.support.documents import SENTENCE, checkout, look, write
from tests.support.systems import REPO, SLEEP

COMMAND = ("run_commands", {"commands": ["make"]})
# With this start, any process that now has the pid has only reused it.
LONG_AGO = "2001-01-01T00:00:00Z"


def follower():
    """Returns a function that gives the only session, as a long-running reader sees it."""
    tracker = Tracker.of(Settings())

    def session():
        tracker.rescan(0)
        (found,) = list_sessions(tracker, Settings(), 0, time.time())
        return found

    return session


@pytest.mark.parametrize(
    ("status", "call", "expected"),
    [
        ("running", COMMAND, ("working", None)),
        ("pending", COMMAND, ("waiting", "permission")),
        ("running", ("ask_question", {"question": "Which?"}), ("waiting", "question")),
        ("idle", COMMAND, ("idle", "interrupted")),
        ("failed", COMMAND, ("ended", None)),
    ],
)
def test_the_state_at_an_open_call(status, call, expected):
    ClineSession(status=status).prompt().call(20_000, *call)
    assert product.state() == expected


def test_a_turn_shows_before_its_prompt_is_written():
    log, session = ClineSession(status="running", metadata={"title": "Fix it"}), follower()
    assert (session().state, session().title, session().model) == ("working", "Fix it", log.model)
    log.prompt().reply(20_000).update(status="idle")
    first = session()
    log.update(status="running")
    assert (first.state, session().state) == ("idle", "working")
    assert session().last_prompt_at > first.last_prompt_at


def test_an_error_ends_the_turn_and_keeps_the_reading():
    notes = {"displayOnly": True, "displayRole": "error"}
    ClineSession().prompt().reply(20_000).prompt().say("assistant", "Bad", metadata=notes)
    assert (product.state(), product.figures("tokens")) == (("idle", "error"), (20_000,))


def test_a_dead_pid_does_not_end_a_resumed_session():
    ClineSession(status="pending", started_at=LONG_AGO).prompt().call(20_000, *COMMAND)
    assert (product.state(), product.only()["pid"]) == (("waiting", "permission"), None)


def test_a_process_that_is_seen_to_die_ends_its_session_until_a_resume():
    with subprocess.Popen(SLEEP) as process:
        try:
            log, session = ClineSession(pid=process.pid).prompt().reply(20_000), follower()
            assert (session().state, session().pid) == ("idle", process.pid)
        finally:
            process.kill()
    assert (session().state, session().state) == ("ended", "ended")
    log.update(status="running")
    assert session().state == "working"


def test_the_hub_is_no_terminals_process_and_keeps_no_idle_session_open(monkeypatch):
    monkeypatch.setattr(pids, "arguments_of", lambda _: ["cline", "--cline-hub-daemon"])
    log = ClineSession().prompt().reply(20_000)
    assert product.sessions(since=time.time() + 60) == {}
    log.update(status="running")
    assert product.sessions(since=time.time() + 60)[log.id]["pid"] is None


def test_a_subagent_stops_with_its_parents_turn():
    parent = ClineSession(status="running").prompt().call(20_000, "spawn_agent", {"task": "Look"})
    child = parent.subagent().say("user", "Look").call(6000, *COMMAND)
    row = product.sessions()[child.id]
    assert (row["parent"], row["title"], row["state"]) == (parent.id, "Look", "working")
    parent.update(status="idle")
    assert {row["state"] for row in product.sessions().values()} == {"idle"}


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("anthropic/claude-sonnet-4.6", (1_000_000, True, 5, 900_000)),
        ("claude-haiku-4-5-20251001", (200_000, True, 25, 180_000)),
        ("claude-sonnet-4-20250514", (200_000, True, 25, 180_000)),
        ("gpt-5.4", (1_050_000, True, 5, 829_800)),
        ("gpt-5.4-mini", (400_000, True, 13, 244_800)),
        ("demo-model", (None, False, None, None)),
    ],
)
def test_the_window_is_assumed_only_for_a_known_family(model, expected):
    ClineSession(model=model).prompt().reply(50_000)
    assert product.figures("window", "windowEstimated", "percent", "compactAt") == expected


def test_a_compaction_gives_an_estimate_and_its_copies_are_not_billed():
    log = ClineSession().prompt().reply(5000).prompt().reply(90_000).compact("word " * 800)
    tokens, is_estimate = product.figures("tokens", "estimated")
    assert (is_estimate, 5900 < tokens < 6100) == (True, True)
    log.prompt().reply(7000)
    assert product.figures("tokens", "estimated") == (7000, False)
    assert [request.sent for request in product.requests()] == [5000, 90_000, 7000]
    assert [one.kind for one in product.events(Topic.SPEND, Unlogged)] == ["compaction"]
    assert [one.automatic for one in product.events(Topic.GAUGE, Compaction)] == [False]
    log.prompt().compact().reply(6000)
    assert [one.automatic for one in product.events(Topic.GAUGE, Compaction)] == [True]


def test_a_fork_repeats_no_spend():
    first = ClineSession().prompt().reply(9000, cacheReadTokens=5000, cacheWriteTokens=3000)
    fork = ClineSession("1700000000001_fghij", metadata={"fork": {"forkedAt": to_iso(time.time())}})
    fork.messages = first.messages
    fork.save()
    (request,) = product.requests()
    assert (request.input, request.cache_read, request.cache_write) == (1000, 5000, 3000)
    assert [one.copied for one in product.events(Topic.SPEND)] == [False, True]


def test_a_resumed_task_is_one_session_and_is_billed_once():
    task = ClineTask().request(20_000).request(30_000)
    log = ClineSession(task.own, source="vscode").say("user", "<task>Fix the cart</task>")
    log.reply(50_000).say("user", "Warning: this is a legacy conversation, which means more.")
    assert product.figures("tokens") == (None,)
    log.prompt("Go on").reply(31_000)
    assert (product.figures("tokens"), product.only()["surface"]) == ((31_000,), "panel")
    assert sorted(request.sent for request in product.requests()) == [20_000, 30_000, 31_000]


def test_half_written_files_lose_nothing(monkeypatch):
    monkeypatch.setattr("agentgauge.agents.parsing.json_documents._WRITING_SECONDS", 600)
    log = ClineSession(status="pending").prompt().reply(20_000).prompt().call(30_000, *COMMAND)
    before = (session := follower())()
    for path in (log.path, log.folder / f"{log.own}.json"):
        whole = path.read_bytes()
        for length in range(0, len(whole) // 10 * 9, 37):
            path.write_bytes(whole[:length])
            now = session()
            assert (now.context, now.state, now.project) == (before.context, "waiting", REPO)
        path.write_bytes(whole)
    log.result("ok").reply(40_000).update(status="idle")
    assert (session().context.tokens, session().state) == (40_000, "idle")


def test_the_history_keeps_what_a_cut_document_lacks():
    log = ClineSession().prompt().reply(20_000).prompt().reply(30_000)

    def billed():
        return json.loads(product.run("usage", "--json").stdout)["total"]["inputTokens"]

    assert billed() == 50_000
    log.path.write_bytes(log.path.read_bytes().rpartition(b"30000")[0])
    os.utime(log.path, (1, 1))
    assert billed() == 50_000


def test_a_document_that_stays_cut_gives_its_complete_messages():
    log = ClineSession().prompt("Lone \ud83d").reply(20_000).add(7).prompt().reply(30_000)
    log.path.write_bytes(log.path.read_bytes().rpartition(b"30000")[0])
    (log.folder / f"{log.own}.json").unlink()
    os.utime(log.path, (1, 1))
    (found,) = Cline(Cline.usual_roots()[0]).logs()
    assert sum(batch.broken for batch in found.read({Topic.GAUGE})) == 2
    assert product.figures("tokens") == (20_000,)


def test_a_tag_that_a_subagents_task_only_mentions_is_no_wrapper():
    child = ClineSession().subagent().say("user", "Rename the <task> element")
    assert product.sessions()[child.id]["title"] == "Rename the <task> element"


def test_only_what_was_typed_is_a_prompt():
    log = ClineSession().say("user", "<mode_notice>Act</mode_notice><user_input>Go</user_input>")
    log.say("user", "Call a tool.", metadata={"userRunSpan": 0})
    log.say("user", '<user_command slash="ship">An expansion.</user_command>')
    log.prompt("[TASK RESUMPTION] Please continue.").prompt("Explain <task> tags")
    typed = [prompt.text for prompt in product.events(Topic.CONVERSATION, Prompt)]
    assert typed == ["Go", "/ship", "Explain <task> tags"]


@pytest.mark.parametrize(
    ("tool", "given", "actions"),
    [
        ("read_files", {"files": [{"path": "a", "start_line": 5}]}, [Read("a", "start_line=5")]),
        ("read_files", {"paths": ["a", "b"]}, [Read("a"), Read("b")]),
        ("run_commands", "ls", [Shell("ls")]),
        ("run_commands", {"commands": [{"command": "ls", "args": ["a b"]}]}, [Shell("ls 'a b'")]),
        ("search_codebase", {"queries": ["total"]}, [Search("total")]),
        ("editor", {"path": "a", "new_text": "2"}, [Edit("a", None, "2")]),
        ("editor", {"path": "a", "old_text": "1", "new_text": "2"}, [Edit("a", "1", "2")]),
        ("editor", {"path": "a", "new_text": "2", "insert_line": 1}, [Edit("a", "", "2")]),
        ("apply_patch", {"input": "*** Delete File: a"}, [Edit("a", None, None)]),
        ("editor", [None], []),
    ],
)
def test_what_a_call_does(tool, given, actions):
    ClineSession().prompt().call(20_000, tool, given)
    calls = product.events(Topic.CONVERSATION, ToolCall)
    assert [action for call in calls for action in call.actions] == actions


def test_each_item_of_a_call_has_its_own_result():
    log = ClineSession().prompt().call(20_000, "run_commands", {"commands": ["cat a", "false"]})
    log.result([{"result": "x" * 9000, "success": True}, {"error": "Code 1", "success": False}])
    log.call(21_000, "run_commands", {"commands": ["rm a", "rm b"]})
    log.result(json.dumps({"error": "This tool call was rejected by the user."}), is_error=True)
    results = product.events(Topic.CONVERSATION, ToolResult)
    assert [(one.size, one.truncated, one.failed, one.refused) for one in results] == [
        (8000, True, False, False),
        (6, False, True, False),
        (40, False, True, True),
        (0, False, True, True),
    ]


def test_waste_and_the_brief_see_the_calls():
    log = ClineSession().prompt()
    for tokens in (20_000, 23_000, 26_000):
        log.call(tokens, "read_files", {"files": [{"path": "cart.py"}]})
        log.result([{"result": "a line of the cart\n" * 600, "success": True}])
    log.call(29_000, "editor", {"path": "tax.py", "new_text": "RATE = 1"})
    log.result('{"result": "Created", "success": true}').reply(30_000, "The tax is added.")
    sessions = selection.latest(Tracker.listing(Settings()), 1, None)
    assert [finding.kind for finding in report_on(sessions).findings] == ["duplicate"]
    text = brief.write(sessions[0])
    assert all(words in text for words in ("Fix the cart", "tax.py", "The tax is added."))


def test_only_a_session_can_be_resumed_in_the_cli(home):
    agent = Cline(home / "other")
    assert "CLINE_DATA_DIR" in (command := resume_command(agent, "17_abcde", None))
    assert "--id 17_abcde" in command
    assert resume_command(agent, "1700000000000", None) is None


@pytest.mark.parametrize(
    ("variable", "inside"),
    [
        ("CLINE_DIR", "data/sessions"),
        ("CLINE_DATA_DIR", "sessions"),
        ("CLINE_SESSION_DATA_DIR", ""),
    ],
)
def test_a_moved_folder(variable, inside, home, monkeypatch):
    log = ClineSession().prompt().reply(20_000)
    (folder := home / "moved" / inside).mkdir(parents=True)
    log.folder.rename(folder / log.own)
    monkeypatch.setenv(variable, str(home / "moved"))
    assert (product.figures("tokens"), product.only()["pid"]) == ((20_000,), os.getpid())


def test_a_rule_gets_a_lens_even_with_paths(home):
    ClineSession()
    text = "---\npaths: [src]\n---\n# Style\n\n" + "Keep it short. " * 100
    assert "in every request" in look(checkout() / ".clinerules/style.md", text).titles[1]
    assert look(checkout() / ".clinerules/workflows/ship.md", text).titles == {}


def test_lenses_look_into_documents_only_for_a_user_of_cline(home, monkeypatch):
    rule = write(home / "Documents/Cline/Rules/style.md", SENTENCE * 20)
    file, looked_at = write(checkout() / "AGENTS.md", SENTENCE * 20), []

    def is_dir(path, real=Path.is_dir):
        looked_at.append(path)
        return real(path)

    monkeypatch.setattr(Path, "is_dir", is_dir)
    assert "Cline" not in look(file).lenses[0].detail
    assert rule.parent not in looked_at

    # Only the extension has been used, and its folder is not the agent's first.
    task = ClineTask()
    assert "Loaded by Cline." in look(rule).lenses[0].detail
    assert look(task.root.parent / "rules/style.md", SENTENCE * 20).titles == {}


def test_the_files_with_keys_are_never_opened(home):
    """An audit hook sees every file that Python or SQLite opens, so this needs its own process."""
    recordings.lay_out("cline/tools", home)
    ClineTask().request(20_000)
    save(home / ".cline/data/secrets.json", {"apiKey": "made-up"})
    script = """if True:
        import json, sys
        opened = set()
        watched = ("open", "sqlite3.connect")
        sys.addaudithook(lambda event, given: event in watched and opened.add(str(given[0])))
        from agentgauge.cli.app import app
        for command in ("status --all", "usage", "profile", "search cart", "doctor"):
            try:
                app(command.split())
            except SystemExit as end:
                assert not end.code, command
        print(json.dumps(sorted(opened)), file=sys.stderr)
    """
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, check=False)
    assert done.returncode == 0, done.stderr
    opened = json.loads(done.stderr.splitlines()[-1])
    own = [path for path in opened if ".cline" in path or "claude-dev" in path]
    names = {os.path.basename(path).split("3dsl8")[-1] for path in own}
    assert names == {".json", ".messages.json", "ui_messages.json", "taskHistory.json"}
