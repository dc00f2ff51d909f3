"""Spend by branch, by pull request and by outcome, against real repositories."""

import itertools
import json
import os
import shutil
import subprocess
import time

import pytest

from agentgauge.config import settings
from agentgauge.history import database
from agentgauge.history.branches.places import Places
from agentgauge.history.parts.backlog import update_slice
from agentgauge.history.usage import SessionNames
from agentgauge.model.times import to_iso
from agentgauge.supervisor.git import worktrees
from agentgauge.supervisor.git.repository import Git
from tests.support import product
from tests.support.editing import remove_repository, tracing_program
from tests.support.logs import ClaudeLog, CodexLog, LogFile
from tests.support.search import sessions
from tests.support.systems import sampled_under_wine

URL = "https://github.com/acme/shop/pull/7"


@pytest.fixture(autouse=True)
def lines_have_distinct_times(monkeypatch):
    times = itertools.count(time.time() - 5, 0.01)
    monkeypatch.setattr(LogFile, "now", lambda log: to_iso(next(times) - log.age))


def git(folder, *arguments):
    identity = ("-c", "user.name=Ann", "-c", "user.email=ann@example.com")
    done = subprocess.run(
        ["git", "-C", folder, *identity, *arguments], capture_output=True, text=True, check=True
    )
    return done.stdout


def repository(folder):
    folder.mkdir()
    git(folder, "init", "-q", "-b", "main")
    change(folder, "start.txt", "Start")
    return folder


def change(folder, name, subject):
    with (folder / name).open("a") as file:
        file.write(f"{subject}\n")
    git(folder, "add", "-A")
    return git(folder, "commit", "-m", subject)


def commit(log, folder, name, subject):
    log.call(1000, "Write", "write-" + name, file_path=str(folder / name), content=subject * 50)
    log.result(key="write-" + name)
    log.call(1000, key=name, command=f"git commit -am '{subject}'")
    return log.result(change(folder, name, subject), name)


def usage(*arguments):
    return product.valid("usage", json.loads(product.run("usage", "--json", *arguments).stdout))


def requests(*arguments):
    report = usage(*arguments)
    for name in ("requests", "cacheReadTokens", "costUsd"):
        # Each cost is rounded to a millionth of a dollar.
        total = pytest.approx(report["total"][name], abs=1e-5)
        assert sum(row[name] for row in report["rows"]) == total
    return sorted((row["key"], row["requests"]) for row in report["rows"])


def outcomes():
    return {row["key"]: row["outcome"] for row in usage("--by", "branch")["rows"]}


@pytest.fixture
def code(home):
    return repository(home / "code")


@pytest.fixture
def fix(code):
    """A session has made two commits on the branch `fix`, and `main` has moved on since."""
    git(code, "checkout", "-qb", "fix")
    log = ClaudeLog(project=code, gitBranch="fix").prompt()
    commit(log, code, "a.py", "One")
    commit(log, code, "b.py", "Two")
    git(code, "checkout", "-q", "main")
    change(code, "start.txt", "Meanwhile")
    return log


def test_a_session_is_split_among_its_branches_and_pull_requests():
    log = ClaudeLog().prompt().reply(1000)
    log.call(1000, command="git checkout -qb fix").result("")
    log.call(1000, command="gh pr view 3").result(URL.replace("7", "3"))
    log.call(1000, command="gh pr create --fill").result(URL)
    ClaudeLog(subagent="helper").prompt().reply(1000)
    ClaudeLog("later", gitBranch="fix").prompt().reply(1000)
    ClaudeLog("other", project="/blog").prompt().reply(1000)
    assert requests("--by", "branch") == [("fix", 4), ("main", 1), ("main", 2)]
    assert requests("--by", "pr") == [("(no pull request)", 3), ("acme/shop#7", 4)]
    assert requests("--by", "branch", "--top", "1") == [("(others)", 3), ("fix", 4)]
    assert requests("--by", "branch", "--project", "/blog") == [("main", 1)]
    assert requests("--by", "branch", "--session", "aaaa") == [("fix", 3), ("main", 2)]
    assert usage("--by", "pr")["total"] == usage()["total"]
    assert "#7" in product.run("usage", "--by", "branch").stdout
    assert URL in product.run("usage", "--by", "pr", "--csv").stdout


@pytest.mark.parametrize(
    ("command", "row"), [("git push", "acme/shop#7"), ("gh pr view 7", "(no pull request)")]
)
def test_a_link_counts_unless_the_session_only_looked(command, row):
    log = ClaudeLog(gitBranch="fix").prompt().call(1000, command=command).result("")
    log.write({"type": "pr-link", "prNumber": 7, "prUrl": URL, "timestamp": log.now()})
    assert requests("--by", "pr") == [(row, 1)]


