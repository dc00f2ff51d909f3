"""pi's session files, settings and extension, beyond what the recordings show."""

import builtins
import io
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from agentgauge.agents import registry
from agentgauge.agents.pi.agent import Pi
from agentgauge.config.settings import Settings
from agentgauge.edits.reader import EditReader
from agentgauge.history import database, index
from agentgauge.model.actions import Edit
from agentgauge.model.events import (
    Part,
    Prefix,
    Prompt,
    Request,
    Rewind,
    Title,
    ToolCall,
    ToolResult,
    Topic,
)
from agentgauge.model.handoff_events import Summary
from agentgauge.model.times import to_iso
from agentgauge.sessions.tracker import Tracker
from agentgauge.system import signal_files
from tests.support import product, recordings, systems

RECORDINGS = [name for name in recordings.NAMES if name.startswith("pi/")]


class Session:
    """Writes a session file as pi does. Each entry follows the one named by `leaf`."""

    def __init__(self, home, name="one", folder=".pi/agent/sessions/--repo--", **header):
        self.name, self.leaf, self.count = name, None, 0
        self.now = header.pop("now", time.time() - 50)
        self.path = home / folder / f"2026-01-02T03-04-05-006Z_{name}.jsonl"
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self._write({"type": "session", "version": 3, "id": name, "cwd": systems.REPO} | header)

    def add(self, kind, /, **fields):
        self.count += 1
        parent, self.leaf = self.leaf, f"{self.count:08x}"
        self._write({"type": kind, "id": self.leaf, "parentId": parent} | fields)
        return self.leaf

    def message(self, role, **fields):
        return self.add("message", message={"role": role} | fields)

    def prompt(self, text):
        return self.message("user", content=[{"type": "text", "text": text}])

    def reply(self, tokens, *content, stop="stop", **fields):
        usual = {"provider": "p", "model": "m", "usage": {"input": tokens}, "stopReason": stop}
        return self.message("assistant", content=content, **usual | fields)

    def use(self, tool, arguments, output="ok", **fields):
        call = {"type": "toolCall", "id": f"c{self.count}", "name": tool, "arguments": arguments}
        self.reply(1000, call, stop="toolUse")
        content = [{"type": "text", "text": output}]
        self.message("toolResult", toolCallId=call["id"], content=content, **fields)

    def signal(self, event, pid=None, **fields):
        self.now += 1
        usual = {"session_id": self.name, "hook_event_name": event, "pid": pid or os.getpid()}
        place = {"transcript_path": str(self.path), "cwd": systems.REPO}
        signal_files.append("pi", usual | place | fields, self.now, unless_repeated=False)

    def _write(self, entry):
        self.now += 1
        with self.path.open("a", encoding="utf-8") as file:
            print(json.dumps(entry | {"timestamp": to_iso(self.now)}), file=file)


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")
    return path


@pytest.fixture
def log(home):
    session = Session(home)
    session.prompt("Fix the cart")
    session.reply(1000)
    return session


@pytest.mark.parametrize("name", RECORDINGS)
def test_with_the_window_in_our_settings_the_gauge_is_pis_own(name, home):
    recordings.lay_out(name, home)
    product.configure('[windows]\n"demo-model" = 100000\n')
    assert recordings.differences(recordings.expected(name)["withWindow"], product.only()) == []


def test_the_user_is_told_how_to_supply_an_unknown_window(log, home):
    advice = "Run `agentgauge install pi` and /reload, or set [windows] in config.toml."
    Session(home, "two").reply(2000)
    details = product.sessions()["pi:one"]["text"]["details"]
    assert {"label": "Window", "value": f"unknown. {advice}"} in details
    for command in ("status --all", "context pi:one", "doctor"):
        assert " ".join(product.run(*command.split()).stdout.split()).count(advice) == 1
    product.configure("windows.m = 100000")
    assert "unknown" not in product.run("status", "--all").stdout


