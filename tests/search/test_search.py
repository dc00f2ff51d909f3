"""What `agentgauge search` finds, and in which order."""

import json
import shutil

import pytest

from agentgauge.config import settings
from agentgauge.handoff import recall
from agentgauge.search import query, searching
from agentgauge.search.hits import Filters
from agentgauge.sessions import selection
from agentgauge.sessions.tracker import Tracker
from tests.support import product, recordings
from tests.support.logs import ClaudeLog, CodexLog
from tests.support.search import found, hits, sessions
from tests.support.systems import WINDOWS


def said(log, text):
    return log.reply(1000, content=[{"type": "text", "text": text}])


def test_prompts_replies_commands_and_paths_are_searched_but_not_output():
    log = ClaudeLog().prompt("Hello").reply(1000).prompt("Mind the pelican")
    log.call(1000, command="pytest -k test_cart_total").result("walrus")
    said(log.call(1000, "Read", "call-2", file_path="/repo/src/cart.py"), "An albatross did it.")
    CodexLog().turn(1000, "The total of the cart in src")
    for words in ("pelican", "albatross", "test_cart_total", "src/cart.py", "cart.py"):
        assert [(hit.session, hit.turn) for hit in hits(words)] == [(log.id, 2)]
    assert hits("walrus") == []

    [hit] = product.valid("search", json.loads(product.run("search", "PELICAN", "--json").stdout))[
        "hits"
    ]
    assert (hit["title"], hit["project"], hit["branch"]) == ("Hello", "/repo", "main")
    assert hit["snippet"] == "Mind the pelican"
    text = product.run("search", "pelican").stdout
    assert "agentgauge recall aaaa1111 --turn 2" in text
    resume = "claude --resume aaaa1111"
    in_powershell = f"cd -LiteralPath /repo; if ($?) {{ {resume} }}"
    assert (in_powershell if WINDOWS else f"cd /repo && {resume}") in text
    assert "pelican" in product.run("recall", "aaaa1111", "--turn", "2").stdout
    assert "No session has" in product.run("search", "walrus").stdout


@pytest.mark.parametrize(
    ("text", "words", "marked"),
    [
        ("请修复购物车的测试", "测试", "测试"),
        ("请修复购物车的测试", "车", "车"),
        ("请修复cart模块", "cart", "cart"),
        ("请修复购物车的测试", "我们修复测试", "修复"),
        ("カートのバグを直して", "バグ", "バグ"),
        ("猫が好き", "猫", "猫"),
        ("장바구니 테스트를 고쳐줘", "테스트", "테스트"),
        ("ช่วยแก้การทดสอบตะกร้า", "ทดสอบ", "ทดสอบ"),
        ("यह परीक्षण ठीक करो", "परीक्षण", "परीक्षण"),
        ("Le cafe\u0301 est fermé", "CAFÉ", "café"),
        ("Die Straße in Łódź", "strasse", "Straße"),
        ("Die Straße in Łódź", "lodz", "Łódź"),
        ("Η ΔΟΚΙΜΉ απέτυχε", "δοκιμη", "ΔΟΚΙΜΉ"),
        ("Почини ТЕСТЫ", "тесты", "ТЕСТЫ"),
        ("⚠️Warning — fixing it", "warning", "Warning"),
        ("⚠️Warning — fixing it", "fixed", "fixing"),
    ],
)
def test_any_script_is_found_and_marked(text, words, marked):
    log = ClaudeLog().prompt(text)
    ClaudeLog("bbbb2222").prompt("试一下 ハク fixture")
    result = found(words)
    assert [hit.session for hit in result.report.hits] == [log.id]
    assert result.snippets[0][1] == marked


def test_a_query_is_never_syntax():
    near = ClaudeLog().prompt("flaky test NEAR the text column, NOT here")
    ClaudeLog("bbbb2222").prompt("a test that is flaky")
    assert sessions('"flaky test"') == sessions("flaky NOT") == [near.id]
    assert sessions("NEAR(the text:column") == sessions('column* "here') == [near.id]
    for words in ("*", '""', "^", "fla*", "\0", "{text}: zebra", "\udcff", "'; DROP TABLE logs"):
        assert sessions(words) == []
    assert "1,000 characters" in product.run("search", "x" * 1001, code=1).stderr


def test_words_that_the_user_typed_in_one_turn_come_first():
    typed = ClaudeLog("typed", age=400).prompt("Please fix this flaky test")
    replied = said(ClaudeLog("replied", age=300).prompt("Go on"), "I am fixing a flaky test.")
    apart = ClaudeLog("apart").prompt("Fix the cart").prompt("Add a test").prompt("Flaky wifi")
    ClaudeLog("other").prompt("The session where we fixed the test of the cart")
    assert sessions("flaky test fixed") == [typed.id, replied.id, apart.id]
    assert sessions("the session where we fixed the flaky test")[:2] == [typed.id, replied.id]
    best = hits("when did we repair the flaky test?")[0]
    assert (best.session, best.missing) == (typed.id, ["repair"])