def test_codex_is_followed_through_its_commands():
    log = CodexLog(git={"branch": "main"}, age=60).prompt().count(1000)
    log.age = 30
    log.call(cmd="git switch -c fix").result("Switched to a new branch 'fix'")
    log.age = 0
    log.count(2000).count(3000)
    assert requests("--by", "branch") == [("fix", 2), ("main", 1)]


@pytest.mark.parametrize("is_printed_early", [False, True])
def test_codex_commands_that_end_in_a_poll_count_once(code, is_printed_early):
    def running(process, text=""):
        return f"Chunk ID: 1\nProcess running with session ID {process}\nOutput:\n{text}"

    ended = "Chunk ID: 2\nProcess exited with code 0\nOutput:\n"
    git(code, "checkout", "-qb", "fix")
    printed = change(code, "a.py", "One")
    early, late = (printed, "") if is_printed_early else ("", printed)
    log = CodexLog(project=code, git={"branch": "fix"}).prompt().count(1000)
    log.call(key="a", cmd="git commit -am One").result(running(11, early), "a")
    log.call(key="b", cmd="gh pr create --fill").result(running(12), "b")
    log.call(key="c", cmd="gh pr view 3").result(running(13), "c")
    for key, process, text in [
        ("d", 13, ended + URL.replace("7", "3")),
        ("e", 11, running(11)),
        ("f", 12, ended + URL),
        ("g", 11, ended + late),
    ]:
        log.call("write_stdin", key, session_id=process, chars="").result(text, key)
    assert requests("--by", "pr") == [("acme/shop#7", 1)]
    with database.opened() as history:
        (made,) = Places(history, SessionNames(history)).commits.values()
    assert [one.hash for one in made] == [git(code, "rev-parse", "--short", "fix").strip()]


def test_a_log_that_went_unread_leaves_the_branches_that_it_named():
    log = ClaudeLog().prompt().reply(1000).reply(1000, gitBranch="fix")
    log.reply(1000, gitBranch="HEAD")
    usage()
    log.path.unlink()
    assert requests("--by", "branch") == [("fix", 2), ("main", 1)]


def test_the_background_keeps_pull_requests_for_when_the_log_has_gone():
    log = ClaudeLog(gitBranch="fix", age=7200).prompt()
    log.call(1000, command="gh pr create").result(URL)
    usage()
    with database.opened() as history:
        assert not update_slice(history, settings.load()[0], set()).skipped
    log.path.unlink()
    assert requests("--by", "pr") == [("acme/shop#7", 1)]


def test_worktrees_are_one_project_also_after_they_are_removed(home, code):
    seen, supervised = home / "seen", home / "supervised"
    git(code, "worktree", "add", "-q", seen)
    worktrees.ensure(Git(code), supervised, "task", "main")
    ClaudeLog("in-main", project=code).prompt().reply(1000)
    ClaudeLog("in-seen", project=seen).prompt().reply(1000)
    usage()
    shutil.rmtree(seen)
    shutil.rmtree(supervised)
    ClaudeLog("in-task", project=supervised).prompt().reply(1000)
    ClaudeLog("in-nested", project=code / ".claude/worktrees/gone").prompt().reply(1000)
    assert requests("--by", "project") == [(str(code), 4)]
    assert requests("--by", "branch", "--project", str(seen)) == [("main", 4)]


def test_search_and_waste_know_a_removed_worktree(home, code):
    git(code, "worktree", "add", "-q", home / "fix")
    log = ClaudeLog(project=home / "fix", gitBranch="fix").prompt("A pelican")
    commit(log, home / "fix", "a.py", "One")
    ClaudeLog("other", project="/blog").prompt("A pelican").reply(1000)
    usage()
    git(code, "worktree", "remove", home / "fix")
    git(code, "merge", "fix")
    git(code, "revert", "--no-edit", "HEAD")
    assert sessions("pelican", project=code) == [log.id]
    assert "A commit was reverted: One" in product.run("waste", "aaaa", "--json").stdout


SQUASH = [("merge", "--squash", "fix"), ("commit", "-m", "Something else")]
MERGE = [("merge", "--no-edit", "fix")]
DELETE = [("branch", "-D", "fix")]
COLLECT = [("reflog", "expire", "--expire=now", "--all"), ("gc", "-q", "--prune=now")]


@pytest.mark.parametrize(
    ("steps", "outcome"),
    [
        ([], "open"),
        ([("rebase", "main", "fix")], "open"),
        (MERGE + DELETE, "merged"),
        (SQUASH, "merged"),
        (SQUASH + DELETE, "merged"),
        ([("cherry-pick", "main..fix"), *DELETE, *COLLECT], "merged"),
        ([*MERGE, ("revert", "--no-edit", "-m1", "HEAD")], "reverted"),
        ([*SQUASH, ("revert", "--no-edit", "HEAD")], "reverted"),
        ([*SQUASH, *[("revert", "--no-edit", "HEAD")] * 2], "merged"),
        (DELETE, "gone"),
        (DELETE + COLLECT, "unknown"),
    ],
)
@sampled_under_wine
def test_history_tells_the_outcome(code, fix, steps, outcome):
    for step in steps:
        git(code, *step)
    assert [(row["key"], row["requests"]) for row in usage("--by", "branch")["outcomes"]] == [
        (outcome, 4)
    ]


