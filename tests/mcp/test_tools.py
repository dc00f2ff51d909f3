"""The MCP server, through the official client. That also checks each result against its schema."""

import json
import os
import re
import sys
from pathlib import Path

import pytest

from agentgauge.supervisor.store import lock_names
from agentgauge.supervisor.store.records import Task
from agentgauge.system import named_locks
from tests.support import product, supervised
from tests.support.logs import ClaudeLog, CodexLog
from tests.support.mcp_client import connected
from tests.support.product import git, run
from tests.support.supervised import ADD_A_LINE, files, needs_posix_shell, task, until, use_stand_in

FIND_BUGS = (
    "import glob, os; names = filter(os.path.isfile, glob.glob('**', recursive=True));"
    " files = {name: open(name).read() for name in names};"
    " raise SystemExit(' '.join(f'{f}:{text}' for f, text in files.items() if 'bug' in text) or 0)"
)
# Both sh and cmd read double quotes in this way.
TEST_COMMAND = f'"{sys.executable}" -c "{FIND_BUGS}"'
TESTS = f'[supervisor.tests]\n"~/shop" = {json.dumps(TEST_COMMAND)}'


class Session:
    """Calls as Codex does, with its thread in `_meta`."""

    def __init__(self, client, log=None):
        self.client, self.meta = client, {"threadId": log.thread} if log else None

    async def __call__(self, tool, **arguments):
        result = await self.client.call_tool(tool, arguments, meta=self.meta)
        assert not result.is_error, result.content
        return result.structured_content

    async def refused(self, tool, **arguments):
        result = await self.client.call_tool(tool, arguments, meta=self.meta)
        assert result.is_error
        return result.content[0].text

    async def next(self):
        return (await self("supervisor_get_guidance"))["action"]

    async def begin(self, *tasks, **options):
        await self("supervisor_start_project", description="A shop", **options)
        await self("task_decompose", tasks=list(tasks))
        return await self("worker_spawn_virtual")


async def test_a_session_finishes_a_project_with_no_other_process(shop):
    use_stand_in(TESTS)
    async with connected(shop) as client:
        me = Session(client)
        assert (await me("supervisor_start_project", description="A shop"))["action"] == "decompose"
        await me("task_decompose", tasks=[task("tax", None, "cart"), task("cart")])
        assert await me.next() == "bind"
        await me("worker_spawn_virtual")
        assert "Task t2: cart" in (await me("supervisor_get_guidance"))["message"]
        assert "does not hold it" in await me.refused(
            "task_report_progress", taskId="t1", status="done"
        )
        (shop / "cart").write_text("a bug")
        await me("task_report_progress", status="in_progress", note="Halfway")
        assert (await me("task_get", taskId="t2"))["note"] == "Halfway"
        assert (await me("task_report_progress", status="done"))["task"]["state"] == "review_failed"
        assert "| cart:a bug" in (await me("supervisor_get_guidance"))["message"]
        (shop / "cart").write_text("mended")
        assert (await me("task_report_progress", status="done"))["task"]["state"] == "completed"
        [shown] = (await me("checkpoint_list", checkpointId="c2"))["checkpoints"]
        assert "+mended" in shown["diff"]

        assert await me.next() == "work"
        await me("task_report_progress", status="blocked", note="Which rate?")
        assert await me.next() == "ask_user"
        assert "Which rate?" in await me.refused("project_confirm_supervisor")
        await me("task_report_progress", taskId="t1", status="done")
        assert await me.next() == "confirm"
        assert "not been confirmed" in await me.refused("project_finalize")
        assert (await me("project_confirm_supervisor"))["complete"]

        (shop / "late").write_text("a change")
        assert await me.next() == "check"
        assert "have not been run" in await me.refused("project_finalize")
        conditions = (await me("project_check_completion"))["conditions"]
        assert [one["holds"] for one in conditions.values()] == [True, True, True, False]
        await me("project_confirm_supervisor")
        assert await me.next() == "finalize"
        assert (await me("project_finalize"))["state"] == "completed"
        assert await me.next() == "done"
        assert (await me("supervisor_get_status"))["tasks"] == {"completed": 2}
        assert len((await me("supervisor_list_projects"))["projects"]) == 1
    assert git(shop, "status", "--porcelain", "--branch") == "## main\n?? cart\n?? late\n"
    assert git(shop, "branch") == "* main\n"


