"""Deleting a project, from the command line and through the API."""

import json
import shutil
import sqlite3
import subprocess

import pytest

from agentgauge.supervisor.git import removal
from agentgauge.supervisor.service import deletion, virtual_workers
from agentgauge.supervisor.store.records import Checkpoint, Project
from tests.support.logs import CodexLog
from tests.support.product import git, only, run, valid
from tests.support.serving import heard, serving
from tests.support.supervised import (
    arguments,
    create,
    needs_posix_shell,
    running_in,
    start,
    task,
    until,
)
from tests.support.terminal import Terminal

pytestmark = needs_posix_shell
SLOW = task("slow", "echo half > slow; touch ~/begun; sleep 600")


def latest(store):
    return until(lambda: store.first(Project, "1 ORDER BY rowid DESC"))


def awaiting_review(store, spawn, shop, subject):
    """Returns the checkpoint of a new project, which is then stopped."""
    before = len(store.find(Checkpoint, "state = 'pending'"))
    driver = start(spawn, *arguments(shop, task(subject), review="manual", workers=1))
    checkpoint = until(lambda: store.find(Checkpoint, "state = 'pending' ORDER BY rowid")[before:])
    run("project", "stop", checkpoint[0].project)
    driver.wait()
    return checkpoint[0]


def traces(store, home, shop, key):
    """Lists whatever still names the project, but for the message that it was deleted."""
    rows = [row for row in store.connection.iterdump() if "'deleted'" not in row]
    paths = [str(path) for path in (home / ".agentgauge").rglob("*")]
    in_git = git(shop, "for-each-ref") + git(shop, "worktree", "list") if shop else ""
    return [one for one in (*rows, *paths, *in_git.splitlines()) if key in one]


def test_a_running_project_is_deleted_only_with_consent(shop, home, store, spawn):
    other = awaiting_review(store, spawn, shop, "tax").project
    (shop / "README").write_text("Mine, and not committed\n")
    git(shop, "worktree", "add", "--quiet", home / "unmounted")
    shutil.rmtree(home / "unmounted")
    checkout, others = git(shop, "status", "--short", "--branch"), traces(store, home, shop, other)
    signals = set((home / ".agentgauge/signals").iterdir())
    driver = start(spawn, *arguments(shop, task("cart"), {**SLOW, "dependencies": ["cart"]}))
    until((home / "begun").exists)
    key = latest(store).id

    refusal = run("project", "delete", key, code=1).stderr
    assert f"agentgauge/{key}/integration: 2 commits" in refusal
    assert "shop-t2: 1 uncommitted file: slow" in refusal
    assert f"agentgauge project delete {key} --yes" in refusal
    assert store.get(Project, key).running

    done = valid("deletion", json.loads(run("project", "delete", key, "--yes", "--json").stdout))
    assert [worker["task"] for worker in done["workers"]] == [f"{key}-t2"]
    assert running_in(home / ".agentgauge") == []
    assert driver.wait() == 1
    assert traces(store, home, shop, key) == []
    assert set((home / ".agentgauge/signals").iterdir()) == signals
    assert traces(store, home, shop, other) == others
    assert git(shop, "status", "--short", "--branch") == checkout
    assert "unmounted" in git(shop, "worktree", "list")
    assert "There is no project" in run("project", "delete", key, "--yes", code=1).stderr


def test_what_the_set_up_or_a_sandbox_generated_is_not_named_as_work(shop, home, store, spawn):
    setup = "mkdir gen src; touch gen/a src/made lock edited"
    mounts = "mkdir .claude; touch .bashrc .claude/hooks; chmod a-w .bashrc .claude/hooks"
    script = f"{mounts}; touch src/mine; echo mine > edited; touch ~/begun; sleep 600"
    start(spawn, *arguments(shop, task("slow", script)), "--setup", setup)
    until((home / "begun").exists)
    [worktree] = deletion.plan(store, latest(store).id).unmerged
    assert worktree.detail == "2 uncommitted files: edited, src/mine"


