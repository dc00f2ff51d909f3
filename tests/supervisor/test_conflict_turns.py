"""Results that conflict are resolved in turn, and use no attempt."""

import json

import pytest

from agentgauge.supervisor.store.records import Checkpoint, Task
from tests.support.product import run
from tests.support.supervised import (
    ADD_A_LINE,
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
WAIT_FOR_GO = "touch ~/resolving; until [ -e ~/go ]; do sleep 0.05; done"


def adders(count, together=None, before_resolving="true"):
    """Each adds its name to one file. The first few all start before any of them ends."""
    meet = f"until [ $(ls ~/begun-* | wc -l) -ge {together or count} ]; do sleep 0.05; done"
    resolve = f"if grep -qs '<<<<' list; then {before_resolving}; fi"
    return [
        task(name, f"touch ~/begun-{name}; {meet}; {resolve}; {ADD_A_LINE.format(name)}")
        for name in "abcdef"[:count]
    ]


def landed(shop):
    return "".join(sorted(files(shop, status()["project"]["branch"])["list"].split()))


def pending(store):
    return store.find(Checkpoint, "state = 'pending'")


@pytest.mark.parametrize("workers", [6, 3])
def test_six_tasks_on_one_file_all_land(shop, home, workers):
    use_stand_in(attempts=1)
    run(*arguments(shop, *adders(6, together=workers), workers=workers))
    assert landed(shop) == "abcdef"
    assert len(prompts(home)) <= 11
    for one in status()["tasks"]:
        assert (one["failures"], one["reason"], one["turn"]) == (0, None, None)


def test_fresh_work_waits_only_if_it_shares_the_file_and_a_crash_keeps_the_order(
    shop, home, store, spawn
):
    late = "until [ -e ~/resolving ]; do sleep 0.05; done"
    fresh = [task("z", f"{late}; {ADD_A_LINE.format('z')}"), task("other", f"{late}; touch other")]
    driver = start(spawn, *arguments(shop, *adders(3, 3, WAIT_FOR_GO), *fresh, workers=3))
    until(lambda: len(store.find(Task, "state = 'completed'")) == 2)
    until(lambda: len(store.find(Task, "waits_behind IS NOT NULL")) == 2)
    first, second, third = store.find(Task, "turn IS NOT NULL ORDER BY turn")
    assert (second.waits_behind, third.waits_behind) == (first.id, second.id)
    shown = " ".join(run("project", "status", cwd=shop).stdout.split())
    assert shown.count("Waits its turn behind") == 2

    driver.kill()
    driver.wait()
    (home / "go").touch()
    run("project", "run", "--project-id", "shop")
    assert landed(shop) == "abcz"
    assert [one.conflicts <= 1 and one.failures == 0 for one in store.find(Task, "1")] == [True] * 5
    order = [one.task for one in store.find(Checkpoint, "state = 'approved' ORDER BY number")]
    assert order.index(first.id) < order.index(second.id)


@pytest.mark.parametrize("trouble", ["echo BLOCKED: which one; exit", "exit 1", "exit"])
def test_a_task_in_trouble_passes_its_turn_on(shop, home, trouble):
    """The first to resolve asks for help, fails, or leaves the markers, until it is retried."""
    unlucky = f'[ -e ~/who ] || pwd > ~/who; [ "$(cat ~/who)" != "$PWD" ] || {{ {trouble}; }}'
    use_stand_in(attempts=2)
    run(*arguments(shop, *adders(3, 3, unlucky), workers=3), code=1)
    assert status()["counts"] == {"completed": 2, "blocked": 1}
    (home / "who").write_text("nobody")
    run("project", "run", "--project-id", "shop", "--retry")
    assert landed(shop) == "abc"


def test_a_reviewer_is_offered_only_what_can_land(shop, home, store, spawn):
    driver = start(spawn, *arguments(shop, *adders(3), review="manual", workers=3))
    until(lambda: len(pending(store)) == 3)
    run("project", "review", "c1", "--approve", cwd=shop)
    assert (
        "It conflicts with" in run("project", "review", "c2", "--approve", cwd=shop, code=1).stderr
    )
    for waiting in (1, 0):
        [offered] = until(lambda: pending(store))
        assert (
            len(store.find(Task, "waits_behind = ? AND state = 'pending'", offered.task)) == waiting
        )
        run("project", "review", offered.id, "--approve")
    assert driver.wait() == 0
    assert (landed(shop), len(prompts(home))) == ("abc", 5)


@pytest.mark.parametrize("bound", [2, 3])
def test_an_approval_never_waits_and_conflicts_have_a_bound(shop, home, store, spawn, bound):
    use_stand_in(conflicts=bound)
    both = task("b", f"echo b > second; {ADD_A_LINE.format('b')}")
    tasks = [task("a", ADD_A_LINE.format("a")), both, task("c", "echo c > second")]
    driver = start(spawn, *arguments(shop, *tasks, review="manual", workers=1))
    until(lambda: len(pending(store)) == 3)
    run("project", "review", "c1", "--approve", cwd=shop)
    until(lambda: len(pending(store)) == 2)
    approved = run("project", "review", "c3", "--approve", "--json", cwd=shop).stdout
    assert json.loads(approved)["checkpoint"]["state"] == "approved"
    if bound == 2:
        assert driver.wait() == 1
        assert "Stopped at conflict 2" in status()["tasks"][1]["reason"]
        driver = start(spawn, "project", "run", "--project-id", "shop", "--retry")
    run("project", "review", until(lambda: pending(store))[0].id, "--approve")
    assert driver.wait() == 0
    assert (landed(shop), kinds(store, "t2").count("conflict")) == ("ab", 2)
