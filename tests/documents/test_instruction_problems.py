"""The diagnostics on instruction files. Each limit and import rule is what the real agent does."""

import os
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentgauge.documents.markdown import Outline
from tests.support.documents import PARAGRAPH, checkout, look, write
from tests.support.editing import git, repository
from tests.support.systems import not_under_wine

LINE = "x" * 127 + "\n"


@pytest.fixture
def shop(home):
    return checkout()


def test_codex_cuts_after_32_kib(shop):
    assert not look(shop / "AGENTS.md", LINE * 256 + "\n\n").problems
    seen = look(shop / "AGENTS.md", LINE * 256 + "one\n## Lost\ntwo\n## Too\n")
    assert seen.marks == [("cut", 257)]
    assert seen.problems[0].message.startswith("Codex cuts this file here, and loses 4 lines.")
    assert seen.titles[258] == "Not sent"
    assert seen.titles[1] == look(shop / "AGENTS.md", LINE * 256).titles[1]


def test_the_limit_counts_bytes_and_the_files_above(shop):
    assert look(shop / "AGENTS.md", ("é" * 127 + "\n") * 200).marks == [("cut", 129)]
    assert look(shop / "AGENTS.md", LINE.replace("\n", "\r\n") * 256).marks == [("cut", 255)]
    write(shop / "AGENTS.md", LINE * 250)
    seen = look(shop / "api/AGENTS.md", LINE * 10)
    assert seen.marks == [("cut", 7)]
    assert "started in api/ the files above this one take 32,000" in seen.problems[0].message


@pytest.mark.parametrize("config", [".codex/config.toml", "shop/.codex/config.toml"])
def test_a_raised_limit_is_respected(shop, home, config):
    write(home / config, "project_doc_max_bytes = 38400\n")
    assert look(shop / "AGENTS.md", LINE * 400).marks == [("cut", 301)]


@pytest.mark.parametrize("path", ["shop/CLAUDE.md", "shop/GEMINI.md", ".codex/AGENTS.md"])
def test_other_files_are_sent_whole(shop, home, path):
    assert not look(home / path, LINE * 1000).problems


def test_a_file_that_codex_does_not_read_is_not_cut(shop):
    write(shop / "AGENTS.override.md", "")
    assert not look(shop / "AGENTS.md", LINE * 400).problems


def test_claude_cuts_its_memory_by_lines_and_by_characters(home):
    file = home / ".claude/projects/-shop/memory/MEMORY.md"
    notes = "---\nname: index\n---\n\n<!-- kept by Claude -->\n\n"
    assert not look(file, notes + "- a\n" * 200).problems
    assert look(file, notes + "- a\n" * 201).marks == [("cut", 207)]
    assert look(file, ("é" * 499 + "\n") * 60).marks == [("cut", 51)]


@pytest.mark.parametrize(
    ("text", "fixed"),
    [
        ("One\n\n@gone.md\n\nTwo\n", "One\n\nTwo\n"),
        ("- @gone/a.md\r\n- b\r\n", "- b\r\n"),
    ],
)
def test_a_missing_import_has_a_fix(shop, text, fixed):
    seen = look(shop / "CLAUDE.md", text)
    assert [problem.code for problem in seen.problems] == ["missing-import"]
    assert seen.fixed == fixed


@pytest.mark.parametrize(
    ("text", "fixed"),
    [
        ("See @docs/Style.md.", "See @docs/style.md."),
        ("@Docs/style.md\n", "@docs/style.md\n"),
        ("**@./docs/STYLE.md#top**", "**@docs/style.md#top**"),
    ],
)
def test_an_import_in_another_case_is_missing_only_where_case_counts(shop, text, fixed):
    write(shop / "docs/style.md", "Be brief.")
    seen = look(shop / "CLAUDE.md", text)
    if (shop / "DOCS").exists():
        assert not seen.problems
    else:
        assert [problem.code for problem in seen.problems] == ["missing-import"]
        assert seen.fixed == fixed


def test_an_import_starts_at_its_own_file(shop):
    write(shop / "docs/style.md", "Be brief.")
    seen = look(shop / ".claude/CLAUDE.md", "@docs/style.md")
    assert seen.problems[0].message.startswith(".claude/docs/style.md does not exist")
    assert seen.fixed == "@../docs/style.md"


@not_under_wine("Wine makes no symbolic links.")
def test_the_imports_of_a_link_start_at_its_target(shop):
    write(shop / "docs/style.md", "Be brief.")
    write(shop / "docs/rules.md", "@style.md")
    os.symlink(Path("docs/rules.md"), shop / "CLAUDE.md")
    assert not look(shop / "CLAUDE.md").problems


def test_a_missing_import_in_a_sentence_has_no_fix(shop):
    (problem,) = look(shop / "GEMINI.md", "Follow @./style.md always").problems
    assert (problem.start, problem.end, problem.fix) == (7, 18, None)