def test_the_run_that_a_deletion_stops_says_why(shop, home, store, spawn, monkeypatch):
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    driver = spawn(["agentgauge", *arguments(shop, SLOW)], **pipes)
    until((home / "begun").exists)
    # A large worktree takes so long to remove that the run ends first.
    remove = removal.remove_worktrees
    monkeypatch.setattr(
        removal, "remove_worktrees", lambda *given: (driver.wait(60), remove(*given))
    )
    deletion.delete(store, key := latest(store).id, confirmed=True)
    assert driver.communicate()[1].endswith(f"Project {key} was stopped in order to be deleted.\n")


def test_projects_of_one_name_are_told_apart(shop, store):
    keys = [create(store, shop, task(subject)).id for subject in ("cart", "tax")]
    refusal = run("project", "delete", "shop", code=1).stderr
    assert all(f"{key}  supervising: A shop" in refusal for key in keys)


def test_a_terminal_is_asked(shop, home, store, spawn):
    key = awaiting_review(store, spawn, shop, "cart").project
    for answer, code in (("n", 1), ("y", 0)):
        assert store.first(Project, "id = ?", key)
        terminal = Terminal(spawn, "project", "delete", "shop")
        terminal.shows("t1-cart: 1 commit", "with that work? [y/N]")
        terminal.press(f"{answer}\n")
        assert terminal.process.wait() == code
    assert traces(store, home, shop, key) == []


def test_merged_work_needs_no_consent_and_a_checked_out_branch_stays(shop, home, store):
    run(*arguments(shop, task("cart")))
    merged = latest(store)
    git(shop, "merge", "--quiet", merged.branch)
    assert "Deleted shop" in run("project", "delete", "shop").stdout
    assert traces(store, home, shop, merged.id) == []

    run(*arguments(shop, task("tax")))
    git(shop, "switch", "--quiet", branch := latest(store).branch)
    assert f"{branch} stays" in run("project", "delete", "shop").stdout
    assert git(shop, "show", "HEAD:tax") == "tax\n"


@pytest.mark.parametrize("branch", ["main", "feature"])
def test_squashed_work_needs_no_consent_unless_a_part_was_left_out(shop, home, store, branch):
    git(shop, "switch", "--quiet", "--force-create", branch)
    run(*arguments(shop, task("cart"), task("tax")))
    project = latest(store)
    git(shop, "merge", "--quiet", "--squash", project.branch)
    git(shop, "commit", "--quiet", "--message=Add the checkout", "cart")
    assert project.branch in run("project", "delete", "shop", code=1).stderr

    git(shop, "commit", "--quiet", "--amend", "--no-edit")
    (shop / "cart").write_text("Changed since\n")
    git(shop, "commit", "--quiet", "--all", "--message=Change the cart")
    run("project", "delete", "shop")
    assert traces(store, home, shop, project.id) == []


@pytest.mark.parametrize("gone", ["repository", "subfolder", "worktree"])
def test_the_folder_has_gone(shop, home, store, spawn, gone):
    folder = {"repository": shop, "subfolder": shop / "web", "worktree": home / "second"}[gone]
    if gone == "worktree":
        git(shop, "worktree", "add", "--quiet", folder)
    folder.mkdir(exist_ok=True)
    key = awaiting_review(store, spawn, folder, "cart").project
    shutil.rmtree(folder)

    assert "t1" in run("project", "delete", key, code=1).stderr
    said = run("project", "delete", key, "--yes").stdout
    assert ("If you moved it" in said) == (gone == "repository")
    assert traces(store, home, shop.exists() and shop, key) == []


