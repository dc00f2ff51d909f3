"""What release 0.1.0 stored still opens, and what it installed still runs."""

import json
import re
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest

from agentgauge.config import settings
from agentgauge.handoff import links
from agentgauge.history import database
from agentgauge.hook import deadline
from agentgauge.search import database as search_database
from agentgauge.setup import task_markers
from agentgauge.supervisor.service import projects
from agentgauge.supervisor.store import tables
from agentgauge.supervisor.store.database import opened
from agentgauge.supervisor.store.records import Task
from agentgauge.system import json_files, plain_paths, process_guard, signal_files
from agentgauge.web import access
from tests.released.record import OWN_SETTINGS
from tests.support import history, product
from tests.support.logs import ClaudeLog, thread_id
from tests.support.systems import not_on_windows

RECORDED = json.loads(Path(__file__).with_name("0.1.0.json").read_bytes())
MANUAL = (Path(__file__).parents[2] / "docs/formats.md").read_text("utf-8")
HOOK_FILES = {"codex": ".codex/hooks.json"} | {
    agent: f".{agent}/settings.json" for agent in ("claude", "gemini", "qwen", "qoder")
}

pytestmark = not_on_windows("The recorded home has the paths and the shell lines of Linux.")


@pytest.fixture(autouse=True)
def released(home, monkeypatch):
    """Puts the recorded home in this one's place, as if it had been recorded a moment ago."""
    # The hook's deadline must not depend on how busy the machine is.
    monkeypatch.setenv(deadline.VARIABLE, "100")
    old, later = RECORDED["home"], time.time() - RECORDED["at"]
    # Backups and markers are named after the paths that they are about.
    about = {*RECORDED["files"], "shop", "declined", "declined/.vscode/tasks.json"}
    names = {
        plain_paths.file_name(f"{old}/{one}") + end: plain_paths.file_name(f"{home}/{one}") + end
        for one in about
        for end in ("", ".json")
    }
    for name, lines in RECORDED["files"].items():
        text = "\n".join(lines).replace(old, str(home))
        text = text.replace(old.encode().hex().upper(), bytes(home).hex())
        text = re.sub(r'(?<="at":)[\d.]+', lambda at: str(float(at[0]) + later), text)
        text = re.sub(r'(?<="updatedAt": )\d+', str(int(time.time()) * 1000), text)
        file = home.joinpath(*(names.get(part, part) for part in name.split("/")))
        file.parent.mkdir(parents=True, exist_ok=True)
        if file.suffix == ".db":
            with closing(sqlite3.connect(file)) as restored:
                restored.executescript(f"PRAGMA synchronous = OFF; {text}")
        else:
            file.write_text(text, "utf-8")
    for folder in ("shop/.git/objects", "shop/.git/refs", ".local/bin"):
        (home / folder).mkdir(parents=True)
    for name in ("agentgauge", "agentgauge-hook"):
        (home / ".local/bin" / name).symlink_to(Path(sys.executable).with_name(name))


def test_the_history_outlives_its_logs_under_the_same_settings(home):
    for folder in (".claude/projects", ".codex/sessions"):
        shutil.rmtree(home / folder)
    costs = {"claude:first": 0.1, "claude:second": 0.2, f"codex:{thread_id(1)}": 0.1}
    assert history.column("costUsd") == costs
    chosen = settings.load_strictly()
    assert (chosen.thresholds.warn, chosen.supervisor.workers) == (60, 3)


def test_signals_and_state_files_give_the_states():
    sessions = product.sessions()
    assert product.state(sessions[f"codex:{thread_id(1)}"]) == ("waiting", "permission")
    assert sessions["claude:second"]["state"] == "working"
    assert (sessions["mybot:42"]["state"], sessions["mybot:42"]["context"]["tokens"]) == (
        "waiting",
        50_000,
    )


def test_the_project_its_processes_and_the_token_are_kept(home):
    with opened() as store:
        [project] = projects.listed(store)
        assert [one.subject for one in store.in_project(Task, project.id)] == ["Fix the cart"]
    record = json_files.load(process_guard._record_file("worker"), process_guard.ProcessRecord)
    assert (record.session, record.started) == (4242, {4243: 2.5})
    assert access.load_tokens(renew=False).full == RECORDED["files"][".agentgauge/serve.token"][0]


