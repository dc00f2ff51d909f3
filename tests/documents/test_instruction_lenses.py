"""The lenses on instruction files."""

import json
import os
import re

import pytest

from tests.support.billed import BilledSession
from tests.support.documents import SENTENCE, checkout, look, measured, write
from tests.support.logs import ClaudeLog, CodexLog
from tests.support.profiles import column, profile
from tests.support.systems import not_on_windows, not_under_wine

TEXT = f"# Shop\n\n## Tests\n\n{SENTENCE * 30}\n\n### Slow ones\n\n## Style\n\n{SENTENCE * 10}\n"


@pytest.fixture
def shop(home):
    return checkout()


def tokens(title):
    count, thousands = re.search(r"~([\d.]+)(k?)", title).groups()
    return float(count) * (1000 if thousands else 1)


def test_with_no_history_the_sizes_stand_alone(shop):
    assert look(shop / "CLAUDE.md", TEXT).titles == {
        1: "~750 tokens in every request",
        3: "~560 tokens · 75% of the file",
        9: "~190 tokens · 25% of the file",
    }


@pytest.mark.parametrize("saved", ["\ufeff" + TEXT, TEXT.replace("\n", "\r\n"), TEXT.rstrip()])
def test_the_way_a_file_is_saved_changes_nothing(shop, saved):
    assert look(shop / "CLAUDE.md", saved).titles == look(shop / "CLAUDE.md", TEXT).titles


def test_only_real_headings_start_sections(shop):
    text = "---\na: b\n---\nOne\n===\n\n```sh\n# comment\n```\n\n<!--\n# old\n-->\n\n# Two\n#3\n"
    assert sorted(look(shop / "AGENTS.md", text).titles) == [1, 4, 15]


def test_what_claude_leaves_out_is_not_counted(shop):
    text = f"---\nnote: {SENTENCE * 9}\n---\n<!-- {SENTENCE * 9} -->\n\n{TEXT}"
    assert look(shop / "CLAUDE.md", text).titles[1] == "~750 tokens in every request"
    assert tokens(look(shop / "GEMINI.md", text).titles[1]) > 1000


def test_the_cost_and_its_share_are_the_profiles(shop):
    for name in "ab":
        BilledSession(name, shop, instructions=6000).work(20, 1000)
    BilledSession("elsewhere", checkout("blog"), instructions=9000).work(40, 1000)
    seen = look(
        shop / "CLAUDE.md", "## A\n" + "word" * 4000 + "\n## B\n" + "word" * 2000, measured()
    )

    cost = column("cost_usd", project=shop)[f"instructions {shop / 'CLAUDE.md'}"]
    share = cost / profile(project=shop).total.cost_usd
    size, *rest = seen.titles[1].split(" · ")
    assert rest == [f"${cost:.2f} in 30 days", f"{share:.0%} of spend"]
    assert tokens(size) == pytest.approx(6000, rel=0.1)
    assert float(seen.titles[3].rpartition("$")[2]) == pytest.approx(cost / 3, abs=0.01)
    assert "2 sessions" in seen.lenses[0].detail
    grown = look(shop / "CLAUDE.md", f"{seen.text}\n" * 2, measured())
    assert float(grown.titles[3].rpartition("$")[2]) == pytest.approx(cost / 6, abs=0.01)


def test_a_denser_tokenizer_gives_a_larger_size(shop):
    log = ClaudeLog(project=shop).line(
        "api-request-shape", shapeHash="a", shape={"system": "Hi.", "tools": [{"name": "Bash"}]}
    )
    files = [{"path": f"{shop}/CLAUDE.md", "content": TEXT}]
    log.line("attachment", attachment={"type": "instructions", "files": files}).prompt().reply(1300)
    title = look(shop / "CLAUDE.md", TEXT, measured()).titles[1]
    # A typical tokenizer gives 750, and the request also has the client's words around the file.
    assert 1050 < tokens(title) < 1300


