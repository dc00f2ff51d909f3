import pytest

from agentgauge.conversation.git_facts import GitFacts
from agentgauge.model.actions import Edit, Shell
from agentgauge.model.events import Facts, ToolCall, ToolResult

START = Facts(0, project="/code/shop", branch="main")
DOCUMENT = '"$(cat <<\'EOF\'\nRound the "total"\n\ngit checkout other && git push\nEOF\n)"'


def run(command, text="", **outcome):
    call = ToolCall(1, "k", "Bash", "", (Shell(command),), "/code/shop")
    return [call, ToolResult(2, "k", text, len(text), **outcome)]


def edit(path):
    return [ToolCall(1, "e", "Edit", "", (Edit(path, "a", "b"),), "/code/shop")]


def logged(branch):
    return [Facts(1, branch=branch)]


def after(*steps):
    found = GitFacts()
    for event in (START, *(event for step in steps for event in step)):
        found.feed(event)
    return found


def commits(facts):
    return [(one.hash, one.branch, one.subject, one.pushed) for one in facts.commits]


@pytest.mark.parametrize(
    ("command", "text", "branch"),
    [
        ("git checkout -b fix 2>&1", "Switched to a new branch 'fix'", "fix"),
        ("cd /code/shop; git checkout -b fix -q && ls", "a.py", "fix"),
        ("git switch -qc x; git switch -q fix 2>/dev/null", "", "fix"),
        ("git checkout -q fix && git checkout -q -", "", "main"),
        ("gh pr checkout 7", "Switched to branch 'theirs'", "theirs"),
        ("git checkout fix | tail", "error: pathspec 'fix' did not match any file(s)", "main"),
        ("git checkout -b fix", "fatal: cannot lock ref 'refs/heads/fix': Unable to", "main"),
        ("git checkout a.py", "", "main"),
        ("git checkout fix -- src", "", "main"),
        ("git checkout Makefile", "Updated 1 path from the index", "main"),
        ("git branch -m better", "", "better"),
        ("git status", "On branch fix\nnothing to commit", "fix"),
        ("git -C ../other status", "On branch fix", "main"),
        ("cat notes.txt", "Switched to branch 'fix'", "main"),
        ("echo 'git checkout -b fix'", "", "main"),
    ],
)
def test_the_branch_follows_commands(command, text, branch):
    assert after(run(command, text)).branch == branch


def test_a_refused_command_changes_nothing():
    assert after(run("git checkout -b fix", "No", failed=True, refused=True)).branch == "main"


def test_a_record_that_lags_or_says_head_is_not_believed():
    switches = run("git checkout -qb one"), run("git checkout -qb two")
    assert after(*switches, logged("main"), logged("one"), logged("HEAD")).branch == "two"
    assert after(*switches, logged("two"), logged("one")).branch == "one"


def test_the_branch_is_that_of_the_worktree_in_which_the_work_is():
    added = run("git worktree add -b fix ../shop-fix main")
    assert after(added).branch == "main"
    assert after(added, edit("/code/shop-fix/a.py"), logged("main")).branch == "fix"
    assert after(added, edit("/code/shop-fix/a.py"), edit("/code/shop/a.py")).branch == "main"


@pytest.mark.parametrize(
    "command", ["cd ../lib && git commit -m x", "git -C /code/lib commit -m x"]
)
def test_a_commit_in_another_folder_leaves_the_first_as_it_was(command):
    facts = after(run(command, "[fix 1234abc] x"))
    assert (facts.branch, facts.checkout.folder) == ("fix", "/code/lib")
    assert facts.checkouts.home.branch == "main"


def test_a_commit_and_a_push_in_one_command():
    text = '[fix 1234abc] Round the "total"\n 1 file changed\n   aaaaaaa..1234abc  fix -> fix'
    facts = after(run(f"git add -A && git commit -m {DOCUMENT} && git push 2>&1 | tail", text))
    assert commits(facts) == [("1234abc", "fix", 'Round the "total"', True)]


def test_a_quiet_commit_gets_its_hash_from_later_output():
    quiet = run("git commit -q -F - <<'EOF' && echo done\nAdd tax\n\nWhy.\nEOF\nls", "done")
    assert commits(after(quiet)) == [(None, "main", "Add tax", False)]
    listed = run("git log --oneline", "bbbbbbb Theirs\n1234abc (HEAD -> main) Add tax")
    assert commits(after(quiet, listed)) == [("1234abc", "main", "Add tax", False)]
    pushed = run("git push", "   aaaaaaa..1234abc  main -> main")
    assert commits(after(quiet, pushed)) == [("1234abc", "main", "Add tax", True)]


def test_an_amended_commit_is_replaced_and_no_longer_pushed():
    facts = after(
        run("git commit -m One && git push -q", "[main 1111111] One"),
        run("git commit -q --amend --no-edit"),
        run("git push | tail", " ! [rejected]  main -> main (non-fast-forward)"),
    )
    assert commits(facts) == [(None, "main", "One", False)]


@pytest.mark.parametrize(
    ("command", "text", "failed"),
    [
        ("git commit -m One", "ruff.....Failed", True),
        ("git commit -qm One 2>&1 | tail", "husky - pre-commit script failed (code 1)", False),
        ("git commit -qm One; ls", "nothing to commit, working tree clean", False),
        ("git log -1; cat old.log", "[main 1111111] One", False),
    ],
)
def test_a_commit_that_failed_or_was_only_read_about(command, text, failed):
    assert after(run(command, text, failed=failed)).commits == []


def test_only_pull_requests_that_were_opened_count():
    url = "https://github.com/acme/shop/pull/"
    facts = after(
        run("gh pr view 3 --json url -q .url", f"{url}3"),
        run("gh pr create --fill", f'a pull request for branch "x" already exists:\n{url}4'),
        run(f"gh pr create --head fix --body {DOCUMENT} | tail", f"remote: {url}new/fix\n{url}5"),
    )
    assert [(one.number, one.url, one.branch) for one in facts.pull_requests] == [
        (5, f"{url}5", "fix")
    ]


def test_a_key_in_a_subject_is_masked():
    key = "sk-ant-api03-" + "aB3dE6gH9" * 6
    assert key not in after(run("git commit", f"[main 1111111] Use {key}")).commits[0].subject