async def test_the_test_command_is_only_the_users_to_set(shop):
    async with connected(shop) as client:
        me = Session(client)
        for name in ("testCommand", "noTests", "setupCommand"):
            said = await me.refused("supervisor_start_project", description="x", **{name: "true"})
            assert f"unknown field `{name}`" in said
        await me.begin(task("cart"))
        await me.next()
        assert (await me("task_report_progress", status="done"))["task"][
            "state"
        ] == "review_pending"
        advice = await me("supervisor_get_guidance")
        use_stand_in("[supervisor.tests]\n" + re.search(r'"[^"]+" = false', advice["message"])[0])
        assert (advice["action"], await me.next()) == ("ask_user", "confirm")


async def test_a_successor_takes_over_and_neither_can_approve(shop):
    use_stand_in(TESTS)
    logs = [CodexLog(n, shop).prompt("Build the shop").count(20_000) for n in (1, 2, 3)]
    spawned = {"subagent": {"thread_spawn": {"parent_thread_id": logs[1].thread}}}
    helper = CodexLog(4, shop, source=spawned, parent_thread_id=logs[1].thread).prompt()
    async with connected(shop) as client:
        first, second, stranger, subagent = (Session(client, log) for log in (*logs, helper))
        worker = await first.begin(task("cart"), review="manual")
        logs[0].count(240_000)
        assert "nearly full" in (await first("supervisor_get_guidance"))["message"]
        assert product.sessions()[logs[0].id]["title"] == "t1: cart"
        assert (await stranger("worker_list"))["workers"][0]["gauge"]["level"] == "critical"
        prompt = (await first("session_get_handover_prompt"))["prompt"]
        assert "> Build the shop" in prompt
        assert f'workerId "{worker["id"]}"' in prompt
        export = json.loads(Path((await first("session_export"))["path"]).read_bytes())
        assert (export["binding"]["worker"], export["tasks"][0]["subject"]) == (
            worker["id"],
            "cart",
        )

        await second("worker_spawn_virtual", workerId=worker["id"])
        assert "taken its place" in await first.refused("task_report_progress", status="done")
        assert product.sessions()[logs[0].id]["title"] == "Build the shop"
        assert (await second("worker_heartbeat"))["task"].endswith("t1")
        await second("task_report_progress", status="done")
        decision = {"checkpointId": "c1", "decision": "approve"}
        for session in (first, second, subagent):
            assert "cannot approve" in await session.refused("checkpoint_review", **decision)
        assert (await second.next(), await stranger.next()) == ("ask_user", "review")
        assert (await stranger("checkpoint_review", **decision))["checkpoint"][
            "state"
        ] == "approved"
        assert "awaits no review" in await stranger.refused("checkpoint_review", **decision)


async def test_a_growing_log_keeps_the_lease_and_a_quiet_one_loses_it(shop, store):
    logs = [CodexLog(n, shop).prompt() for n in (1, 2)]
    async with connected(shop) as client:
        first, second = (Session(client, log) for log in logs)
        await first.begin(task("cart"))
        await first.next()
        await second("worker_spawn_virtual")
        for age, action in ((0, "wait"), (4000, "work")):
            store.connection.execute("UPDATE workers SET seen_at = '2020' WHERE number = 1")
            logs[0].age = age
            logs[0].count(1000)
            assert await second.next() == action
        assert "does not hold it" in await first.refused(
            "task_report_progress", taskId="t1", status="done"
        )
        await first("worker_terminate", workerId="w2")
        assert (await first("task_assign", taskId="t1"))["state"] == "assigned"
        assert (await first("task_list", state="pending"))["total"] == 0