def test_old_sessions_are_left_out(shop):
    BilledSession("old", shop, instructions=6000, age=40 * 86_400).work(20, 1000)
    assert "$" not in look(shop / "CLAUDE.md", TEXT, measured()).titles[1]


def test_a_worktree_shares_the_figures(shop, home):
    write(shop / ".git/worktrees/fix/commondir", "../..")
    write(home / "fix/.git", f"gitdir: {shop}/.git/worktrees/fix")
    write(home / "fix/CLAUDE.md", TEXT)
    BilledSession("a", home / "fix", instructions=6000).work(20, 1000)
    assert "in 30 days" in look(shop / "CLAUDE.md", TEXT, measured()).titles[1]


@not_under_wine("Wine makes no symbolic links.")
def test_a_link_shares_the_figures(shop, home):
    BilledSession("a", shop, instructions=6000).work(20, 1000)
    (link := home / "link").symlink_to(shop, target_is_directory=True)
    assert "in 30 days" in look(link / "CLAUDE.md", TEXT, measured(), link).titles[1]


def test_codex_s_joined_files_each_get_their_share(shop):
    files = write(shop / "AGENTS.md", SENTENCE * 90), write(shop / "api/AGENTS.md", SENTENCE * 30)
    (shop / "api/v1").mkdir()
    log = CodexLog(project=shop / "api/v1")
    joined = f"# AGENTS.md instructions for {shop}/api/v1\n\n{SENTENCE * 120}"
    log.item("message", role="user", content=[{"type": "input_text", "text": joined}])
    for size in range(3000, 9000, 50):
        log.turn(size)
    figures = measured()
    titles = [look(file, None, figures).titles[1] for file in files]
    top, nested = (float(re.search(r"\$([\d.]+)", title)[1]) for title in titles)
    assert top == pytest.approx(3 * nested, rel=0.05)
    assert "tokens in sessions started in api/" in titles[1]


def test_a_log_that_does_not_list_its_instructions_gives_an_estimate(shop):
    log = ClaudeLog(project=shop)
    for size in range(20_000, 60_000, 100):
        log.prompt().reply(size)
    title = look(shop / "CLAUDE.md", TEXT, measured()).titles[1]
    # The 400 requests each read the file from the cache, at $0.30 a million tokens.
    assert f"about ${400 * tokens(title) * 0.3e-6:.2f} in 30 days" in title


def test_imports_have_lenses_and_count_once(shop):
    write(shop / "docs/a.md", f"{SENTENCE * 10}\n@b.md @../CLAUDE.md\n")
    write(shop / "docs/b.md", SENTENCE * 20)
    write(shop / "package.json", "{}")
    seen = look(
        shop / "CLAUDE.md", "Read\n@docs/a.md, and\n@docs/b.md and `@docs/c.md`\n@package.json"
    )
    assert seen.titles == {
        1: "~21 tokens in every request · ~580 with imports",
        2: "Imports ~560 tokens",
        4: "Imports ~1 token",
    }
    assert look(shop / "docs/b.md").titles == {1: "~360 tokens in every request"}
    assert look(shop / "package.json").titles
    assert not look(shop / "docs/c.md", TEXT).titles


@pytest.mark.parametrize(
    ("path", "front_matter", "when"),
    [
        ("api/CLAUDE.md", "", "once a file in api/ is read"),
        ("api/AGENTS.md", "", "in sessions started in api/"),
        (".claude/CLAUDE.md", "", "in every request"),
        (".claude/rules/deep/tests.md", "", "in every request"),
        (".claude/rules/all.md", '---\npaths: "**"\n---\n', "in every request"),
        (".claude/rules/py.md", "---\npaths:\n  - '*.py'\n---\n", "once a matching file is read"),
        (".qwen/rules/tests.md", "", "in every request"),
        ("GEMINI.md", "", "in every request"),
        ("QWEN.md", "", "in every request"),
        ("../.claude/CLAUDE.md", "", "in every request"),
        ("../.codex/AGENTS.md", "", "in every request"),
        ("../.config/opencode/AGENTS.md", "", "in every request"),
        ("../.claude/projects/-shop/memory/MEMORY.md", "", "in every request"),
    ],
)
def test_each_file_says_when_it_is_sent(shop, path, front_matter, when):
    seen = look((shop / path).resolve(), front_matter + TEXT)
    assert seen.titles[1] == f"~750 tokens {when}"