def shell(line, payload):
    done = subprocess.run(
        line, shell=True, input=json.dumps(payload), capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def hook_line(home, agent):
    if agent == "opencode":
        plugin = (home / ".config/opencode/plugins/agentgauge.js").read_text("utf-8")
        parts = re.search(r'(?s)const HOOK = "(.*?)";.*spawn\(HOOK, \["(\w+)"\]', plugin)
        return " ".join(parts.groups())
    hooks = json.loads((home / HOOK_FILES[agent]).read_bytes())["hooks"]
    groups = (group for some in hooks.values() for group in some)
    (line,) = {handler["command"] for group in groups for handler in group["hooks"]}
    return line


@pytest.mark.parametrize("agent", [*HOOK_FILES, "opencode"])
def test_a_hook_line_leaves_a_signal(home, agent):
    payload = {"session_id": "new", "cwd": str(home), "hook_event_name": "SessionStart"}
    assert shell(hook_line(home, agent), payload) == ""
    signal = json.loads(Path(signal_files.file_of(f"{agent}:new")).read_bytes())
    assert product.valid("signal", signal).items() >= payload.items()


def test_the_status_line_records_limits_and_prints_the_users_own(home):
    line = json.loads((home / ".claude/settings.json").read_bytes())["statusLine"]["command"]
    limits = {"five_hour": {"used_percentage": 40, "resets_at": int(time.time()) + 3600}}
    assert shell(line, {"session_id": "new", "cwd": str(home), "rate_limits": limits}) == "mine\n"
    assert (
        json.loads(Path(signal_files.file_of("claude:new")).read_bytes())["rate_limits"] == limits
    )


def test_a_delivered_brief_is_found_and_an_armed_one_is_delivered(home):
    assert links.brief_given_to("claude:second").startswith("Continue: Fix the cart")
    log = ClaudeLog("third", home / "shop")
    product.fire(log, "SessionStart", source="clear")
    payload = {"session_id": "third", "cwd": log.project, "hook_event_name": "UserPromptSubmit"}
    assert "Mend the till." in shell(hook_line(home, "claude"), payload)


def test_installing_again_keeps_the_lines_and_uninstalling_restores_the_files(home):
    assert [task_markers.status_of(home / name) for name in ("shop", "declined")] == [
        "added",
        "declined",
    ]
    trusted = (home / HOOK_FILES["codex"]).read_bytes()
    lines = {agent: hook_line(home, agent) for agent in HOOK_FILES}
    product.run("install", *HOOK_FILES)
    assert {agent: hook_line(home, agent) for agent in HOOK_FILES} == lines
    assert (home / HOOK_FILES["codex"]).read_bytes() == trusted

    product.run("uninstall")
    assert (home / ".claude/settings.json").read_text() == OWN_SETTINGS
    others = [name for name in RECORDED["files"] if not name.startswith(".agentgauge/")]
    assert [name for name in others if (home / name).exists() and ".git/" not in name] == [
        ".claude/projects/-repo/first.jsonl",
        ".claude/projects/-repo/second.jsonl",
        ".claude/settings.json",
        f".codex/sessions/2026/01/02/rollout-2026-01-02T03-04-05-{thread_id(1)}.jsonl",
    ]
    assert "agentgauge" not in (home / "shop/.git/info/exclude").read_text()


def test_the_manual_has_the_versions_and_everything_that_was_released():
    versions = dict(re.findall(r"(?m)^\| `([^`]+)` \|.*\| (\w+) \|[ \w]+\|$", MANUAL))
    current = {
        "history.db": len(database.MIGRATIONS),
        "supervisor.db": len(tables.MIGRATIONS),
        "search.db": search_database.FORMAT,
        "signals/": signal_files.VERSION,
    }
    assert {name: int(versions[name]) for name in current} == current
    stored = {name.split("/")[1] for name in RECORDED["files"] if name.startswith(".agentgauge/")}
    assert stored <= {name.split("/")[0] for name in versions}
