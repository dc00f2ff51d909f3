import asyncio
import json
import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from pygls.exceptions import JsonRpcException

from agentgauge.dashboard.session.report import session_report
from tests.support import product, scripts
from tests.support.editor import open_editor
from tests.support.logs import ClaudeLog, CodexLog
from tests.support.product import run
from tests.support.systems import has_mode

GOAL = "Fix the cart; $(touch x) `y` ${env:HOME} 字"
STAND_IN = """
import json, os, sys
print(json.dumps([sys.argv[1:], os.getcwd(), "CODEX_THREAD_ID" in os.environ]))
"""


@pytest.fixture
def shop(home):
    (home / "shop/sub").mkdir(parents=True)
    product.git(home / "shop", "init")
    return home / "shop"


@pytest.fixture
def log(shop):
    return ClaudeLog(project=shop).prompt(GOAL).reply(20_000)


@pytest.fixture
def programs(tmp_path, monkeypatch):
    for name in ("claude", "codex", "gemini"):
        scripts.running(tmp_path / name, STAND_IN)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")


def fire(agent, session, folder, event, pid=None, **fields):
    """What the hook gives the model."""
    payload = {"session_id": session, "cwd": str(folder), "hook_event_name": event} | fields
    done = subprocess.run(
        ["agentgauge-hook", agent],
        input=json.dumps(payload).encode(),
        env=os.environ | ({"CLAUDE_PID": str(pid)} if pid else {}),
        capture_output=True,
        check=True,
    )
    said = json.loads(done.stdout)["hookSpecificOutput"] if done.stdout else {}
    assert said.get("hookEventName", event) == event
    return said.get("additionalContext")


def begin(agent, session, folder, source="clear", pid=None):
    assert fire(agent, session, folder, "SessionStart", pid, source=source) is None
    return fire(agent, session, folder, "UserPromptSubmit", pid)


@pytest.fixture
def armed(log, shop):
    run("install", "claude")
    fire("claude", log.session, shop, "Stop", os.getpid())
    assert "Run /clear in that session" in run("handoff", "--arm", cwd=shop).stdout
    return log


@pytest.mark.usefixtures("programs")
@pytest.mark.parametrize(
    ("options", "before"),
    [([], []), (["--to", "codex"], []), (["--to", "Gemini"], ["--prompt-interactive"])],
)
def test_the_brief_is_one_argument_in_the_sessions_folder(log, shop, home, options, before):
    text = run("handoff", "--print", cwd=shop / "sub").stdout
    assert (GOAL in text, (home / ".agentgauge").exists()) == (True, False)
    started = json.loads(run("handoff", "aaaa", *options).stdout)
    assert started == [[*before, text], str(shop), False]
    ours = [home / ".agentgauge/handoffs", *home.glob(".agentgauge/handoffs/*")]
    assert all(has_mode(*pair) for pair in zip(ours, (0o700, 0o600), strict=True))


@pytest.mark.usefixtures("programs")
def test_an_edited_brief_as_an_editor_saves_it(log, home):
    (home / "brief.md").write_bytes("\ufeffCarry on\r\nwith 字\r\n".encode())
    started = json.loads(run("handoff", "aaaa", "--brief", "brief.md").stdout)
    assert started[0] == ["Carry on\nwith 字\n"]


@pytest.mark.usefixtures("programs")
@pytest.mark.parametrize(
    "note",
    ["Mind the tax.\n", "Mind the tax. ", "Mind the tax.\n" * 400, "- tax\n", "/tmp is full\n"],
    ids=["above", "on-its-line", "long", "like-an-option", "like-a-command"],
)
def test_a_note_before_the_title_keeps_the_link(log, shop, home, note):
    (home / "brief.md").write_text(note + run("handoff", "aaaa", "--print").stdout, "utf-8")
    [prompt] = json.loads(run("handoff", "aaaa", "--brief", "brief.md").stdout)[0]
    assert prompt[0].isalpha()
    successors = [CodexLog(project=shop).turn(20_000, prompt), ClaudeLog("bbbb").prompt(prompt)]
    ClaudeLog("cccc").prompt(f"What does Continue: it [handoff from {log.id}] mean?")
    assert {one.id for one in session_report(log.id).successors} == {s.id for s in successors}
    assert [session_report(one.id).predecessor.id for one in successors] == [log.id] * 2


@pytest.mark.usefixtures("programs")
def test_the_default_is_the_callers_session_else_the_last_spoken_to(log, shop, monkeypatch):
    codex = CodexLog(project=shop, age=60).prompt("The older task")
    codex.age = 0
    codex.count(20_000)
    assert log.id in run("handoff", "--print", cwd=shop).stdout
    monkeypatch.setenv("CODEX_THREAD_ID", codex.thread)
    assert codex.id in run("handoff", "--print").stdout
    assert "--arm" in run("handoff", code=1, stdin=subprocess.DEVNULL).stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["bbbb"], "nothing to hand off"),
        (["cccc"], "No session's id starts"),
        ([], "This project has no session"),
        (["aaaa", "--to", "codex"], "codex is not on PATH"),
        (["aaaa", "--arm"], "agentgauge install claude"),
    ],
)
def test_a_refusal_changes_nothing(log, home, tmp_path, arguments, message):
    ClaudeLog("bbbb")
    (tmp_path / "elsewhere").mkdir()
    assert message in run("handoff", *arguments, code=1, cwd=tmp_path / "elsewhere").stderr
    assert not (home / ".agentgauge").exists()