def test_settings_add_and_exclude_files(shop, home):
    write(home / ".gemini/settings.json", json.dumps({"context": {"fileName": ["NOTES.md"]}}))
    write(home / ".codex/config.toml", 'project_doc_fallback_filenames = ["TEAM.md"]')
    write(shop / ".claude/settings.json", json.dumps({"claudeMdExcludes": ["**/old/CLAUDE.md"]}))
    assert "Loaded by Gemini." in look(shop / "NOTES.md", TEXT).lenses[0].detail
    assert "Loaded by Codex." in look(shop / "TEAM.md", TEXT).lenses[0].detail
    assert not look(shop / "old/CLAUDE.md", TEXT).lenses


def test_claude_reads_agents_md_only_without_a_file_of_its_own(shop, home):
    write(home / ".claude/CLAUDE.md", "Be brief.")
    assert "Loaded by Claude." in look(shop / "AGENTS.md", TEXT).lenses[0].detail
    write(shop / "CLAUDE.md", "Be kind.")
    assert "Claude" not in look(shop / "AGENTS.md").lenses[0].detail


@pytest.mark.parametrize("content", [b"x" * (2**20 + 1), b"\x89PNG\0\0", TEXT.encode("utf-16")])
@pytest.mark.parametrize("name", ["CLAUDE.md", ".mcp.json", ".claude/skills/a/SKILL.md"])
def test_a_huge_or_binary_file_gets_nothing(shop, name, content):
    write(shop / name, "").write_bytes(content)
    assert look(shop / name)[1:] == ([], [])


@not_on_windows("A folder there cannot hold a pipe.")
def test_a_repository_cannot_have_us_open_a_pipe(shop):
    os.mkfifo(shop / "pipe.md")
    seen = look(shop / "CLAUDE.md", "@pipe.md")
    assert [lens.title for lens in seen.lenses] == ["~2 tokens in every request"]


def test_a_repository_cannot_have_us_open_a_credential(shop, home):
    write(home / ".codex/auth.json", SENTENCE * 9)
    write(shop / ".env", SENTENCE * 9)
    seen = look(shop / "CLAUDE.md", "@~/.codex/auth.json @.env")
    assert [lens.title for lens in seen.lenses] == ["~9 tokens in every request"]


@not_under_wine("Wine makes no symbolic links.")
def test_a_repository_cannot_link_to_a_credential(shop, home):
    write(home / ".codex/auth.json", SENTENCE * 9)
    os.symlink(home / ".codex/auth.json", shop / "linked.md")
    os.symlink(home / ".codex/auth.json", shop / "CLAUDE.local.md")
    seen = look(shop / "CLAUDE.md", "@linked.md")
    assert [lens.title for lens in seen.lenses] == ["~3 tokens in every request"]
    assert not look(shop / "CLAUDE.local.md").lenses


def test_a_dear_file_has_a_lens_from_the_threshold_on(shop, home):
    for name in "abc":
        BilledSession(name, shop).read(f"{shop}/cart.py", 30_000).read("cart.py", 30_000).work(9, 9)
    BilledSession("d", shop).read(f"{shop}/small.py", 500)
    figures, cost = measured(), column("cost_usd")[f"read {shop / 'cart.py'}"]
    assert look(shop / "cart.py", "", figures).titles == {
        1: f"Read 6 times in 3 sessions · ${cost:.2f}"
    }
    assert not look(shop / "small.py", "", figures).titles
    write(home / ".agentgauge/config.toml", "[show]\nread_lens_usd = 0")
    assert look(shop / "small.py", "", figures).titles == {1: "Read once in 1 session · <$0.01"}
