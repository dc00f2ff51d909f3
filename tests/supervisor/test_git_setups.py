"""Repositories as people have them, and what workers do to them."""

import json

from agentgauge.supervisor.store.records import Checkpoint
from tests.support import supervised
from tests.support.product import git, run
from tests.support.supervised import arguments, files, needs_posix_shell, start, status, task, until

pytestmark = needs_posix_shell


def result(shop):
    return files(shop, status()["project"]["branch"])


def commit(shop, name, data):
    (shop / name).write_bytes(data)
    git(shop, "add", ".")
    git(shop, "commit", "--message=More")


def test_what_git_does_not_see_is_named_and_kept(shop, home, store):
    library = supervised.repository(home / "library")
    git(shop, "-c", "protocol.file.allow=always", "submodule", "add", library, "vendor")
    commit(shop, ".gitignore", b"lib/\n__pycache__/\n")
    tasks = [
        task(name, f"touch {name}; mkdir -p {folder}; touch {folder}/file")
        for name, folder in (("a", "vendor"), ("b", "lib"), ("c", "__pycache__"))
    ]
    assert "Submodules are empty" in run(*arguments(shop, *tasks, workers=1)).stdout
    kept = [path.parts[-3:] for path in sorted(home.glob(".agentgauge/worktrees/*/*/*/file"))]
    assert kept == [("shop-t1", "vendor", "file"), ("shop-t2", "lib", "file")]
    summaries = [
        one.summary.rpartition(" ")[2] for one in store.find(Checkpoint, "1 ORDER BY task")
    ]
    assert summaries == ["vendor)", "lib)", ""]


def test_a_repository_that_a_worker_makes_is_taken_as_its_files(shop):
    made = "git init -q app; touch app/a; git init -q app/inner; touch app/inner/b"
    run(*arguments(shop, task("app", made)))
    assert result(shop) == {"app/a": "", "app/inner/b": ""}


def test_a_worker_that_changes_branch_never_gets_a_commit_onto_the_users(shop):
    git(shop, "switch", "--create", "feature")
    commit(shop, "feature", b"")
    before = git(shop, "rev-parse", "main")
    tasks = [task("a", "git switch -q main; touch a"), task("b", "git switch -qc mine; touch b")]
    assert "left its worktree on main" in run(*arguments(shop, *tasks), code=1).stdout
    assert (git(shop, "rev-parse", "main"), result(shop)) == (before, {"feature": "", "b": ""})


def test_line_endings_that_break_the_repositorys_own_rule(shop):
    commit(shop, "notes.txt", b"one\r\n")
    (shop / ".gitattributes").write_text("*.txt text\n")
    git(shop, "add", ".gitattributes")
    git(shop, "commit", "--message=Rule")
    run(*arguments(shop, task("more", "echo two >> notes.txt"), test="grep two notes.txt"))
    assert result(shop)["notes.txt"] == "one\ntwo\n"


def test_a_sparse_checkout_and_settings_that_would_stop_a_merge(shop):
    git(shop, "sparse-checkout", "set", "web")
    for name, value in {
        "merge.ff": "only",
        "commit.gpgSign": "true",
        "user.useConfigOnly": "true",
    }.items():
        git(shop, "config", name, value)
    git(shop, "switch", "--detach")
    run(*arguments(shop, task("a", "mkdir api; touch api/a"), task("b")))
    assert result(shop) == {"api/a": "", "b": "b\n"}


def test_a_project_goes_on_after_its_branch_was_merged_and_deleted(shop):
    run(*arguments(shop, task("a")))
    git(shop, "merge", branch := status()["project"]["branch"])
    git(shop, "branch", "--delete", branch)
    run("project", "run", "--project-id=shop", "--tasks", json.dumps([task("b", "cp a b")]))
    assert result(shop) == {"a": "a\n", "b": "a\n"}


def test_a_new_test_command_applies_to_what_awaits_review(shop, store, spawn):
    driver = start(spawn, *arguments(shop, task("a"), review="manual"))
    until(lambda: store.first(Checkpoint, "state = 'pending'"))
    run("project", "stop", "shop")
    driver.wait()
    assert "Stopped" not in run("project", "run", "--project-id=shop", "--attach", code=1).stdout
    assert not status()["project"]["running"]
    store.connection.execute("UPDATE projects SET test_command = 'false'")
    assert "tests fail now" in run("project", "review", "--approve", cwd=shop, code=1).stderr
    assert result(shop) == {}


def test_an_ignored_folder_is_refused(shop):
    commit(shop, ".gitignore", b"scratch/\n")
    (shop / "scratch").mkdir()
    assert "git ignores" in run(*arguments(shop / "scratch", task("a")), code=1).stderr
