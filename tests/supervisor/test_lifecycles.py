"""The transition tables, and the rules that hold after any sequence of calls."""

import itertools
import random
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import pytest

from agentgauge.model.errors import ConflictError, UserError
from agentgauge.supervisor.git.repository import Git, GitError
from agentgauge.supervisor.runner import project_tests
from agentgauge.supervisor.runner.attempt import Heartbeat, Outcome
from agentgauge.supervisor.service import (
    assignments,
    checkpoints,
    completion,
    merge_queue,
    projects,
    status,
    tasks,
    test_runs,
    workers,
)
from agentgauge.supervisor.service.task_list import Draft
from agentgauge.supervisor.store import lifecycles, tables
from agentgauge.supervisor.store.database import Store, opened
from agentgauge.supervisor.store.records import Checkpoint, Project, Task, Worker
from tests.support.supervised import create, task, use_stand_in
from tests.support.systems import not_under_wine

TABLES = {
    Project: lifecycles.PROJECT,
    Task: lifecycles.TASK,
    Worker: lifecycles.WORKER,
    Checkpoint: lifecycles.CHECKPOINT,
}


class Machine:
    """Workers and reviewers act in any order, late and twice. Git and the tests are pretended."""

    def __init__(self, store, folder, seed):
        self.store, self.chance = store, random.Random(seed)
        project = create(store, folder, task("first"), test_command="test")
        self.project = store.set(project, branch="integration").id
        self.names, self.leases = itertools.count(), []
        self.read = self.read_at = None
        self.join()

    def step(self):
        rare = [self.add_task, self.join, self.assign, self.terminate, self.retry, self.finish]
        usual = [self.claim, self.report, self.process_queue, self.review]
        self.chance.choice(rare + usual * 3)()

    def pick(self, found):
        """Mostly the latest."""
        return self.chance.choice(found + found[-1:] * 2)

    def any(self, kind):
        return self.pick(self.store.in_project(kind, self.project)).id

    def flip(self):
        return self.chance.random() < 0.6

    def attempt(self, action, *arguments):
        """A refusal changes nothing."""
        before = self.records()
        try:
            return action(self.store, *arguments)
        except ConflictError:
            assert self.records() == before
            return None

    def records(self):
        """Reads them anew only after a write, since most steps write nothing."""
        store, project = self.store, self.project
        if self.read_at != store.connection.total_changes:
            parts = [store.in_project(kind, project) for kind in (Task, Worker, Checkpoint)]
            self.read = parts, store.get(Project, project), status.last_message(store)
            self.read_at = store.connection.total_changes
        return self.read

    def add_task(self):
        after = [self.any(Task)] if self.flip() else []
        self.attempt(tasks.add, self.project, [Draft(f"n{next(self.names)}", dependencies=after)])

    def join(self):
        self.attempt(workers.add, self.project, "process" if self.flip() else "virtual", "codex")

    def claim(self):
        self.note(tasks.claim(self.store, self.any(Worker)))

    def assign(self):
        self.note(self.attempt(tasks.assign, self.project, self.any(Task), self.any(Worker)))

    def note(self, held):
        if held:
            self.leases.append((held.worker, held.id, held.attempt))

    def report(self):
        if not self.leases:
            return
        worker, key, attempt = lease = self.pick(self.leases)
        kind = self.chance.choice(["done"] * 6 + ["failed", "blocked", "cancelled", None, None])
        held = tasks.held(self.store, key, worker, attempt)
        before = self.store.connection.total_changes
        if kind is None:
            assignments.record_heartbeat(self.store, *lease, Heartbeat(session=f"codex:{worker}"))
        elif kind == "done" and held:
            checkpoints.submit(self.store, held, "Done.", "branch", "a", "b")
        else:
            assignments.record_outcome(self.store, *lease, Outcome(kind=kind, text="So."))
        assert held or self.store.connection.total_changes == before

    def process_queue(self):
        projects.amend(self.store, self.project, "manual" if self.flip() else "auto", None, False)
        merge_queue.process(self.store, self.project)

    def review(self):
        if self.store.in_project(Checkpoint, self.project):
            self.attempt(checkpoints.review, self.any(Checkpoint), self.flip(), "Why")

    def terminate(self):
        workers.terminate(self.store, self.any(Worker))

    def retry(self):
        tasks.retry(self.store, self.project)

    def finish(self):
        completion.run_last_tests(self.store, self.project)
        self.attempt(completion.confirm, self.project)
        if self.flip():
            self.attempt(completion.finalize, self.project, not self.flip())

    def check(self):
        (all_tasks, all_workers, all_checkpoints), project, _ = self.records()
        every = {one.id: one for one in all_tasks}
        holders = [(w.task, w.id) for w in all_workers if w.task]
        assert sorted(holders) == sorted(
            (t.id, t.worker) for t in every.values() if t.state in tasks.HELD
        )
        for one in every.values():
            assert one.waits_for == sum(every[key].state != "completed" for key in one.dependencies)
            assert not one.waits_for or (one.state, one.attempt) == ("pending", 0)
            assert one.failures <= 2
            if one.turn:
                assert one.state not in ("blocked", "completed")
            if one.waits_behind:
                assert every[one.waits_behind].turn < one.turn
            assert (
                one.queued
                if one.state == "pending"
                else not (one.queued and one.state in tasks.HELD)
            )
            states = [c.state for c in all_checkpoints if c.task == one.id]
            assert states.count("approved") == (one.state == "completed")
            assert sum(s in checkpoints.OPEN for s in states) == (one.state == "review_pending")
        state, left = project.state, {t.state for t in every.values()}
        assert (state == "supervising") == bool(left - {"review_pending", "completed"})
        assert state in ("supervising", "reviewing") or left == {"completed"}