def test_a_subagent_counts_for_its_parent_at_the_turn_that_ran_it():
    parent = ClaudeLog(age=300).prompt("One").prompt("Two")
    child = said(ClaudeLog(subagent="a1", age=200).prompt("Look around"), "A pelican!")
    parent.age = 100
    parent.prompt("Three")
    [hit] = hits("pelican")
    assert (hit.session, hit.turn, hit.title) == (parent.id, 2, "One")
    assert (hit.subagent.session, hit.subagent.turn) == (child.id, 1)
    parent.path.unlink()
    assert sessions("pelican") == [child.id]
    assert "Resume" not in product.run("search", "pelican").stdout


def test_forks_come_after_the_original_even_if_that_was_used_later():
    original = ClaudeLog("original", age=500).prompt("Feed the pelican").reply(1000)
    other = said(ClaudeLog("other").prompt("Hello"), "I will feed the pelican.")
    fork = ClaudeLog("fork", age=400)
    for line in original.path.read_text().splitlines():
        fork.write(json.loads(line) | {"sessionId": "fork", "session_id": "original"})
    fork.prompt("Now the walrus")
    original.age = 0
    original.prompt("Thanks")
    assert sessions("feed pelican") == [original.id, other.id, fork.id]
    assert sessions("walrus") == [fork.id]


def test_filters_and_a_title_given_later(home):
    shop = ClaudeLog(project=home / "shop/src", age=9 * 86_400).prompt("An old pelican")
    shop.age = 0
    shop.prompt("A new walrus")
    blog = CodexLog(project=home / "blog").turn(1000, "A new pelican")
    assert sessions("pelican", project=home / "shop") == [shop.id]
    assert sessions("pelican", agent="codex") == [blog.id]
    recent = json.loads(product.run("search", "pelican", "--since", "7d", "--json").stdout)
    assert [hit["session"] for hit in recent["hits"]] == [blog.id]
    for title in ("Albatross", "Cormorant"):
        shop.write({"type": "custom-title", "customTitle": title, "sessionId": shop.session})
        assert [(hit.title, hit.turn) for hit in hits(title)] == [(title, 1)]
    assert hits("albatross") == []


def test_each_start_of_a_word_is_found_as_it_is_typed():
    ClaudeLog().prompt("Run the migration")
    for length in range(2, 10):
        asked = query.parse("run " + "migration"[:length], is_being_typed=True)
        assert searching.search(settings.load()[0], asked, Filters()).report.total == 1


def test_every_agents_recorded_prompts_are_found_at_the_turn_that_recall_gives(home, monkeypatch):
    # Windows does not delete the current folder.
    monkeypatch.chdir(home.parent)
    agents = set()
    for name in recordings.NAMES:
        shutil.rmtree(home)
        home.mkdir()
        recordings.lay_out(name, home)
        for session in selection.latest(Tracker.listing(settings.load()[0]), 1, None):
            if session.agent.name in agents:
                continue
            entries = recall.conversation(session, 1).messages
            prompts = [one for one in entries if one.kind == "prompt" and '"' not in one.text]
            if prompts and (prompt := prompts[-1]).text.strip():
                hit = next(h for h in hits(f'"{prompt.text[:900]}"') if h.session == session.id)
                assert hit.turn in {one.turn for one in prompts if prompt.text in one.text}
                agents.add(session.agent.name)
    assert agents >= {"claude", "codex", "gemini", "opencode", "qwen"}


def test_a_hit_has_the_branch_of_its_turn_also_after_an_append():
    claude = ClaudeLog().prompt("A pelican").reply(1000).prompt("A walrus")
    claude.reply(1000, gitBranch="by-hand")
    codex = CodexLog(git={"branch": "main"}).turn(1000, "A heron").prompt("A stork")
    codex.call(cmd="git switch -c fix").result("Switched to a new branch 'fix'").done()
    assert hits("stork")[0].branch == "fix"
    codex.turn(1000, "An ibis")
    branches = [hits(word)[0].branch for word in ("pelican", "walrus", "heron", "stork", "ibis")]
    assert branches == ["main", "by-hand", "main", "fix", "fix"]


def test_a_query_without_a_word_says_what_to_type():
    assert "Type words" in product.run("search", "*").stdout


def test_a_hit_in_a_worktree_names_the_repository():
    said(ClaudeLog(project="/code/shop/.worktrees/1").prompt("A pelican"), "Yes.")
    assert "Claude · shop · " in product.run("search", "pelican").stdout
