"""Where a test asks a new Observer, it checks what a window that is opened later would show."""

import time

import pytest

from agentgauge.edits.real_paths import in_stored_case
from agentgauge.handoff.links import save_brief
from agentgauge.sessions import brief_title
from tests.support.editing import (
    CART,
    Observer,
    commit,
    edit,
    git,
    remove_repository,
    run,
    tracing_program,
    write,
)
from tests.support.logs import ClaudeLog, CodexLog
from tests.support.systems import WINDOWS, not_under_wine


def both_edit(first, second, file):
    edit(first, file, "price = 1", "price = 10")
    edit(second, file, "tax = 2", "tax = 20")
    return [(str(file), first.id, second.id)]


@pytest.mark.parametrize("ending", [["commit", "-am", "Both"], ["checkout", "."], ["stash"]])
async def test_a_collision_lasts_until_the_file_is_clean(window, claude, codex, cart, ending):
    expected = both_edit(claude, codex, cart)
    assert await window.collisions() == expected
    git(cart.parent, *ending)
    assert await window.collisions() == []
    edit(codex, cart, "total = price", "total = price + tax")
    assert await window.collisions() == await Observer().collisions() == []


async def test_it_comes_back_with_the_stash(window, claude, codex, cart):
    expected = both_edit(claude, codex, cart)
    git(cart.parent, "stash")
    assert await window.collisions() == []
    git(cart.parent, "stash", "pop")
    assert await window.collisions() == expected


@pytest.mark.parametrize("between", [["commit", "-am", "One"], ["checkout", "."]])
async def test_none_if_the_first_edit_was_committed_or_discarded(claude, codex, cart, between):
    edit(claude, cart, "price = 1", "price = 5")
    git(cart.parent, *between)
    edit(codex, cart, cart.read_text().split("\n")[0], "price = 7")
    assert await Observer().collisions() == []


async def test_a_commit_that_leaves_the_edit_out_does_not_settle_it(window, claude, codex, cart):
    cart.write_text(CART + "staged = 1\n")
    git(cart.parent, "add", ".")
    expected = both_edit(claude, codex, cart)
    git(cart.parent, "commit", "-m", "Only what was staged")
    assert await window.collisions() == expected


async def test_overwriting_the_other_is_a_collision(window, claude, codex, cart):
    edit(codex, cart, "price = 1", "price = 15")
    edit(claude, cart, "price = 15", "price = 7")
    assert await window.collisions() == [(str(cart), codex.id, claude.id)]
    write(claude, cart, "nothing = 0\n")
    assert await Observer().collisions() == [(str(cart), codex.id, claude.id)]


async def test_a_rewrite_after_a_discard_that_was_seen_is_none(window, claude, codex, cart):
    edit(codex, cart, "price = 1", "price = 15")
    git(cart.parent, "checkout", ".")
    assert await window.collisions() == []
    write(claude, cart, "nothing = 0\n")
    assert await window.collisions() == []


async def test_a_formatter_or_other_line_ends_change_nothing(window, claude, codex, cart):
    expected = both_edit(claude, codex, cart)
    cart.write_bytes(b"price = (\r\n    10\r\n)\r\ntax=20\r\ntotal = price\r\n")
    assert await window.collisions() == expected
    cart.write_bytes(CART.replace("\n", "\r\n").encode())
    assert await window.collisions() == []


@pytest.mark.parametrize("result", ["String not found", "The user doesn't want to proceed", None])
async def test_an_edit_that_did_not_happen_is_none(window, claude, codex, cart, result):
    edit(codex, cart, "price = 1", "price = 10")
    claude.call(1000, "Write", file_path=str(cart), content="price = 10\n")
    if result:
        claude.result(result, failed=True)
    assert await window.collisions() == []


async def test_edits_through_the_shell_count(window, claude, codex, shop, cart):
    edit(codex, cart, "price = 1", "price = 10")
    command = "cat src/cart.py > /dev/null; cat > src/none.py <<EOF\nEOF\nfalse"
    run(claude, command, {shop / "src/none.py": ""}, failed=True)
    assert await window.collisions() == []
    command = "cat > src/cart.py <<'EOF'\nrewritten = 1\nEOF\nfalse"
    run(claude, command, {cart: "rewritten = 1\n"}, failed=True)
    assert await window.collisions() == [(str(cart), codex.id, claude.id)]


async def test_a_family_is_one_editor(window, claude, codex, shop, cart):
    one, two = (ClaudeLog(project=shop, subagent=name).prompt() for name in ("a1", "a2"))
    both_edit(one, two, cart)
    edit(claude, cart, "price = 10", "price = 100")
    assert await window.collisions() == []
    edit(codex, cart, "total = price", "total = 0")
    assert await window.collisions() == [(str(cart), claude.id, codex.id)]


async def test_a_fork_collides_only_by_what_it_does_itself(window, claude, codex, shop, cart):
    edit(claude, cart, "price = 1", "price = 10")
    fork = ClaudeLog("bbbb2222", shop)
    fork.raw(claude.path.read_bytes().replace(b"aaaa1111", b"bbbb2222"))
    assert await window.collisions() == []
    edit(codex, cart, "total = price", "total = 0")
    assert await window.collisions() == [(str(cart), claude.id, codex.id)]
    edit(fork, cart, "tax = 2", "tax = 20")
    assert (str(cart), claude.id, fork.id) not in await window.collisions()
    edit(claude, cart, "price = 10", "price = 100")
    assert (str(cart), fork.id, claude.id) in await window.collisions()