@pytest.mark.parametrize(
    "text",
    [
        "Ask @alice, or mail bob@example.md",
        "Use @types/node, @scope/pkg/README.md and @/components/a.tsx with @pytest.mark.slow",
        "Import with @path/to/file.md or @<name>.md or @docs/*.md",
        "`@gone.md` and ``a ` @gone.md``",
        "`a long\nspan @gone.md `",
        "```\n@gone.md\n```",
        "- a\n  ~~~\n  @gone.md\n  ~~~",
        "````\n```\n@gone.md\n```\n````",
        "Example:\n\n    @gone.md",
        "<!--\n@gone.md\n--> and <!-- @gone.md -->",
        "<div> @gone.md </div>",
        "---\nsee: @gone.md\n---\n",
        "\\@gone.md (@gone.md)",
        "@~/.claude/mine.md\n@CLAUDE.local.md\n@private.md\n@/etc/company.md",
        "@.notes/today.md\n@node_modules/next/AGENTS.md\n@docs/a.mine.md",
        "@my\\ notes.md#top",
    ],
)
def test_what_is_not_certainly_a_broken_import_is_left_alone(shop, text):
    write(shop / ".gitignore", "private.md\r\n/.notes/\r\nnode_modules\r\n*.mine.md\r\n")
    write(shop / "my notes.md", "Notes")
    assert not look(shop / "CLAUDE.md", text).problems


def test_codex_has_no_imports(shop):
    assert not look(shop / "AGENTS.md", "@gone.md").problems


def test_a_paragraph_that_is_in_the_users_file_too(shop, home):
    own = write(home / ".claude/CLAUDE.md", f"# Mine\n\n{PARAGRAPH}\n")
    rewrapped = PARAGRAPH.replace(". ", ".\n")
    seen = look(shop / "CLAUDE.md", f"# Shop\n\n{rewrapped}\n\nThe end.\n")
    assert seen.problems[0].message.endswith(f"also at line 3 of {Path('~/.claude/CLAUDE.md')}.")
    assert seen.fixed == "# Shop\n\nThe end.\n"
    # Other projects need the user's copy.
    assert not look(own).problems


def test_only_a_copy_that_no_agent_needs_is_marked(shop):
    write(shop / "AGENTS.md", PARAGRAPH)
    assert not look(shop / "CLAUDE.md", PARAGRAPH).problems
    assert look(shop / "CLAUDE.md", f"@AGENTS.md\n\n{PARAGRAPH}").marks == [("loaded-twice", 3)]
    assert not look(shop / "AGENTS.md").problems
    assert look(shop / "api/AGENTS.md", PARAGRAPH).marks == [("loaded-twice", 1)]


def test_within_a_file_the_later_copy_is_marked(shop):
    code = f"```\n{PARAGRAPH}\n```\n"
    text = f"{PARAGRAPH}\n\nShort.\n\nShort.\n\n{code}{code}## Again\n{PARAGRAPH}\n"
    assert look(shop / "CLAUDE.md", text).marks == [("loaded-twice", 14)]


def test_files_that_are_not_loaded_together_may_repeat_each_other(shop):
    for name in ("py", "js"):
        write(shop / f".claude/rules/{name}.md", f"---\npaths: '*.{name}'\n---\n{PARAGRAPH}")
        write(shop / f"{name}/AGENTS.md", PARAGRAPH)
    for path in (".claude/rules/py.md", "py/AGENTS.md"):
        assert not look(shop / path).problems


@not_under_wine("Wine makes no symbolic links.")
def test_a_link_does_not_repeat_its_target(shop):
    write(shop / "py/AGENTS.md", PARAGRAPH)
    os.symlink("AGENTS.md", shop / "py/GEMINI.md")
    for path in ("py/AGENTS.md", "py/GEMINI.md"):
        assert not look(shop / path).problems


@pytest.mark.parametrize("name", ["CLAUDE.md", "AGENTS.md", ".claude/rules/tests.md"])
@pytest.mark.parametrize("opened", [".", ".claude/worktrees/x"])
def test_a_worktree_inside_its_repository_does_not_repeat_it(home, name, opened):
    write(home / "main" / name, PARAGRAPH)
    write(home / ".claude/settings.json", "{}")
    main = repository(home / "main")
    git(main, "worktree", "add", tree := main / ".claude/worktrees/x")
    seen = look(tree / name, workspace=main / opened)
    assert not seen.problems
    assert seen.titles[1].endswith("tokens in every request")


def test_a_worktree_still_gets_the_personal_file_around_it(home):
    main = repository(home / "main")
    git(main, "worktree", "add", tree := main / ".worktrees/x")
    write(main / "CLAUDE.local.md", PARAGRAPH)
    assert look(tree / "CLAUDE.md", PARAGRAPH, workspace=tree).marks == [("loaded-twice", 1)]


def test_a_copy_that_is_not_sent_or_is_indented_is_not_marked(shop):
    text = f"{PARAGRAPH}\n\n{LINE * 300}\n{PARAGRAPH}\n"
    assert [code for code, _ in look(shop / "AGENTS.md", text).marks] == ["cut"]
    assert not look(shop / "CLAUDE.md", f"Run:\n\n    {PARAGRAPH}\n\n" * 2).problems


PIECES = ["# a", "b", "```", "~~~", "<!--", "-->", "---", "===", "\n", "\r\n", "\r", " ", "\ufeff"]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_an_outline_keeps_its_offsets_in_any_text(text):
    outline = Outline(text)
    assert len(outline.prose()) == len(text)
    ends = [offset for span in outline.without_notes() for offset in span]
    assert ends == sorted(ends)
    assert all(heading.title in text[heading.start : end] for heading, end in outline.sections())
