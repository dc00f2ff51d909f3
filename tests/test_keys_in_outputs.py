"""A key in any text of a log reaches no output."""

import asyncio
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from agentgauge.dashboard.profile.flame import frame_id
from agentgauge.dashboard.session.report import session_report
from agentgauge.supervisor.store import tables
from tests.support import product, supervised
from tests.support.editor import open_editor
from tests.support.logs import ClaudeLog, CodexLog
from tests.support.mcp_client import connected
from tests.support.serving import heard, serving


def key(place):
    """A key that names its place, so that a failure says where it came from."""
    return f"sk-ant-Zq7X{place}{'a1B2' * 8}"


def plant_prefix(log):
    """Writes what a session loads before its first prompt, with a key in the name of each part."""
    tools = [{"name": name} for name in (key("definition"), f"mcp__{key('server')}__search")]
    log.line("api-request-shape", shapeHash="a", shape={"system": key("system"), "tools": tools})
    files = [{"path": f"/{key('instructions')}.md", "content": "A rule. " * 2000}]
    for attachment in (
        {"type": "instructions", "files": files},
        {"type": "skill_listing", "content": f"- {key('listedSkill')}: Deploys"},
        {"type": "hook_success", "hookName": key("hook"), "content": key("hookOutput")},
    ):
        log.line("attachment", attachment=attachment)


def plant(project):
    """Writes sessions with a key in each kind of text. The first has findings and is critical."""
    log = ClaudeLog(project=project)
    plant_prefix(log)
    log.prompt(f"{'Fix the cart. ' * 6}{key('prompt')}")
    for number in range(4):
        log.call(20_000, key=f"c{number}", command=f"deploy {key('command')}")
        log.result(f"{key('error')}\n{'Refused. ' * 900}", key=f"c{number}", failed=True)
        log.call(20_000, "Read", f"r{number}", file_path=f"/keys/{key('path')}.log")
        log.result(f"{key('result')}\n{'A line. ' * 9000}", key=f"r{number}")
    for number in range(4):
        log.call(20_000, key=f"s{number}", command=f"grep {key('search')}")
        log.result(key("match"), key=f"s{number}")
    for name, old, new in (("do", "None", key("edit")), ("undo", key("edit"), "None")):
        log.call(20_000, "Edit", name, file_path="a.py", old_string=old, new_string=new)
        log.result(key=name)
    log.call(20_000, f"mcp__{key('tool')}", "m", query=key("arguments")).result("x" * 900, "m")
    log.call(20_000, key="p", command=f"{key('program')} {key('verb')}").result("x" * 900, "p")
    log.call(20_000, "Skill", "s", skill=key("skill")).result(key="s")
    log.call(20_000, "Agent", "a", subagent_type=key("type")).result("x" * 900, "a")
    log.call(20_000, "TodoWrite", "t", todos=[{"content": key("plan"), "status": "pending"}])
    log.result(key="t").prompt(f"Never print {key('rule')}")
    log.reply(190_000, content=[{"type": "text", "text": f"I used {key('reply')}"}])

    ClaudeLog("bbbb", project).prompt().reply(9000).line("ai-title", aiTitle=key("agentTitle"))
    ClaudeLog("cccc", project).prompt().reply(9000).line("custom-title", customTitle=key("name"))
    ClaudeLog("ffff", project, gitBranch=key("branch")).prompt().reply(9000, key("model"))
    child = ClaudeLog(project=project, subagent="dddd").prompt(key("delegated")).reply(9000)
    child.path.with_suffix(".meta.json").write_text(json.dumps({"description": key("subagent")}))
    # A call that has no result yet stays in a parser's saved state.
    unanswered = ClaudeLog("9999", project).prompt(key("open")).reply(9000)
    unanswered.call(9100, "Read", file_path=f"/{key('openPath')}").call(
        9200, command=key("openRun")
    )
    codex = CodexLog(project=project).prompt(f"Use {key('codexPrompt')}")
    codex.call(cmd=f"echo {key('codexCommand')}").result(key("codexResult")).count(9000).done()
    named = CodexLog(2, project).turn(9000).line("turn_context", model=key("codexModel"))
    entry = {"id": named.thread, "thread_name": key("thread")}
    (named.root / "session_index.jsonl").write_text(json.dumps(entry) + "\n")
    return log, codex


def command_outputs(logs, folder):
    def run(*words):
        done = product.run(*words, cwd=folder)
        return " ".join(words), done.stdout + done.stderr

    yield from (run("status", *form) for form in ([], ["--json"]))
    for by in ("session", "model"):
        yield from (run("usage", "--by", by, *form) for form in ([], ["--json"], ["--csv"]))
    run("usage", "--by", "session", "--html", str(page := folder / "usage.html"))
    yield "usage --html", page.read_text()
    for log in logs:
        yield from (run("context", log.id, form) for form in ("--all", "--json"))
    for form in ([], ["--weeks"], ["--advice"], ["--json"], ["--csv"], ["--folded"]):
        yield run("profile", *form)
    run("profile", "--html", str(page))
    yield "profile --html", page.read_text()
    yield run("status", "--json", "--all")
    yield run("waste", logs[0].id)
    yield (report := run("waste", logs[0].id, "--json"))
    for finding in json.loads(report[1])["findings"]:
        yield run("waste", "--show", finding["id"])
    yield from (run("handoff", log.id, "--print") for log in logs)
    for options in ([], ["--turn", "1"], ["--call", "1.1"], ["--search", "e"]):
        yield run("recall", logs[0].id, *options)


