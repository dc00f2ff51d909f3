"""The real Kilo and pi, with our plugin installed, against what the mock served and they showed."""

import json
from contextlib import closing

import psutil
import pytest

from tests.real.harness.chat_api import Step
from tests.real.harness.kilo_pi import Kilo, Pi
from tests.real.harness.waiting import wait_for


@pytest.fixture
def pi(machine):
    with closing(Pi(machine)) as client:
        machine.agentgauge("install", "pi")
        yield client


def spend(machine):
    total = json.loads(machine.agentgauge("usage", "--since", "all", "--json"))["total"]
    return [total[name] for name in ("inputTokens", "cacheReadTokens", "outputTokens")]


def billed(steps):
    return [
        sum(step.prompt - step.cached for step in steps),
        sum(step.cached for step in steps),
        sum(step.output for step in steps),
    ]


@pytest.mark.parametrize(
    ("kind", "shown", "point"), [(Kilo, "(42%)", 92_000), (Pi, "42.1%/100k", 83_616)]
)
def test_a_turn_with_an_approval_then_a_kill_and_a_handoff(
    kind, shown, point, request, machine, tmux, watch
):
    request.addfinalizer((client := kind(machine)).close)
    assert "added the plugin" in machine.agentgauge("install", client.program)
    steps = [
        Step(12_000, 0, 40, tool="bash", args={"command": "touch notes.txt"}),
        Step(42_000, 30_000, 150, text="The file is made.", reasoning=50),
    ]
    client.script(*steps)
    chat = client.start(tmux())
    chat.send("Make the file")
    chat.terminal.wait_for(client.asking)
    watch.expect_activity("needs permission: touch notes.txt")

    # The mock serves nothing while its lock is held, so the turn cannot end unseen.
    with client.api.lock:
        chat.confirm()
        watch.expect("working")
    chat.terminal.wait_for(shown)
    # The plugin's signal can be read before the last reply is.
    row = watch.until(lambda now: (now["state"], now["context"]["tokens"]) == ("idle", 42_150))
    assert row["stateDetail"] is None
    names = ("tokens", "window", "windowSource", "percent", "compactAt")
    assert [row["context"][name] for name in names] == [42_150, 100_000, "agent", 42, point]
    assert spend(machine) == billed(steps)

    psutil.Process(row["pid"]).kill()
    watch.expect("ended")

    client.script(Step(9000, 0, 9, text="I carry on."))
    (successor := tmux()).run(f"{machine.server} handoff")
    successor.wait_for("I carry on.")
    sent = json.dumps(client.api.requests[-2:])
    assert f"handoff from {client.program}" in sent.lower()
    assert "Make the file" in sent


def test_pi_is_interrupted_fails_and_starts_another_session(pi, machine, tmux, watch):
    pi.configure(retry={"baseDelayMs": 100})
    command = f"{machine.server} handoff --print > ~/brief; sleep 600"
    pi.script(Step(12_000, 0, 40, tool="bash", args={"command": command}))
    chat = pi.start(tmux())
    chat.send("Wait a while")
    watch.until(lambda now: now["state"] == "working" and now["doing"])
    brief = machine.home / "brief"
    wait_for(lambda: brief.exists() and "Wait a while" in brief.read_text(), "pi got no brief.")
    chat.refuse()
    watch.expect("idle", "interrupted")

    pi.script(Step(0, 0, 0, "Overloaded", status=503), Step(0, 0, 0, "Bad key", status=401))
    chat.send("Try again")
    chat.terminal.wait_for("Bad key")
    first = watch.expect("idle", "error")
    assert first["context"]["tokens"] == 12_040

    chat.send("/new")
    watch.until(lambda _: sorted(row["state"] for row in machine.sessions()) == ["ended", "idle"])
    assert [row["id"] for row in machine.sessions() if row["state"] == "ended"] == [first["id"]]


def test_pi_compacts_at_our_point_and_a_fork_pays_only_for_itself(pi, machine, project):
    (project / "AGENTS.md").write_text("Keep the prices in cents.\n" * 40)
    answer = "An answer that is long enough to be worth keeping."
    pi.script(Step(83_606, 0, 10, answer))
    pi.run_headless(project, "Fill the context")
    (row,) = machine.sessions()
    assert (row["context"]["tokens"], row["context"]["compactAt"]) == (83_616, 83_616)
    parts = json.loads(machine.agentgauge("context", row["id"], "--json"))["parts"]
    assert ("instructions", str(project / "AGENTS.md")) in [(p["kind"], p["name"]) for p in parts]

    pi.script(Step(83_607, 80_000, 10, answer))
    pi.run_headless(project, "Add one token", "--fork", row["id"].removeprefix("pi:"))
    (fork,) = [other for other in machine.sessions() if other["id"] != row["id"]]
    assert fork["context"]["tokens"] is None
    assert len(pi.api.served) > 2
    assert spend(machine) == billed(pi.api.served)