@not_under_wine("It takes over a minute there, and uses only the database.")
def test_any_order_of_calls_keeps_the_rules_and_takes_every_transition(shop, store, monkeypatch):
    taken, move, commits, tip = set(), Store.move, itertools.count(), ["start"]

    def pretend_git(_, *words, **__):
        match words:
            case ("merge-base", *_):
                raise GitError("It is not an ancestor.")
            case ("rev-parse", "--is-inside-work-tree"):
                return "true"
            case ("rev-parse", "HEAD"):
                return f"merge{next(commits)}"
            case ("rev-parse", "--verify", *_):
                return tip[0]
            case ("diff", *_, "--no-renames", _, _, "--"):
                return machine.chance.choice("abc") if seed >= 200 else ""
            case ("branch", "--force", _, commit):
                tip[0] = commit
        return ""

    def pretend_merge(*_):
        return list(machine.chance.choice(["", "a", "ab", "b"])) if seed >= 200 else []

    def noting(self, record, state, **changes):
        before = self.get(type(record), record.id).state
        moved = move(self, record, state, **changes)
        taken.add((type(record), before, state))
        return moved

    monkeypatch.setattr(Store, "move", noting)
    monkeypatch.setattr(Git, "__call__", pretend_git)
    monkeypatch.setattr(test_runs, "clean_checkout", lambda *_: Git(shop))
    monkeypatch.setattr(Git, "merge", pretend_merge)
    monkeypatch.setattr(project_tests, "run", lambda *_: (machine.flip(), "Output"))
    use_stand_in(attempts=2, retry_seconds=1e-9)
    store.connection.execute("PRAGMA synchronous = OFF")
    for seed in range(260):
        machine = Machine(store, shop, seed)
        for _ in range(80):
            machine.step()
            machine.check()
    allowed = {(kind, a, b) for kind, table in TABLES.items() for a in table for b in table[a]}
    assert taken == allowed


@pytest.mark.parametrize("kind", TABLES, ids=lambda kind: kind.__name__)
def test_every_other_transition_is_refused(shop, store, kind):
    project = create(store, shop, task("cart"))
    held = tasks.claim(store, workers.add(store, project.id, "virtual", "codex").id)
    checkpoints.submit(store, held, "", "folder", "HEAD", "HEAD")
    [record], table = store.find(kind, "1"), TABLES[kind]
    for before, after in itertools.product(table, table):
        store.connection.execute(f"UPDATE {kind.__name__}s SET state = ?", [before])
        with suppress(ConflictError):
            store.move(record, after)
        assert store.get(kind, record.id).state == (after if after in table[before] else before)


def test_claims_at_once_never_share_a_task_and_go_by_priority(shop, store):
    project = create(store, shop, *(task(f"n{n}", priority=30 - n) for n in range(30)))
    names = [workers.add(store, project.id, "process", "codex").id for _ in range(20)]

    def claim(name):
        with opened() as own:
            return tasks.claim(own, name).priority

    with ThreadPoolExecutor(20) as pool:
        assert sorted(pool.map(claim, names)) == list(range(1, 21))


def test_messages_are_append_only(shop, store):
    create(store, shop)
    for statement in ("DELETE FROM messages", "UPDATE messages SET text = ''"):
        with pytest.raises(sqlite3.IntegrityError, match="append-only"):
            store.connection.execute(statement)


def test_messages_can_be_deleted_only_after_their_project(shop, store):
    gone, kept = create(store, shop), create(store, shop)
    store.connection.execute("DELETE FROM projects WHERE id = ?", [gone.id])
    store.connection.execute("DELETE FROM messages WHERE project = ?", [gone.id])
    assert {one.project for one in status.messages(store, None, 0)} == {kept.id}


def test_format_1_opens_whole_and_a_newer_one_is_left_alone(home):
    (home / ".agentgauge").mkdir()
    path = tables.database().path
    with closing(sqlite3.connect(path)) as old:
        old.executescript(Path(__file__).with_name("format-1.sql").read_text())
        before = {}
        for (table,) in old.execute("SELECT name FROM sqlite_schema WHERE type = 'table'"):
            rows = old.execute(f"SELECT * FROM {table}")
            columns = ", ".join(column[0] for column in rows.description)
            before[f"SELECT {columns} FROM {table}"] = rows.fetchall()
    with opened() as store:
        assert store.connection.execute("PRAGMA user_version").fetchone() == (2,)
        assert len(before) == 8
        assert {query: store.connection.execute(query).fetchall() for query in before} == before
        [project] = projects.listed(store)
        first, second = store.in_project(Task, project.id)
        assert (project.name, first.state, second.dependencies) == (
            "shop",
            "completed",
            (first.id,),
        )
        assert [one.state for one in store.in_project(Checkpoint, project.id)] == ["approved"] * 2
        assert len(store.in_project(Worker, project.id)) == 2
        assert (project.setup_command, first.conflicts, first.conflict_files) == (None, 0, ())
        assert test_runs.latest(store, project, project.confirmed, "true").passed
        store.connection.execute("PRAGMA user_version = 99")
    before = path.read_bytes()
    with pytest.raises(UserError, match="format 99"), opened():
        pass
    assert path.read_bytes() == before
