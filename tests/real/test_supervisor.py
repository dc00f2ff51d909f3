"""Projects whose workers are the real agents."""

import json
import shlex
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.real.harness import isolation
from tests.real.harness.waiting import wait_for
from tests.support.supervised import ADD_A_LINE, files

# Claude Code raises its limit to twice the first request. After a smaller one it would compact by
# itself at the critical size, and might do so before the supervisor has looked.
FIRST_REQUEST = {"claude": 500_000, "codex": 20_000}
CRITICAL = {"claude": 940_000, "codex": 420_000}
TASKS = [
    {"subject": "Add the cart", "priority": 1},
    {"subject": "Add the tax", "priority": 2},
    {"subject": "Add the total", "dependencies": ["Add the cart", "Add the tax"]},
]


@pytest.fixture(params=["claude", "codex"])
def agent(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def outside():
    """Not under /tmp, where a sandbox may write."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        yield Path(folder)


def status(machine):
    return json.loads(machine.agentgauge("project", "status", "shop", "--json"))


def test_three_tasks_with_a_rejection_and_a_handover(
    agent, machine, project, outside, tmux, output
):
    agent.script_work("cart has a bug", "echo 10 > cart")
    agent.script_work("[handoff from", "mv half tax")
    agent.script_work("Task t1:", f"echo bug > cart; touch {outside}/worker")
    # A full session is stopped at once, so the file is written before it fills up.
    sizes = [FIRST_REQUEST[agent.program], *[CRITICAL[agent.program]] * 2]
    agent.script_work("Task t2:", "echo 2 > half", "true", tokens=sizes, answer=None)
    agent.script_work("Task t3:", "cat cart tax > total")
    test = f"touch {outside}/tests; ! grep -s bug cart || {{ echo cart has a' 'bug; exit 1; }}"
    words = ["project", "run", "-D", "A shop", "--tasks", json.dumps(TASKS), "--review", "auto"]
    (machine.home / "go").write_text(shlex.join([str(machine.server), *words, "--test", test]))

    terminal = tmux()
    terminal.run('sh ~/go; echo It exited" "with $?')
    terminal.wait_for("It exited with")
    assert terminal.shows("It exited with 0"), terminal.screen()
    found = status(machine)
    assert files(project, found["project"]["branch"]) == {
        "cart": "10\n",
        "tax": "2\n",
        "total": "10\n2\n",
    }
    kinds = [message["kind"] for message in found["messages"]]
    assert (kinds.count("rejected"), kinds.count("handed_over"), kinds.count("failed")) == (1, 1, 0)
    assert found["tasks"][1]["attempt"] == 1
    assert any("own work in progress" in r and "echo 2 > half" in r for r in agent.requests())
    # Only Codex lends its sandbox to the tests.
    assert [path.name for path in outside.iterdir()] == ["tests"] * (agent.program == "claude")
    assert machine.run("git", "status", "--porcelain", cwd=project) == ""
    sessions = machine.sessions()
    titles = sorted(session["title"] for session in sessions)
    assert titles == [*["t1: Add the cart"] * 2, *["t2: Add the tax"] * 2, "t3: Add the total"]


def test_six_workers_on_one_file_all_land(codex, machine, project, tmp_path):
    wait = f"until [ -e {tmp_path}/go ]; do sleep 0.2; done"
    for number, name in enumerate("abcdef", 1):
        codex.script_work(f"Task t{number}:", f"{ADD_A_LINE.format(name)}; {wait}")
        codex.script_work(f"Continue: t{number}:", ADD_A_LINE.format(name))
    tasks = json.dumps([{"subject": f"Add {name}"} for name in "abcdef"])
    words = ["project", "run", "-D", "A shop", "--tasks", tasks, "--no-tests", "--review", "auto"]
    driver = subprocess.Popen([machine.server, *words, "--workers=6"], cwd=project, env=machine.env)
    lists = ".agentgauge/worktrees/*/shop-t?/list"
    wait_for(lambda: len(list(machine.home.glob(lists))) == 6, "Not every worker has begun.")
    (tmp_path / "go").touch()
    assert driver.wait(300) == 0
    found = status(machine)
    assert sorted(files(project, found["project"]["branch"])["list"].split()) == list("abcdef")
    assert len(codex.session_ids()) <= 11
    assert [one["failures"] for one in found["tasks"]] == [0] * 6


def test_a_planner_cannot_write_and_a_killed_worker_loses_nothing(agent, machine, project, outside):
    agent.script_work("[handoff from", "mv half cart")
    agent.script_work("Task t1:", "touch half; sleep 500", answer=None)
    agent.script_work("Plan the project", "touch plan", answer=json.dumps(TASKS[:1]))
    (machine.home / ".agentgauge").mkdir()
    (machine.home / ".agentgauge/config.toml").write_text("[supervisor]\nretry_seconds = 0.1")
    words = ["project", "run", "-D", "A shop", "--no-tests", "--review", "auto"]
    driver = subprocess.Popen([machine.server, *words], cwd=project, env=machine.env)

    def sleepers():
        return isolation.matching(lambda process: process.cmdline() == ["sleep", "500"])

    wait_for(sleepers, "The worker never ran its command.")
    assert not list(machine.home.glob(".agentgauge/worktrees/*/*/plan"))
    session = wait_for(lambda: status(machine)["tasks"][0]["session"], "It has no session.")
    [worker] = isolation.matching(lambda p: p.pid == agent.pid_of(session.partition(":")[2]))
    worker.kill()
    assert driver.wait(90) == 0
    assert files(project, status(machine)["project"]["branch"]) == {"cart": ""}
    assert sleepers() == []
    assert machine.run("git", "status", "--porcelain", "-uall", "--ignored", cwd=project) == ""


def test_a_session_completes_a_task_as_a_virtual_worker(agent, machine, project):
    assert "added the MCP server" in machine.agentgauge("install", "--mcp")
    tests = f'[supervisor.tests]\n"{project}" = "test -e cart"'
    (machine.home / ".agentgauge/config.toml").write_text(tests)
    if agent.program == "codex":
        table = "[mcp_servers.agentgauge]\n"
        trusting = f'{table}default_tools_approval_mode = "approve"\nrequired = true\n'
        agent.config.write_text(agent.config.read_text().replace(table, trusting))
    agent.script_work(
        "Build the shop",
        ("supervisor_start_project", {"description": "A shop"}),
        ("task_decompose", {"tasks": TASKS[:1]}),
        ("worker_spawn_virtual", {}),
        ("supervisor_get_guidance", {}),
        "touch cart",
        ("task_report_progress", {"status": "done", "note": "It has a cart."}),
        ("session_get_stats", {}),
        ("project_check_completion", {}),
        ("project_confirm_supervisor", {}),
        ("project_finalize", {}),
        tokens=80_000,
    )
    allowed = ["--allowedTools=mcp__agentgauge,Bash"] * (agent.program == "claude")
    machine.run(agent.program, *agent.headless_arguments, *allowed, "Build the shop", cwd=project)

    last = agent.requests()[-1].replace("\\", "")
    assert '"complete":true' in last, last[-3000:]
    found = status(machine)
    assert (found["project"]["state"], found["counts"]) == ("completed", {"completed": 1}), last[
        -3000:
    ]
    assert found["workers"][0]["session"] == f"{agent.program}:{agent.session_ids()[0]}"
    assert '"tokens":80000' in last
    assert "removed the MCP server" in machine.agentgauge("uninstall")
    assert "agentgauge" not in machine.run(agent.program, "mcp", "list")