@needs_posix_shell
async def test_a_spawned_worker_outlives_the_server_and_cannot_supervise(shop, home, store):
    use_stand_in(TESTS, workers=1)
    async with connected(shop) as client:
        me = Session(client)
        project = (await me("supervisor_start_project", description="A shop"))["projectId"]
        await me(
            "task_decompose",
            tasks=[task("cart", "until [ -e ~/go ]; do sleep 0.1; done; touch cart")],
        )
        await me("worker_spawn")
        assert "limit of 1 workers" in await me.refused("worker_spawn")
        session = until(lambda: store.get(Task, "t1", project).session)
        its_own = Session(client)
        its_own.meta = {"threadId": session.partition(":")[2]}
        assert "supervised worker" in await its_own.refused("task_decompose", tasks=[task("x")])

        await me("worker_terminate", workerId="w1")
        until(lambda: store.get(Task, "t1", project).state == "pending")
        assert supervised.running_in(home / ".agentgauge") == []
        await me("worker_spawn")
    (home / "go").touch()
    until(lambda: store.get(Task, "t1", project).state == "completed")
    until(lambda: not named_locks.is_held(lock_names.driver(project)))
    run("project", "finalize", project)
    assert files(shop, f"agentgauge/{project}/integration") == {"cart": ""}


async def test_the_session_tools_need_no_project(home):
    log = ClaudeLog(project=home).prompt("Fix the cart")
    for key in "ab":
        log.call(20_000, "Read", key, file_path="/cart.py").result("total = 1\n" * 500, key)
    log.reply(50_000).register(os.getpid())
    async with connected(home, fork=False) as client:
        me = Session(client)
        assert await me("session_get_id") == {"sessionId": log.id, "binding": None}
        stats = await me("session_get_stats")
        assert (stats["context"]["percent"], stats["spend"]["requests"]) == (25, 3)
        assert stats["spend"]["costUsd"] > 0
        assert (await me("session_list_all"))["sessions"][0]["title"] == "Fix the cart"
        context = await me("session_get_context")
        assert sum(context["byKind"].values()) == context["tokens"] == 50_000
        assert ("read", "/cart.py") in [(one["kind"], one["name"]) for one in context["largest"]]
        profile = await me("session_get_profile")
        for cost in (profile["total"]["costUsd"], sum(k["costUsd"] for k in profile["byKind"])):
            assert cost == pytest.approx(stats["spend"]["costUsd"], abs=0.001)
        assert "/cart.py" in [one["name"] for one in profile["dearest"]]
        assert (await me("session_get_waste"))["findings"][0]["rule"] == "same-read"
        assert "total = 1" in (await me("session_recall", call="1.1"))["text"]
        assert "> Fix the cart" in (await me("session_get_handover_prompt"))["prompt"]
        # After /clear, the same process runs another session.
        ClaudeLog("bbbb2222", home).prompt().register(os.getpid())
        assert (await me("session_get_id"))["sessionId"] == "claude:bbbb2222"
    assert not (home / ".agentgauge/supervisor.db").exists()


async def test_bad_calls_are_refused_with_the_cause(shop, home):
    async with connected(home) as client:
        me = Session(client)
        for tool, arguments, cause in [
            ("nothing", {}, "no tool"),
            ("supervisor_get_status", {}, "no project in this folder"),
            ("supervisor_start_project", {"description": "x"}, "not in a git repository"),
            ("supervisor_start_project", {"description": "x" * 2**20}, "limit of 1 MiB"),
            ("task_decompose", {"tasks": [{"subject": 1}]}, "$.tasks[0].subject"),
            ("task_report_progress", {"status": "done"}, "not a worker"),
            ("session_get_stats", {}, "log was not found"),
            ("session_list_all", {"since": "soon"}, "not a duration"),
        ]:
            assert cause in await me.refused(tool, **arguments)
        tools = (await client.list_tools()).tools
    manual = (Path(__file__).parents[2] / "docs/mcp.md").read_text("utf-8")
    assert len(tools) == 29
    assert [one.name for one in tools if not one.description or one.name not in manual] == []


