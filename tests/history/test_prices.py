import json
import subprocess
import sys

import pytest

from tests.support import product, recordings
from tests.support.history import column, total
from tests.support.logs import ClaudeLog, CodexLog


def spend(model="claude-sonnet-4-6", **tokens):
    names = {"given": "input_tokens", "read": "cache_read_input_tokens", "out": "output_tokens"}
    usage = dict.fromkeys(names.values(), 0) | {
        names[k]: n for k, n in tokens.items() if k in names
    }
    usage["cache_creation_input_tokens"] = tokens.get("write", 0) + tokens.get("long", 0)
    usage["cache_creation"] = {"ephemeral_1h_input_tokens": tokens.get("long", 0)}
    ClaudeLog().reply(5, model, usage=usage)


@pytest.mark.parametrize("name", ["claude/plain-ended", "claude/worker", "claude/todowrite"])
def test_the_cost_agrees_with_claudes_own(name, home):
    recordings.lay_out(name, home)
    (log,) = home.glob(".claude/projects/*/*.jsonl")
    lines = map(json.loads, log.read_bytes().splitlines())
    own = [line["totalCostUSD"] for line in lines if line["type"] == "cost-state"][-1]
    assert total()["costUsd"] == pytest.approx(own, rel=0.01)


def test_both_kinds_of_cache_write():
    spend(given=100_000, read=100_000, write=100_000, long=100_000, out=100_000)
    assert total()["costUsd"] == pytest.approx(0.3 + 0.03 + 0.375 + 0.6 + 1.5)


def test_each_request_is_priced_in_its_own_tier():
    for read in (199_000, 199_001):
        spend("claude-sonnet-4-5-20250929", given=1000, read=read)
    assert total()["costUsd"] == pytest.approx(
        (3000 + 59_700 + 6000 + 199_001 * 0.6) / 1e6, abs=1e-6
    )


def test_our_own_table_and_wrapped_names():
    models = {
        "claude-opus-5-6": 4,
        "us.anthropic.claude-opus-4-6-v1": 5,
        "anthropic/claude-sonnet-4-6": 3,
    }
    for model in models:
        spend(model, given=100_000)
    assert column("costUsd", "model") == {model: price / 10 for model, price in models.items()}


def test_an_unknown_model_is_unpriced_until_the_user_prices_it():
    spend("local-7b", given=500_000, read=500_000)
    assert (total()["costUsd"], total()["unpricedRequests"]) == (None, 1)
    spend(given=100_000)
    assert (total()["costUsd"], total()["unpricedRequests"]) == (0.3, 1)
    assert "$0.30+" in product.run("usage").stdout
    product.configure(
        '[prices]\n"local-*" = {input = 2, output = 0}\n"*-4-6" = {input = 0, output = 0}'
    )
    assert (total()["costUsd"], total()["unpricedRequests"]) == (2, 0)


def test_a_later_report_does_not_load_the_library():
    spend("local-7b", given=1000)
    CodexLog().turn(20_000)
    before = total()
    script = "import sys; sys.modules['genai_prices.data'] = None; import agentgauge.__main__"
    done = subprocess.run(
        [sys.executable, "-c", script, "usage", "--json"], capture_output=True, check=True
    )
    assert json.loads(done.stdout)["total"] == before
