"""A pending checkpoint or a blocked task counts as waiting, wherever the gauge is shown."""

import json
import sqlite3
import sys

import pytest

from agentgauge.sessions import project_waits
from agentgauge.supervisor.service import checkpoints, tasks
from agentgauge.supervisor.store import waits
from agentgauge.supervisor.store.database import opened
from agentgauge.system import paths
from tests.support import lines, product, supervised
from tests.support.editor import open_editor
from tests.support.product import run, valid
from tests.support.serving import serving
from tests.support.supervised import block_a_task, submit_a_task, until
from tests.support.terminal import Terminal


def waiting(folder):
    return [(one["subject"], one["need"]) for one in product.status(cwd=folder)["projectWaits"]]


def test_waits_count_until_they_are_decided_retried_or_deleted(shop, home, store):
    blog = supervised.repository(home / "blog")
    checkpoint, blocked = submit_a_task(store, shop, "Cart"), block_a_task(store, shop, "Tax")
    elsewhere = block_a_task(store, blog, "Feed")
    valid("project-waits", json.loads(project_waits.file().read_text()))

    assert waiting(shop) == [("Cart", "needs review"), ("Tax", "is blocked")]
    snapshot = product.status(cwd=shop)
    assert (snapshot["summary"], snapshot["others"]["waiting"]) == ("2 waiting", 2)
    said = run("status", cwd=shop).stdout
    assert f"◆ needs review  shop: Cart  agentgauge project review {checkpoint.id}" in said
    assert f"◆ blocked  shop: Tax  agentgauge project status {blocked.project}" in said
    assert lines.line(cwd=shop) == "◆3 waiting"

    run("project", "review", checkpoint.id, "--approve")
    assert waiting(shop) == [("Tax", "is blocked")]
    tasks.retry(store, blocked.project)
    assert waiting(shop) == []
    run("project", "delete", elsewhere.project)
    assert lines.line(cwd=shop) == ""
    assert not project_waits.file().exists()


def test_a_crash_at_a_commit_hides_no_wait_and_the_next_opening_corrects(shop, store, monkeypatch):
    monkeypatch.setattr(waits, "correct", lambda _: None)
    checkpoint = submit_a_task(store, shop, "Cart")
    assert waiting(shop) == [("Cart", "needs review")]
    checkpoints.review(store, checkpoint.id, False, "Again")
    block_a_task(store, shop, "Tax")
    assert waiting(shop) == [("Cart", "needs review"), ("Tax", "is blocked")]

    run("project", "list")
    assert waiting(shop) == [("Tax", "is blocked")]
    project_waits.file().write_text('{"version": 1, "wa')
    assert waiting(shop) == []
    run("project", "list")
    assert waiting(shop) == [("Tax", "is blocked")]


def test_a_change_that_is_rolled_back_lists_nothing(shop, store):
    with pytest.raises(sqlite3.OperationalError), store.transaction():  # noqa: PT012
        block_a_task(store, shop, "Tax")
        store.connection.execute("SELECT nothing")
    assert waiting(shop) == []


def test_the_gauge_needs_neither_the_database_nor_the_supervisor(shop):
    with opened() as store:
        block_a_task(store, shop, "Tax")
    paths.supervisor_database().write_text("damaged")
    said, imported = lines.imports_of("agentgauge", "status", cwd=shop)
    assert "shop: Tax" in said
    assert [name for name in imported if name.startswith("agentgauge.supervisor")] == []
    paths.supervisor_database().unlink()
    assert waiting(shop) == []


async def test_an_editor_gets_one_alert_for_each_wait(shop, store):
    first = block_a_task(store, shop, "Tax")
    async with open_editor(shop) as editor:
        await editor.ask("agentgauge/followTree", {"detail": "rows"})
        assert await editor.alert() == {
            "kind": "waiting",
            "session": f"project:{first.project}",
            "message": "Project shop has a task that is blocked: Tax",
            "projectId": first.project,
        }
        tree = await editor.tree(lambda delta: delta["changed"])
        assert tree["badge"] == {"waiting": 1, "text": "1 task waiting for you"}
        assert tree["changed"][0]["projectId"] == first.project

    async with open_editor(shop) as editor:
        await editor.until(lambda snapshot: snapshot["others"]["waiting"] == 1)
        submit_a_task(store, shop, "Cart")
        assert "needs review: Cart" in (await editor.alert())["message"]
        tasks.retry(store, first.project)
        await editor.until(lambda now: [one["subject"] for one in now["projectWaits"]] == ["Cart"])
        again = tasks.claim(store, first.worker)
        tasks.block(store, tasks.renew(store, again), "Still unclear")
        assert "is blocked: Tax" in (await editor.alert())["message"]
        assert editor.alerts.empty()


def test_the_monitor_and_the_published_line_follow_a_wait(shop, store, spawn):
    lines.line()
    terminal = Terminal(spawn, "monitor", "--all")
    terminal.shows("No sessions")
    blocked = block_a_task(store, shop, "Tax")
    terminal.shows("◆ blocked  shop: Tax", "1 waiting")
    terminal.rings()
    until(lambda: (lines.published() or {}).get("projectWaits") == 1)
    tasks.retry(store, blocked.project)
    terminal.until(lambda: "Tax" not in "".join(terminal.screen.display))


def test_the_alert_command_runs_for_a_wait_that_has_lasted(shop, home, store, spawn):
    code = """import pathlib, sys
(draft := pathlib.Path("draft")).write_bytes(sys.stdin.buffer.read())
draft.rename(sys.argv[1])"""
    command = json.dumps([sys.executable, "-c", code, "~/alert"])
    product.configure(f"[alerts]\ncommand = {command}\ncommand_after_minutes = 0.01")
    blocked = block_a_task(store, shop, "Tax")
    lines.start_publisher(spawn, "watch")
    until((home / "alert").exists)
    report = valid("alert-report", json.loads((home / "alert").read_text()))
    assert (report["projectId"], report["session"]) == (blocked.project, None)


def test_the_retry_route_returns_the_tasks_that_it_retried(shop, store):
    blocked = block_a_task(store, shop, "Tax")
    with serving() as server:
        path = f"/api/projects/{blocked.project}/retry"
        [retried] = server.ask("POST", path, {"note": "Use 20%."})["tasks"]
        assert (retried["id"], retried["state"], retried["queued"]) == (blocked.id, "pending", True)
        assert retried["description"].endswith("Use 20%.")
        assert waiting(shop) == []
        assert server.ask("POST", path, {})["tasks"] == []
