"""How the supervisor handles remote workers' reports, in whatever order they come."""

import msgspec
import pytest

from agentgauge.supervisor.remote.report_handler import ReportHandler
from agentgauge.supervisor.remote.streams import WorkerReport
from agentgauge.supervisor.runner.attempt import Assignment, Heartbeat, Outcome
from agentgauge.supervisor.service import assignments, workers
from agentgauge.supervisor.store.records import Checkpoint, Task
from tests.support.product import git
from tests.support.supervised import create, task, until, use_stand_in
from tests.support.systems import not_under_wine


@not_under_wine("git needs a shell to push, and has none here")
def test_late_and_repeated_reports_change_nothing(shop, home, store):
    use_stand_in(retry_seconds=1e-9)
    git(home, "clone", "--quiet", "--bare", "shop", "shop.git")
    git(shop, "remote", "add", "origin", "../shop.git")
    project = create(store, shop, task("cart")).id

    handler = ReportHandler(project)

    def send(host, attempt, is_old=False, **fields):
        report = WorkerReport(
            host=host, agent="codex", task=f"{project}-t1", attempt=attempt, sequence=1, **fields
        )
        return until(lambda: handler.handle(store, report, is_old)) == "go"

    def changes_nothing(*arguments, **fields):
        before = list(store.connection.iterdump()), git(shop, "branch", "--verbose")
        assert not send(*arguments, **fields)
        assert (list(store.connection.iterdump()), git(shop, "branch", "--verbose")) == before

    def pushed(attempt):
        clone = home / f"clone{attempt}"
        git(home, "clone", "--quiet", "shop.git", clone)
        (clone / "cart").write_text(str(attempt))
        git(clone, "add", ".")
        git(clone, "commit", "--message=Cart")
        git(clone, "push", "origin", f"HEAD:refs/heads/agentgauge/{project}/t1-cart-a{attempt}")
        return Outcome(kind="done", text="Done.", commit=git(clone, "rev-parse", "HEAD").strip())

    changes_nothing("a", 1, is_old=True)
    changes_nothing("a", 2)
    assert "agentgauge" not in git(home / "shop.git", "branch")
    assert send("a", 1)
    assert send("a", 1)
    changes_nothing("b", 1)
    assert send("a", 1, heartbeat=Heartbeat(tokens=5))

    store.set(store.get(Task, "t1", project), lease_until="2020")
    workers.expire_remote(store, project)
    late = pushed(1)
    changes_nothing("a", 1, outcome=late)
    assert send("b", 2)
    changes_nothing("a", 1, heartbeat=Heartbeat(tokens=9))
    changes_nothing("a", 2, outcome=late)
    send("b", 2, outcome=(done := pushed(2)))
    changes_nothing("b", 2, outcome=done)
    assert [one.head for one in store.in_project(Checkpoint, project)] == [done.commit]


@pytest.mark.parametrize(
    "change", [{"task": "../../x"}, {"branch": "--upload-pack=x"}, {"integration": "main"}]
)
def test_names_from_redis_never_become_paths_or_options(shop, store, change):
    project = create(store, shop, task("cart"))
    sent = msgspec.to_builtins(assignments.describe(store, store.get(Task, "t1", project.id), 1))
    assert msgspec.convert(sent, Assignment)
    with pytest.raises(msgspec.ValidationError, match=next(iter(change))):
        msgspec.convert(sent | change, Assignment)


def test_a_heartbeat_keeps_the_field_name_that_other_releases_read():
    report = WorkerReport(
        host="a", agent="codex", task="0123abcd-t1", attempt=1, sequence=1, heartbeat=Heartbeat()
    )
    assert msgspec.to_builtins(report)["pulse"] == msgspec.to_builtins(Heartbeat())
