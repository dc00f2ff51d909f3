"""Spend is complete or absent, and is worked out only when something has changed."""

import asyncio
import math
import time

import msgspec
import pytest

from agentgauge.config import settings
from agentgauge.history import database
from agentgauge.metrics import spend
from agentgauge.metrics.spend_cache import SpendCache
from agentgauge.system import child_process
from agentgauge.web import exposition
from tests.support import history, product
from tests.support.logs import ClaudeLog, CodexLog
from tests.support.machines import Machine
from tests.support.metrics import Scraped

DAY = 86_400


class Server:
    """Does the child's work in this process, and can hold its answer back."""

    def __init__(self):
        self.runs, self.warnings = 0, []
        self.has_run, self.may_answer = asyncio.Event(), asyncio.Event()
        self.may_answer.set()
        self.cache = SpendCache(lambda: settings.load()[0], lambda: None, self.warnings.append)

    async def run_child(self, _):
        self.runs += 1
        printed = msgspec.json.encode(spend.gather())
        self.has_run.set()
        await self.may_answer.wait()
        return printed

    async def scrape(self, seconds=600, later=0):
        reading = await self.cache.read(seconds)
        scrape = exposition.Scrape(time.time() + later, [], {}, [], reading)
        return Scraped(exposition.text_of(scrape).decode())


@pytest.fixture
async def server(monkeypatch):
    monkeypatch.setattr(child_process, "run", (server := Server()).run_child)
    # A price of the user's spares these tests the slow price library.
    product.configure('[prices]\n"*" = { input = 1, output = 1 }')
    yield server
    server.cache.stop()


async def test_only_a_change_starts_the_child(server):
    log = ClaudeLog().prompt().reply(999_900)
    await server.scrape()
    assert ((await server.scrape()).total("history_cost_usd"), server.runs) == (1, 1)
    log.reply(999_900)
    assert ((await server.scrape()).total("history_cost_usd"), server.runs) == (2, 2)
    product.configure('[prices]\n"*" = { input = 0.5, output = 0.5 }')
    assert ((await server.scrape()).total("history_cost_usd"), server.runs) == (1, 3)
    with database.opened() as opened:
        opened.execute("DELETE FROM requests WHERE rowid = 1")
    assert ((await server.scrape()).total("history_cost_usd"), server.runs) == (0.5, 4)


async def test_a_scrape_that_cannot_wait_gets_no_spend_or_the_last_complete_one(server):
    log = ClaudeLog().prompt().reply(20_000)
    for complete in (None, 1):
        server.may_answer.clear()
        server.has_run.clear()
        early = await server.scrape(seconds=0)
        assert (early.total("spend_current"), early.total("history_requests")) == (0, complete)
        await server.has_run.wait()
        server.may_answer.set()
        assert (await server.scrape()).total("spend_current") == 1
        log.reply(20_000)


async def test_scrapes_at_once_share_a_child_that_began_after_them(server):
    log = ClaudeLog().prompt().reply(20_000)
    server.may_answer.clear()
    await server.scrape(seconds=0)
    await server.has_run.wait()
    log.reply(20_000)
    scrapes = asyncio.gather(server.scrape(), server.scrape(), server.scrape())
    server.may_answer.set()
    assert [one.total("history_requests") for one in await scrapes] == [2, 2, 2]
    assert server.runs == 2


async def test_stopping_lets_a_waiting_scrape_answer(server):
    server.may_answer.clear()
    waiting = asyncio.create_task(server.scrape())
    await server.has_run.wait()
    server.cache.stop()
    assert [one.total("spend_current") for one in (await waiting, await server.scrape())] == [0, 0]
    assert server.runs == 1


async def test_a_damaged_history_is_named_once_and_is_not_zero(server):
    database.file().write_bytes(b"damaged" * 1000)
    for _ in range(2):
        scraped = await server.scrape()
        assert scraped.total("spend_current") == 0
        assert "agentgauge_history" not in scraped.text
    [warning] = server.warnings
    assert "history.db is damaged" in warning


async def test_a_period_has_only_its_own_requests_and_ends(server):
    CodexLog(age=40 * DAY).turn(1_000_000)
    scraped = await server.scrape()
    for period, cost in {"history": 1, "month": 0, "today": 0}.items():
        assert scraped.by(f"{period}_cost_usd", "model") == {"gpt-5.5": cost}
        assert scraped.total(f"{period}_machine_cost_usd") == cost
    stale = await server.scrape(later=32 * DAY)
    assert stale.total("history_requests") == 1
    assert stale.total("month_requests") is stale.total("today_requests") is None


async def test_an_unpriced_model_is_not_free(server):
    product.configure("")
    ClaudeLog().prompt().reply(20_000, model="/home/ann/big.gguf")
    scraped = await server.scrape()
    assert scraped.by("history_unpriced_requests", "model") == {"local": 1}
    assert scraped.total("history_part_tokens") == scraped.total("history_tokens") == 20_100
    assert scraped.total("history_cost_usd") is scraped.total("history_part_cost_usd") is None
    assert math.isnan(scraped.total("history_machine_cost_usd"))


async def test_parts_add_up_before_and_after_their_log_is_profiled(server, monkeypatch):
    log = ClaudeLog().prompt().reply(20_000)
    with monkeypatch.context() as patch:
        patch.setattr(spend, "update_if_quick", lambda *_: None)
        before = await server.scrape()
    assert before.by("history_part_cost_usd", "kind") == {"other": history.total()["costUsd"]}
    log.prompt().reply(30_000)
    after = await server.scrape()
    assert [one.total("unprofiled_logs") for one in (before, after)] == [1, 0]
    assert "reply" in after.by("history_part_cost_usd", "kind")
    assert after.total("history_part_cost_usd") == pytest.approx(0.0502, abs=1e-5)


async def test_imported_requests_are_left_to_their_own_server(server, tmp_path):
    laptop = Machine(tmp_path / "laptop")
    with laptop.used():
        CodexLog().prompt().count(30_000)
    ClaudeLog().prompt().reply(999_900)
    product.run("history", "import", laptop.export())
    scraped = await server.scrape()
    assert (history.total()["requests"], scraped.total("history_requests")) == (2, 1)
    assert scraped.total("history_cost_usd") == scraped.total("history_part_cost_usd") == 1


async def test_a_bad_export_is_no_unreadable_log_and_scrapes_export_rarely(server, tmp_path):
    (folder := tmp_path / "sync").mkdir()
    (bad := folder / "half-synced").write_bytes(b"")
    product.configure(
        f"[history]\nfolder = '{folder}'\nexport = true\n"
        '[prices]\n"*" = { input = 1, output = 1 }'
    )
    log = ClaudeLog().prompt().reply(20_000)
    assert (await server.scrape()).total("unreadable_logs") == 0
    [warning] = server.warnings
    assert "half-synced: it is empty" in warning
    [export] = set(folder.iterdir()) - {bad}
    written = export.read_bytes()
    log.reply(30_000)
    assert (await server.scrape()).total("history_requests") == 2
    assert export.read_bytes() == written


async def test_requests_that_were_restored_from_an_own_export_are_published(server, home):
    here = Machine(home)
    backup = database.file().read_bytes()
    log = ClaudeLog().prompt().reply(20_000)
    export = here.export()
    log.path.unlink()
    database.file().write_bytes(backup)
    here.take(export)
    assert (await server.scrape()).total("history_requests") == 1