def test_only_the_successor_in_the_same_process_gets_it_and_only_once(armed, shop, home, spawn):
    mine, other = os.getpid(), spawn().pid
    assert fire("claude", armed.session, shop, "UserPromptSubmit", mine) is None
    armed.prompt("One more thing").reply(21_000)
    assert fire("claude", "ghost", shop, "SessionStart", mine, source="clear") is None
    assert begin("claude", "parallel", shop, pid=other) is None
    assert begin("claude", "resumed", shop, "resume", mine) is None
    assert begin("claude", "abroad", home, pid=mine) is None
    assert begin("codex", "another", shop) is None
    text = begin("claude", "heir", shop / "sub", pid=mine)
    assert (GOAL in text, "One more thing" in text) == (True, True)
    assert fire("claude", "heir", shop, "UserPromptSubmit", mine) is None
    assert begin("claude", "later", shop, pid=mine) is None

    heir = ClaudeLog("heir", project=shop).prompt("go on").reply(20_000)
    assert f"\n> {GOAL}" in run("handoff", heir.id, "--print").stdout
    assert f"earlier session {armed.id}" in run("recall", heir.id, "--search", "cart").stdout


def test_hooks_at_once_deliver_one_brief(armed, shop):
    with ThreadPoolExecutor(6) as pool:
        texts = list(pool.map(lambda n: begin("claude", f"s{n}", shop, pid=os.getpid()), range(6)))
    assert sum(map(bool, texts)) == 1


def test_it_outlives_the_log_but_expires(armed, shop, home):
    (file,) = home.glob(".agentgauge/handoffs/armed/*")
    baton = json.loads(file.read_text())
    assert has_mode(file, 0o600)
    armed.path.unlink()
    for hours, delivered, kept in ((2, False, True), (30, False, False), (0.9, True, False)):
        file.write_text(json.dumps(baton | {"at": time.time() - hours * 3600}))
        text = begin("claude", f"after-{hours}", shop, pid=os.getpid())
        assert (bool(text), file.exists()) == (delivered, kept)


def test_for_codex_the_first_session_from_a_clear_gets_it(shop):
    log = CodexLog(project=shop).turn(20_000, GOAL)
    run("install", "codex")
    assert "Hooks need review" in run("handoff", log.id, "--arm", code=1).stderr
    fire("codex", log.thread, shop, "Stop")
    fire("codex", "before", shop, "SessionStart", source="clear")
    run("handoff", log.id, "--arm")
    assert fire("codex", "before", shop, "UserPromptSubmit") is None
    assert begin("codex", "new", shop, "startup") is None
    assert GOAL in begin("codex", "first", shop)
    assert begin("codex", "second", shop) is None


def test_a_reminder_after_a_compaction_is_off_by_default(log, shop):
    log.prompt("Never use floats").compaction("auto", 167_000)
    for setting, wanted in ((None, False), ("false", False), ("true", True)):
        product.configure(f"handoff.after_compaction = {setting}" if setting else "")
        text = fire("claude", log.session, shop, "SessionStart", source="compact") or ""
        assert (GOAL in text, "> Never use floats" in text) == (wanted, wanted)


def test_the_slash_command_comes_and_goes_and_never_replaces_the_users(log, home):
    file = home / ".claude/commands/handoff.md"
    run("install", "claude")
    assert "handoff --arm`" in file.read_text()
    run("uninstall")
    assert not file.parent.exists()
    file.parent.mkdir()
    file.write_text("Mine")
    assert "of your own" in run("install", "claude").stdout
    run("uninstall")
    assert file.read_text() == "Mine"


@pytest.mark.usefixtures("programs")
async def test_an_editor_gets_the_brief_and_a_command_for_its_edits(armed, shop):
    async with open_editor(shop) as editor:
        offer = product.valid("brief", await editor.ask("agentgauge/brief"))
        assert (offer["session"], offer["cwd"], offer["canArm"]) == (armed.id, str(shop), True)
        assert [one["agent"] for one in offer["agents"]] == ["claude", "codex", "gemini"]
        assert json.loads(subprocess.check_output(offer["command"]))[0] == [offer["text"]]

        edited = {"session": armed.id, "text": "Edited"}
        start = await editor.execute("handOff", edited | {"how": "start", "to": "codex"})
        assert json.loads(subprocess.check_output(start["command"]))[0] == ["Edited"]
        await editor.execute("handOff", edited | {"how": "arm"})
        assert begin("claude", "heir", shop, pid=os.getpid()) == "Edited"

        with pytest.raises(JsonRpcException, match="can deliver 9,500"):
            await editor.execute("handOff", edited | {"how": "arm", "text": "字" * 4000})
        with pytest.raises(JsonRpcException, match="not on PATH"):
            await editor.execute("handOff", edited | {"how": "start", "to": "qwen"})


async def test_the_dashboard_links_both_ways(log):
    heir = CodexLog().turn(20_000, run("handoff", log.id, "--print").stdout)
    async with open_editor() as editor:
        for one, words, other in ((log, "to Codex", heir), (heir, "from Claude", log)):
            place = {"view": "session", "session": one.id}
            while (page := await editor.ask("agentgauge/page", place))["refreshMs"] < 30_000:
                await asyncio.sleep(0.1)
            assert other.id in page["html"].partition(f"Handed off {words}")[2].partition("</p>")[0]
