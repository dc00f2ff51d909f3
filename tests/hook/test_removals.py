"""An agent that is open goes on calling the hook after `uninstall`. Here the test is that agent."""

import json
import subprocess
import time

import pytest

from agentgauge.setup import task
from tests.support import hook_jobs, product
from tests.support.product import git, run
from tests.support.systems import BASE_PYTHON

BY_HAND = json.dumps({"hooks": {"Stop": [{"hooks": [{"command": "agentgauge-hook claude"}]}]}})


@pytest.fixture
def shop(home, tmp_path, monkeypatch):
    monkeypatch.setenv("TERM_PROGRAM", "vscode")
    for folder in (home / ".claude", home / ".codex", tmp_path / "shop"):
        folder.mkdir()
    git(tmp_path / "shop", "init")
    run("install")
    return tmp_path / "shop"


def is_heard(folder, agent="claude", command=None, **fields):
    session = str(time.time_ns())
    payload = {"session_id": session, "hook_event_name": "Stop", "cwd": str(folder)} | fields
    command = command or f"agentgauge-hook {agent} && exit 0"
    subprocess.run(command, shell=True, input=json.dumps(payload), text=True, check=True)
    hook_jobs.finish()
    return any(product.paths.home().glob(f"signals/*{session}*"))


def test_the_project_stays_as_restored_until_the_next_install(shop):
    (shop / ".git/info").mkdir(exist_ok=True)
    (shop / ".git/info/exclude").write_bytes(exclude := b"# mine\n")
    for _ in range(2):
        assert (is_heard(shop), task.file_of(shop).exists()) == (True, True)
        run("uninstall")
        assert (is_heard(shop), is_heard(shop, "codex")) == (False, False)
        assert not (shop / ".vscode").exists()
        assert (shop / ".git/info/exclude").read_bytes() == exclude
        run("install")


def test_a_dry_run_and_another_agents_removal_change_nothing(shop):
    run("uninstall", "--dry-run")
    run("uninstall", "claude")
    assert (is_heard(shop), is_heard(shop, "codex")) == (False, True)
    assert not task.file_of(shop).exists()


def test_another_folder_of_the_same_agent_keeps_its_hooks(shop, home, monkeypatch):
    (home / "work").mkdir()
    run("uninstall", "codex")
    monkeypatch.setenv("CODEX_HOME", str(home / "work"))
    run("install", "codex")
    assert is_heard(shop, "codex", transcript_path=str(home / "work/sessions/a.jsonl"))
    assert not is_heard(shop, "codex", transcript_path=str(home / ".codex/sessions/a.jsonl"))


@pytest.mark.parametrize("place", [".claude/settings.json", "../shop/.claude/settings.local.json"])
def test_a_line_written_by_hand_works(shop, home, place):
    run("uninstall")
    (file := home / place).parent.mkdir(exist_ok=True)
    file.write_text(f'// {BY_HAND}\n{{"permissions": {{"allow": ["Bash(agentgauge-hook:*)"]}}}}')
    assert not is_heard(shop)
    file.write_text(BY_HAND)
    assert (is_heard(shop), task.file_of(shop).exists()) == (True, True)


def test_the_users_scripts_work(shop, home):
    run("uninstall")
    (home / "mine.py").write_text(
        "import subprocess; subprocess.run(['agentgauge-hook', 'claude'])"
    )
    # Linux can date a process up to a second before its real start.
    time.sleep(1.1)
    assert is_heard(shop, command=f'"{BASE_PYTHON}" mine.py')
    product.hook("mybot", "start", "job-7", fork=False)
    assert "mybot:job-7" in product.sessions()


def test_a_removed_status_line_still_passes_its_input_on(shop, home):
    run("uninstall")
    command, payload = ["agentgauge-hook", "claude", "--statusline-through"], b'{"session_id":"a"}'
    assert subprocess.check_output(command, input=payload) == payload
    assert not (home / ".agentgauge/signals").exists()


def test_a_hook_that_fired_just_before_the_removal_writes_no_task(shop):
    fired_at = time.time()
    run("uninstall")
    task.provide(str(shop), "claude", fired_at)
    assert not task.file_of(shop).exists()
