"""`agentgauge project`, with stand-ins for the agents."""

import json
import os
import signal
import subprocess
import sys

import pytest

from agentgauge.supervisor.store.records import Checkpoint, Project, Task
from tests.support import product, supervised
from tests.support.product import git, run, valid
from tests.support.supervised import (
    arguments,
    files,
    kinds,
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


def pending(store):
    return until(lambda: store.first(Checkpoint, "state = 'pending'"))


def test_a_project_runs_to_its_end_and_the_checkout_is_untouched(shop, home):
    (shop / "README").write_text("Mine, and not committed\n")
    hook = shop / ".git/hooks/pre-commit"
    hook.write_text(f"#!/bin/sh\ntouch {home}/hooked\n")
    hook.chmod(0o755)
    before = git(shop, "status", "--porcelain", "--branch"), git(shop, "rev-parse", "HEAD")
    tasks = [task("total", "cat cart tax > total", "Cart", "t3"), task("cart"), task("tax")]
    said = run(*arguments(shop, *tasks, test="test -e README"))

    assert result(shop) == {"cart": "cart\n", "tax": "tax\n", "total": "cart\ntax\n"}
    assert (
        git(shop, "status", "--porcelain", "--branch"),
        git(shop, "rev-parse", "HEAD"),
    ) == before
    project = status()["project"]
    assert project["state"] == "completed"
    assert f"git merge {project['branch']}" in said.stdout
    assert "lacks the changes that are not committed" in said.stdout
    assert "with your own rights" in said.stderr
    assert git(shop, "branch", "--format=%(refname:short)").split() == [project["branch"], "main"]
    assert len(git(shop, "worktree", "list").splitlines()) == 1
    assert not (home / "hooked").exists()
    assert valid("completion", json.loads(run("project", "check", "shop", "--json").stdout))[
        "complete"
    ]
    run("project", "finalize", "--archive", cwd=shop)
    assert "No projects" in run("project", "list").stdout
    more = ["--project-id", "shop", "--tasks", json.dumps([task("late")])]
    assert "is archived" in run("project", "run", *more, code=1).stderr


def test_a_failing_result_comes_back_with_the_tests_output(shop, home):
    fixer = task("cart", 'case "$PROMPT" in *"is wrong"*) echo good;; *) echo bad;; esac > cart')
    test = 'grep -q good cart || { echo "The cart is" wrong; exit 1; }'
    lines = run(*arguments(shop, fixer, test=test), "--json").stdout.splitlines()
    assert result(shop) == {"cart": "good\n"}
    assert "| The cart is wrong" in prompts(home)[1]
    assert "rejected" in [valid("message", json.loads(line))["kind"] for line in lines[:-1]]
    assert valid("completion", json.loads(lines[-1]))["complete"]


def test_a_conflict_is_handed_to_the_next_attempt_with_its_markers(shop, home, store):
    def script(word):
        meet = f"touch ~/{word}; until [ -e ~/red -a -e ~/blue ]; do sleep 0.05; done"
        # The first time that it sees the markers, it leaves them.
        resolve = "if [ -e ~/lazy ]; then echo both > colour; else touch ~/lazy other; fi"
        return f"{meet}; if grep -qs '<<<<' colour; then {resolve}; else echo {word} > colour; fi"

    run(*arguments(shop, task("red", script("red")), task("blue", script("blue"))))
    assert result(shop)["colour"] == "both\n"
    assert (kinds(store).count("conflict"), kinds(store).count("rejected")) == (1, 1)
    assert sum(one["failures"] for one in status()["tasks"]) == 1
    assert "Resolve the conflict markers" in prompts(home)[2]
    assert "> It has conflict markers in: colour." in prompts(home)[3]


def test_the_user_reviews_and_a_stale_result_is_tested_again(shop, home, store, spawn):
    second = task("tax", 'case "$PROMPT" in *levy*) mv tax vat;; *) touch tax;; esac')
    words = arguments(shop, task("cart"), second, test="! ls cart tax", review="manual", workers=1)
    driver = start(spawn, *words)
    until(lambda: len(store.find(Checkpoint, "state = 'pending'")) == 2)
    shown = run("project", "review", "c1", cwd=shop).stdout
    assert "+cart" in shown
    assert "the tests passed" in shown
    assert "Name one" in run("project", "review", "--approve", cwd=shop, code=1).stderr
    assert "needs a reason" in run("project", "review", "c1", "--reject=", cwd=shop, code=1).stderr
    as_worker = os.environ | {"CODEX_THREAD_ID": status()["tasks"][0]["session"].split(":")[1]}
    refused = run("project", "review", "c1", "--approve", cwd=shop, env=as_worker, code=1)
    assert "cannot approve its own task" in refused.stderr

    done = run("project", "review", "c1", "--approve", "--json", cwd=shop).stdout
    assert valid("checkpoint", json.loads(done))["checkpoint"]["state"] == "approved"
    assert "The tests fail now" in run("project", "review", "--approve", cwd=shop, code=1).stderr
    run("project", "review", pending(store).id, "--reject", "Call it a levy")
    assert store.get(Task, pending(store).task).reason is None
    run("project", "review", pending(store).id, "--approve")
    assert driver.wait() == 0
    assert result(shop) == {"cart": "cart\n", "vat": ""}
    assert "> Call it a levy" in prompts(home)[-1]


def test_a_branch_that_the_user_has_checked_out_is_not_moved(shop, store, spawn):
    driver = start(spawn, *arguments(shop, task("cart"), review="manual"))
    checkpoint = pending(store)
    git(shop, "switch", "--quiet", status()["project"]["branch"])
    assert (
        "switch to another" in run("project", "review", checkpoint.id, "--approve", code=1).stderr
    )
    assert (result(shop), git(shop, "status", "--porcelain")) == ({}, "")
    git(shop, "switch", "--quiet", "main")
    assert driver.wait() == 0
    assert result(shop) == {"cart": "cart\n"}


def test_a_full_worker_is_handed_over_in_the_same_worktree(shop, home, store):
    script = (
        "if [ -e half ]; then mv half whole; else touch half; echo tokens 240000; sleep 600; fi"
    )
    run(*arguments(shop, task("cart", script)))
    assert result(shop) == {"whole": ""}
    assert kinds(store, "t1") == ["added", "claimed", "handed_over", "reported", "approved"]
    assert prompts(home)[1].startswith("Continue: t1: cart [handoff from codex:")
    assert status()["tasks"][0]["tokens"] == 240_000
    sessions = product.status("--all")["sessions"]
    assert [one["title"] for one in sessions] == ["t1: cart"] * 2


@pytest.mark.parametrize(
    ("script", "bounds", "ending", "reason", "attempts"),
    [
        ("echo No quota; false", {}, "failed", "exited with code 1. No quota", 2),
        ("echo I could not write", {}, "failed", "changed no file. It said: I could not write", 2),
        ("touch a; sleep 600", {"stall_seconds": 1}, "stalled", "silent for 1 seconds", 2),
        ("sleep 600", {"attempt_seconds": 1}, "timed_out", "limit of 1 seconds", 2),
        ("echo tokens 9000; sleep 600", {"token_budget": 5000}, "blocked", "budget of tokens", 1),
        ("echo tokens 240000; sleep 600", {"handovers": 1}, "failed", "of 2 sessions", 2),
        ("echo '**BLOCKED:** No key'", {}, "blocked", "No key", 1),
        ("touch a", {"test_seconds": 0.5}, "rejected", "The tests failed", 2),
    ],
)
def test_each_bound_ends_in_a_blocked_task(
    shop, home, store, script, bounds, ending, reason, attempts
):
    use_stand_in(attempts=2, **bounds)
    said = run(
        *arguments(shop, task("cart", script), task("tax", None, "cart"), test="sleep 600"), code=1
    )
    first, second = status()["tasks"]
    assert (first["state"], first["attempt"], second["state"]) == ("blocked", attempts, "pending")
    assert reason in first["reason"]
    assert ending in kinds(store, "t1")
    assert "✗ noBlockers" in said.stdout
    assert "--retry" in said.stderr
    assert supervised.running_in(home / ".agentgauge") == []
    assert "not be confirmed" in run("project", "finalize", cwd=shop, code=1).stderr


def test_a_blocked_task_is_retried_and_a_finished_project_takes_more(shop, home):
    run(*arguments(shop, task("cart", "cp ~/key cart || echo BLOCKED: no key")), code=1)
    (home / "key").write_text("1")
    run("project", "run", "--project-id", "shop", "--retry")
    more = json.dumps([task("tax", "echo NO CHANGE: it is there", "cart")])
    run("project", "run", "--project-id", "shop", "--tasks", more)
    assert (result(shop), status()["counts"]) == ({"cart": "1"}, {"completed": 2})


def test_a_question_is_kept_whole_until_it_is_answered(shop, home, store, spawn):
    question = "\n".join(f"Option {number} has this to be said for it." for number in range(500))
    (home / "question").write_text(f"BLOCKED: {question}")
    wait = "touch ~/begun; until [ -e ~/go ]; do sleep 0.05; done; touch cart"
    script = f'case "$PROMPT" in *"The second"*) {wait};; *) cat ~/question;; esac'
    said = run(*arguments(shop, task("cart", script)), code=1).stdout
    assert status()["tasks"][0]["reason"] == question
    for text in (said, run("project", "status", cwd=shop).stdout):
        assert " ".join(question.split()) in " ".join(text.split())

    driver = start(spawn, "project", "run", "--project-id=shop", "--retry", "--note=The second")
    until((home / "begun").exists)
    assert status()["tasks"][0]["reason"] is None
    assert "| Option 250 has" in prompts(home)[1]
    (home / "go").touch()
    assert driver.wait() == 0


@pytest.mark.parametrize("how", ["command", "signal"])
def test_stopping_keeps_the_work_and_uses_no_attempt(shop, home, store, spawn, how):
    script = "[ -e half ] && mv half whole || { touch half ~/begun; sleep 600; }"
    driver = start(spawn, *arguments(shop, task("cart", script)))
    until((home / "begun").exists)
    until(lambda: product.status(cwd=shop)["sessions"])
    assert "t1: cart" in run("status", cwd=shop).stdout
    assert "in_progress" in run("project", "status", cwd=shop).stdout
    if how == "command":
        run("project", "stop", cwd=shop)
    else:
        driver.send_signal(signal.SIGINT)
    assert driver.wait() == 1
    [stopped] = status()["tasks"]
    assert (stopped["state"], stopped["failures"]) == ("pending", 0)
    assert files(shop, stopped["branch"]) == {"half": ""}
    assert not status()["project"]["running"]
    run("project", "run", "--project-id", "shop")
    assert result(shop) == {"whole": ""}


def test_a_read_only_worker_plans_and_is_told_its_mistake(shop, home):
    (home / "good").write_text(f"Here [it] is:\n```json\n{json.dumps([task('cart')])}\n```\nOK?")
    (home / "bad").write_text(json.dumps([task("cart", None, "nothing")]))
    goal = 'A shop\nrun: case "$PROMPT" in *refused*) cat ~/good;; Plan*) cat ~/bad;; *) touch cart;; esac'  # noqa: E501
    run("project", "run", "-d", shop, "-D", goal, "--no-tests", "--review", "auto")
    assert result(shop) == {"cart": ""}
    runs = [json.loads(line) for line in (home / "prompts.jsonl").open()]
    assert [one["arguments"][3] for one in runs] == ["read-only", "read-only", "workspace-write"]
    assert "depends on 'nothing'" in runs[1]["prompt"]


def test_text_stays_text_and_secrets_stay_out(shop, home, monkeypatch):
    monkeypatch.setenv("MY_API_KEY", "for-the-agent")
    monkeypatch.setenv("AGENTGAUGE_REDIS_URL", "")
    monkeypatch.setenv("DATABASE", "postgres://me:hush@localhost")
    for name, value in {"COUNT": "1", "KEY_0": "a.b", "VALUE_0": "c"}.items():
        monkeypatch.setenv(f"GIT_CONFIG_{name}", value)
    subject = "--x $(touch ~/hit) `touch ~/hit` ../../é [bold]\x1b[2J"
    words = arguments(
        shop,
        task(subject, "env > seen"),
        test="git status && ! env | grep -e API_KEY -e REDIS -e hush",
    )
    said = run(*words).stdout
    assert "[bold]\ufffd[2J" in said
    assert not (home / "hit").exists()
    assert "MY_API_KEY=" in result(shop)["seen"]
    assert "\nAGENTGAUGE_REDIS_URL=" not in result(shop)["seen"]
    assert status()["tasks"][0]["branch"].endswith("/t1-x-touch-hit-touch-hit-bold-2j")


def test_a_project_in_a_subfolder_works_and_is_tested_there(shop):
    (shop / "web app").mkdir()
    run(*arguments(shop / "web app", task("cart"), test="test -e cart"))
    assert result(shop) == {"web app/cart": "cart\n"}


def test_a_worktree_with_uncommitted_work_is_never_removed(shop, home, store):
    run(*arguments(shop, task("cart"), task("tax", "echo BLOCKED: no")), code=1)
    [tree] = home.glob(".agentgauge/worktrees/*/shop-t1")
    (tree / "notes").write_text("mine")
    assert (
        f"Kept {tree}"
        in run(
            "project", "run", "--project-id=shop", "--retry", "--note", "Just\nrun: touch tax"
        ).stdout
    )
    assert (tree / "notes").read_text() == "mine"


def test_with_no_test_command_nothing_passes_until_the_user_sets_one(shop, store, spawn):
    words = ["project", "run", "-d", shop, "-D", "A shop"]
    assert "needs --test" in run(*words, "--review=auto", code=1).stderr
    driver = start(spawn, *words, "--tasks", json.dumps([task("cart")]))
    assert pending(store).tests is None
    assert "only the user can set one" in run("project", "check", cwd=shop).stdout
    use_stand_in('[supervisor.tests]\n"~/shop" = "test -e cart"')
    until(lambda: pending(store).tests == "passed")
    run("project", "review", "--approve", cwd=shop)
    assert driver.wait() == 0


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"--tasks": [task("a", None, "b"), task("b", None, "a")]}, "a cycle: 'a' → 'b' → 'a'"),
        ({"--tasks": [task("a", None, "a")]}, "a cycle"),
        ({"--tasks": [task("a", None, "z")]}, "depends on 'z'"),
        ({"--tasks": [task("a"), task("A ")]}, "Two tasks have the subject"),
        ({"--tasks": [task(" ")]}, "subject is blank"),
        ({"--tasks": [task("a\ud83d", "\ud83d")]}, "not valid Unicode"),
        ({"--tasks": [{"subject": "a", "after": []}]}, "unknown field `after`"),
        ({"--tasks": []}, "list is empty"),
        ({"--tasks": '[{"subject": }]'}, "line 1, column 14"),
        ({"--tasks": "tasks.json"}, "nor a file to read"),
        ({"--tasks": "/dev/zero"}, "limit of 1 MiB"),
        ({"-d": "."}, "not in a git repository"),
        ({"-d": "nowhere"}, "is not a folder"),
        ({"-d": "empty"}, "has no commit"),
        ({"--agent": "claude"}, "Found no claude on PATH"),
        ({"--agent": "gemini"}, "cannot be a worker"),
        ({"--test": " "}, "test command is blank"),
        ({"--setup": " "}, "set-up command is blank"),
    ],
)
def test_bad_input_is_refused_and_changes_nothing(shop, home, store, change, cause):
    git(home, "init", "--quiet", "empty")
    given = {"-d": "shop", "-D": "A shop", "--tasks": [task("a")], "--test": "true"} | change
    words = [w if isinstance(w, str) else json.dumps(w) for pair in given.items() for w in pair]
    assert cause in run("project", "run", *words, code=1).stderr
    assert (store.find(Project, "1"), store.find(Task, "1"), kinds(store)) == ([], [], [])
    assert git(shop, "branch") == "* main\n"


