"""A later alert or mark proves that an earlier one was never sent, so no test waits for nothing."""

import asyncio

import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcException

from agentgauge.lsp.diagnostics import DiagnosticPublisher
from tests.support import product
from tests.support.editing import CART, commit, edit, repository
from tests.support.editor import open_editor
from tests.support.logs import ClaudeLog, CodexLog
from tests.support.systems import WINDOWS


@pytest.fixture
def shop(tmp_path):
    return repository(tmp_path / "shop", order=CART)


def collide(first, second, file, mark="0"):
    edit(first, file, "price = 1", f"price = 1{mark}")
    edit(second, file, "tax = 2", f"tax = 2{mark}")


async def next_marks(editor):
    published = await asyncio.wait_for(editor.diagnostics.get(), 30)
    return published.uri, list(published.diagnostics)


async def test_one_alert_for_two_sessions_until_they_commit(shop, tmp_path):
    cart, order = shop / "src/cart.py", shop / "src/order.py"
    # Windows gives a folder another spelling without a link, which Wine cannot make.
    link = shop.with_name(shop.name.upper() if WINDOWS else "my link")
    if not WINDOWS:
        link.symlink_to(shop)
    claude, codex = ClaudeLog(project=shop).prompt(), CodexLog(project=shop).prompt("Add tax")
    async with open_editor(shop) as back, open_editor(link) as front:
        await back.ask("agentgauge/setView", {"focused": False})
        await front.ask("agentgauge/setView", {"focused": True})
        collide(claude, codex, cart)
        assert await front.alert() == {
            "kind": "conflict",
            "session": codex.id,
            "other": claude.id,
            "file": str(cart),
            "sessionLabel": "Go to Codex",
            "otherLabel": "Go to Claude",
            "message": "Codex (Add tax) and Claude (Fix the cart) have both edited cart.py"
            " in shop.",
        }
        uri, [mark] = await next_marks(front)
        assert uri == (link / "src/cart.py").as_uri()
        assert (mark.source, mark.code, mark.range.start.line) == ("agentgauge", "conflict", 0)
        assert mark.severity == types.DiagnosticSeverity.Warning
        snapshot = await front.ask("agentgauge/sessions")
        [row] = [one for one in snapshot["sessions"] if one["id"] == claude.id]
        assert row["conflicts"] == [{"file": str(cart), "with": codex.id}]
        detail = {"label": "Conflict", "value": "cart.py with Codex (Add tax)"}
        assert detail in row["text"]["details"]

        async with open_editor(shop) as later:
            assert (await next_marks(later))[0] == cart.as_uri()
            collide(codex, claude, order)
            assert (await next_marks(later))[0] == order.as_uri()
            commit(shop)
            assert [(await next_marks(later))[1] for _ in range(2)] == [[], []]
            collide(codex, claude, order, "5")
            assert (await later.alert())["session"] == claude.id
            assert [editor.alerts.empty() for editor in (back, front, later)] == [True] * 3


async def test_the_setting_and_the_end_of_a_session_clear_the_mark(shop, spawn):
    process = spawn()
    claude = ClaudeLog(project=shop).prompt().register(process.pid)
    collide(claude, CodexLog(project=shop).prompt(), shop / "src/cart.py")
    async with open_editor(shop) as editor:
        assert (await next_marks(editor))[1]
        product.configure("alerts.conflict = false")
        assert (await next_marks(editor))[1] == []
        editor.configure(alerts={"conflict": True})
        assert (await next_marks(editor))[1]
        process.kill()
        process.wait()
        assert (await next_marks(editor))[1] == []
        assert editor.alerts.empty()


async def test_a_session_after_clear_does_not_collide_with_the_one_before(shop, spawn):
    pid, cart, order = spawn().pid, shop / "src/cart.py", shop / "src/order.py"
    old = ClaudeLog(project=shop).prompt().register(pid)
    async with open_editor(shop) as editor:
        edit(old, cart, "price = 1", "price = 10").reply(1000)
        new = ClaudeLog("bbbb2222", shop).prompt().register(pid, "busy")
        edit(new, cart, "tax = 2", "tax = 20")
        collide(new, CodexLog(project=shop).prompt(), order)
        assert (await editor.alert())["file"] == str(order)
        assert (await next_marks(editor))[0] == order.as_uri()


async def test_changed_files_and_their_originals(shop):
    cart, order = shop / "src/cart.py", shop / "src/order.py"
    claude = ClaudeLog(project=shop).prompt()
    collide(claude, CodexLog(project=shop).prompt("Add tax"), cart)
    async with open_editor(shop) as editor:
        await next_marks(editor)
        listed = await editor.ask("agentgauge/changedFiles", {"session": claude.id})
        row = {"path": str(cart), "label": "src/cart.py", "status": "modified", "committed": False}
        row |= {"conflict": True, "description": "also edited by Codex (Add tax)"}
        assert product.valid("changed-files", listed) == {"files": [row], "more": 0}
        asked = {"session": claude.id, "path": str(cart)}
        original = product.valid(
            "original-file", await editor.ask("agentgauge/originalFile", asked)
        )
        assert original == {"text": CART, "label": "before the session"}
        with pytest.raises(JsonRpcException, match="has not changed"):
            await editor.ask("agentgauge/originalFile", asked | {"path": str(order)})
        with pytest.raises(JsonRpcException, match="no longer listed"):
            await editor.ask("agentgauge/changedFiles", {"session": "claude:none"})


def test_each_owner_keeps_its_diagnostics():
    sent = []
    publisher = DiagnosticPublisher(lambda params: sent.append(params.diagnostics))
    for owner, diagnostics in [("a", []), ("a", [1]), ("b", [2]), ("a", [1]), ("a", []), ("b", [])]:
        publisher.set(owner, "file:///x", diagnostics)
    assert sent == [[1], [1, 2], [2], []]


def test_two_spellings_of_a_uri_are_one_file():
    sent = []
    publisher = DiagnosticPublisher(lambda params: sent.append(params.diagnostics))
    publisher.set("a", "file:///(shop)/%c3%a9/CLAUDE.md", [1])
    publisher.set("b", "file:///%28shop%29/%C3%A9/CLAUDE.md", [2])
    assert sent == [[1], [1, 2]]
