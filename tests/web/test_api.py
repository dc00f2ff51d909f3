"""The routes and the live feed."""

import json
import socket

import pytest
from websockets.exceptions import ConnectionClosed

from tests.support import product, supervised
from tests.support.logs import ClaudeLog, CodexLog
from tests.support.serving import heard, serving
from tests.support.supervised import files, needs_posix_shell, task, until

pytestmark = needs_posix_shell
HOSTILE = "\"'><script>alert(1)</script>"


def awaiting(server, project):
    def find():
        return [c for c in server.ask("GET", project)["checkpoints"] if c["state"] == "pending"]

    return f"{project}/checkpoints/{until(find)[0]['id']}"


def test_a_script_takes_a_project_to_its_end(shop):
    with serving() as server, server.socket() as feed:
        project = server.project(shop, testCommand="test -e cart")
        server.ask("POST", f"{project}/tasks", [task("cart")], 201)
        worker = server.ask("POST", f"{project}/workers")["id"]
        first = awaiting(server, project)
        assert "+cart" in product.valid("checkpoint", server.ask("GET", first))["diff"]
        assert (
            server.ask(
                "GET",
                f"/api/bindings/{server.ask('GET', '/api/bindings')['bindings'][0]['session']}",
            )["worker"]
            == worker
        )
        server.ask("POST", f"{first}/review", {"decision": "reject", "feedback": "Again"})
        assert (
            "awaits no review"
            in server.ask("POST", f"{first}/review", {"decision": "approve"}, 409)["detail"]
        )
        done = server.ask("POST", f"{awaiting(server, project)}/review", {"decision": "approve"})
        assert done["checkpoint"]["state"] == "approved"
        heard(feed, lambda event: event.get("message", {}).get("kind") == "approved")

        assert not server.ask("GET", f"{project}/completion")["complete"]
        server.ask("POST", f"{project}/finalize", status=409)
        assert server.ask("POST", f"{project}/confirm")["complete"]
        assert server.ask("POST", f"{project}/finalize")["state"] == "completed"
        assert server.ask("GET", f"{project}/tasks/t1")["attempt"] == 2
        assert len(server.ask("GET", f"{project}/checkpoints")["checkpoints"]) == 2
        *_, before, last = server.ask("GET", f"{project}/messages")["messages"]
        assert server.ask("GET", f"{project}/messages?after={before['id']}")["messages"] == [last]
        assert files(shop, server.ask("GET", project)["project"]["branch"]) == {"cart": "cart\n"}


@pytest.mark.parametrize("how", ["kill", "terminate"])
def test_a_restart_reconciles_and_goes_on(shop, home, how):
    script = "[ -e half ] && mv half whole || { touch half ~/begun; sleep 600; }"
    with serving() as server:
        project = server.project(shop, task("cart", script), noTests=True, review="auto")
        server.ask("POST", f"{project}/workers")
        until((home / "begun").exists)
        getattr(server.process, how)()
        server.process.wait()
    with serving() as server:
        until(lambda: server.ask("GET", project)["counts"] == {"completed": 1})
        assert files(shop, server.ask("GET", project)["project"]["branch"]) == {"whole": ""}
    assert supervised.running_in(home / ".agentgauge") == []


def test_a_task_is_assigned_out_of_turn_and_a_worker_is_terminated(shop):
    with serving() as server:
        project = server.project(shop, task("first"), task("slow", "sleep 600"), noTests=True)
        worker = server.ask("POST", f"{project}/workers")["id"]
        until(lambda: server.ask("GET", f"{project}/tasks/t2")["session"])
        server.ask("POST", f"{project}/stop")
        server.ask("POST", f"{project}/tasks", {"tasks": [task("urgent", "sleep 600", priority=9)]})
        assert (
            server.ask("POST", f"{project}/tasks/t3/assign", {"workerId": worker})["state"]
            == "assigned"
        )
        server.ask("POST", f"{project}/tasks/t2/assign", {"workerId": worker}, 409)
        server.ask("POST", f"{project}/start")
        until(lambda: server.ask("GET", f"{project}/tasks/t3")["session"])
        assert server.ask("DELETE", f"/api/workers/{worker}")["state"] == "ended"
        until(lambda: server.ask("GET", project)["counts"].get("pending") == 2)


