import json

import pytest

from tests.support import product
from tests.support.logs import ClaudeLog, CodexLog
from tests.support.product import run

OUTPUT = "".join(f"line {number} 字😀\n" for number in range(2000)) + "x" * 20_000


@pytest.fixture
def log():
    log = ClaudeLog().prompt("Fix the cart").call(20_000, key="toolu_1", command="make test")
    log.result(OUTPUT, "toolu_1", failed=True).reply(21_000).compaction("auto", 160_000)
    return log.prompt("Use key sk-" + "a1" * 12).reply(22_000)


def recall(*arguments, **options):
    return run("recall", *arguments, **options).stdout.splitlines()


def test_the_turns_are_listed_through_a_compaction(log):
    assert recall("aaaa")[1:] == ["Turn 1 > Fix the cart", "Turn 2 > Use key [masked]"]


def test_one_turn_names_its_calls(log):
    lines = recall("aaaa", "--turn", "1")
    assert lines[:3] == [
        "Turn 1, the user:",
        "> Fix the cart",
        'Call 1.1: Bash {"command":"make test"}',
    ]
    assert (lines[3].startswith("| (1.1 failed, "), lines[4:]) == (True, ["The agent:", ": Done."])
    assert recall("aaaa", "--turn", "1-2")[: len(lines) + 1] == [*lines, "Turn 2, the user:"]


@pytest.mark.parametrize("name", ["1.1", "toolu_1"])
def test_the_pages_of_a_call_hold_its_whole_result(log, name):
    pages = []
    while not pages or pages[-1]["hasMore"]:
        (line,) = recall("aaaa", "--call", name, "--json", "--page", str(len(pages) + 1))
        pages.append(product.valid("recall", json.loads(line)))
    assert max(len(page["text"].encode()) for page in pages) <= 8000
    lines = [line for page in pages for line in page["text"].split("\n")][3:]
    assert "".join(line.removeprefix("| ") for line in lines) == OUTPUT.replace("\n", "")


def test_a_search_reaches_back_through_handoffs(log):
    second = CodexLog().turn(20_000, run("handoff", "aaaa", "--print").stdout)
    ClaudeLog("bbbb").prompt(run("handoff", second.id, "--print").stdout).reply(20_000)
    heading, hit = recall("bbbb", "--search", "LINE 1234 ")
    assert f"earlier session {log.id}" in heading
    assert (hit.startswith("Result of 1.1 | "), "line 1234 字😀" in hit) == (True, True)
    assert recall("bbbb", "--call", "toolu_1")[3] == "| line 0 字😀"


def test_a_search_cannot_spell_out_a_key(log):
    assert recall("aaaa", "--search", "sk-a1")[0].startswith("Nothing matches")


@pytest.mark.parametrize(
    ("options", "code", "message"),
    [
        (["--turn", "9"], 1, "has 2 turns"),
        (["--turn", "3-1"], 2, "like 12 or 12-15"),
        (["--call", "7.7"], 1, "no call"),
        (["--page", "2"], 1, "no page 2"),
        (["--search", " "], 2, "empty"),
        (["--search", "a", "--turn", "1"], 2, "only one"),
    ],
)
def test_what_is_not_there(log, options, code, message):
    assert message in run("recall", "aaaa", *options, code=code).stderr