@needs_posix_shell
async def test_only_the_files_as_they_were_tested_can_pass(shop, home):
    # The first run stands for one during which the session goes on editing.
    edit = "[ -e ~/edited ] || { touch ~/edited; echo bug > late; }"
    use_stand_in(TESTS.removesuffix('"') + f' && ({edit})"')
    git(shop, "init", "--quiet", "inner")
    async with connected(shop) as client:
        me = Session(client)
        await me.begin(task("cart"))
        await me.next()
        assert "late:bug" in (await me("task_report_progress", status="done"))["message"]
        (shop / "late").unlink()
        await me("task_report_progress", status="done")
        assert await me.next() == "confirm"
        (shop / "inner/code").write_text("a bug")
        assert "tests failed" in await me.refused("project_confirm_supervisor")


async def test_a_second_project_and_a_session_that_starts_afresh(shop):
    use_stand_in(TESTS)
    async with connected(shop) as client:
        me, fresh = (Session(client, CodexLog(n, shop).prompt()) for n in (1, 2))
        first = await me.begin(task("cart"))
        second = await me.begin(task("cart"))
        assert first["project"] != second["project"]
        await me.next()
        assert f'workerId "{second["id"]}"' in (await fresh("supervisor_get_guidance"))["message"]
        await me("task_report_progress", status="blocked", note="Which rate?")
        await me("task_assign", taskId="t1", note="It is 19%.")
        assert "It is 19%." in (await me("supervisor_get_guidance"))["message"]


@needs_posix_shell
async def test_a_process_worker_is_told_where_a_virtual_ones_work_is(shop, home, store):
    use_stand_in(TESTS)
    fetch = "$(echo \"$PROMPT\" | grep -o 'git diff [0-9a-f ]*') | git apply"
    async with connected(shop) as client:
        me = Session(client)
        project = (await me.begin(task("cart"), task("tax", fetch, "cart")))["project"]
        await me.next()
        (shop / "cart").write_text("mine\n")
        await me("task_report_progress", status="done")
        await me("worker_spawn")
        until(lambda: store.get(Task, "t2", project).state == "completed")
    until(lambda: not named_locks.is_held(lock_names.driver(project)))
    assert files(shop, f"agentgauge/{project}/integration") == {"cart": "mine\n"}


@needs_posix_shell
async def test_virtual_and_process_workers_finish_one_project_together(shop, home, store):
    use_stand_in(f'{TESTS}\n[supervisor.setup]\n"~/shop" = "touch installed"')
    script = "until [ -e ~/go ]; do sleep 0.05; done; test -e installed && " + ADD_A_LINE
    others = [task(name, script.format(name)) for name in ("tax", "total")]
    async with connected(shop) as client:
        me = Session(client)
        project = (await me.begin(task("cart"), *others))["project"]
        assert await me.next() == "work"
        await me("worker_spawn")
        await me("worker_spawn")
        until(lambda: len(store.find(Task, "state = 'in_progress'")) == 3)
        (home / "go").touch()
        until(lambda: len(store.find(Task, "state = 'completed'")) == 2)
        (shop / "cart").write_text("mine\n")
        await me("task_report_progress", status="done")
        await me("project_check_completion")
        (shop / "cart").write_text("a bug\n")
        assert "folder's present files" in await me.refused("project_confirm_supervisor")
        (shop / "cart").write_text("mine\n")
        await me("project_confirm_supervisor")
        assert (await me("project_finalize"))["complete"]
    until(lambda: not named_locks.is_held(lock_names.driver(project)))
    [(name, lines)] = files(shop, f"agentgauge/{project}/integration").items()
    assert (name, sorted(lines.split())) == ("list", ["tax", "total"])
    assert git(shop, "status", "--porcelain") == "?? cart\n"
