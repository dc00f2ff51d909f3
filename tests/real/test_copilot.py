"""The real Copilot CLI, which needs no hooks."""

import json
from contextlib import closing

import psutil
import pytest

from agentgauge.agents.copilot.agent import Copilot as Reader
from tests.real.harness.chat_api import Step
from tests.real.harness.copilot import Copilot
from tests.real.harness.waiting import wait_for
from tests.support import history, product, recordings

CREDIT = 10**9


def call(tokens, tool, **arguments):
    return Step(tokens, 8000, 40, tool=tool, args=arguments, nano_credits=CREDIT // 4)


def answer(tokens, text, **more):
    return Step(tokens, 8000, 90, text=text, reasoning=30, nano_credits=CREDIT, **more)


def shows(title, **wanted):
    """Waits until the session with this title has these fields, and returns it."""

    def found():
        return [row for row in product.sessions().values() if row["title"] == title]

    fields = {name.replace("_", "."): value for name, value in wanted.items()}
    return wait_for(
        lambda: next((row for row in found() if not recordings.differences(fields, row)), None),
        lambda: f"No {fields} in {product.sessions()}",
    )


def assert_spend_is_what_was_served(client):
    total, served = history.total(), client.api.served
    assert total["requests"] == len(served)
    assert total["inputTokens"] == sum(step.prompt - step.cached for step in served)
    assert total["cacheReadTokens"] == sum(step.cached for step in served)
    assert total["outputTokens"] == sum(step.output for step in served)
    assert total["credits"] == sum(step.nano_credits for step in served) / CREDIT


@pytest.mark.parametrize(
    ("folder", "window", "percent"), [("copilot", 200_000, 32), ("copilot-1.0.80", 128_000, 49)]
)
def test_a_headless_run_with_a_subagent_shows_the_served_figures(
    machine, project, folder, window, percent
):
    todo = "INSERT INTO todos (id, title, status) VALUES ('a', 'Add the tax', 'in_progress')"
    task = {"description": "Make it", "prompt": "Make it", "agent_type": "general-purpose"}
    with closing(Copilot(machine, project, folder)) as client:
        client.script(
            call(20_000, "sql", description="Plan", query=todo),
            call(21_000, "task", name="maker", **task),
            call(9000, "create", path=str(project / "cart.py"), file_text="total = 0\n"),
            answer(9100, "It is made."),
            answer(63_000, "The cart is there."),
        )
        assert "The cart is there." in client.run_headless(project, "Make a cart", "--yolo")
        (row,) = machine.sessions()
        wanted = {
            "title": "Make a cart",
            "project": str(project),
            "branch": "main",
            "model": client.model,
            "state": "ended",
            "surface": "headless",
            "plan.current": "Add the tax",
            "context.tokens": 63_000,
            "context.window": window,
            "context.windowEstimated": window != client.window,
            "context.percent": percent,
        }
        assert recordings.differences(wanted, row) == []
        assert_spend_is_what_was_served(client)
    brief = machine.run(machine.server, "handoff", "--print", row["id"], cwd=project)
    assert [
        part for part in ("> Make a cart", "- [ ] Add the tax", "- cart.py") if part not in brief
    ] == []


def test_a_turns_states_then_a_handoff_and_a_resume(machine, project, tmux, watch):
    (project / "hold.sh").write_text("until [ -e gate ]; do sleep 0.2; done\n")
    with closing(Copilot(machine, project)) as client:
        client.script(
            call(20_000, "bash", command="sh hold.sh", description="Wait"),
            call(21_000, "bash", command="touch notes.txt", description="Note"),
        )
        chat = client.start(terminal := tmux())
        watch.expect("idle")
        chat.send("Tidy the shop")
        terminal.wait_for(client.asking)
        watch.expect_activity("needs permission: sh hold.sh")
        chat.confirm()
        assert watch.expect_activity("working: sh hold.sh")["context"]["tokens"] == 20_000
        (project / "gate").touch()
        watch.expect_activity("needs permission: touch notes.txt")
        terminal.wait_for(client.asking)
        terminal.press("Escape")
        watch.expect("idle", "interrupted")
        # The log is ahead of the screen, and Copilot ignores keys until it has finished cancelling.
        terminal.wait_for("Operation cancelled by user")
        terminal.wait_for("? help")

        client.script(answer(22_000, "<overview>It is tidy.</overview>", match="<overview>"))
        chat.send("/compact")
        first = watch.until(lambda now: now["context"]["estimated"] and now["state"] == "idle")

        # The successor runs beside the first session, in the same folder.
        client.script(answer(30_000, "I carry on."))
        (second := tmux()).run(f"{machine.server} handoff --to copilot")
        second.wait_for("I carry on.")
        assert "> Tidy the shop" in json.dumps(client.api.requests[-1]["body"]["messages"])
        (successor,) = (row for row in machine.sessions() if row["id"] != first["id"])
        shows(successor["title"], state="idle", context_tokens=30_000)

        # A kill leaves the lock behind, and writes nothing to the log.
        psutil.Process(first["pid"]).kill()
        shows("Tidy the shop", state="ended")
        client.script(answer(15_000, "I am back."))
        chat = client.start(
            tmux(), *Reader.launcher.resume_arguments(first["id"].partition(":")[2])
        )
        shows("Tidy the shop", state="idle")
        chat.send("Go on")
        shows("Tidy the shop", state="idle", context_tokens=15_000)
        assert_spend_is_what_was_served(client)
