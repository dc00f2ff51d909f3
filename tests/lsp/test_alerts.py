"""A later alert proves that an earlier one was never sent, so no test waits for nothing."""

import asyncio
import os
import sys

import pytest
from lsprotocol import types

from tests.support import product
from tests.support.editor import open_editor
from tests.support.logs import ClaudeLog, CodexLog
from tests.support.systems import REPO


def ask(number):
    return CodexLog(number).prompt().call("request_user_input")


async def test_an_alert_goes_to_the_focused_window_whatever_its_project(tmp_path):
    async with open_editor(tmp_path / "a") as one, open_editor(tmp_path / "b") as two:
        for number, (front, back) in enumerate([(one, two), (two, one)]):
            await back.ask("agentgauge/setView", {"focused": False})
            await front.ask("agentgauge/setView", {"focused": True})
            log = ask(number)
            alert = await front.alert()
            assert (alert["kind"], alert["session"]) == ("waiting", log.id)
        assert (one.alerts.empty(), two.alerts.empty()) == (True, True)


async def test_none_for_the_terminal_in_view_until_the_user_turns_to_the_editor(spawn):
    pid = spawn().pid
    log = ClaudeLog(project=REPO).prompt().register(pid, "busy")
    async with open_editor() as editor:
        await editor.ask("agentgauge/setView", {"activePid": pid, "focused": True})
        log.register(pid, "waiting")
        await editor.until(lambda snapshot: "1 waiting" in snapshot["summary"])
        other = ask(1)
        assert (await editor.alert())["session"] == other.id
        log.register(pid, "busy")
        await editor.ask("agentgauge/setView", {"editing": True})
        log.register(pid, "waiting")
        assert (await editor.alert())["session"] == log.id


@pytest.mark.parametrize("leaving", [{"activePid": None}, {"editing": True}, {"focused": False}])
async def test_a_prompt_that_was_watched_alerts_once_when_the_user_leaves(spawn, leaving):
    pid = spawn().pid
    log = ClaudeLog(project=REPO).prompt().register(pid, "busy")
    async with open_editor() as editor:
        watching = {"activePid": pid, "focused": True}
        await editor.ask("agentgauge/setView", watching)
        log.register(pid, "waiting")
        await editor.until(lambda snapshot: "1 waiting" in snapshot["summary"])
        other = ask(1)
        assert (await editor.alert())["session"] == other.id
        await editor.ask("agentgauge/setView", leaving)
        assert (await editor.alert())["session"] == log.id
        await editor.ask("agentgauge/setView", watching)
        await editor.ask("agentgauge/setView", leaving)
        other = ask(2)
        assert (await editor.alert())["session"] == other.id


async def test_a_watched_prompt_follows_the_user_to_another_window(spawn):
    pid = spawn().pid
    log = ClaudeLog(project=REPO).prompt().register(pid, "busy")
    async with open_editor() as one, open_editor() as two:
        await two.ask("agentgauge/setView", {"focused": False})
        await one.ask("agentgauge/setView", {"activePid": pid, "focused": True})
        log.register(pid, "waiting")
        for editor in (one, two):
            await editor.until(lambda snapshot: "1 waiting" in snapshot["summary"])
        other = ask(1)
        assert (await one.alert())["session"] == other.id
        await two.ask("agentgauge/setView", {"focused": True})
        await one.ask("agentgauge/setView", {"focused": False})
        assert (await two.alert())["session"] == log.id
        other = ask(2)
        assert ((await two.alert())["session"], one.alerts.empty()) == (other.id, True)


async def test_a_kind_can_be_turned_off():
    async with open_editor() as editor:
        editor.configure(alerts={"waiting": False})
        await editor.ask("agentgauge/sessions")
        ask(1)
        await editor.until(lambda snapshot: "1 waiting" in snapshot["summary"])
        CodexLog(2).prompt().count(240_000)
        assert (await editor.alert())["kind"] == "critical"


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux has notify-send")
async def test_the_desktop_is_told_when_no_window_has_the_focus(tmp_path, monkeypatch):
    told = tmp_path / "told"
    (tmp_path / "notify-send").write_text(
        f'#!/bin/sh\nprintf "%s\\n" "$3" > {told}.new; mv {told}.new {told}'
    )
    (tmp_path / "notify-send").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    product.configure("alerts.desktop = true")
    async with open_editor() as editor, asyncio.timeout(60):
        await editor.ask("agentgauge/setView", {"focused": False})
        CodexLog().prompt("<b>$(x)</b>").call("request_user_input")
        await editor.alert()
        while not told.exists():
            await asyncio.sleep(0.05)
    assert told.read_text() == "Codex in repo has a question · “&lt;b&gt;$(x)&lt;/b&gt;”\n"


async def test_a_hook_gives_an_open_workspace_its_task_and_the_window_hears(tmp_path):
    shop, notes = tmp_path / "shop", tmp_path / "notes"
    (shop / "sub").mkdir(parents=True)
    notes.mkdir()
    neovim = types.ClientInfo("Neovim")
    async with open_editor(shop) as editor, open_editor(notes, client_info=neovim) as other:
        await editor.shows()
        await other.shows()
        product.fire(CodexLog(1, project=notes).prompt(), "UserPromptSubmit")
        product.fire(CodexLog(2, project=shop / "sub").prompt(), "UserPromptSubmit")
        assert await asyncio.wait_for(editor.tasks.get(), 30) == {"folder": str(shop)}
    assert list(tmp_path.rglob("tasks.json")) == [shop / ".vscode/tasks.json"]
    assert list(tmp_path.glob("home/.agentgauge/run/windows/*")) == []


async def test_hook_commands(home):
    (home / ".codex").mkdir()
    async with open_editor() as editor:

        async def installed():
            agents = (await editor.execute("hookStatus", {}))["agents"]
            return {agent["agent"]: agent["installed"] for agent in agents}

        assert await installed() == {"codex": False}
        result = await editor.execute("addHooks", {"agents": ["codex"]})
        assert ("Hooks need review" in result["messages"][1], result["faults"]) == (True, [])
        assert await installed() == {"codex": True}
        assert (
            "not found" in (await editor.execute("addHooks", {"agents": ["claude"]}))["faults"][0]
        )
        await editor.execute("removeHooks", {"agents": []})
        assert await installed() == {"codex": False}
