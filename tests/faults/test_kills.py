"""kill -9 at any moment loses nothing, doubles nothing and leaves nothing behind."""

import asyncio
import itertools
import json
import random
import sys
import time
from contextlib import suppress

import psutil

from agentgauge.config.settings import Settings
from agentgauge.setup import outcomes, task
from agentgauge.setup.editing.jsonc import Document
from tests.support import forked, hook_jobs, product
from tests.support.editor import open_editor
from tests.support.history import total
from tests.support.logs import CodexLog
from tests.support.product import git
from tests.support.systems import WINE, set_home

# Runs a command's `main` again and again, each time dying at a later step that changes the disk.
DYING = """
import importlib, itertools, os, sys
module, step = importlib.import_module(sys.argv.pop(1)), int(sys.argv.pop(1))
steps = itertools.count()
def audit(event, arguments):
    writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
    if writes or event in ("os.rename", "os.remove", "os.chmod"):
        if next(steps) == step:
            os.kill(os.getpid(), 9)
sys.dont_write_bytecode = True
sys.addaudithook(audit)
module.main()
"""
THEIRS = b'\xef\xbb\xbf{\r\n\t// mine\r\n\t"model": "opus",\r\n}'
# Each step takes seconds under Wine.
STRIDE = 3 if WINE else 1


def dies(step, module, *arguments):
    command = [sys.executable, "-c", DYING, f"agentgauge.{module}", str(step), *arguments]
    # Windows ends the process at once too, with the signal's number as its exit code.
    return abs(forked.run(command).returncode) == 9


def test_the_installer(tmp_path, monkeypatch):
    for step in itertools.count(step=STRIDE):
        home = set_home(monkeypatch, tmp_path / str(step))
        (file := home / ".claude/settings.json").parent.mkdir(parents=True)
        file.write_bytes(THEIRS)
        if not dies(step, "cli.main", "install"):
            break
        left = file.read_bytes()
        assert left == THEIRS or len(Document(left.decode()).data["hooks"]) == 6
        assert outcomes.install(Settings(), []).errors == []
        assert outcomes.uninstall(Settings(), []).errors == []
        files = [path for path in file.parent.rglob("*") if path.is_file()]
        assert (files, file.read_bytes()) == ([file], THEIRS), step
    assert step > 10


def test_the_next_run_removes_what_was_left_in_files_that_it_does_not_edit(tmp_path, monkeypatch):
    left = 0
    for step in itertools.count(step=STRIDE):
        home = set_home(monkeypatch, tmp_path / str(step))
        (home / "shop/.vscode").mkdir(parents=True)
        task.file_of(home / "shop").write_bytes(THEIRS)
        if not dies(step, "cli.main", "task", "add", home / "shop"):
            break
        drafts = [path for path in home.rglob("*.tmp") if path.parent.name != "tasks"]
        left += len(drafts)
        outcomes.install(Settings(), [])
        assert not any(draft.exists() for draft in drafts), step
    assert left * STRIDE > 3


def test_the_hook_as_it_writes_the_task(tmp_path, monkeypatch):
    monkeypatch.setenv("TERM_PROGRAM", "vscode")
    for step in itertools.count(step=STRIDE):
        (shop := tmp_path / f"shop-{step}").mkdir()
        git(shop, "init")
        payload = {"session_id": str(step), "hook_event_name": "Stop", "cwd": str(shop)}
        if not dies(step, "hook.jobs", "task", "claude", shop, str(time.time())):
            break
        product.hook("claude", payload=payload)
        hook_jobs.finish()
        assert len(json.loads(task.file_of(shop).read_bytes())["tasks"]) == 1
        assert git(shop, "status", "--porcelain") == "", step
    assert step > 10
    outcomes.uninstall(Settings(), [])
    assert list(tmp_path.glob("shop-*/.vscode/*")) == []


async def test_the_server_and_its_indexer():
    product.configure('prices."*" = {input = 1, output = 1}')
    log, pauses = CodexLog().prompt(), random.Random(1)
    for figure in range(20_000, 20_006):
        log.count(figure)
        async with open_editor(stays_up=False) as editor:
            await editor.shows(figure)
            await asyncio.sleep(pauses.random() * 0.6)
            server = psutil.Process(editor.pid)
            for process in (*server.children(recursive=True), server):
                with suppress(psutil.NoSuchProcess):
                    process.kill()
    async with open_editor() as editor:
        shown = await editor.until(lambda now: (now["sessions"][0]["spend"] or {}).get("requests"))
    assert shown["sessions"][0]["spend"]["requests"] == total()["requests"] == 6