async def from_editor(logs, folder):
    async with open_editor(folder) as editor:
        found = {"snapshot": await editor.until(lambda snapshot: len(snapshot["sessions"]) > 4)}
        found["parts"] = await editor.until(
            lambda snapshot: any(row["text"]["largestParts"] for row in snapshot["sessions"])
        )
        filling = ClaudeLog("eeee", folder).prompt(key("alert")).reply(9000)
        await editor.until(lambda snapshot: filling.id in str(snapshot))
        filling.prompt().reply(165_000)
        found["alert"] = await editor.alert()
        # Each page fills in as its figures arrive.
        (finding, *_) = session_report(logs[0].id).findings
        pages = [
            ({"view": "now"}, "Fix the cart"),
            ({"view": "history"}, "Fix the cart"),
            ({"view": "session", "finding": finding.id}, 'class="excerpt'),
            ({"view": "search", "query": "cart"}, 'class="hit"'),
            ({"view": "conversation"}, 'class="said'),
            ({"view": "waste"}, "Searched 4 times"),
            ({"view": "profile", "zoom": frame_id(str(folder), "call", "Bash")}, 'class="calls"'),
        ]
        async with asyncio.timeout(90):
            for place, awaited in pages:
                place["session"] = logs[0].id
                while awaited not in (page := await editor.ask("agentgauge/page", place))["html"]:
                    await asyncio.sleep(0.2)
                found[f"the {place['view']} page"] = page
    return found


async def mcp_outputs(log, folder):
    found = {}
    async with connected(folder) as client:

        async def call(tool, **arguments):
            result = await client.call_tool(tool, arguments)
            assert not result.is_error, result.content
            found[f"{len(found)} {tool}"] = result.model_dump_json()

        await call("session_list_all")
        await call("session_search", query="cart")
        for tool in ("get_stats", "get_handover_prompt", "get_waste", "recall", "export"):
            await call(f"session_{tool}", sessionId=log.id)
        for tool in ("session_get_context", "session_get_profile"):
            await call(tool, sessionId=log.id)
        await call("supervisor_start_project", description="A shop")
        await call("task_decompose", tasks=[supervised.task("cart"), supervised.task("tax")])
        await call("worker_spawn_virtual")
        for status in ("in_progress", "blocked", "done"):
            await call("supervisor_get_guidance")
            await call("task_report_progress", status=status, note=f"With {key(status)}")
            await call("task_get", taskId="t1")
    return found


def http_outputs(log):
    with serving() as server, server.socket() as socket:
        yield "feed", heard(socket, lambda event: log.id in str(event))
        [listed] = server.ask("GET", "/api/projects")["projects"]
        project = listed["project"]
        yield "project status", product.run("project", "status", project["id"]).stdout
        paths = ["sessions", f"sessions/{log.id}/messages", "usage?by=session", "usage?by=model"]
        paths += [f"sessions/{log.id}/context", "profile"]
        paths += [f"projects/{project['id']}{part}" for part in ("", "/tasks", "/checkpoints")]
        yield from ((path, server.ask("GET", f"/api/{path}")) for path in paths)


async def from_commands(logs, folder):
    found = dict(command_outputs(logs, folder))
    assert any("--show" in name for name in found)
    store = Path.home() / ".agentgauge"
    saved = list(store.glob("run/parts/*"))
    assert saved
    for path in (store / "history.db", *store.glob("history.db-*"), *saved):
        found[str(path.relative_to(store))] = path.read_bytes()
    return found


async def from_servers(logs, folder):
    found = await mcp_outputs(logs[0], folder)
    [export] = Path.home().glob(".agentgauge/handoffs/exports/*.json")
    # An older release stored a worker's report as it came.
    with closing(sqlite3.connect(tables.database().path)) as database, database:
        assert database.execute("UPDATE checkpoints SET summary = ?", [key("stored")]).rowcount
    return found | dict(http_outputs(logs[0])) | {"export": export.read_text()}


@pytest.mark.parametrize("collect", [from_commands, from_editor, from_servers])
async def test_a_key_in_any_text_reaches_no_output(collect, shop):
    outputs = await collect(plant(shop), shop)
    assert "[masked]" in str(outputs)
    leaks = {name: str(said).partition("Zq7X")[1:] for name, said in outputs.items()}
    assert {name: rest[:16] for name, (found, rest) in leaks.items() if found} == {}


def test_json_for_a_pipe_has_no_controls(home):
    project = home / "a\x9b31m\u202eb"
    ClaudeLog(project=project).prompt().reply(9000)
    printed = product.run("status", "--all", "--json").stdout
    assert "a\\u009b31m\\u202eb" in printed
    assert json.loads(printed)["sessions"][0]["project"] == str(project)
