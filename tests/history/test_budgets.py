"""Budgets have the periods and totals of `usage`, and each crossing gives one alert."""

import asyncio
import ctypes
import json
import os
import subprocess
import sys
import time
from datetime import datetime

import pytest

from agentgauge.config import settings
from agentgauge.history import database, index
from agentgauge.history.budgets import crossings, watcher
from agentgauge.history.budgets.standing import read_standing
from agentgauge.live import claims
from agentgauge.system import paths
from tests.support import product
from tests.support.editor import open_editor
from tests.support.logs import ClaudeLog
from tests.support.pages import text_of
from tests.support.systems import WINDOWS, not_on_windows

PRICES = "[prices]\nmine = { input = 1000, output = 0 }\n"


@pytest.fixture
def zone(monkeypatch):
    def change(name):
        monkeypatch.setenv("TZ", name)
        (ctypes.cdll.ucrtbase._tzset if WINDOWS else time.tzset)()

    yield change
    change("UTC")


def at(moment):
    return datetime.fromisoformat(moment).timestamp()


def spend(dollars, when=None, model="mine", log=None):
    """Writes a request that costs this much, in a session of its own unless a log is given."""
    name = f"session-{len(list(paths.home().parent.rglob('*.jsonl')))}"
    log = log or ClaudeLog(name, f"/{name}", age=time.time() - when if when else 30)
    tokens = round(dollars * 1000)
    usage = {"input_tokens": tokens, "output_tokens": 1}
    usage |= {"cache_read_input_tokens": 0, "cache_creation_input_tokens": 0}
    return log.prompt().reply(tokens, model, usage=usage)


def configure(budgets):
    product.configure(f"{PRICES}[budgets]\n{budgets}\n")


def standing(now=None):
    chosen = settings.load_strictly()
    with database.opened() as history:
        index.update(history, chosen)
        return read_standing(history, chosen, now or time.time()).budgets


def limits():
    return product.valid("limits", json.loads(product.run("limits", "--json").stdout))["budgets"]


def new_alerts(now=None):
    due = crossings.due_alerts(standing(now), settings.load_strictly().budgets)
    claimed = [budget for budget, key in due if claims.OTHER_ALERTS.take(key)]
    return [f"{budget.period} {budget.level}" for budget in claimed]


def test_the_totals_are_those_of_usage_with_no_index_or_live_session(zone):
    zone("NPT-5:45")
    for hours in range(1, 24 * 40, 23):
        spend(hours / 100, time.time() - hours * 3600)
    spend(0.5)
    configure("day = 50\nweek = 200\nmonth = 600.5")
    found = limits()
    assert [(b["period"], b["limitUsd"]) for b in found] == [
        ("day", 50),
        ("week", 200),
        ("month", 600.5),
    ]
    for budget in found:
        report = product.run("usage", "--json", "--since", "all", "--by", budget["period"]).stdout
        assert budget["spentUsd"] == json.loads(report)["rows"][-1]["costUsd"]
    assert [b["spentUsd"] for b in product.status()["budgets"]] == [b["spentUsd"] for b in found]
    assert "Month budget" in product.run("status").stdout


@pytest.mark.parametrize(
    ("name", "start", "end"),
    [
        # These days have 23 hours, 25 hours, and no midnight at their start.
        ("PST8PDT", "2026-03-08T08:00", "2026-03-09T07:00"),
        ("PST8PDT", "2026-11-01T07:00", "2026-11-02T08:00"),
        pytest.param(
            "America/Santiago",
            "2026-09-06T04:00",
            "2026-09-07T03:00",
            marks=not_on_windows("There TZ can give only the clock changes of the United States."),
        ),
    ],
)
def test_a_day_and_a_week_end_at_midnight_when_the_clocks_change(zone, name, start, end):
    zone(name)
    first, last = at(f"{start}Z"), at(f"{end}Z")
    for dollars, when in ((1, first - 60), (2, first + 60), (4, last - 60), (8, last + 60)):
        spend(dollars, when)
    configure("day = 50\nweek = 50")
    day, week = standing(last - 30)
    assert (day.starts_at, day.resets_at) == (f"{start}:00.000Z", f"{end}:00.000Z")
    assert (day.spent_usd, week.spent_usd, week.resets_at) == (6, 7, day.resets_at)
    assert [budget.spent_usd for budget in standing(last + 120)] == [8, 8]


def test_a_period_can_reach_beyond_the_years_that_have_a_local_time(zone, home):
    zone("NPT-5:45")
    spend(2)
    product.configure(PRICES)
    for since in ("1970-01-01", "1900-01-01"):
        period = ("--since", since, "--until", "9999-01-01")
        assert json.loads(product.run("usage", "--json", *period).stdout)["total"]["costUsd"] == 2
    product.run("usage", *period, "--html", "page.html")
    assert "$2.00" in (home / "page.html").read_text()


def test_the_forecast_goes_by_the_last_hour_and_beyond_a_working_day_by_the_average_day(zone):
    zone("UTC")
    now = at("2026-06-10T12:00Z")
    spend(30, now - 2 * 86_400 + 60)
    spend(6, now - 3660)
    spend(4, now - 3500)
    configure("day = 20\nweek = 500\nmonth = 240")
    day, week, month = standing(now)
    assert (day.usd_per_hour, day.exhausts_at) == (4, "2026-06-10T14:30:00.000Z")
    assert (day.text.spent, day.text.outlook) == ("$10.00 of $20", "out at 14:30 · $4.00/h")
    assert (week.exhausts_at, week.text.outlook) == (None, "$460.00 left · $4.00/h · $20.00/day")
    assert month.text.outlook == "out on Jun 20 · $4.00/h · $20.00/day"
    day = standing(now + 600)[0]
    assert (day.usd_per_hour, day.exhausts_at, day.text.outlook) == (0, None, "$10.00 left")


