"""A running server answers Prometheus."""

import json
import re
import sys
import time
from pathlib import Path

import pytest

from agentgauge.model.errors import UnavailableError
from agentgauge.web import metrics_route
from tests.support import history, limits, product
from tests.support.logs import ClaudeLog, CodexLog
from tests.support.metrics import scrape
from tests.support.serving import serving

MANUAL = (Path(__file__).parents[2] / "docs/metrics.md").read_text("utf-8")
CONFIG = """
[currency]
code = "EUR"
rate = 0.5
[budgets]
month = "50 EUR"
[prices]
"*" = { input = 1, output = 1 }
"""


def test_a_scrape_has_every_figure_and_nothing_private(home):
    product.configure(CONFIG)
    model = "arn:aws:bedrock:eu-west-1:123456789012:inference-profile/claude-opus-4-6"
    claude = ClaudeLog(project="/payroll").prompt("Raise salaries").reply(999_900, model=model)
    ClaudeLog(subagent="bbbb2222").prompt().reply(999_900, model=r"C:\payroll\big.gguf")
    resets_at = limits.in_hours(4)
    codex = limits.codex_readings(CodexLog().prompt(), limits.rising(40, 80), resets_at).done()
    state = {"sessionId": "cccc3333", "host": "mybot", "projectPath": "/payroll"}
    state |= {"state": "waiting", "updatedAt": int(time.time() - 60) * 1000}
    (home / ".agentgauge/state").mkdir()
    (home / ".agentgauge/state/bot.json").write_text(json.dumps(state))
    with serving() as server:
        first = scrape(server)
        claude.reply(999_900, model=model)
        # The limits are read in the background when the server starts.
        while not (scraped := scrape(server)).total("limit_used_ratio"):
            time.sleep(0.05)
        described = server.ask("GET", "/openapi.json")["paths"]["/metrics"]["get"]["responses"]
        assert list(described["200"]["content"]) == [server.get("/metrics").headers["content-type"]]

    assert first.by("history_cost_usd", "model", agent="claude")["claude-opus-4-6"] == 1
    assert scraped.by("history_cost_usd", "model", agent="claude") == {
        "claude-opus-4-6": 2,
        "local": 1,
    }
    total = history.total()
    assert scraped.total("history_machine_cost_usd") == total["costUsd"]
    assert scraped.total("history_tokens", type="cache_read") == total["cacheReadTokens"]
    assert scraped.by("budget_limit_usd", "period") == {"month": 100}
    assert scraped.total("budget_spent_usd") == scraped.total("month_machine_cost_usd")

    assert scraped.total("sessions", agent="claude") == 1
    assert scraped.total("sessions", state="waiting", agent="mybot") == 1
    assert scraped.total("longest_wait_seconds", agent="mybot") >= 60
    assert first.total("waiting_seconds_total") == 0 < scraped.total("waiting_seconds_total")
    limit = {"agent": "codex", "account": "1", "limit": "codex", "window": "5h"}
    assert scraped.total("limit_used_ratio", **limit) == 0.8
    assert scraped.total("limit_reset_timestamp_seconds", **limit) == resets_at

    private = ["payroll", "salaries", "123456789012", "aaaa1111", "cccc3333", codex.thread, "/"]
    values = " ".join(value for one in scraped.samples for value in one.labels.values())
    assert [word for word in private if word in values] == []
    series = [(one.name, *one.labels.values()) for one in scraped.samples]
    assert len(set(series)) == len(series)
    for family in scraped.families:
        name = family.samples[0].name.removeprefix("agentgauge_")
        assert (family.type == "counter") == name.endswith("_total")
        general = re.sub("^(today|month|history)_", "PERIOD_", name)
        assert f"`{name}`" in MANUAL or f"`{general}`" in MANUAL


def test_a_missing_library_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "prometheus_client", None)
    with pytest.raises(UnavailableError, match=r"agentgauge\[all\]"):
        metrics_route._import_exposition()