def test_bad_requests_get_their_cause_and_change_nothing(shop, home, store):
    with serving() as server:
        project = server.project(shop, task("cart"), task("tax", None, "cart"))
        before = list(store.connection.iterdump())
        chunks = iter([b" " * 2**19] * 3)
        for method, path, body, status, cause in [
            ("POST", "/api/projects", b"{", 400, "not JSON"),
            ("POST", "/api/projects", b"\xff", 400, "not JSON"),
            (
                "POST",
                "/api/projects",
                b'{"folder": "/", "description": "\\ud83d"}',
                400,
                "not JSON",
            ),
            ("POST", "/api/projects", b"", 422, "missing required field `folder`"),
            ("POST", "/api/projects", b" " * (2**20 + 1), 413, "limit of 1 MiB"),
            ("POST", "/api/projects", chunks, 413, "limit of 1 MiB"),
            ("POST", "/api/projects", b'{"folder": "shop", "description": "x"}', 422, "absolute"),
            (
                "POST",
                "/api/projects",
                b'{"folder": "/\\u0000", "description": "x"}',
                422,
                "not a folder",
            ),
            (
                "POST",
                "/api/projects",
                b'{"folder": "/%s", "description": "x"}' % (b"x" * 300),
                422,
                "not a folder",
            ),
            ("POST", f"{project}/tasks", b"[" * 10**5, 422, "invalid"),
            (
                "POST",
                f"{project}/tasks",
                b'[{"subject": "a", "dependencies": ["a"]}]',
                422,
                "cycle",
            ),
            ("POST", f"{project}/tasks", b'[{"subject": "cart"}]', 422, "Two tasks"),
            ("POST", f"{project}/tasks/t2/assign", b'{"workerId": "w1"}', 404, "no worker"),
            ("POST", f"{project}/workers", b'{"agent": "claude"}', 409, "no claude on PATH"),
            ("POST", f"{project}/confirm", b"", 409, "0 of 2"),
            (
                "POST",
                f"{project}/checkpoints/c1/review",
                b'{"decision": "approve"}',
                404,
                "no checkpoint",
            ),
            ("GET", f"{project}/messages?after=x", b"", 422, "after"),
            ("GET", "/api/projects/%2e%2e/tasks", b"", 404, "no project"),
            ("POST", "/api/projects/%2e%2e/stop", b"", 404, "no project"),
            ("GET", "/api/sessions/%2e%2e/messages", b"", 404, "No session"),
            ("GET", "/api/usage?since=soon", b"", 422, "not a duration"),
            ("GET", "/api/usage?since=a%20--b", b"", 422, "a --b"),
            ("GET", "/api/usage?top=0", b"", 422, "top"),
            ("GET", "/api/usage?session=--help", b"", 422, "No session"),
            ("GET", "/api/profile?session=--help", b"", 422, "No session"),
            ("GET", "/api/profile?project=%00", b"", 422, "project"),
            ("GET", "/visualizer?view=../base", b"", 422, "no such view"),
            ("PUT", "/api/projects", b"", 405, "Not Allowed"),
        ]:
            response = server.request(method, path, content=body)
            assert (response.status_code, cause in response.text) == (status, True), response.text
        assert list(store.connection.iterdump()) == before


