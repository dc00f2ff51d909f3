import csv
import io
import json
import re
import sqlite3
from contextlib import closing

import pytest

from tests.support import product
from tests.support.logs import ClaudeLog, CodexLog
from tests.support.product import run
from tests.support.systems import WINDOWS


@pytest.fixture(autouse=True)
def _round_prices(home):
    product.configure('prices."*" = {input = 10, output = 100, cache_read = 1}')


def requests(*options):
    report = product.valid("usage", json.loads(run("usage", "--json", *options).stdout))
    return {row["key"]: row["requests"] for row in report["rows"]}


def at(*times):
    log = ClaudeLog()
    for time in times:
        log.reply(20_000, timestamp=time)


def test_no_requests():
    total = json.loads(run("usage", "--json").stdout)["total"]
    assert (total["inputTokens"], total["costUsd"]) == (0, None)
    assert "--since all" in run("usage").stdout


def test_the_table():
    ClaudeLog().prompt().reply(1_000_005)
    CodexLog().turn(20_100)
    lines = [" ".join(line.split()) for line in run("usage", "--by", "agent").stdout.splitlines()]
    assert lines[2:4] == ["claude 1 5 0 1,000,000 100 $1.01", "codex 1 20,000 0 0 100 $0.21"]
    assert (lines[5], "list prices" in lines[-1]) == ("Total 2 20,005 0 1,000,000 200 $1.22", True)
    assert requests("--by", "agent", "--agent", "codex") == {"codex": 1}


def test_days_follow_the_zone_across_daylight_saving(monkeypatch):
    # In Berlin, 25 October 2026 has 25 hours.
    at(
        "2026-10-24T21:59:59Z",
        "2026-10-24T22:00:00Z",
        "2026-10-25T22:59:59Z",
        "2026-10-25T23:00:00Z",
    )
    days = {"2026-10-24": 1, "2026-10-25": 2, "2026-10-26": 1}
    berlin = ("--timezone", "Europe/Berlin")
    assert requests("--since", "all", *berlin) == days
    assert requests("--since", "2026-10-25", "--until", "2026-10-25", *berlin) == {"2026-10-25": 2}
    assert requests("--since", "all", "--by", "week", *berlin) == {"2026-10-19": 3, "2026-10-26": 1}
    # Windows takes no such name in this variable.
    if not WINDOWS:
        monkeypatch.setenv("TZ", "Europe/Berlin")
        assert requests("--since", "all") == days


def test_a_zone_with_an_odd_offset():
    at("2026-03-31T18:14:59Z", "2026-03-31T18:15:00Z")
    assert requests("--since", "all", "--by", "month", "--timezone", "Asia/Kathmandu") == {
        "2026-03": 1,
        "2026-04": 1,
    }


@pytest.mark.parametrize(
    ("options", "hint"),
    [
        (["--since", "24.12.2026"], "2026-12-24"),
        (["--timezone", "../Mars"], "Europe/Berlin"),
        (["--since", "7d", "--until", "2020-01-01"], "not after"),
        (["--json", "--csv"], "choose one"),
        (["--agent", "clod"], "claude"),
    ],
)
def test_wrong_usage_names_what_is_accepted(options, hint, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    assert hint in run("usage", *options, code=2).stderr


def test_csv_holds_no_formula():
    ClaudeLog().prompt('=HYPERLINK("x"), 字').reply(20_000)
    (row,) = csv.DictReader(io.StringIO(run("usage", "--by", "session", "--csv").stdout))
    assert (row["title"], row["cacheReadTokens"]) == ('\'=HYPERLINK("x"), 字', "19995")


def test_the_saved_page_stands_alone_and_its_text_stays_text(home):
    ClaudeLog(project="/<img src=x>").prompt("<script>alert(1)</script>").reply(20_000, "<i>")
    run("usage", "--by", "model", "--html", "page.html")
    page = (home / "page.html").read_text()
    assert "&lt;script&gt;alert(1)" in page
    assert not re.search(r"<(script|img|i|link)\b|https?:|url\(", page)
    assert "Cannot write" in run("usage", "--html", "absent/page.html", code=1).stderr


def test_status_gives_spend_only_while_the_index_is_current():
    log = ClaudeLog().prompt().reply(100_005, usage={"cache_creation_input_tokens": 0})
    ClaudeLog(subagent="bbbb").prompt().reply(20_000)
    assert product.status("--all")["sessions"][0]["spend"] is None
    (wanted,) = json.loads(run("usage", "--by", "session", "--json").stdout)["rows"]
    row = product.status("--all")["sessions"][0]
    assert row["spend"] | {"title": "Fix the cart"} == wanted
    assert (wanted["requests"], row["rewarmCostUsd"]) == (2, 1.00005)
    log.reply(110_000)
    assert product.status("--all")["sessions"][0]["spend"] is None


def test_with_only_an_end_the_usual_span_leads_up_to_it():
    for number, days in enumerate((1, 50, 90)):
        ClaudeLog(f"old{number}", age=days * 86_400).prompt().reply(20_000)
    report = json.loads(run("usage", "--until", "45d", "--by", "session", "--json").stdout)
    assert [row["key"] for row in report["rows"]] == ["claude:old1"]


def test_reindex_brings_back_rows_that_a_recovery_lost(home):
    ClaudeLog().prompt().reply(20_000)
    run("usage")
    with closing(sqlite3.connect(home / ".agentgauge/history.db")) as database, database:
        database.execute("DELETE FROM requests")
    totals = [json.loads(run("usage", "--json", *more).stdout) for more in ([], ["--reindex"])]
    assert [report["total"]["requests"] for report in totals] == [0, 1]


def test_an_empty_report_names_its_period_and_its_agent():
    shown = run("usage", "--until", "2020-01-01", "--agent", "codex").stdout
    assert shown.startswith("No requests of codex in the 30 days until 2020-01-01. Start an agent")