@pytest.mark.parametrize("is_saved", [False, True])
async def test_a_successor_takes_over_the_edits_before_it(window, claude, shop, cart, is_saved):
    def brief_of(log):
        text = f"{brief_title.title('Fix the cart', log.id[:15])}\n\nGo on."
        return brief_title.pointer_to(save_brief(log.id, text)) if is_saved else text

    edit(claude, cart, "price = 1", "price = 10")
    second = CodexLog(project=shop).prompt(brief_of(claude))
    edit(second, cart, "tax = 2", "tax = 20")
    third = ClaudeLog("bbbb2222", shop).prompt(brief_of(second))
    edit(third, cart, "tax = 20", "tax = 30")
    assert await window.collisions() == []
    edit(claude.prompt(), cart, "total = price", "total = 0")
    assert (str(cart), third.id, claude.id) in await window.collisions()


async def test_every_spelling_is_one_file(window, claude, shop, cart):
    below = CodexLog(project=shop / "src").prompt()
    lowered = cart.as_posix().lower() if WINDOWS else cart
    edit(claude, cart, "price = 1", "price = 10", spelled=lowered)
    edit(below, cart, "tax = 2", "tax = 20", spelled="../src/./cart.py")
    assert await window.collisions() == [(str(cart), claude.id, below.id)]
    assert in_stored_case(str(shop / "SRC/Cart.PY")) == str(cart)


@not_under_wine("Wine makes no symbolic links.")
async def test_a_link_and_its_target_are_one_file(window, claude, shop, cart, tmp_path):
    (link := tmp_path / "link").symlink_to(shop, target_is_directory=True)
    (shop / "alias.py").symlink_to(cart)
    below = CodexLog(project=link / "src").prompt()
    edit(claude, cart, "price = 1", "price = 10", spelled=shop / "alias.py")
    edit(below, cart, "tax = 2", "tax = 20", spelled="../src/./cart.py")
    assert await window.collisions() == [(str(cart), claude.id, below.id)]


async def test_a_nested_worktree_is_separate(window, claude, codex, shop, cart):
    git(shop, "worktree", "add", tree := shop / ".claude/worktrees/x")
    edit(codex, cart, "price = 1", "price = 10")
    # The session moves there after its start, so a relative path is no longer the project's.
    claude.project = str(tree)
    run(claude, "echo 'more = 1' >> src/cart.py", {tree / "src/cart.py": CART + "more = 1\n"})
    assert await window.collisions() == []
    edit(codex, tree / "src/cart.py", "price = 1", "price = 10")
    assert await window.collisions() == [(str(tree / "src/cart.py"), claude.id, codex.id)]
    commit(tree)
    assert await window.collisions() == []


@pytest.mark.parametrize("kind", ["untracked", "no commit", "ignored", "no repository"])
async def test_a_file_that_no_commit_has(window, claude, codex, shop, kind, monkeypatch):
    # To git a colon starts a pattern, but Windows allows none in a name.
    (file := shop / ("new é.py" if WINDOWS else ":new é.py")).write_text(CART)
    (shop / ".gitignore").write_text("*.py" if kind == "ignored" else "")
    if kind.startswith("no"):
        remove_repository(shop)
    if kind == "no commit":
        git(shop, "init")
    expected = both_edit(claude, codex, file)
    assert await window.collisions() == expected
    families, later = list(window.families().values()), time.time() + 31 * 60
    monkeypatch.setattr(time, "time", lambda: later)
    assert bool(await window.tracker.collisions(families)) == (kind in ("untracked", "no commit"))


async def test_output_and_the_agents_own_files_are_left_out(window, claude, shop, tmp_path):
    other, output = ClaudeLog("bbbb2222", shop).prompt(), tmp_path / "test.log"
    for log in (claude, other):
        write(log, log.root / "projects/-repo/memory/MEMORY.md", f"{log.id}\n")
        run(log, f"echo {log.id} > {output.as_posix()}", {output: f"{log.id}\n"})
    assert await window.collisions() == await window.changes(claude) == []


async def test_git_runs_none_of_the_repositorys_programs(window, claude, codex, shop, cart):
    program, trace = tracing_program(shop.parent)
    (shop / ".gitattributes").write_text("* filter=x diff=x\n")
    expected = both_edit(claude, codex, cart)
    write(claude, shop / "new.py", "new = 1\n")
    names = ["core.fsmonitor", "core.pager", "filter.x.clean", "filter.x.smudge", "gpg.program"]
    for name in [*names, "diff.x.textconv", "diff.x.command", "diff.external"]:
        git(shop, "config", name, program)
    before = {path: path.stat().st_mtime_ns for path in (shop / ".git").rglob("*")}
    assert await window.collisions() == expected
    assert len(await window.changes(claude)) == 2
    assert await window.original(claude, cart) == CART
    assert not trace.exists()
    assert before == {path: path.stat().st_mtime_ns for path in (shop / ".git").rglob("*")}
    git(shop, "hash-object", "src/cart.py")
    assert trace.exists()
