"""The supervisor's side of Redis: offers the ready tasks, and answers the workers' reports."""

import threading
import time

import msgspec
from redis import Redis, RedisError

from agentgauge.model.errors import ConflictError, UserError
from agentgauge.supervisor import assignments, places, projects, streams, tasks, workers, worktrees
from agentgauge.supervisor.attempt import Outcome, Pulse
from agentgauge.supervisor.git import Git
from agentgauge.supervisor.records import Project, Task, Worker
from agentgauge.supervisor.store import Store
from agentgauge.supervisor.streams import Answer, Report

_TICK_SECONDS = 0.2
# An offer is made again after this long, in case whoever took it has died.
_OFFER_SECONDS = 10
_MOST_OFFERS = 16


class Relay:
    def __init__(self, redis: Redis, project: str, leaving: threading.Event) -> None:
        self._redis, self._project, self._leaving = redis, project, leaving
        # When each task and attempt was offered.
        self._offers: dict[tuple[str, int], float] = {}

    def run(self, store: Store) -> None:
        project, remote = store.get(Project, self._project), store.settings.supervisor.remote
        git, is_down = Git(project.folder), False
        if git.tries("remote", "get-url", remote) is None:
            raise ConflictError(
                f"{project.folder} has no git remote {remote!r} for remote workers."
            )
        listing = streams.projects_key(git.first_commit("HEAD"))
        while not self._leaving.wait(_TICK_SECONDS):
            try:
                self._tick(store, listing)
            except RedisError as error:
                if not is_down:
                    store.tell(project, "fault", f"Redis cannot be reached, so tasks wait: {error}")
                is_down = True
                self._offers.clear()
            else:
                if is_down:
                    store.tell(project, "recovered", "Redis is back.")
                is_down = False

    def _tick(self, store: Store, listing: str) -> None:
        redis, clock = self._redis, streams.clock(self._redis)
        redis.zadd(listing, {self._project: clock + _OFFER_SECONDS})
        redis.expire(listing, streams.KEPT_SECONDS)
        key, group = streams.reports_key(self._project), streams.SUPERVISOR
        for sent, report in streams.receive(
            redis, key, group, group, Report, streams.LONGEST_STREAM
        ):
            answer = Answer(
                sequence=report.sequence,
                carry_on=hear(store, self._project, report, clock - sent > _OFFER_SECONDS),
            )
            redis.set(streams.answer_key(report), msgspec.json.encode(answer), ex=3600)
        workers.expire_remote(store, self._project)
        self._offer(store)

    def _offer(self, store: Store) -> None:
        key = streams.assignments_key(self._project)
        ready = {(t.id, t.attempt + 1): t for t in tasks.ready(store, self._project, _MOST_OFFERS)}
        # All at once, so that the stream stays in the order of priority.
        if ready.keys() - self._offers.keys() or any(
            time.monotonic() - at > _OFFER_SECONDS for at in self._offers.values()
        ):
            self._redis.xtrim(key, maxlen=0, approximate=False)
            for (_, attempt), task in ready.items():
                streams.send(self._redis, key, assignments.describe(store, task, attempt))
            self._offers = dict.fromkeys(ready, time.monotonic())


def hear(store: Store, project_id: str, report: Report, is_old: bool = False) -> bool:
    """Tells whether the worker is to go on. A late or repeated report changes nothing."""
    task = store.first(Task, "id = ? AND project = ?", report.task, project_id)
    if task is None:
        return False
    where = "project = ? AND host = ? ORDER BY number DESC"
    worker = store.first(Worker, where, project_id, report.host)
    if worker is None or not tasks.held(store, task.id, worker.id, report.attempt):
        is_claim = not (report.pulse or report.outcome or is_old)
        return is_claim and _is_free(task, report) and _grant(store, task, worker, report)
    if report.pulse is None and report.outcome is None:
        tasks.renew(store, task)
        return True
    going = assignments.hear(store, worker.id, task.id, task.attempt, report.pulse or Pulse())
    if report.outcome:
        outcome = _fetched(store, task, report.outcome)
        assignments.conclude(store, worker.id, task.id, task.attempt, outcome)
    return going and report.outcome is None


def _is_free(task: Task, report: Report) -> bool:
    return task.queued and not task.waits_for and task.attempt + 1 == report.attempt


def _grant(store: Store, task: Task, worker: Worker | None, report: Report) -> bool:
    """Nothing is pushed to the remote until a worker has asked for a task."""
    project = projects.with_branch(store, task.project)
    git = Git(project.folder)
    names = (f"refs/heads/{branch}" for branch in (project.branch, places.task_branch(task)))
    refs = [f"+{name}:{name}" for name in names if git.commit_of(name)]
    git("push", "--quiet", store.settings.supervisor.remote, *refs)
    with store.change():
        if not _is_free(task := store.get(Task, task.id), report):
            return False
        worker = store.get(Worker, worker.id) if worker else None
        if worker is None or worker.state == "ended":
            worker = workers.add(store, project.id, "remote", report.agent, report.host)
        if worker.state != "idle":
            return False
        tasks.give(store, task, worker)
        return True


def _fetched(store: Store, task: Task, outcome: Outcome) -> Outcome:
    """Moves the task's branch to what the worker has pushed."""
    if outcome.commit is None:
        return outcome
    project = store.get(Project, task.project)
    git, branch = Git(project.folder), places.task_branch(task)
    pushed = f"refs/heads/{streams.attempt_branch(branch, task.attempt)}"
    try:
        git("fetch", "--quiet", "--no-write-fetch-head", store.settings.supervisor.remote, pushed)
        if (path := places.worktree(project, task.name)).exists():
            worktrees.remove(git, path)
        git("branch", "--force", branch, outcome.commit)
    except UserError as error:
        return Outcome(kind="failed", text=f"Its branch could not be fetched. {error}")
    return outcome
