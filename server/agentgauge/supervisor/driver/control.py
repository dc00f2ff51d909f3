"""Starts and stops a project's driver from another process, and cleans up after a dead driver.

A project has one driver at a time, which holds the project's driver lock. That lock serves as the
lease of all its process workers. Whoever gets the lock therefore knows that no driver is running,
and first reconciles what the last one left.
"""

import os
from contextlib import suppress

from agentgauge.model.errors import UserError
from agentgauge.supervisor.git import locations
from agentgauge.supervisor.git.repository import Git
from agentgauge.supervisor.runner import attempt, programs, project_tests
from agentgauge.supervisor.service import (
    assignments,
    checkpoints,
    completion,
    projects,
    tasks,
    workers,
)
from agentgauge.supervisor.store import lock_names
from agentgauge.supervisor.store.database import Store
from agentgauge.supervisor.store.records import Checkpoint, Project, Task, Worker
from agentgauge.system import detached_process, named_locks, process_guard


def has_work(store: Store, project_id: str, has_redis: bool = False) -> bool:
    """Returns whether the project can make progress without a new command from the user."""
    project = store.first(Project, "id = ?", project_id)
    if project is None or not project.running:
        return False
    kinds = {worker.kind for worker in store.in_project(Worker, project.id, *workers.LIVE)}
    if projects.needs_plan(project):
        return "process" in kinds
    return bool(
        store.in_project(Checkpoint, project.id, *checkpoints.OPEN)
        or store.in_project(Task, project.id, *tasks.HELD)
        or store.first(Task, "project = ? AND state = 'review_failed' AND NOT queued", project.id)
        or (tasks.any_queued(store, project.id) and (has_redis or "process" in kinds))
    )


def reconcile(store: Store, project_id: str) -> None:
    """Stops what a dead driver left running, commits its work, and frees its tasks."""
    project = store.get(Project, project_id)
    if project.branch is None or project.state in completion.FINISHED:
        return
    process_guard.stop_leftovers(str(locations.worktree(project, "plan")))
    with named_locks.try_lock(lock_names.merge_queue(project.id)) as nobody_tests:
        if nobody_tests:
            process_guard.stop_leftovers(project_tests.guard_name(project))
    for task in store.in_project(Task, project.id, "in_progress"):
        if store.get(Worker, task.worker or "").kind == "process":
            path = locations.worktree(project, task.name)
            process_guard.stop_leftovers(str(path))
            # If this fails, the next attempt meets the same error and reports it.
            with suppress(UserError):
                attempt.recover_worktree(
                    Git(project.folder), path, locations.task_branch(task), assignments.title(task)
                )
            tasks.release(store, task, "lost", "the supervisor that ran its worker is gone.")


def stop_project(store: Store, project_id: str, seconds: float = 30) -> Project:
    """Stops the project, and returns once its workers on this machine have stopped."""
    projects.set_running(store, project_id, False)
    reconcile_when_free(store, project_id, seconds)
    return store.get(Project, project_id)


def terminate_worker(store: Store, worker_id: str) -> Worker:
    worker = workers.terminate(store, worker_id)
    reconcile_when_free(store, worker.project)
    return store.get(Worker, worker.id)


def reconcile_when_free(store: Store, project_id: str, seconds: float = 0) -> None:
    with named_locks.try_lock(lock_names.driver(project_id), seconds) as got:
        if got:
            reconcile(store, project_id)


def ensure_driver(store: Store, project_id: str) -> None:
    """Starts a driver that outlives this process, if process workers need one."""
    wanted = workers.live(store, project_id, "process") and has_work(store, project_id)
    if wanted and not named_locks.is_held(lock_names.driver(project_id)):
        if url := os.environ.get(programs.REDIS_VARIABLE) or store.settings.supervisor.redis_url:
            from agentgauge.supervisor.remote import streams

            # Redis is checked here, because nobody sees the errors of a detached driver.
            streams.connect(url).close()
        command = ["project", "run", "--project-id", project_id, "--attach"]
        detached_process.start("agentgauge", *command, folder=os.path.expanduser("~"))
