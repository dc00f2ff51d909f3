import pytest

from agentgauge.edits import shell
from agentgauge.model.errors import UserError
from tests.support.editing import CART, commit, edit, git, remove_repository, run, write
from tests.support.logs import ClaudeLog, CodexLog
from tests.support.systems import WINDOWS


async def test_committed_work_still_has_its_original(window, claude, shop, cart):
    edit(claude, cart, "price = 1", "price = 10")
    write(claude, shop / "b.py", "b = 1\n")
    commit(shop)
    write(claude, shop / "z.py", "z = 1\n")
    assert await window.changes(claude) == [
        ("z.py", "added", "not committed"),
        ("b.py", "added", "committed"),
        ("src/cart.py", "modified", "committed"),
    ]
    assert await window.original(claude, shop / "b.py") == ""
    run(claude, "rm src/cart.py z.py", {cart: None, shop / "z.py": None})
    assert (await window.changes(claude))[:-1] == [("src/cart.py", "deleted", "not committed")]
    assert await window.original(claude, cart) == CART


async def test_a_discarded_edit_is_no_change(window, claude, shop, cart):
    edit(claude, cart, "price = 1", "price = 10")
    assert await window.changes(claude) == [("src/cart.py", "modified", "not committed")]
    git(shop, "checkout", ".")
    assert await window.changes(claude) == []


async def test_line_ends_that_git_converts_are_no_change(window, claude, shop, cart):
    git(shop, "config", "core.autocrlf", "true")
    cart.unlink()
    git(shop, "checkout", ".")
    assert cart.read_bytes() == CART.replace("\n", "\r\n").encode()
    edit(claude, cart, "price = 1", "price = 10")
    assert await window.changes(claude) == [("src/cart.py", "modified", "not committed")]
    commit(shop)
    assert await window.changes(claude) == [("src/cart.py", "modified", "committed")]
    edit(claude, cart, "price = 10", "price = 1")
    assert await window.changes(claude) == []


async def test_a_path_of_another_system_names_no_file_here(window, cart):
    # Windows would take a path with no drive for one on the current drive.
    here = cart.parent
    folder = here.as_posix().removeprefix(here.drive) if WINDOWS else f"C:{here}"
    log = CodexLog(project=folder).prompt()
    edit(log, cart, "price = 1", "price = 10", spelled="cart.py")
    assert await window.changes(log) == []


async def test_a_patch_that_moves_a_file_and_one_that_is_rejected(window, codex, shop, cart):
    patch = "*** Update File: src/cart.py\n*** Move to: basket.py\n@@\n-tax = 2\n+tax = 3\n"
    codex.call("apply_patch", "one", input=patch).result("Success.", "one")
    cart.rename(shop / "basket.py").write_text(CART.replace("2", "3"))
    codex.call("apply_patch", "two", input="*** Add File: mine.py\n+mine = 1\n")
    codex.result("patch rejected by user", "two")
    (shop / "mine.py").write_text("The user wrote this.")
    found = [row[:2] for row in await window.changes(codex)]
    assert found == [("basket.py", "added"), ("src/cart.py", "deleted")]


async def test_subagents_that_are_no_longer_listed_count(window, shop, cart):
    claude = ClaudeLog(project=shop, age=3000).prompt()
    codex = CodexLog(project=shop, age=3000).prompt()
    write(ClaudeLog(project=shop, subagent="a1", age=2000).prompt(), shop / "a.py", "a = 1\n")
    source = {"subagent": {"thread_spawn": {"parent_thread_id": codex.thread}}}
    child = CodexLog(2, shop, age=2000, source=source, parent_thread_id=codex.thread).prompt()
    edit(child, shop / "a.py", "a = 1", "a = 2")
    edit(CodexLog(3, shop, age=2000).prompt(), cart, "tax = 2", "tax = 3")
    for log in (claude, codex):
        log.age = 0
        log.prompt()
    assert [len(members) for members in window.families().values()] == [1, 1]
    for log in (claude, codex):
        assert [label for label, *_ in await window.changes(log)] == ["a.py"]


async def test_with_no_repository_the_edits_are_undone(window, claude, shop, cart):
    remove_repository(shop)
    edit(claude, cart, "price = 1", "price = 10")
    edit(claude, cart, "price = 10\ntax = 2", "free = True")
    assert await window.changes(claude) == [("src/cart.py", "modified", "not in a repository")]
    assert await window.original(claude, cart) == CART
    write(claude, cart, "other = 1\n")
    with pytest.raises(UserError, match="Neither git nor the log"):
        await window.original(claude, cart)


@pytest.mark.parametrize(
    ("content", "error"), [(b"\0", "binary"), (b"x" * (2**22 + 1), "4 MiB")], ids=["binary", "huge"]
)
async def test_a_file_that_cannot_be_compared(window, claude, cart, content, error):
    edit(claude, cart, "price = 1", "price = 10")
    cart.write_bytes(content)
    with pytest.raises(UserError, match=error):
        await window.original(claude, cart)


@pytest.mark.parametrize(
    ("command", "paths"),
    [
        ("sed -i 's/a > b/c/' a.py 'b c.py' && pytest 2>&1 | tail", ["/p/a.py", "/p/b c.py"]),
        ("sed -i '' -e s/a/b/ -e s/c/d/ a.py; sed -n 1p b.py", ["/p/a.py"]),
        ("perl -0pi -e 's/a/b/' a.py 2>/dev/null", ["/p/a.py"]),
        ("cat > a.py <<'END'\nrm b.py > c\nEND\necho 1 >> /d", ["/p/a.py", "/d"]),
        ("(cd sub && rm -f a.py) && git mv b c", ["/p/sub/a.py", "/p/c", "/p/b"]),
        ("cp a b lib/ # > c", ["/p/lib/a", "/p/lib/b"]),
        ("# It's a > b\necho x | tee -a a", ["/p/a"]),
        ("apply_patch <<'P'\n*** Begin Patch\n*** Add File: a\n+x\n*** End Patch\nP", ["/p/a"]),
        ("python3 - <<'E'\np='a'\ns=open(p).read()\nopen(p,'w').write(s)\nE", ["/p/a"]),
        ("python - <<E\np = Path('a')\np.write_text(s)\np = f()\np.write_text(s)\nE", ["/p/a"]),
        ('cd "$DIR" && rm a; rm *.py; grep ">" b; git commit -m "rm c > d"', []),
    ],
)
def test_the_files_that_a_command_writes(command, paths):
    assert [one.path for one in shell.edits_by(command, "/p")] == paths


@pytest.mark.parametrize(
    ("command", "paths"),
    [
        ("rm src/a.py c:/b.py", [r"C:\p\src\a.py", r"C:\b.py"]),
        ('cd "/d/José Smith" && rm a /c/b', [r"D:\José Smith\a", r"C:\b"]),
        (r"cd /d D:\q && echo 1 > a", [r"D:\q\a"]),
        (r"cp src\a.py .\lib\ 2>NUL", [r"C:\p\.\lib\a.py"]),
        ("make >/dev/null 2>/tmp/errors; make > nul; make > $null", []),
    ],
)
def test_the_files_that_a_command_writes_on_windows(command, paths):
    assert [one.path for one in shell.edits_by(command, r"C:\p")] == paths