def test_the_files_that_can_hold_keys_are_never_opened(home, monkeypatch):
    recordings.lay_out("pi/tools", home)
    root = home / ".pi/agent"
    assert (root / "models.json").exists()
    for name in ("auth.json", "models-store.json", "settings.json"):
        write(root / name, {})
    product.configure('[windows]\n"other" = 1000\n')
    opened = set()

    def watch(module):
        def noting(file, *arguments, real=module.open, **options):
            opened.add(Path(str(file)))
            return real(file, *arguments, **options)

        monkeypatch.setattr(module, "open", noting)

    for module in (builtins, io, os):
        watch(module)
    assert product.figures("tokens", "window") == (19_310, None)
    assert all(product.events(topic) for topic in set(Topic) - {Topic.LIMITS, Topic.OUTLINE})
    list(Pi.documents(root).instruction_files(home))
    assert {file.name for file in opened if file.parent == root} == {"settings.json"}


def test_without_pi_nothing_is_watched_and_no_parser_is_imported(home):
    script = (
        "import sys; from agentgauge.sessions import lookup;"
        "from agentgauge.config import settings;"
        "lookup.read_all(settings.Settings(), 0); print(*sys.modules)"
    )
    output = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    ours = {name.rpartition(".")[2] for name in output if ".agents.pi." in name}
    assert ours <= {"agent", "hooks", "log"}
    tracker = Tracker(registry.agents(Settings()))
    tracker.rescan(0)
    assert not [path for path in tracker.folders() + tracker.flat_folders() if ".pi" in path.parts]


def test_a_fork_pays_only_for_its_own_requests_and_starts_idle(log, home):
    log.prompt("Add the tax")
    fork = Session(home, "fork", parentSession=str(log.path), now=log.now)
    with fork.path.open("ab") as file:
        file.write(log.path.read_bytes().partition(b"\n")[2])
    assert product.state(product.sessions()["pi:fork"]) == ("idle", None)
    # Its own reply gets an id that the original has too.
    fork.leaf, fork.count = log.leaf, 1
    fork.reply(2000)
    requests = product.events(Topic.SPEND, Request)
    assert [(r.input, r.copied) for r in requests] == [(1000, True), (2000, False), (1000, False)]
    assert sum(request.input for request in product.requests()) == 3000


def test_requests_beside_the_conversation(log):
    usage = {"input": 7, "cacheWrite": 9, "cacheWrite1h": 4}
    log.add("usage", kind="cache_warm", model="warm", usage=usage)
    log.message("toolResult", toolCallId="c", usage=usage)
    log.add("model_change", provider="p", modelId="next")
    log.add("branch_summary", summary="Tried.", usage=usage)
    found = [(r.model, r.aside, r.cache_write_long) for r in product.requests()[1:]]
    assert found == [("warm", True, 4), (None, True, 4), ("next", True, 4)]
    assert product.figures("tokens") == (1000,)


def test_another_branch_takes_back_its_prompts_and_their_context(log):
    fork_point = log.leaf
    for text in ("A wrong idea", "More of it"):
        log.prompt(text)
        abandoned = log.reply(5000)
    log.leaf = fork_point
    log.prompt("A better idea")
    assert product.figures("tokens") == (1000,)
    log.leaf = abandoned
    log.prompt("The first was right")
    assert product.figures("tokens") == (5000,)
    texts = {prompt.key: prompt.text for prompt in product.events(Topic.CONVERSATION, Prompt)}
    for topic in (Topic.CONVERSATION, Topic.PARTS):
        left = [texts[rewind.prompt] for rewind in product.events(topic, Rewind)]
        assert left == ["A wrong idea", "A better idea"]


def test_a_damaged_line_takes_nothing_back(log):
    log.prompt("Go on")
    log.reply(2000)
    log.path.write_bytes(log.path.read_bytes()[:-30] + b"\n")
    log.prompt("And on")
    log.reply(3000)
    assert product.events(Topic.CONVERSATION, Rewind) == []
    assert product.figures("tokens") == (3000,)


@pytest.mark.parametrize(
    ("stop", "cause", "detail"),
    [
        ("aborted", None, "interrupted"),
        ("error", "This operation was aborted", "interrupted"),
        ("error", "503 Overloaded", "error"),
    ],
)
def test_a_failed_reply_leaves_the_gauge_and_runs_no_call(stop, cause, detail, log):
    log.prompt("Go on")
    log.reply(5, {"type": "toolCall", "id": "c", "name": "ls"}, stop=stop, errorMessage=cause)
    assert (product.state(), product.figures("tokens")) == (("idle", detail), (1000,))
    assert product.events(Topic.CONVERSATION, ToolCall) == []