def test_after_its_driver_was_killed(shop, home, store, spawn):
    locked = "mkdir -p cache/in; touch cache/in/x; chmod -R a-w cache; ln -s ~/shop link"
    driver = start(spawn, *arguments(shop, task("slow", f"{locked}; touch ~/begun; sleep 600")))
    until((home / "begun").exists)
    driver.kill()
    run("project", "delete", key := latest(store).id, "--yes")
    assert running_in(home / ".agentgauge") == []
    assert traces(store, home, shop, key) == []
    assert (shop / "README").exists()


@pytest.mark.parametrize(
    ("module", "step"),
    [(deletion, "_dismiss_workers"), (removal, "_checkouts"), (deletion, "_delete_rows")],
)
def test_a_deletion_that_broke_off_is_finished_by_the_next(
    shop, home, store, spawn, monkeypatch, module, step
):
    key, real = awaiting_review(store, spawn, shop, "cart").project, getattr(module, step)

    def dying(*given):
        result = real(*given)
        if step == "_dismiss_workers" or not (home / ".agentgauge/worktrees" / key).exists():
            raise KeyboardInterrupt
        return result

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr(module, step, dying)
        deletion.delete(store, key, confirmed=True)
    run("project", "delete", key, "--yes")
    assert traces(store, home, shop, key) == []


def test_a_virtual_worker_keeps_its_files_and_loses_its_label(shop, home, store):
    key, log = create(store, shop, task("cart"), no_tests=True).id, CodexLog(1, str(shop))
    log.prompt("Work through the project")
    virtual_workers.bind(store, key, log.id)
    virtual_workers.next_task(store, log.id)
    (shop / "cart").write_text("half")
    assert "t1: cart" in json.dumps(only())

    run("project", "delete", key)
    assert "t1: cart" not in json.dumps(only())
    assert (shop / "cart").read_text() == "half"
    assert traces(store, home, shop, key) == []


def test_serve_deletes_a_project_whose_tests_are_running_and_goes_on(shop, home, store):
    with serving() as server, server.socket() as feed:
        path = server.project(shop, task("cart"), testCommand=f"touch {home}/begun; sleep 600")
        server.ask("POST", f"{path}/workers")
        until((home / "begun").exists)
        key = latest(store).id

        plan = valid("deletion", server.ask("GET", f"{path}/deletion"))
        assert [one["name"] for one in plan["unmerged"]] == [f"agentgauge/{key}/t1-cart"]
        assert server.ask("DELETE", path, status=409)["unmerged"] == plan["unmerged"]
        assert server.ask("DELETE", f"{path}?confirm=true")["deleted"]
        server.ask("DELETE", path, status=404)
        assert running_in(home / ".agentgauge") == []

        heard(feed, lambda event: event.get("message", {}).get("kind") == "deleted")
        server.project(shop)
        heard(feed, lambda event: event.get("message", {}).get("kind") == "created")
    assert traces(store, home, shop, key) == []
    with pytest.raises(sqlite3.IntegrityError):
        store.connection.execute("DELETE FROM messages WHERE kind = 'created'")


def test_review_finds_a_checkpoint_behind_a_mistaken_project(shop, store, spawn):
    first = awaiting_review(store, spawn, shop, "cart")
    mistake = create(store, shop, task("oops")).id
    assert "+cart" in run("project", "review", cwd=shop).stdout
    refusal = run("project", "finalize", "--archive", cwd=shop, code=1).stderr
    assert f"agentgauge project delete {mistake}" in refusal
    assert "name the project" in run("project", "delete", "--yes", cwd=shop, code=2).stderr

    second = awaiting_review(store, spawn, shop, "tax")
    for words in ([], ["--approve"], ["c1", "--approve"]):
        said = run("project", "review", *words, cwd=shop, code=1).stderr
        assert f"agentgauge project review {first.id}   # cart" in said
        assert f"agentgauge project review {second.id}   # tax" in said
    run("project", "review", second.id, "--approve")
    run("project", "review", "c1", "--approve", cwd=shop, code=1)
    run("project", "review", "--approve", cwd=shop)
    assert store.get(Checkpoint, first.id).state == "approved"