def test_a_task_file_as_an_editor_saves_it(shop, home):
    text = '\ufeff// Mine\r\n[{"id": 7, "subject": "税", "description": "run: touch a", "priority": "2"},\r\n'  # noqa: E501
    text += '{"subject": "b", "description": "run: cp a b", "dependencies": [7],},]\r\n'
    (home / "my tasks.json").write_bytes(text.encode())
    run(
        "project",
        "run",
        "-d",
        shop,
        "-D",
        "x",
        "--tasks=my tasks.json",
        "--no-tests",
        "--review=auto",
    )
    assert result(shop) == {"a": "", "b": ""}


def test_broken_settings_stop_the_supervisor_and_not_the_gauge(shop):
    product.configure("[supervisor]\nsandbox = 'none'")
    assert "supervisor.sandbox must be" in run(*arguments(shop, task("a")), code=1).stderr
    run("status")


def test_a_supervisor_of_an_earlier_release_can_still_start_its_workers(home):
    command = {"name": "old", "command": [sys.executable, "-c", "print(input())"]}
    request = command | {"folder": str(home), "environment": dict(os.environ), "input": "hello"}
    with subprocess.Popen(
        [sys.executable, "-P", "-m", "agentgauge.supervisor.leash"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as guard:
        print(json.dumps(request), file=guard.stdin, flush=True)
        assert (guard.stdout.read(), guard.wait()) == ("hello\n", 0)


@pytest.mark.parametrize("words", [["project", "run"], ["worker"]])
def test_help_names_the_agents_that_can_be_workers(words):
    assert "claude or codex. Default" in run(*words, "--help").stdout