def test_sessions_their_turns_and_the_spend():
    claude = ClaudeLog().prompt("Fix the cart")
    for number in range(60):
        claude.call(20_000, key=f"k{number}", command="ls").result("a", f"k{number}")
    codex = CodexLog().turn(50_000, "Add the tax")
    with serving() as server, server.socket() as feed:
        assert len(product.valid("snapshot", server.ask("GET", "/api/sessions"))["sessions"]) == 2
        assert [one["id"] for one in server.ask("GET", "/api/codex/sessions")["sessions"]] == [
            codex.id
        ]
        first, second = (
            server.ask("GET", f"/api/sessions/{claude.id}/messages?page={n}") for n in (1, 2)
        )
        assert [(len(page["messages"]), page["hasMore"]) for page in (first, second)] == [
            (100, True),
            (21, False),
        ]
        assert [(m["kind"], m["call"]) for m in first["messages"][:3]] == [
            ("prompt", None),
            ("call", "1.1"),
            ("result", "1.1"),
        ]
        assert (
            server.ask("GET", f"/api/codex/sessions/{codex.thread}/messages")["messages"][0]["text"]
            == "Add the tax"
        )
        server.ask("GET", f"/api/codex/sessions/{claude.id}/messages", status=404)
        usage = product.valid("usage", server.ask("GET", "/api/usage?by=agent&agent=claude"))
        assert usage["total"]["requests"] == 60
        cut = product.valid("usage", server.ask("GET", "/api/usage?by=session&top=1&project=/repo"))
        assert [row["key"] for row in cut["rows"]] == [claude.id, "(others)"]
        assert server.ask("GET", "/api/usage?project=/blog")["rows"] == []
        own = product.valid("usage", server.ask("GET", f"/api/usage?by=branch&session={claude.id}"))
        assert [(row["key"], row["requests"]) for row in own["rows"]] == [("main", 60)]
        profile = product.valid("profile", server.ask("GET", f"/api/profile?session={claude.id}"))
        assert profile["total"]["costUsd"] == usage["total"]["costUsd"]
        context = product.valid("context", server.ask("GET", f"/api/sessions/{codex.id}/context"))
        assert sum(part["tokens"] for part in context["parts"]) == context["tokens"] > 0
        server.ask("GET", f"/api/codex/sessions/{claude.id}/context", status=404)

        codex.turn(70_000)
        heard(feed, lambda event: '"tokens": 70000' in json.dumps(event))


def test_text_stays_text_in_the_projects_view(shop):
    script = "echo '<script>' | tee '<b>'"
    with serving() as server:
        tasks = [task(HOSTILE, script), task(f"{HOSTILE}!", "echo 'BLOCKED: <script>'")]
        project = server.project(
            shop, *tasks, name=HOSTILE, description=HOSTILE, testCommand="cat *"
        )
        server.ask("POST", f"{project}/workers")
        until(lambda: "blocked" in server.ask("GET", project)["counts"])
        awaiting(server, project)
        body = server.get("/visualizer?view=projects").text.split("<main")[1].split("</main>")[0]
    assert "<script" not in body
    assert "+&lt;script&gt;" in body


def test_a_slow_client_is_dropped_and_holds_up_nobody():
    with serving() as server, server.socket() as quick:
        stuck = socket.socket()
        stuck.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        stuck.connect(("127.0.0.1", server.port))
        with server.socket(sock=stuck, max_queue=1, close_timeout=0) as slow:
            until(
                lambda: server.ask("POST", "/api/broadcast", {"message": "Hello"})["clients"] == 2
            )
            # Each takes six characters to write.
            padding = "\x01" * 1990
            for number in range(5000):
                sent = server.ask("POST", "/api/broadcast", {"message": f"{number}{padding}"})
                heard(quick, lambda event: event.get("text") == f"{number}{padding}")  # noqa: B023
                if sent["clients"] == 1:
                    break
            assert sent["clients"] == 1
            with pytest.raises(ConnectionClosed):
                heard(slow, lambda event: False)


def test_an_approval_is_either_refused_or_recorded(shop):
    with serving() as server:
        project = server.project(shop, task("cart"), noTests=True)
        server.ask("POST", f"{project}/workers")
        checkpoint, branch = (
            awaiting(server, project),
            server.ask("GET", project)["project"]["branch"],
        )
        product.git(shop, "branch", "--move", branch, "other")
        server.ask("POST", f"{checkpoint}/review", {"decision": "approve"}, 409)
        product.git(shop, "branch", "--move", "other", branch)
        product.git(shop, "switch", branch)
        done = server.ask("POST", f"{checkpoint}/review", {"decision": "approve"})
        assert done["checkpoint"]["state"] == "merging"
        server.ask("POST", "/api/projects", {"folder": f"{shop}/.git", "description": "x"}, 422)
