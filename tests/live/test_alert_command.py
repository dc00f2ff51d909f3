import asyncio
import contextlib
import json
import sys

import psutil
import pytest

from agentgauge.config.settings import Alerts
from agentgauge.live import command_runs
from agentgauge.live.alert_report import AlertReport
from tests.support import product
from tests.support.editor import open_editor
from tests.support.logs import ClaudeLog, CodexLog
from tests.support.systems import REPO, SLEEP, not_on_windows

REPORT = AlertReport(kind="test", message="A test", at=None)


TEE = """import sys
report = sys.stdin.read()
for name in sys.argv[1:]:
    with open(name, "a") as file:
        file.write(report)
"""


def python(code, *arguments):
    return [sys.executable, "-X", "utf8", "-c", code, *arguments]


@pytest.fixture
def received(home):
    """Waits for the next report that a command adds to `~/alerts`."""
    (home / "alerts").touch()
    with (home / "alerts").open("rb") as file:

        async def read():
            line = b""
            async with asyncio.timeout(30):
                while not (line := line + file.readline()).endswith(b"\n"):
                    await asyncio.sleep(0.05)
            return product.valid("alert-report", json.loads(line))

        yield read


async def test_it_runs_once_in_all_even_for_a_session_in_view(spawn, received, home):
    product.configure(f"alerts.command = {json.dumps(python(TEE, '~/alerts', '$(touch x); y'))}")
    pid = spawn().pid
    log = ClaudeLog(project=REPO).prompt().register(pid, "busy")
    async with open_editor() as one, open_editor() as two:
        two.configure(alerts={"waiting": False})
        await two.ask("agentgauge/sessions")
        await one.ask("agentgauge/setView", {"activePid": pid, "focused": True})
        log.register(pid, "waiting")
        report = await received()
        assert (report["kind"], report["session"]) == ("waiting", log.id)
        assert (report["agent"], report["title"]) == ("claude", "Fix the cart")
        other = CodexLog().prompt().call("request_user_input")
        assert (await received())["session"] == other.id
    assert [path.name for path in (home / ".agentgauge").glob("*[xy]")] == ["$(touch x); y"]


async def test_a_delayed_command_needs_no_front_end_that_saw_the_wait_begin(received):
    command = json.dumps(python(TEE, "~/alerts"))
    product.configure(f"[alerts]\ncommand = {command}\ncommand_after_minutes = 2")
    CodexLog(1, age=130).prompt().call("request_user_input").result()
    CodexLog(2, age=5).prompt().call("request_user_input")
    due = CodexLog(3, age=130).prompt().call("request_user_input")
    async with open_editor():
        assert (await received())["session"] == due.id
    soon = CodexLog(4, age=117).prompt().call("request_user_input")
    async with open_editor():
        assert (await received())["session"] == soon.id


async def test_an_editor_cannot_set_it(home):
    async with open_editor() as editor:
        editor.configure(alerts={"command": ["touch", "~/ran"]})
        assert "alerts.command can be set only in config.toml" in await editor.message()
        CodexLog().prompt().call("request_user_input")
        await editor.alert()
    assert not (home / "ran").exists()


@pytest.mark.parametrize(
    ("ending", "cause"),
    [
        ("child.wait()", "was stopped at its time limit of 2 s"),
        pytest.param("", None, marks=not_on_windows("Windows has no process groups")),
    ],
)
async def test_the_time_limit_ends_its_children(home, ending, cause):
    code = f"""import pathlib, subprocess, sys
child = subprocess.Popen({SLEEP})
pathlib.Path(sys.argv[1]).write_text(str(child.pid))
{ending}"""
    wanted = Alerts(command=tuple(python(code, "~/pid")), command_seconds=2)
    assert await command_runs.run(wanted, REPORT) == cause
    with contextlib.suppress(psutil.NoSuchProcess):
        psutil.Process(int((home / "pid").read_text())).wait(30)


async def test_a_failure_is_reported_once_and_by_doctor(home):
    def doctor(*options, code):
        checks = json.loads(product.run("doctor", "--json", *options, code=code).stdout)["checks"]
        return next(check["message"] for check in checks if check["topic"] == "alert-command")

    code = """import os, sys
if not os.path.exists(sys.argv[1]):
    print("no route", file=sys.stderr)
    sys.exit(7)"""
    product.configure(f"alerts.command = {json.dumps(python(code, '~/online'))}")
    async with open_editor() as editor:
        await editor.ask("agentgauge/sessions")
        CodexLog(1).prompt().call("request_user_input")
        assert "alerts.command ended with code 7: no route." in await editor.message()
        await editor.alert()
        CodexLog(2).prompt().call("request_user_input")
        await editor.alert()
        assert editor.messages.empty()
    assert doctor(code=1).startswith("alerts.command ended with code 7: no route (")
    (home / "online").touch()
    assert doctor("--selftest", code=0) == "alerts.command took a test alert"
    product.configure('alerts.command = ["say done"]')
    assert doctor(code=1) == "alerts.command names say done, which is not a program"