def test_unpriced_requests_are_not_free():
    configure("month = 5")
    assert [(b["spentUsd"], b["level"]) for b in limits()] == [(0, "ok")]
    spend(9, model="unheard-of")
    [budget] = limits()
    assert (budget["spentUsd"], budget["usdPerHour"], budget["unpricedRequests"]) == (None, None, 1)
    spend(2)
    text = product.run("limits").stdout
    assert "$2.00+ of $5" in text
    assert "leaves out 1 request with no price" in text


def test_a_number_is_in_dollars_and_a_text_names_its_currency():
    spend(2)
    configure('week = 10\nmonth = "5000 JPY"\n[currency]\ncode = "JPY"\nrate = 151.3')
    assert [b["limitUsd"] for b in limits()] == [10, pytest.approx(5000 / 151.3)]
    text = product.run("limits").stdout
    assert "¥303 of ¥1,513" in text
    assert "¥303 of ¥5,000" in text
    assert 'The week budget is set as 10 USD. To set it in JPY, write week = "1513 JPY"' in text
    assert "The month budget is" not in text


def test_a_damaged_history_leaves_the_spend_unknown():
    configure("day = 5")
    database.file().write_bytes(b"not a database" * 500)
    done = product.run("status")
    assert "unknown of $5" in done.stdout
    assert "history.db" in done.stderr


def test_an_alert_comes_again_only_when_a_raised_budget_is_reached(zone):
    zone("UTC")
    now = at("2026-06-10T12:00Z")
    steps = [
        (7, "day = 10", []),
        (1, "day = 10", ["day warn"]),
        (1, "day = 10", []),
        (3, "day = 10", ["day critical"]),
        # With 12 spent, none of these is crossed anew.
        *((0, f"day = {limit}", []) for limit in (10, 8, 11, 14, 100, 10, 20)),
        (5, "day = 20", ["day warn"]),
        (4, "day = 20", ["day critical"]),
        (0, "day = 20\nweek = 15", ["week critical"]),
        (0, "day = 20\nweek = 25", []),
    ]
    for dollars, budgets, expected in steps:
        if dollars:
            spend(dollars, now - 600)
        configure(budgets)
        assert new_alerts(now) == expected, (dollars, budgets)
    spend(30, now + 86_000)
    assert new_alerts(now + 86_400) == ["day critical", "week critical"]


def test_neither_a_new_rate_nor_old_claims_bring_an_alert_back():
    spend(12)
    configure('month = "10 EUR"\n[currency]\ncode = "EUR"\nrate = 1')
    assert new_alerts() == ["month critical"]
    for path in (paths.home() / claims.OTHER_ALERTS.folder).iterdir():
        os.utime(path, (time.time() - 31 * 86_400,) * 2)
    claims.OTHER_ALERTS.prune()
    configure('month = "10 EUR"\n[currency]\ncode = "EUR"\nrate = 0.5')
    spend(12)
    assert new_alerts() == []


async def test_an_idle_front_end_starts_a_new_day_after_a_sleep(zone, monkeypatch):
    zone("UTC")
    clock = [at("2026-06-10T23:50Z")]
    spend(12, clock[0] - 7200)
    configure("day = 10")
    standing()
    monkeypatch.setattr(watcher, "time", type("Clock", (), {"time": lambda: clock[0]}))
    monkeypatch.setattr(watcher, "_CLOCK_SECONDS", 0.01)
    changes = asyncio.Queue()
    watching = watcher.BudgetWatcher(settings.load_strictly, lambda: changes.put_nowait(None))
    async with asyncio.timeout(30):
        await changes.get()
        assert (watching.budgets[0].spent_usd, len(watching.alerts)) == (12, 1)
        clock[0] += 660
        await changes.get()
    watching.stop()
    assert (watching.budgets[0].spent_usd, watching.alerts) == (0, [])


async def test_windows_follow_the_budget_and_alert_once_in_all(home):
    log = spend(12)
    product.configure(PRICES)

    def spent(dollars):
        return lambda snapshot: [b["spentUsd"] for b in snapshot["budgets"]] == [dollars]

    async with open_editor(home) as first, open_editor(home) as second:
        await first.until(lambda snapshot: snapshot["budgets"] == [])
        configure("month = 10")
        await asyncio.gather(first.until(spent(12)), second.until(spent(12)))
        alert = await second.alert()
        assert alert["session"] == log.id
        assert alert["message"].startswith("This month's budget is used up: $12.00 of $10")
        await text_of(first, "Month $12.00 of $10", view="now")
        assert first.alerts.empty()
    async with open_editor(home) as restarted:
        await restarted.until(spent(12))
        configure("month = 20")
        spend(5, log=log)
        assert "budget is 85% used: $17.00 of $20" in (await restarted.alert())["message"]
        product.configure(PRICES)
        await restarted.until(lambda snapshot: snapshot["budgets"] == [])


def test_monitor_shows_a_budget_with_no_live_session(spawn):
    spend(3, time.time() - 40 * 86_400)
    configure("day = 10")
    monitor = spawn(["agentgauge", "monitor", "--json"], stdout=subprocess.PIPE)
    with monitor.stdout:
        snapshot = next(one for line in monitor.stdout if (one := json.loads(line))["budgets"])
    assert (snapshot["sessions"], snapshot["budgets"][0]["text"]["spent"]) == ([], "$0.00 of $10")


def test_status_with_no_budget_loads_nothing_for_one():
    spend(1)
    command = [sys.executable, "-X", "importtime", "-m", "agentgauge", "status", "--all"]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "agentgauge.sessions.tracker" in imports
    assert "history.budgets" not in imports
    assert not database.file().exists()