def test_a_retry_is_work(log):
    log.add("context_edit", targetId=log.reply(0, stop="error"), replacement=None)
    assert product.state() == ("working", None)


def test_titles_and_prompts_are_what_the_user_typed(home):
    log = Session(home)
    log.prompt(
        '<skill name="ship" location="/s/SKILL.md">\nShip with care.\n</skill>\n\nto staging'
    )
    log.use("ls", {})
    log.prompt('<file name="/repo/a.py">\nx = 1\n</file>\nExplain this')
    prompts = [(one.text, one.mid_turn) for one in product.events(Topic.CONVERSATION, Prompt)]
    assert prompts == [("/skill:ship to staging", False), ("Explain this", True)]
    log.add("session_info", name="Release")
    assert product.only()["title"] == "Release"
    (file,) = Pi(home / ".pi/agent").logs()
    assert [event for event in file.names(2**20) if isinstance(event, Title)][-1].text == "Release"
    log.add("session_info", name="")
    assert product.only()["title"] == "/skill:ship to staging"


def test_calls_and_results(log):
    change = {"oldText": "a", "newText": "b"}
    for given in ({"edits": [change]}, {"edits": json.dumps([change])}, change):
        log.use("edit", {"path": "@cart.py"} | given)
    cut = {"truncation": {"truncated": True}}
    log.use("bash", {"command": "seq 99999"}, "9\n[Full output: /tmp/pi-1f.log]", details=cut)
    log.use("edit", {}, 'Validation failed for tool "edit":', isError=True)
    log.use("bash", {"command": "sleep 9"}, "Command aborted", isError=True)
    log.add("compaction", summary="## Goal\nTax\n\n## Next Steps\n1. Test\n\n## Context\nCents")
    calls = product.events(Topic.CONVERSATION, ToolCall)
    assert [call.actions for call in calls[:3]] == [(Edit("cart.py", "a", "b"),)] * 3
    long, invalid, stopped = product.events(Topic.CONVERSATION, ToolResult)[3:]
    assert (long.text, long.truncated) == ("9\n[Full output:]", True)
    assert (invalid.never_ran, invalid.refused, stopped.refused) == (True, False, True)
    (summary,) = product.events(Topic.CONVERSATION, Summary)
    assert (summary.text, summary.next_steps) == ("## Goal\nTax\n\n## Context\nCents", "1. Test")


async def test_only_the_edits_that_succeeded_are_followed(log, home):
    change = {"edits": [{"oldText": "return 1", "newText": "return sum(items)"}]}
    log.use("edit", {"path": "cart.py"} | change)
    log.use("edit", {"path": "tax.py"} | change, "Could not find the text", isError=True)
    (file,) = Pi(home / ".pi/agent").logs()
    await (reader := EditReader(file, systems.REPO)).catch_up()
    assert [Path(path).name for path in reader.files] == ["cart.py"]


def test_the_prompt_is_followed_through_its_changes_and_a_read_skill_is_used(log):
    skill = os.path.join(systems.REPO, "skills", "ship", "SKILL.md")
    sections = {
        "preamble": "You are pi.",
        "project_context": '<project_instructions path="/repo/AGENTS.md">\nUse cents.',
        "skills": f"<skill><name>ship</name><description>Ships</description><location>{skill}<",
    }
    log.message("system", sections=sections, toolsAdded=[{"name": "read"}, {"name": "write"}])
    log.use("read", {"path": skill})
    log.message("system", sections={"project_context": None}, toolsRemoved=[{"name": "write"}])
    first, second = (
        {(part.kind, part.name) for part in prefix.parts if part.name}
        for prefix in product.events(Topic.PARTS, Prefix)
    )
    assert second == {("skills", "ship"), ("tools", "read")}
    assert first - second == {("instructions", "/repo/AGENTS.md"), ("tools", "write")}
    result = product.events(Topic.PARTS, Part)[-1]
    assert (result.kind, result.name) == ("skills", "ship")


