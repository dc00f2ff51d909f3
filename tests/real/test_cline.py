"""The real Cline CLI, which needs no hooks."""

import json

import psutil
import pytest

from tests.real.harness.chat_api import Step
from tests.real.harness.cline import Cline
from tests.real.harness.waiting import wait_for
from tests.support import product, recordings


@pytest.fixture
def cline(machine):
    client = Cline(machine)
    yield client
    client.close()


def shows(title, wanted):
    """Waits until a new reader finds these values in the session with this title."""

    def found():
        return next((row for row in product.sessions().values() if row["title"] == title), None)

    wait_for(lambda: (row := found()) and not recordings.differences(wanted, row), found)
    return found()


def assert_spend_is_what_was_served(cline):
    total = json.loads(cline.machine.agentgauge("usage", "--json"))["total"]
    served = [step for step in cline.api.served if step.status == 200]
    assert (total["requests"], total["inputTokens"], total["cacheReadTokens"]) == (
        len(served),
        sum(step.prompt - step.cached for step in served),
        sum(step.cached for step in served),
    )
    # Cline takes the reasoning out of the output, and does not store it.
    assert total["outputTokens"] == sum(step.output - step.reasoning for step in served)


def test_a_headless_run_with_a_subagent_is_handed_off_to_a_terminal(cline, machine, project, tmux):
    cline.script(
        Step(20_000, 0, 40, tool="spawn_agent", args={"systemPrompt": "Help", "task": "Find it"}),
        Step(6000, 0, 10, text="It is in total()."),
        Step(21_000, 0, 40, tool="editor", args={"path": f"{project}/cart.py", "new_text": "1\n"}),
        Step(63_000, 20_000, 90, text="The cart is fixed.", reasoning=30),
    )
    assert "The cart is fixed." in cline.run_headless(project, "Fix the cart")
    wanted = {"project": str(project), "model": cline.model, "state": "ended"}
    parent = shows("Fix the cart", wanted | {"surface": "headless", "context.tokens": 63_000})
    shows("Find it", wanted | {"parent": parent["id"], "context.tokens": 6000})

    cline.script(Step(9000, 0, 9, text="I have the brief."))
    (terminal := tmux()).run(f"{machine.server} handoff {parent['id']} --to cline")
    terminal.wait_for("I have the brief.")
    brief = cline.api.requests[-1]["body"]["messages"][-1]["content"]
    assert all(words in str(brief) for words in ("Fix the cart", "cart.py", "The cart is fixed."))
    # The hub that the first run left behind has this session, and it is in no terminal.
    (title,) = {row["title"] for row in product.sessions().values()} - {"Fix the cart", "Find it"}
    assert title.startswith("Continue: Fix the cart")
    shows(title, {"state": "idle", "surface": "terminal", "context.tokens": 9000, "pid": None})
    assert_spend_is_what_was_served(cline)


def test_a_turns_states_then_a_kill_and_a_resume(cline, project, tmux, watch):
    (project / "hold.sh").write_text("until [ -e gate ]; do sleep 0.1; done\n")
    cline.script(
        Step(20_000, 0, 40, tool="run_commands", args={"commands": ["sh hold.sh"]}),
        Step(21_000, 0, 40, tool="ask_question", args={"question": "Tax?", "options": ["a", "b"]}),
        Step(22_000, 21_000, 9, text="The shop is tidy."),
    )
    chat = cline.start(terminal := tmux())
    chat.send("Tidy the shop")
    terminal.wait_for(cline.asking)
    asking = watch.expect_activity("needs permission: sh hold.sh")
    assert (asking["state"], asking["context"]["tokens"]) == ("waiting", 20_000)
    terminal.type("y")
    watch.expect("working")
    (project / "gate").touch()
    watch.expect("waiting", "question")
    terminal.wait_for("Tax?")
    chat.confirm()
    idle = watch.expect("idle")
    terminal.wait_for("demo-model (22,000)")
    assert idle["context"]["tokens"] == 22_000
    assert "interrupted" not in [one["stateDetail"] for one in watch.history()]

    cline.script(Step(0, 0, 0, text="No such model.", status=400))
    chat.send("Once more")
    watch.expect("idle", "error")

    assert idle["pid"] in [process.pid for process in psutil.Process().children(recursive=True)]
    psutil.Process(idle["pid"]).kill()
    watch.expect("ended")
    cline.script(Step(23_000, 0, 9, tool="run_commands", args={"commands": ["touch notes"]}))
    resumed = cline.start(tmux(), "--id", idle["id"].removeprefix("cline:"))
    resumed.terminal.wait_for("The shop is tidy.")
    resumed.send("Add notes")
    watch.expect("waiting", "permission")
    shows("Tidy the shop", {"state": "waiting", "context.tokens": 23_000})
    assert_spend_is_what_was_served(cline)
