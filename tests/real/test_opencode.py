"""Both major versions of the real opencode, with the plugin installed."""

import json
import sqlite3
from contextlib import closing, suppress

import pytest

from tests.real.harness import programs
from tests.real.harness.chat_api import Mock, Step
from tests.real.harness.machine import update_json
from tests.real.harness.waiting import wait_for


@pytest.fixture
def api(machine):
    mock = Mock([], port=0)
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"http://127.0.0.1:{mock.server_port}/v1", "apiKey": "made-up"},
        "models": {"demo-model": {"limit": {"context": 100_000, "output": 8000}}},
    }
    config = {
        "model": "mock/demo-model",
        "autoupdate": False,
        "permission": {"bash": {"*": "allow", "touch *": "ask"}},
        "provider": {"mock": provider},
    }
    update_json(machine.home / ".config/opencode/opencode.json", config)
    machine.env |= {"OPENCODE_DISABLE_MODELS_FETCH": "1", "npm_config_offline": "true"}
    yield mock
    mock.shutdown()
    mock.server_close()


def row_where(machine, condition):
    rows = machine.sessions
    (row,) = wait_for(lambda: list(filter(condition, rows())), lambda: f"Saw only {rows()}")
    return row


@pytest.mark.parametrize(("major", "tool"), [(1, "bash"), (2, "shell")])
def test_a_turn_with_a_permission_prompt(major, tool, machine, project, api, tmux):
    machine.add_program(programs.agent("opencode", f"opencode-{major}"))
    assert "added the plugin" in machine.run(machine.server, "install", "opencode")
    api.steps += [
        Step(12_000, 0, 40, tool=tool, args={"command": "touch notes.txt"}),
        Step(42_000, 30_000, 150, text="The file is made.", reasoning=50),
    ]
    terminal = tmux()
    terminal.run("opencode")
    terminal.wait_for("demo-model")
    terminal.type("Make the file")
    terminal.wait_for("Make the file")
    terminal.press("Enter")

    terminal.wait_for("Permission required")
    row = row_where(machine, lambda row: row["state"] == "waiting")
    assert (row["stateDetail"], row["project"]) == ("permission", str(project))
    assert row["text"]["activity"] == "needs permission: touch notes.txt"

    terminal.press("Enter")
    terminal.wait_for("The file is made.")
    # Only the plugin makes the window the agent's own figure.
    row = row_where(
        machine, lambda row: (row["state"], row["context"]["windowSource"]) == ("idle", "agent")
    )
    figures = [row["context"][name] for name in ("tokens", "window", "percent")]
    assert (figures, row["title"]) == ([42_150, 100_000, 42], "Demo title")
    terminal.wait_for("42%")

    api.steps.append(Step(9000, 0, 9, text="I carry on."))
    (successor := tmux()).run(f"{machine.server} handoff")
    successor.wait_for("I carry on.")
    assert "handoff from opencode" in json.dumps(api.requests[-2:])


@pytest.mark.parametrize(("major", "point"), [(1, 92_000), (2, 84_000)])
def test_compaction_starts_at_our_point(major, point, machine, project, api):
    machine.add_program(programs.agent("opencode", f"opencode-{major}"))
    (project / "a.txt").write_text("a")
    read = {"tool": "read", "args": {("filePath", "path")[major - 1]: str(project / "a.txt")}}
    command = ["opencode", "run", *["--standalone"] * (major == 2), "Read it"]
    query = {
        1: "SELECT count(*) FROM part WHERE json_extract(data, '$.type') = 'compaction'",
        2: "SELECT count(*) FROM session_message WHERE type = 'compaction'",
    }[major]

    def compacts_at(tokens):
        api.steps += [Step(tokens, 0, 10, **read), *[Step(1000, 0, 9, text="Done.")] * 4]
        # 2.x rejects the mock's summary and fails, but only once it has begun to compact.
        with suppress(AssertionError):
            machine.run(*command, cwd=project)
        api.steps.clear()
        with closing(sqlite3.connect(machine.home / ".local/share/opencode/opencode.db")) as db:
            return db.execute(query).fetchone()[0] > 0

    assert not compacts_at(point - 500)
    assert [row["context"]["compactAt"] for row in machine.sessions()] == [point]
    assert compacts_at(point)


def test_version_1_waits_for_the_last_hooks_when_the_plugin_acts_as_on_windows(
    machine, project, api
):
    machine.add_program(programs.agent("opencode", "opencode-1"))
    machine.run(machine.server, "install", "opencode")
    plugin = machine.home / ".config/opencode/plugins/agentgauge.js"
    text = plugin.read_text().replace("process.platform", '"win32"')
    plugin.write_text(text.replace("LONGEST_WAIT_MS = 3000", "LONGEST_WAIT_MS = 60000"))
    machine.hook.unlink()
    machine.hook.write_text(
        "#!/bin/sh\necho >> ~/started; sleep 1; cat >> ~/got; echo >> ~/ended\n"
    )
    machine.hook.chmod(0o755)
    api.steps += [Step(1000, 0, 9, text="Done.")] * 2
    machine.run("opencode", "run", "Go", cwd=project)
    started, ended, got = (
        (machine.home / name).read_text() for name in ("started", "ended", "got")
    )
    assert (ended, '"Stop"' in got) == (started, True)
