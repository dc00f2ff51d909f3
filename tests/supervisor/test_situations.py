"""The situations that the browser tests of the Projects view do not reach."""

from agentgauge.supervisor.runner import disk_space
from agentgauge.supervisor.service import checkpoints, situations, status, tasks, workers
from agentgauge.supervisor.store.records import Project
from tests.support.product import git, run
from tests.support.supervised import arguments, create, needs_posix_shell, task


def kinds(store, key):
    return [one.kind for one in status.of(store, key).situations]


def test_a_project_whose_driver_never_comes_is_interrupted(store, shop, monkeypatch):
    key = create(store, shop, task("a")).id
    workers.spawn(store, key)
    for seconds, kind in ((3600, "starting"), (0, "noDriver")):
        monkeypatch.setattr(situations, "_START_SECONDS", seconds)
        assert kinds(store, key) == [kind]


def test_a_virtual_worker_needs_no_driver(store, shop):
    project = store.set(create(store, shop, task("a")), running=False)
    assert kinds(store, project.id) == ["stopped"]
    worker = workers.add(store, project.id, "virtual", "codex")
    assert kinds(store, project.id) == ["working"]
    checkpoints.submit(store, tasks.claim(store, worker.id), "Done.", "folder", "HEAD", "HEAD")
    assert [one.text for one in status.of(store, project.id).situations] == ["c1 is being tested."]


def test_a_full_disk_and_a_deleted_branch_are_named(store, shop, monkeypatch):
    key = create(store, shop, task("a")).id
    workers.spawn(store, key)
    project = store.get(Project, key)
    monkeypatch.setattr(disk_space, "shortage", lambda folder: "The disk is full.")
    assert [one.kind for one in situations.of(store, project, driven=True)] == ["diskFull"]
    git(shop, "branch", "--delete", project.branch)
    [found] = status.of(store, key).situations
    assert (found.kind, project.branch in found.text) == ("broken", True)


@needs_posix_shell
def test_the_merge_command_goes_once_the_work_is_squashed(store, shop):
    run(*arguments(shop, task("a")))
    [project] = store.find(Project, "true")
    assert status.of(store, project.id).situations[0].command == f"git merge {project.branch}"
    git(shop, "merge", "--quiet", "--squash", project.branch)
    git(shop, "commit", "--quiet", "--message=Add it")
    [found] = status.of(store, project.id).situations
    assert (found.command, "Your checkout has its work" in found.text) == (None, True)


def test_the_list_of_projects_says_that_one_is_stopped(store, shop):
    store.set(create(store, shop, task("a")), running=False)
    assert "shop stopped 0 of 1 done" in " ".join(run("project", "list").stdout.split())
