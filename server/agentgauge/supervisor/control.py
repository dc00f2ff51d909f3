"""Starting and stopping a project's driver from outside, and cleaning up after a dead one.

A project has one driver at a time. Its lock is what tells that the process workers' leases are
alive, so whoever gets the lock first reconciles.
"""

import os
import subprocess
import sys
from contextlib import suppress

from agentgauge.model.errors import UserError
from agentgauge.supervisor import (
    assignments,
    attempt,
    checkpoints,
    completion,
    leash,
    locks,
    places,
    planning,
    programs,
    projects,
    tasks,
    testing,
    workers,
)
from agentgauge.supervisor.git import Git
from agentgauge.supervisor.records import Checkpoint, Project, Task, Worker
from agentgauge.supervisor.store import Store


def is_open(store: Store, project_id: str, relayed: bool = False) -> bool:
    """Whether anything can still happen without a new order."""
    project = store.get(Project, project_id)
    if not project.running:
        return False
    kinds = {worker.kind for worker in store.parts(Worker, project.id, *workers.LIVE)}
    if planning.is_wanted(project):
        return "process" in kinds
    return bool(
        store.parts(Checkpoint, project.id, *checkpoints.OPEN)
        or store.parts(Task, project.id, *tasks.HELD)
        or store.first(Task, "project = ? AND state = 'review_failed' AND NOT queued", project.id)
        or (tasks.any_queued(store, project.id) and (relayed or "process" in kinds))
    )


def reconcile(store: Store, project_id: str) -> None:
    """Stops what a dead driver left running, commits its work, and frees its tasks."""
    project = store.get(Project, project_id)
    if project.branch is None or project.state in completion.FINISHED:
        return
    leash.clear(str(places.worktree(project, "plan")))
    with locks.attempt(locks.checks(project.id)) as nobody_tests:
        if nobody_tests:
            leash.clear(testing.name_of(project))
    for task in store.parts(Task, project.id, "in_progress"):
        if store.get(Worker, task.worker or "").kind == "process":
            path = places.worktree(project, task.name)
            leash.clear(str(path))
            # The next attempt meets the same fault, and reports it.
            with suppress(UserError):
                attempt.save(
                    Git(project.folder), path, places.task_branch(task), assignments.title(task)
                )
            tasks.release(store, task, "lost", "the supervisor that ran its worker is gone.")


def halt(store: Store, project_id: str, seconds: float = 30) -> Project:
    """Stops the project, and returns once its workers on this machine have stopped."""
    projects.set_running(store, project_id, False)
    reconcile_when_free(store, project_id, seconds)
    return store.get(Project, project_id)


def dismiss(store: Store, worker_id: str) -> Worker:
    worker = workers.terminate(store, worker_id)
    reconcile_when_free(store, worker.project)
    return store.get(Worker, worker.id)


def reconcile_when_free(store: Store, project_id: str, seconds: float = 0) -> None:
    with locks.attempt(locks.driver(project_id), seconds) as got:
        if got:
            reconcile(store, project_id)


def ensure(store: Store, project_id: str) -> None:
    """Starts a driver that outlives this process, if process workers need one."""
    wanted = workers.live(store, project_id, "process") and is_open(store, project_id)
    if wanted and not locks.is_held(locks.driver(project_id)):
        if url := os.environ.get(programs.REDIS_VARIABLE) or store.settings.supervisor.redis_url:
            from agentgauge.supervisor import streams

            # Nobody would hear the driver say that it cannot be reached.
            streams.connect(url).close()
        command = ["project", "run", "--project-id", project_id, "--attach"]
        subprocess.Popen(
            [sys.executable, "-P", "-m", "agentgauge", *command],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd=os.path.expanduser("~"),
            start_new_session=True,
        )