@pytest.mark.parametrize(
    ("compaction", "figures"),
    [
        ({}, (83_616, True)),
        ({"reserveTokens": 30_000}, (70_000, False)),
        ({"reserveTokens": 1, "modelOverrides": {"p/m": {"reserveTokens": 0}}}, (100_000, False)),
        ({"enabled": False}, (None, False)),
        ({"reserveTokens": "many"}, (83_616, True)),
    ],
)
def test_the_compaction_point(compaction, figures, log, home):
    write(home / ".pi/agent/settings.json", {"compaction": compaction})
    log.signal("Stop", context_window=100_000)
    assert product.figures("compactAt", "compactAtEstimated") == figures


def test_a_window_is_not_kept_for_another_model(log):
    log.signal("Stop", context_window=100_000)
    assert product.figures("percent", "windowSource") == (1, "agent")
    log.add("model_change", provider="p", modelId="larger")
    assert product.figures("window") == (None,)
    log.signal("Window", context_window=200_000)
    assert product.figures("window") == (200_000,)


def test_the_states_that_only_the_extension_shows(log):
    log.prompt("Go on")
    for event, fields, state in [
        ("PermissionRequest", {}, ("waiting", "permission")),
        ("Answered", {}, ("working", None)),
        ("PermissionRequest", {"tool_name": "question"}, ("waiting", "question")),
        ("PreCompact", {}, ("working", "compacting")),
        ("SessionEnd", {}, ("ended", None)),
        ("SessionStart", {}, ("idle", None)),
    ]:
        log.signal(event, **fields)
        assert product.state() == state


def test_a_killed_session_ends_until_a_pi_without_the_extension_resumes_it(log):
    tracker = Tracker(registry.agents(Settings()))
    with subprocess.Popen(systems.SLEEP) as process:
        try:
            log.signal("TurnStart", process.pid)
            tracker.rescan(0)
            assert list(tracker.running) == ["pi:one"]
        finally:
            process.kill()
    assert tracker.refresh_agents()
    assert (tracker.running, product.state()) == ({}, ("ended", None))
    log.now += 10
    log.prompt("Go on")
    assert product.state() == ("working", None)


@pytest.mark.parametrize("by", ["variable", "setting", "extension"])
def test_logs_in_another_folder(by, home, monkeypatch):
    (root := home / ".pi/agent").mkdir(parents=True)
    log = Session(home, "a_name.of-ones-own", "elsewhere")
    log.reply(1000)
    assert product.sessions() == {}
    if by == "variable":
        monkeypatch.setenv("PI_CODING_AGENT_SESSION_DIR", str(log.path.parent))
    elif by == "setting":
        write(root / "settings.json", {"sessionDir": "~/elsewhere"})
    else:
        log.signal("Stop")
    assert (product.only()["id"], product.figures("tokens")) == (f"pi:{log.name}", (1000,))


def test_a_turn_in_the_setting_s_folder_is_indexed_without_a_pass_over_all_logs(home):
    log = Session(home, "a_name.of-ones-own", "elsewhere")
    log.reply(1000)
    write(home / ".pi/agent/settings.json", {"sessionDir": "~/elsewhere"})
    with database.opened() as history:
        index.index_sessions(history, Settings(), [(f"pi:{log.name}", str(log.path))])
        assert database.count_requests(history) == 1


def test_instruction_files_and_skills(home, tmp_path):
    root, project = home / ".pi/agent", tmp_path / "work/shop"
    documents, skill = Pi.documents(root), project / ".pi/skills/ship/SKILL.md"
    write(project / "AGENTS.md", "Overridden.")
    files = [write(project.parent / "CLAUDE.md", "a"), write(project / "AGENTS.override.md", "b")]
    assert (list(documents.instruction_files(project)), documents.skill_file(skill, None)) == (
        [],
        None,
    )
    files.insert(0, write(root / "AGENTS.md", "c"))
    found = documents.instruction_files(project)
    assert [file for file in found if file.exists() and tmp_path in file.parents] == files
    assert documents.skill_file(skill, None)[:2] == ("ship", project)
