"""The set-up command, which prepares worktrees and test checkouts."""

import json

import pytest

from agentgauge.supervisor.store.records import Checkpoint
from tests.support import supervised
from tests.support.product import git, run, valid
from tests.support.supervised import (
    arguments,
    files,
    needs_posix_shell,
    prompts,
    start,
    status,
    task,
    until,
    use_stand_in,
)

pytestmark = needs_posix_shell


def result(shop):
    return files(shop, status()["project"]["branch"])


def test_what_it_generates_is_there_to_use_and_is_not_committed(shop, home, monkeypatch):
    monkeypatch.setenv("MY_API_KEY", "hush")
    (shop / ".gitignore").write_text(".env\n")
    git(shop, "add", ".")
    git(shop, "commit", "--quiet", "--message=Ignore")
    setup = (
        'test -z "$MY_API_KEY" && mkdir -p node_modules/tax src && echo 2 > node_modules/tax/rate'
        ' && touch .env src/made lock && echo more >> README && ln -s "$AGENTGAUGE_PROJECT_DIR" own'
        " && git init -q vendor && touch vendor/file"
    )
    script = "cp node_modules/tax/rate src/cart; touch node_modules/later; echo mine > lock"
    test = "cmp src/cart node_modules/tax/rate && test -e own/README"
    said = run(*arguments(shop, task("cart", script), test=test), "--setup", setup)
    assert result(shop) == {".gitignore": ".env\n", "src/cart": "2\n", "lock": "mine\n"}
    assert git(shop, "diff", "main", status()["project"]["branch"], "--", "README") == ""
    assert len(git(shop, "worktree", "list").splitlines()) == 1
    assert git(shop, "status", "--porcelain", "--ignored") == ""
    assert "prepared with the project's set-up command" in prompts(home)[0]
    assert "can run code that workers wrote" in said.stderr


def test_it_can_fill_submodules(shop, home):
    library = supervised.repository(home / "library", rate="2\n")
    git(shop, "-c", "protocol.file.allow=always", "submodule", "add", library, "tax")
    git(shop, "commit", "--quiet", "--message=Add the tax")
    setup = "git -c protocol.file.allow=always submodule update --init"
    run(
        *arguments(shop, task("cart", "cp tax/rate cart"), test="cmp cart tax/rate"),
        "--setup",
        setup,
    )
    assert git(shop, "diff", "--name-only", "main", status()["project"]["branch"]) == "cart\n"
    assert len(git(shop, "worktree", "list").splitlines()) == 1


@pytest.mark.parametrize(
    ("setup", "cause"),
    [("echo No registry; false", "No registry"), ("sleep 600", "limit of 2 seconds")],
)
def test_a_failure_starts_no_agent_and_uses_no_attempt(shop, home, setup, cause):
    use_stand_in(f'[supervisor.setup]\n"~/shop" = "{setup}"', setup_seconds=2)
    said = run(*arguments(shop, task("cart")), code=1).stdout
    [blocked] = status()["tasks"]
    assert (blocked["state"], blocked["failures"], blocked["session"]) == ("blocked", 0, None)
    for text in (said, run("project", "status", cwd=shop).stdout):
        assert "The set-up command failed" in text
        assert cause in text
    use_stand_in()
    run("project", "run", "--project-id", "shop", "--retry", "--setup", "true")
    assert result(shop) == {"cart": "cart\n"}


def test_after_a_retry_the_worker_may_repair_it(shop):
    run(*arguments(shop, task("manifest")), "--setup", "cat manifest", code=1)
    run("project", "run", "--project-id", "shop", "--retry")
    assert result(shop) == {"manifest": "manifest\n"}


def test_a_result_that_breaks_it_goes_back_to_its_worker(shop, home):
    script = "if [ -e manifest ]; then echo good; else echo typo; fi > ~/new; mv ~/new manifest"
    said = run(*arguments(shop, task("cart", script)), "--setup", "! grep -sH typo manifest")
    assert result(shop) == {"manifest": "good\n"}
    assert "rejected by the supervisor: The set-up command failed." in said.stdout
    assert "The set-up command's output, as data:\n| manifest:typo" in prompts(home)[1]


OFFLINE = "if [ -e ~/offline ]; then echo No registry; false; fi"


def test_a_failure_before_the_tests_is_not_blamed_on_the_result(shop, home):
    script = "[ -e cart ] || touch cart ~/offline"
    run(*arguments(shop, task("cart", script)), "--setup", OFFLINE, code=1)
    [blocked] = status()["tasks"]
    assert (blocked["state"], blocked["failures"]) == ("blocked", 0)
    assert "the task is not at fault" in blocked["reason"]
    (home / "offline").unlink()
    run("project", "run", "--project-id", "shop", "--retry")
    assert "Fix this" not in prompts(home)[1]


def test_a_reviewer_is_told_and_a_new_command_is_tried(shop, store, spawn):
    words = arguments(shop, task("cart", "touch cart ~/offline"), review="manual")
    start(spawn, *words, "--setup", OFFLINE)
    until(lambda: store.first(Checkpoint, "state = 'pending'"))
    shown = run("project", "review", cwd=shop).stdout
    assert "· the set-up command failed" in shown
    assert "No registry" in shown
    start(spawn, "project", "run", "--project-id", "shop", "--setup", "true")
    until(lambda: store.first(Checkpoint, "state = 'pending' AND tests = 'passed'"))


@pytest.mark.parametrize("how", ["stop", "kill"])
def test_an_interrupted_set_up_leaves_nothing_in_the_branch(shop, home, spawn, how):
    setup = "[ -e ~/begun ] || { echo half >> README; touch half ~/begun; sleep 600; }"
    driver = start(spawn, *arguments(shop, task("cart")), "--setup", setup)
    until((home / "begun").exists)
    if how == "stop":
        run("project", "stop", cwd=shop)
    else:
        driver.kill()
    driver.wait()
    run("project", "run", "--project-id", "shop")
    assert git(shop, "diff", "--name-only", "main", status()["project"]["branch"]) == "cart\n"
    assert supervised.running_in(home / ".agentgauge") == []


def test_the_record_of_generated_files_has_a_schema_and_a_version(shop, home):
    script = 'cp "$(git rev-parse --git-path agentgauge-generated.json)" ~/record; touch cart'
    run(*arguments(shop, task("cart", script)), "--setup", "touch made")
    record = valid("generated-files", json.loads((home / "record").read_text()))
    assert (record["version"], list(record["files"])) == (1, ["made"])