def test_a_squashed_pull_request_is_known_by_its_number(code, fix):
    fix.call(1000, command="gh pr create").result(URL)
    for step in DELETE + COLLECT:
        git(code, *step)
    change(code, "other.py", "Reworded in review (#7)")
    assert outcomes() == {"fix": "merged"}


@pytest.mark.parametrize("is_squashed", [False, True])
def test_a_commit_that_its_merged_branch_had_lost_is_not_called_merged(code, fix, is_squashed):
    fix.call(1000, command="gh pr create").result(URL)
    git(code, "branch", "-f", "fix", "fix~")
    for step in [SQUASH[0], ("commit", "-m", "Reworded (#7)")] if is_squashed else MERGE:
        git(code, *step)
    shares = usage("--by", "branch")["outcomes"]
    assert [(row["key"], row["requests"]) for row in shares] == [("merged", 2), ("unknown", 3)]


@pytest.mark.parametrize(
    ("between", "text", "rows"),
    [
        ("ls", "", [("fix", 5), ("main", 1)]),
        ("git commit -am Mine", "[main 1234567] Mine", [("fix", 1), ("main", 5)]),
        ("git status", "nothing to commit, working tree clean", [("fix", 1), ("main", 5)]),
    ],
)
def test_edits_on_main_count_for_the_branch_that_gets_them(between, text, rows):
    log = ClaudeLog().prompt("What is a cart?").reply(1000).prompt("Fix it").reply(1000)
    log.call(1000, "Write", "write", file_path="/repo/a.py", content="a").result(key="write")
    log.prompt("Now commit").call(1000, key="between", command=between).result(text, "between")
    log.call(1000, key="switch", command="git checkout -qb fix").result("", "switch")
    log.call(1000, command="git commit -am Fix").result("[fix abcdef1] Fix")
    assert requests("--by", "branch") == rows


def test_a_plain_profile_points_to_outcomes_only_where_a_repository_is_here(code, fix):
    assert "--outcomes" in product.run("profile").stdout
    assert "--outcomes" not in product.run("profile", "--outcomes").stdout
    remove_repository(code)
    assert "--outcomes" not in product.run("profile").stdout


def test_without_the_repository_nothing_is_claimed(code, fix):
    remove_repository(code)
    assert outcomes() == {"fix": "unknown"}


def test_a_revert_shows_in_the_profile_and_as_rework(home, code, fix):
    git(code, *MERGE[0])
    git(code, "revert", "--no-edit", "fix")
    report = json.loads(product.run("profile", "--outcomes", "--json").stdout)
    shares = product.valid("profile", report)["outcomes"]
    assert [(row["key"], row["requests"]) for row in shares] == [("merged", 2), ("reverted", 2)]
    assert "taken back" in product.run("profile", "--outcomes").stdout
    product.run("profile", "--html", str(home / "page.html"))
    assert "taken back" in (home / "page.html").read_text()
    (finding,) = json.loads(product.run("waste", "aaaa", "--json").stdout)["findings"]
    assert (finding["kind"], finding["message"]) == ("rework", "A commit was reverted: Two")
    assert [one["callId"] for one in finding["evidence"]] == ["write-b.py", "b.py"]


def test_git_runs_no_program_of_the_repository_and_writes_nothing(home, code, fix):
    for step in SQUASH:
        git(code, *step)
    program, trace = tracing_program(home.parent)
    (code / ".git/info").mkdir(exist_ok=True)
    (code / ".git/info/attributes").write_text("* diff=own filter=own\n")
    for name in ("diff.external", "diff.own.textconv", "diff.own.command", "core.fsmonitor"):
        git(code, "config", name, program)

    def files():
        return {path: os.stat(path).st_mtime_ns for path in code.rglob("*")}

    before = files()
    assert outcomes() == {"fix": "merged"}
    assert (files(), trace.exists()) == (before, False)


@pytest.mark.parametrize("project", ["/code/shop", "C:\\code\\shop"])
def test_a_branch_has_its_project_as_the_log_spells_it(project):
    log = ClaudeLog(project=project).prompt().reply(1000)
    log.call(1000, command="cd ../lib && git commit -m x").result("[fix 1234abc] x").reply(1000)
    rows = usage("--by", "branch")["rows"]
    assert {row["key"]: row["project"] for row in rows}["fix"] == project.replace("shop", "lib")
